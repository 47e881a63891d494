"""What `evaluate` sets beside the method: EHRSHOT's count baselines, and the paper's ablations."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
import xgboost
from scipy import sparse
from scipy.special import expit

from engine.assessment import Assessment, Examples
from engine.evaluation.folds import Flags, Floats, Integers, folds_of, patient_hashes
from engine.hardware import Device, tree_device
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.records.terminology import MEASURED
from engine.routing.abstaining import non_answer
from engine.routing.counts import Linear, code_counts, common_columns
from engine.routing.loop import Loop
from engine.routing.method import MOST_CASES, Routing, cross_fit
from engine.routing.readout import COUNTS, NUMBERS, fit_trees
from engine.site import Site
from store.shards import Kind
from store.tables import Status

RAW_EVENTS = 200  # What fits in a prompt, where no router searches the record.

CountModel = Callable[[sparse.csr_array], Floats]  # Gives log-odds.
CountFit = Callable[[sparse.csr_array, Flags, Integers], CountModel]


def _logistic(counts: sparse.csr_array, labels: Flags, patients: Integers) -> CountModel:
    return Linear.fit(counts, labels, patients)[0].scores


def _boosted(
    device: Device, counts: sparse.csr_array, labels: Flags, patients: Integers
) -> CountModel:
    columns, usual = common_columns(counts, patients), np.log(labels.sum() / (~labels).sum())

    def matrix(rows: sparse.csr_array) -> xgboost.DMatrix:
        margin = np.full(rows.shape[0], usual)
        return xgboost.DMatrix(sparse.csr_matrix(rows[:, columns]), base_margin=margin, nthread=1)

    booster, _ = fit_trees(matrix(counts), labels, patients, device)
    return lambda rows: booster.predict(matrix(rows), output_margin=True)


def count_models(site: Site) -> dict[str, CountFit]:
    boosted = partial(_boosted, tree_device(site.settings))
    return {"Counts, logistic": _logistic, "Counts, XGBoost": boosted}


@dataclass(frozen=True)
class CountBaseline:
    models: list[CountModel]

    @classmethod
    def fit(cls, kind: CountFit, examples: Iterable[Examples], advance: Advance) -> "CountBaseline":
        counts, labels, patients = gather_counts(examples)
        return cls(cross_fit(lambda r: kind(counts[r], labels[r], patients[r]), patients, advance))

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        counts, folds = code_counts(record), folds_of(record.cases)
        scores = np.zeros(len(folds))
        for fold in np.unique(folds):
            scores[folds == fold] = self.models[fold](counts[folds == fold])
        return [Assessment(Status.ANSWERED, probability=p, flagged=False) for p in expit(scores)]


def gather_counts(examples: Iterable[Examples]) -> tuple[sparse.csr_array, Flags, Integers]:
    counts, labels, patients = [], [], []
    for batch in examples:
        counts.append(code_counts(batch.record))
        labels.append(batch.labels.to_numpy())
        patients.append(patient_hashes(batch.record.cases))
        if sum(map(len, labels)) >= MOST_CASES:
            break
    return sparse.vstack(counts, format="csr"), np.concatenate(labels), np.concatenate(patients)


def baselines(task: Task, site: Site) -> dict[str, Callable[..., CountBaseline]]:
    return {name: partial(CountBaseline.fit, kind) for name, kind in count_models(site).items()}


def ablations(
    model: Routing, task: Task, site: Site
) -> dict[str, Callable[[AsOf], list[float | None]]]:
    """All but the first are the predictor's own score, before any readout, as in the paper."""
    loop = model.loop
    unguided = Loop.of(loop.guidance.model_copy(update={"signs": {}}), site)
    paper = replace(model, readouts=[readout.as_in_paper() for readout in model.readouts])
    is_person = pl.col("kind").is_in([Kind.BIRTH, Kind.DEMOGRAPHIC])
    is_latest = pl.int_range(pl.len()).reverse().over("case") < RAW_EVENTS
    return {
        "Readout of summary alone": lambda record: [a.probability for a in paper.assess(record)],
        "Before the readout": partial(_score, loop, pl.lit(True)),
        "  without the router": partial(_score, loop, is_person | is_latest),
        "  without labs": partial(
            _score, loop, ~pl.col("kind").is_in(MEASURED) | pl.col("value").is_null()
        ),
        "  without guidance": partial(_score, unguided, pl.lit(True)),
        "  without the reviewer": partial(_score, replace(loop, reviewer=None), pl.lit(True)),
    }


def extra_figures(model: Routing, cases: pl.DataFrame) -> dict[str, float]:
    return {
        f"Share of folds where validation kept the {part}": float(
            np.mean([part in readout.shares for readout in model.readouts])
        )
        for part in (NUMBERS, COUNTS)
    }


def _score(loop: Loop, kept: pl.Expr, record: AsOf) -> list[float | None]:
    briefings = loop.run(replace(record, events=record.events.filter(kept)))
    return [None if non_answer(briefing) else briefing.draft.score for briefing in briefings]
