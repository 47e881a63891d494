"""What `chartproof evaluate` shows of GRACE: its baseline, its members, and a split by time."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.metrics import f1_score, precision_score, recall_score

from engine.assessment import Assessment, Assessor, Examples
from engine.evaluation.calibration import Calibration
from engine.evaluation.folds import FOLDS, inner_folds
from engine.grace.abstaining import RulesAlone
from engine.grace.blend import Linear, Member
from engine.grace.method import TOO_FEW_NOTES, Grace
from engine.grace.nodes import Node, read_nodes
from engine.grace.options import Options
from engine.grace.pipeline import one_thread
from engine.grace.sample import Sample
from engine.grace.training import fit_pipeline, fit_wording
from engine.grace.visits import before_decision, notes_by_case
from engine.grace.wording import Tfidf
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.site import Site
from store.tables import Status

BASELINE = "TF-IDF baseline"


@dataclass(frozen=True)
class WordingBaseline:
    """Logistic regression on the words and characters of the same prepared notes."""

    models: list[tuple[Tfidf, Linear, Calibration]]  # By fold, or one for all.
    options: Options
    site: Site

    @classmethod
    def fit(cls, samples: Iterable[Sample], options: Options, site: Site) -> "WordingBaseline":
        models = []
        for sample in samples:
            splits = inner_folds(sample.patients)
            tfidf, model, scores = fit_wording(sample, splits)
            labels = np.concatenate([sample.labels[held] for _, held in splits])
            models.append((tfidf, model, Calibration.fit(scores, labels)))
        return cls(models, options, site)

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        nodes = nodes_of(record, self.site, self.options)
        counts = sparse.vstack([node.wording for node in nodes], format="csr")
        estimates = [c.probabilities(m.score(t.transform(counts))) for t, m, c in self.models]
        assessments = []
        for case, node in enumerate(nodes):
            fold = node.patient % len(self.models)
            probability, threshold = float(estimates[fold][case]), self.models[fold][2].threshold
            assessments.append(
                Assessment(Status.ANSWERED, None, probability, probability >= threshold)
            )
        return assessments


def nodes_of(record: AsOf, site: Site, options: Options) -> list[Node]:
    record = before_decision(record)
    return read_nodes(record, notes_by_case(record), site, options)


def baselines(
    task: Task, site: Site
) -> dict[str, Callable[[Iterable[Examples], Advance], Assessor]]:
    options = task.options_as(Options)

    def fit(examples: Iterable[Examples], advance: Advance) -> Assessor:
        sample = Sample.gather(examples, site, options).readable
        if not sample.is_enough:
            return RulesAlone(TOO_FEW_NOTES)
        with one_thread():
            fitted = WordingBaseline.fit(map(sample.blind_to, range(FOLDS)), options, site)
        advance(FOLDS)
        return fitted

    return {BASELINE: fit}


def fit_whole(examples: Iterable[Examples], task: Task, site: Site) -> dict[str, Assessor]:
    """One pipeline and one baseline on all of these cases, to be judged on other patients."""
    options = task.options_as(Options)
    sample = Sample.gather(examples, site, options).readable
    if not sample.is_enough:
        return {}
    with one_thread():
        pipeline = fit_pipeline(sample, options, site)
        baseline = WordingBaseline.fit([sample], options, site)
    return {"Model": Grace(lambda _fold: pipeline, options, site), BASELINE: baseline}


def ablations(
    model: Assessor, task: Task, site: Site
) -> dict[str, Callable[[AsOf], list[float | None]]]:
    if not isinstance(model, Grace):
        return {}
    names = {Member.GRAPH: "Graph network alone", Member.NODE: "No graph"}
    return {name: partial(member_scores, model, member) for member, name in names.items()}


def member_scores(model: Grace, member: Member, record: AsOf) -> list[float | None]:
    nodes = nodes_of(record, model.site, model.options)
    scores: dict[int, float] = {}
    with one_thread():
        for pipeline, cases, theirs in model.batches(nodes):
            found = pipeline.member_scores(pipeline.place(theirs))[member]
            scores |= dict(zip(cases, found.tolist(), strict=True))
    return [scores.get(case) for case in range(len(nodes))]


def extra_figures(model: Assessor, cases: pl.DataFrame) -> dict[str, float]:
    labels, flagged = cases["label"], cases["flagged"].fill_null(False)
    scores = {"precision": precision_score, "recall": recall_score, "F1": f1_score}
    return {
        f"Inpatient {name}": float(score(labels, flagged, zero_division=0))
        for name, score in scores.items()
    }
