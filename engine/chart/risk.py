"""KAMELEON's account of a case, and its overview of a cohort, in the words of the screen."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from engine.chart import wording
from engine.chart.brief import Card, Case
from engine.chart.claims import Claim, claims
from engine.chart.patients import Chart
from engine.kameleon.knowledge.graph import GRAPH_FILE, Graph, Origin, Source, Triple, entity_key
from engine.kameleon.terms import phrases
from engine.kameleon.trail import OVERVIEW_FILE, Overview, Trail, classifier_name
from engine.records.tasks import Task
from engine.records.terminology import Terminology
from store import results
from store.models import checked_file
from store.view import View

TRIPLES_SHOWN = ENTITIES_SHOWN = 3
MARGIN = 0.04  # Of the waterfall's width, at each end.
FORMS = {
    "built_in": "Built in: a linear model over the record, similar cases and knowledge.",
    "chat": "The chat model {model}.",
    "lora": "{model}, fine-tuned here.",
}
ORIGINS = {
    Origin.UMLS: "UMLS, {reference}",
    Origin.TABLE: "This site's table {reference}. {title}",
    Origin.GUIDANCE: "Chartproof's guidance: model-written, and not reviewed by a clinician",
    Origin.TERMINOLOGY: "{reference}",
    Origin.ABSTRACT: "PMID {reference}. {title}",
}


@dataclass(frozen=True)
class Bar:
    """A step of the waterfall. `start` and `end` are shares of its width, on a log-odds scale."""

    claim: Claim
    start: float
    end: float
    running: str  # The estimate so far, out of 100.
    is_unmeasured: bool = False
    is_total: bool = False


@dataclass(frozen=True)
class SimilarRow:
    outcome: str
    age: str
    shared: str


@dataclass(frozen=True)
class Fact:
    statement: str
    source: str
    quote: str


@dataclass(frozen=True)
class Knowledge:
    title: str
    summary: str  # Only where a chat model wrote it: the built-in one repeats the facts.
    literature: list[Fact]
    background: list[Fact]


@dataclass(frozen=True)
class Account:
    chart: Chart
    task: Task
    case: Case
    card: Card
    trail: Trail

    @classmethod
    def of(cls, chart: Chart, task: Task, case: Case, card: Card) -> "Account":
        return cls(chart, task, case, card, Trail.model_validate(card.trail))

    @property
    def scorer(self) -> str:
        flag = wording.in_hundred(self.trail.threshold)
        model = f"{self.card.model.name}: {classifier_name(self.trail.classifier)}"
        return f"{model}. The model that scored this patient flags from {flag}."

    def waterfall(self) -> list[Bar]:
        shap, names = self.trail.shap, self._terminology.names(self.trail.shap.unmeasured)
        coded = [claim for claim in (*self.card.raises, *self.card.lowers) if claim.feature]
        gaps = [Claim(names[c], "never measured", w, []) for c, w in shap.unmeasured.items()]
        parts = {"First reader's estimate": shap.m1, "First reader's reasoning": shap.reasoning}
        read = [Claim(name, "", w, []) for name, w in parts.items() if w is not None]
        steps = sorted([*coded, *gaps, *read], key=lambda claim: -abs(claim.weight))
        steps.append(Claim("Everything else, together", "", shap.rest, []))
        levels = [shap.base]
        for step in steps:
            levels.append(levels[-1] + step.weight)
        low, width = min(levels), max(max(levels) - min(levels), 1)
        places = [MARGIN + (1 - 2 * MARGIN) * (level - low) / width for level in levels]
        running = [_of_hundred(1 / (1 + math.exp(-level))) for level in levels[:-1]]
        running.append(_of_hundred(self.card.answer.probability or 0))

        def total(text: str, at: int) -> Bar:
            return Bar(Claim(text, "", 0, []), places[at], places[at], running[at], is_total=True)

        return [
            total("The model's starting point", 0),
            *(
                Bar(step, places[at], places[at + 1], running[at + 1], step in gaps)
                for at, step in enumerate(steps)
            ),
            total("This estimate", -1),
        ]

    @property
    def reader(self) -> str:
        return FORMS[self.trail.reasoning.form].format(model=self.trail.reasoning.model)

    @property
    def reader_role(self) -> str:
        """Empty where all of M1 is in the score."""
        if self.trail.shap.m1 is None:
            return "Context only: this is no part of the estimate."
        if self.trail.shap.reasoning is None:
            return "Its estimate is one input of the score. Its reasons are context only."
        return ""

    def reasons(self) -> list[Claim]:
        return claims(self.chart, self.trail.reasoning.reasons)

    @property
    def neighbours(self) -> str:
        return (
            f"Of the {self.trail.neighbours} most similar past cases, "
            f"{self.trail.neighbours_with_outcome} had this outcome. The nearest of each kind:"
        )

    def similar(self) -> list[SimilarRow]:
        words = phrases({t for case in self.trail.similar for t in case.shared}, self._terminology)
        rows = []
        for case in self.trail.similar:
            more = case.shared_count - len(case.shared)
            shared = [words[term].removeprefix("mainly ") for term in case.shared]
            shared += [f"and {more} more"] * bool(more)
            outcome = "Yes" if case.had_outcome else "No"
            rows.append(
                SimilarRow(outcome, case.age, wording.as_sentence("; ".join(shared) or "none"))
            )
        return rows

    def knowledge(self) -> list[Knowledge]:
        view, name = self.chart.view, self.task.name
        version = results.assessment(view, name, self.chart.subject, self.case.id).version
        graph = _graph(_model_file(view, name, version, GRAPH_FILE))
        found = []
        for number, entities in self.trail.knowledge.items():
            community = graph.communities[number]
            touching = [t for t in community.triples if not set(entities).isdisjoint(t.entities)]
            touching.sort(key=lambda triple: -len(set(entities) & set(triple.entities)))
            named = [
                n for t in touching for n in (t.subject, t.object) if entity_key(n) in entities
            ]
            title = "; ".join([*dict.fromkeys(named)][:ENTITIES_SHOWN])
            author = f" (Summary by {community.summariser}, unchecked.)"
            found.append(
                Knowledge(
                    wording.as_sentence(title),
                    community.summary + author if community.summariser else "",
                    _facts(touching, from_abstracts=True),
                    _facts(touching, from_abstracts=False),
                )
            )
        return found

    @property
    def _terminology(self) -> Terminology:
        return Terminology.of(self.chart.view)


def overview(view: View, task: Task) -> Overview | None:
    """None: the task has no model that learnt anything."""
    model = view.live_models.get(task.name)
    if model is None or not model.sound:
        return None
    path = _model_file(view, task.name, model.version, OVERVIEW_FILE)
    return Overview.model_validate_json(path.read_bytes())


def flag_figures(drawn: Overview) -> str:
    flagged = [
        had
        for p, had in zip(drawn.probabilities, drawn.outcomes, strict=True)
        if p >= drawn.threshold
    ]
    return (
        f"A flag from {wording.in_hundred(drawn.threshold)} marks {len(flagged):,} of these "
        f"{len(drawn.outcomes):,} cases, among them {sum(flagged):,} of the "
        f"{sum(drawn.outcomes):,} with the outcome."
    )


def _of_hundred(probability: float) -> str:
    return (
        "<1" if probability < 0.01 else ">99" if probability > 0.99 else f"{probability * 100:.0f}"
    )


def _facts(triples: list[Triple], from_abstracts: bool) -> list[Fact]:
    found = []
    for triple in triples:
        fitting = (s for s in triple.sources if (s.origin is Origin.ABSTRACT) == from_abstracts)
        if source := next(fitting, None):
            found.append(Fact(triple.statement, _cited(source), source.sentence))
    return found[:TRIPLES_SHOWN]


def _cited(source: Source) -> str:
    words = ORIGINS[source.origin].format(reference=source.reference, title=source.title).strip()
    extractor = f" Extracted by {source.extractor or 'wording rules'}."
    return words + extractor if source.origin is Origin.ABSTRACT else words


def _model_file(view: View, task: str, version: int, name: str) -> Path:
    model = next(each for each in view.models if (each.task, each.version) == (task, version))
    return checked_file(view.workspace, model, name)


@lru_cache(maxsize=4)
def _graph(path: Path) -> Graph:
    return Graph.model_validate_json(path.read_bytes())
