"""The method's `fit` and `load`, and the fitted model that assesses cases."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.assessment import Assessment, Examples, Explanation
from engine.evaluation.folds import patient_hashes
from engine.kameleon.attribution import Attributor
from engine.kameleon.context import Contexts
from engine.kameleon.embedding import OtherModel
from engine.kameleon.explaining import explanations
from engine.kameleon.knowledge.graph import GRAPH_FILE, Graph
from engine.kameleon.m1.chat import ChatM1
from engine.kameleon.m1.reading import Surroundings
from engine.kameleon.options import Options
from engine.kameleon.overview import overview, sample_of
from engine.kameleon.pipelines import Pipelines, surroundings_for
from engine.kameleon.scoring import Cases, Scored, score
from engine.kameleon.storage import load_fitted, save_fitted
from engine.kameleon.trail import OVERVIEW_FILE
from engine.kameleon.training import Gathered
from engine.methods import Abstainer
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.evidence import context
from engine.records.tasks import Task
from engine.site import Site
from store.tables import Status

PIPELINES = "pipelines"
TOO_THIN = (
    "Far less is on record than for the cases that the model learnt from. "
    "Results, diagnoses or medications for this episode would help."
)


def fit(examples: Iterable[Examples], task: Task, site: Site, advance: Advance) -> "Kameleon":
    options = task.options_as(Options)
    cases = Gathered.of(examples, site, options)
    around = surroundings_for(cases, task, site, options)
    return Kameleon(Pipelines.fit(cases, around, advance), around, sample_of(cases))


def load(folder: Path, task: Task, site: Site) -> "Kameleon":
    fitted = load_fitted(Pipelines, folder / PIPELINES)
    graph = Graph.model_validate_json((folder / GRAPH_FILE).read_bytes())
    return Kameleon(
        fitted, Surroundings(task, site, task.options_as(Options), graph, fitted.embedding)
    )


@dataclass(frozen=True)
class Kameleon:
    fitted: Pipelines
    around: Surroundings
    sample: Gathered | None = None  # Of the training cases, for the overview.

    def save(self, folder: Path) -> None:
        save_fitted(self.fitted, folder / PIPELINES)
        (folder / GRAPH_FILE).write_text(self.around.graph.model_dump_json(), encoding="utf-8")
        if self.sample:
            drawn = overview(self.sample, self.fitted, self.around, self._attributors)
            (folder / OVERVIEW_FILE).write_text(drawn.model_dump_json(), encoding="utf-8")

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        try:
            self.fitted.embedding.check(self.around.site)
            if isinstance(m1 := self.fitted.readers[0].m1, ChatM1):
                m1.check(self.around.site)
        except OtherModel as other:
            return Abstainer(str(other)).assess(record, explained)
        contexts = Contexts(record, self.around.site, self.around.options)
        patients = patient_hashes(record.cases)
        cases = Cases(patients, contexts.values, lambda: contexts.terms, lambda: contexts.lines)
        answers: dict[int, Assessment] = {}
        detailed = []
        for group in score(cases, self.fitted, self.around, explained):
            is_explained = int(group.cases[0]) in explained
            answers |= _answers(group, contexts, asks_m1=is_explained or group.uses_m1)
            detailed += [group] * is_explained
        found = explanations(contexts, detailed, self._attributors) if detailed else {}
        unanswered = [case for case in explained if answers[case].status is not Status.ANSWERED]
        on_record = context(record, unanswered)
        for case in unanswered:
            missing = found[case].missing if case in found else ()
            found[case] = Explanation(evidence=on_record[case], missing=missing)
        return [
            replace(answers[case], explanation=found.get(case)) for case in range(len(patients))
        ]

    @cached_property
    def _attributors(self) -> list[Attributor]:
        return [Attributor(pipeline.m2, self.fitted.kinds) for pipeline in self.fitted.by_fold]


def _answers(group: Scored, contexts: Contexts, asks_m1: bool) -> Iterator[tuple[int, Assessment]]:
    m2, known = group.pipeline.m2, np.diff(group.matrix.indptr)
    for row, case in enumerate(group.cases.tolist()):
        failure = asks_m1 and (contexts.notes[1].get(case) or group.reading.failures.get(row))
        probability = float(group.probabilities[row])
        if failure:
            yield case, Assessment(Status.FAILED, failure)
        elif known[row] < m2.fewest_known:
            yield case, Assessment(Status.ABSTAINED, TOO_THIN)
        else:
            flagged = probability >= m2.classifier.threshold
            yield case, Assessment(Status.ANSWERED, None, round(probability, 6), flagged)
