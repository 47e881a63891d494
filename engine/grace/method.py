"""The method's `fit` and `load`: one pipeline for each fold, and each patient scored by theirs."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

import polars as pl

from engine.assessment import Assessment, Evidence, Examples, Fitted
from engine.evaluation.folds import FOLDS, each_fold
from engine.grace.abstaining import RulesAlone, explanation, notes_read
from engine.grace.account import chosen_evidence, with_account
from engine.grace.attribution import attribute
from engine.grace.gracetron import with_tuned_base
from engine.grace.nodes import Node, read_nodes
from engine.grace.options import Options
from engine.grace.pipeline import Pipeline, one_thread
from engine.grace.red_flags import red_flags
from engine.grace.sample import Sample
from engine.grace.trail import Trail
from engine.grace.visits import before_decision, notes_by_case
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.evidence import cite
from engine.records.tasks import Task
from engine.site import Site
from engine.text.encoder import Encoder
from store.tables import Status

CASES_PER_BATCH = 128
GRACETRON_FOLD = 0  # Its one held-out split.
MANIFEST = "grace.json"
NO_NOTE = "No note from before the decision has anything to read. A consultation note would help."
UNFAMILIAR = (
    "The notes are unlike those that the model learnt from. A note with the history and the "
    "examination would help."
)
TOO_FEW_NOTES = "Too few past cases have a note from before the decision. More notes would help."
OTHER_MODEL = "The model learnt with another {}. `chartproof train` fits one for this one."

Answer = tuple[Status, str | None, float | None, bool | None]


def fit(examples: Iterable[Examples], task: Task, site: Site, advance: Advance) -> Fitted:
    from engine.grace.training import fit_pipeline  # Assessing needs neither Optuna nor igraph.

    options = task.options_as(Options)
    sample = Sample.gather(examples, site, options).readable
    if not sample.is_enough:
        return RulesAlone(TOO_FEW_NOTES)

    def fit_blind(fold: int) -> Pipeline:
        epochs = options.gracetron_epochs if fold == GRACETRON_FOLD else 0
        own = options.model_copy(update={"gracetron_epochs": epochs})
        return fit_pipeline(sample.blind_to(fold), own, site)

    with one_thread():
        # GraceTron goes first and alone: loading an encoder changes how torch builds any layer.
        pipelines = [fit_blind(GRACETRON_FOLD)] if options.gracetron_epochs else []
        advance(len(pipelines))
        pipelines += each_fold(fit_blind, advance, first=len(pipelines))
    return Grace(pipelines.__getitem__, options, site)


def load(folder: Path, task: Task, site: Site) -> Fitted:
    if not (folder / MANIFEST).is_file():
        return RulesAlone(TOO_FEW_NOTES)
    options = task.options_as(Options)
    then, now = json.loads((folder / MANIFEST).read_text()), _fitted_with(options, site)
    if changed := [name for name in now if then.get(name) != now[name]]:
        return RulesAlone(OTHER_MODEL.format(changed[0]))
    pipelines = cache(lambda fold: Pipeline.load(folder / f"fold-{fold}"))
    return Grace(pipelines, options, site)


@dataclass(frozen=True)
class Grace:
    pipelines: Callable[[int], Pipeline]  # By fold. One patient needs only one to be loaded.
    options: Options
    site: Site

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(_fitted_with(self.options, self.site)))
        for fold in range(FOLDS):
            self.pipelines(fold).save(folder / f"fold-{fold}")

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        record = before_decision(record)
        notes = notes_by_case(record)
        nodes, flags = read_nodes(record, notes, self.site, self.options), red_flags(record, notes)
        answers = {case: _without_estimate(node) for case, node in enumerate(nodes)}
        trails = {case: _reading(notes_read(notes[case]), nodes[case]) for case in explained}
        evidence: defaultdict[int, list[Evidence]] = defaultdict(list)
        features = []
        with one_thread():
            for pipeline, cases, theirs in self.batches(nodes):
                placed = pipeline.place(theirs)
                for case, probability in zip(cases, pipeline.probabilities(placed), strict=True):
                    # A red flag outranks the model: it flags a case whatever the estimate.
                    is_flagged = bool(flags[case] or probability >= pipeline.calibration.threshold)
                    answers[case] = Status.ANSWERED, None, round(float(probability), 6), is_flagged
                wanted = [n for n, case in enumerate(cases) if case in explained]
                if not wanted:
                    continue
                found = attribute(pipeline, [theirs[n] for n in wanted], placed.only(wanted))
                for n, attribution in zip(wanted, found, strict=True):
                    case, near = cases[n], placed.only([n]).neighbours
                    trails[case] = with_account(
                        trails[case], pipeline, theirs[n], attribution, near, self.options
                    )
                    evidence[case], of_record = chosen_evidence(attribution)
                    features += [(case, f, theirs[n].record[f], w) for f, w in of_record.items()]
        cited = _cited(record, features)
        return [
            Assessment(
                *answers[case],
                explanation(trails[case], flags[case], [*evidence[case], *cited.get(case, ())])
                if case in explained
                else None,
            )
            for case in range(len(nodes))
        ]

    def batches(self, nodes: list[Node]) -> Iterator[tuple[Pipeline, list[int], list[Node]]]:
        """The cases that can be scored, with the pipeline that scores them."""
        by_fold = defaultdict(list)
        for case, node in enumerate(nodes):
            if node.is_readable:
                by_fold[self._fold_of(node)].append(case)
        for fold, cases in by_fold.items():
            pipeline = self.pipelines(fold)
            known = list(compress(cases, pipeline.familiarity.knows([nodes[c] for c in cases])))
            for start in range(0, len(known), CASES_PER_BATCH):
                some = known[start : start + CASES_PER_BATCH]
                theirs = [nodes[case] for case in some]
                if pipeline.tuned_encoder:
                    theirs = with_tuned_base(theirs, self._tuned_encoder)
                yield pipeline, some, theirs

    def _fold_of(self, node: Node) -> int:
        """GraceTron scores everyone whom it never saw, and so every new patient."""
        if self.options.gracetron_epochs and node.patient not in self._seen_by_gracetron:
            return GRACETRON_FOLD
        return node.patient % FOLDS

    @cached_property
    def _seen_by_gracetron(self) -> set[int]:
        return set(self.pipelines(GRACETRON_FOLD).network.index.patients.tolist())

    @cached_property
    def _tuned_encoder(self) -> Encoder:
        tuned = self.pipelines(GRACETRON_FOLD).tuned_encoder
        return Encoder(self.site.settings, self.site.cache, tuned)


def _fitted_with(options: Options, site: Site) -> dict[str, str | None]:
    """The probabilities were earned with these, and with no others."""
    chat_model = site.settings.chat_model if options.reasoner == "chat" else None
    return {"encoder": site.settings.encoder, "chat model": chat_model}


def _without_estimate(node: Node) -> Answer:
    if node.pathway.failure:
        return Status.FAILED, node.pathway.failure, None, None
    return Status.ABSTAINED, UNFAMILIAR if node.is_readable else NO_NOTE, None, None


def _reading(trail: Trail, node: Node) -> Trail:
    return trail.model_copy(update={"steps": node.pathway.steps, "exchange": node.pathway.exchange})


def _cited(
    record: AsOf, features: list[tuple[int, str, float, float]]
) -> dict[int, tuple[Evidence, ...]]:
    schema = {"case": pl.UInt32, "feature": pl.String, "value": pl.Float64, "weight": pl.Float64}
    return cite(record, pl.DataFrame(features, schema, orient="row")) if features else {}
