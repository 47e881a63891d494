"""Model facts: one page for each version, for someone who has to decide whether to rely on it."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.chart import over_time, performance, trust, wording
from engine.chart.blocks import Block, Section, Table, Text, Tone, hundredths
from engine.chart.bound import BoundNote
from engine.chart.models import ModelNote
from engine.chart.trust import Dossier
from engine.chart.versions import checks_of, learnt_from, stage_of, trained_on
from engine.evaluation.stored import FEEDS, Validation
from engine.grace.options import Block as GraceBlock
from engine.grace.options import Options as GraceOptions
from engine.kameleon.options import Options as KameleonOptions
from engine.model_versions import DEFAULT_GATE, live_version
from engine.records import codes
from engine.records.cohorts import Counts
from engine.records.tasks import TEMPORAL, Task, task_of
from engine.settings import load_settings
from store.tables import Clock, Model
from store.view import View

WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
AUTHORSHIP = "Code wrote this page. Its general advice is model-written and not clinician-reviewed."
MOST_INPUTS_NAMED = 12


@dataclass(frozen=True)
class Facts:
    title: str
    sections: list[Section]


def facts(view: View, name: str, model: Model | None) -> Facts:
    """Only the temporal gate has facts without a model."""
    version = f"version {model.version}" if model else "default gate"
    if name == TEMPORAL:
        sections = _of_gate(view, model)
    else:
        assert model is not None
        sections = list(_of_model(view, task_of(view, model), Dossier.of(view, model)))
    sections[-1].blocks.append(Text(AUTHORSHIP, Tone.MUTED))
    return Facts(f"{trust.titles(view)[name]}, {version}", sections)


def _of_model(view: View, task: Task, dossier: Dossier) -> Iterator[Section]:
    model, validation = dossier.model, dossier.validation
    words, common = WORDS[model.method], WORDS["all"]
    purpose = (
        f"{task.question} It estimates how many in 100 patients like this {task.outcome_name}. "
        f"{common['use']}"
    )
    yield Section("Purpose", _texts([purpose, words["how"], _standing(view, model)]))
    yield Section("When not to use it", _texts([*words["not_for"], *common["not_for"]], Tone.POINT))
    rough = [caution] if (caution := ModelNote.of(model).caution) else []
    yield Section(
        "Limits",
        [
            *dossier.warnings,
            *_texts(rough, Tone.WARNING),
            *_texts([*words["limits"], *common["limits"]], Tone.POINT),
        ],
    )
    counts = validation.counts if validation else Counts(**model.facts["counts"])
    yield Section("Population", [Text(_cohort(task)), *performance.population(counts).blocks])
    yield Section("Inputs", _inputs(task, validation))
    yield Section("Data", _data(view, model, validation))
    yield from _checks(model)
    if validation is None:
        yield Section(performance.FIGURES, [Text(dossier.why_no_figures)])
        return
    yield from performance.sections(validation)
    if dossier.monitoring:
        yield from over_time.sections(dossier.monitoring)


def _texts(sentences: Iterable[str], tone: Tone = Tone.PLAIN) -> list[Block]:
    return [Text(each, tone) for each in sentences]


def _standing(view: View, model: Model) -> str:
    trained = f"Version {model.version} was trained on {trained_on(view, model)}."
    return f"{trained} State: {stage_of(view, model)}."


def _cohort(task: Task) -> str:
    if task.decision:
        return f"Visits with a note about {task.decision.about}, assessed before the decision."
    rule = task.cohort
    if rule is None:
        return "The cases that a source supplies, each assessed at the moment that it names."
    aged = f" aged {rule.minimum_age:g} or over" if rule.minimum_age else ""
    if rule.on:
        return f"Patients{aged} who were under care on {rule.on:%-d %b %Y}."
    settings = " or ".join(wording.in_sentence(codes.NAMES[each]) for each in rule.settings)
    after = f"{rule.hours_after:g} hours after arrival" if rule.hours_after else "on arrival"
    moment = "at discharge" if rule.moment == "departure" else after
    whose = f" of a patient{aged}" if aged else ""
    return f"Each {settings}{whose}, assessed {moment}. A source may supply its own cases instead."


def _inputs(task: Task, validation: Validation | None) -> list[Block]:
    protected = ["age", "sex"] * _reads_age_and_sex(task)
    protected += map(wording.in_sentence, validation.protected_inputs if validation else ())
    named = f"Protected inputs: {', '.join(protected) or 'none'}."
    unread = (
        "The recorded race, ethnicity and site only make the groups below"
        + (", unless a chat model asks for them" if task.method == "routing" else "")
        + ". Notes may state any protected trait, and other inputs may stand in for one."
    )
    blocks = _texts([WORDS[task.method]["reads"], f"{named} {unread}"])
    if validation and validation.inputs:
        rows = [
            [
                each.name,
                FEEDS[each.feed],
                hundredths(each.share),
                ""
                if each.median is None
                else f"{wording.number(each.median, 3)} {each.unit or ''}",
            ]
            for each in validation.inputs[:MOST_INPUTS_NAMED]
        ]
        blocks.append(Table(["Most often on record", "Kind", "In 100 cases", "Median"], rows))
    return blocks


def _reads_age_and_sex(task: Task) -> bool:
    if task.method == "grace":
        return GraceBlock.RECORD in task.options_as(GraceOptions).blocks
    return task.method != "kameleon" or task.options_as(KameleonOptions).demographics


def _data(view: View, model: Model, validation: Validation | None) -> list[Block]:
    sources = View(view.workspace, model.seen_seq).sources.values()
    names = ", ".join(each.name + " (synthetic)" * each.synthetic for each in sources)
    said = [f"It was given {learnt_from(model)}. The workspace then held records from: {names}."]
    if validation:
        span = " to ".join(
            wording.when(each, Clock.CALENDAR, "month") for each in validation.span or ()
        )
        said.append(
            f"It was judged on {wording.counted(validation.overall.cases, 'case')} from "
            f"{', '.join(validation.sources)}{f', dated {span}' if span else ''}."
        )
    return _texts(said)


def _of_gate(view: View, model: Model | None) -> list[Section]:
    words = WORDS["timeline"]
    is_chat = load_settings(view.workspace.folder).temporal_gate == "chat"
    is_live = live_version(view, TEMPORAL) == (model.version if model else DEFAULT_GATE)
    measured = BoundNote.of(view).blocks if is_live else [Text(words["not_live"])]
    data = [words["chat"]] if is_chat else []
    if model:
        data += [f"It was adapted on {learnt_from(model)}.", _standing(view, model)]
    return [
        Section("Purpose", _texts([words["purpose"]])),
        Section("When not to use it", _texts(words["not_for"], Tone.POINT)),
        Section("Limits", _texts(words["limits"], Tone.POINT)),
        Section("Population", _texts([words["population"]])),
        Section("Inputs", _texts([words["reads"], words["protected"]])),
        Section("Data", _texts(data or [words["default"]])),
        *(_checks(model) if model else ()),
        Section(performance.FIGURES, [*measured, Text(words["trials"])]),
    ]


def _checks(model: Model) -> Iterator[Section]:
    if checks := checks_of(model):
        yield Section("Checks before going live", checks)
