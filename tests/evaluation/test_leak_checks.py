"""The checks pass on the real method, and each catches the leak that it is for."""

from dataclasses import dataclass, replace

import polars as pl
import pytest

from engine.assessment import Assessment
from engine.evaluation.leaks import leak_trial
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.tasks import load_tasks
from engine.site import Site
from store.tables import Status
from store.view import View


@pytest.fixture(scope="module")
def trial(published):
    view = View.of(published)
    task = load_tasks(view)["readmission"]
    return leak_trial(view, Site.of(view), task, cohort(view, task).filter(IS_LABELLED))


@dataclass
class Toy:
    score: object

    def assess(self, record, explained=()):
        return [Assessment(Status.ANSWERED, None, p, False) for p in self.score(record)]


def event_counts(record):
    counts = dict(record.events["case"].value_counts().rows())
    return [counts.get(case, 0) for case in range(record.cases.height)]


def counting(_examples):
    return Toy(lambda record: [1 / (1 + count) for count in event_counts(record)])


def remembering(examples):
    known = {}
    for batch in examples:
        known |= zip(batch.record.cases["case_id"], batch.labels, strict=True)
    return Toy(lambda record: [0.1 + 0.8 * known[case] for case in record.cases["case_id"]])


def test_the_real_method_passes_all_four(trial):
    assert [(check.holds, check.name) for check in trial.run()] == [
        (True, "Future-append"),
        (True, "Label-blind"),
        (True, "Noise-label"),
        (True, "Alone-or-in-batch"),
    ]


def test_the_toy_without_a_planted_leak_passes_too(trial):
    assert all(check.holds for check in replace(trial, fit=counting).run())


@pytest.mark.parametrize(
    "mistake",
    [
        {"available_at": pl.coalesce("time", "available_at")},
        {"revised_at": pl.lit(None, pl.Datetime("us"))},
    ],
    ids=["goes by when it happened", "takes amendments as always known"],
)
def test_future_append_catches_a_door_that_lets_the_future_in(trial, mistake):
    def door(versions, cases):
        return trial.door(versions.with_columns(**mistake), cases)

    assert not replace(trial, fit=counting, door=door).future_append().holds


def test_label_blind_catches_a_model_that_saw_the_patient(trial):
    assert not replace(trial, fit=remembering).label_blind().holds


def test_noise_label_catches_a_step_fitted_outside_the_fold(trial):
    assert not replace(trial, fit=remembering).noise_label().holds


def test_alone_or_in_batch_catches_scaling_by_the_batch(trial):
    def scaled(record):
        counts = event_counts(record)
        return [count / max(counts) for count in counts]

    assert not replace(trial, fit=lambda _: Toy(scaled)).alone_or_in_batch().holds
