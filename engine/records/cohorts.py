"""A task's cohort: every case with its outcome, and who was left out and why."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from engine.records.as_of import DROPPED
from engine.records.closures import without_untrue
from engine.records.code_sets import members
from engine.records.decisions import decision_cases
from engine.records.demographics import STATES_AGE
from engine.records.outcomes import derived_cases, first_that_holds
from engine.records.stays import IS_MOVEMENT
from engine.records.tasks import Task
from engine.records.timing import current_events
from store.shards import TIME, Kind
from store.tables import Clock, Family
from store.view import View

SCHEMA: dict[str, Any] = {
    "subject_id": pl.Int64,
    "patient_id": pl.String,
    "clock": pl.String,
    "case_id": pl.String,
    "prediction_time": TIME,
    "start": TIME,  # Of the stay, where there is one.
    "left_out": pl.String,  # Why the task does not apply. Such a row is not a case.
    "label": pl.Boolean,  # Null unless it is a case whose outcome counts.
    "censored": pl.String,  # Why a case has no label.
    "undecided": pl.Boolean,  # The outcome can still go either way.
    "waits_until": TIME,  # Once the source's data reach this time, the row changes by itself.
    "merged": pl.Int64,  # Other encounters that were taken into this stay.
    "split": pl.String,
}
IS_CASE = pl.col("left_out").is_null()
IS_LABELLED = pl.col("label").is_not_null()
_SOURCE_SCHEMA: dict[str, Any] = {
    "source": pl.String,
    "clock": pl.String,
    "follow_up": pl.String,
    "data_end": TIME,
    "supplied": pl.Boolean,
}


def cohort(view: View, task: Task, subjects: Collection[int] | None = None) -> pl.DataFrame:
    """The rows of `SCHEMA` for these patients or for all, by patient and then in time order."""
    sources = pl.DataFrame(
        [
            (s.name, s.clock.value, s.follow_up.value, s.data_end, task.name in s.supplies.split())
            for s in view.sources.values()
        ],
        _SOURCE_SCHEMA,
        orient="row",
    )
    patients = view.patients(subjects).join(sources, "source")
    everyone = patients["subject_id"].to_list()
    frames = view.versions(
        Family.EVENTS, everyone, IS_MOVEMENT | STATES_AGE | (pl.col("kind") == Kind.DEATH)
    )
    events = current_events(without_untrue(frames, view.closures(everyone)))
    is_relevant = (pl.col("code") == task.name) | pl.col("kind").is_in([Kind.SPLIT, Kind.OBSERVED])
    outcomes = current_events(view.versions(Family.OUTCOMES, everyone, is_relevant))

    parts = [_supplied_cases(outcomes, events).join(patients.filter("supplied"), "subject_id")]
    if task.cohort is not None:
        dated = patients.filter(~pl.col("supplied"), clock=Clock.CALENDAR)
        dated = _with_contacts(view, task, _with_first_diagnosis(view, task, dated))
        derived = derived_cases(task, events, outcomes.filter(kind=Kind.OBSERVED), dated)
        parts.append(derived.with_columns(case_id=_case_id("start")))
    if task.decision is not None:
        decided = decision_cases(view, task.decision, events, patients.filter(~pl.col("supplied")))
        parts.append(decided.with_columns(case_id=_case_id("start")))
    splits = (
        outcomes.filter(kind=Kind.SPLIT)
        .group_by("subject_id")
        .agg(split=pl.col("text_value").last())
    )
    return (
        pl.concat(_finished(part.join(splits, "subject_id", how="left")) for part in parts)
        .sort("subject_id", pl.coalesce("start", "prediction_time"), "prediction_time", "case_id")
        .unique(["subject_id", "case_id"], keep="last", maintain_order=True)
        .with_columns(**{DROPPED: pl.lit(list(task.dropped))} if task.dropped else {})
    )


def _with_first_diagnosis(view: View, task: Task, patients: pl.DataFrame) -> pl.DataFrame:
    if task.outcome is None or not task.outcome.codes:
        return patients
    subjects = patients["subject_id"].to_list()
    is_coded = pl.col("code").is_in(list(members(task.outcome.codes, view.codes())))
    stored = view.versions(Family.EVENTS, subjects, is_coded | IS_MOVEMENT)
    first = (
        current_events(without_untrue(stored, view.closures(subjects)))
        .filter(is_coded)
        .group_by("subject_id")
        .agg(diagnosed=pl.col("time").min(), diagnosis_known=pl.col("available_at").min())
    )
    return patients.join(first, "subject_id", how="left")


def _with_contacts(view: View, task: Task, patients: pl.DataFrame) -> pl.DataFrame:
    """When each patient was first and last seen, for the tasks that need to know."""
    if task.follow_up.ends != "with_contact" and not (task.cohort and task.cohort.on):
        return patients
    return patients.join(view.contacts(patients["subject_id"].to_list()), "subject_id", how="left")


def _case_id(time: str) -> pl.Expr:
    return pl.coalesce("encounter_id", pl.col(time).dt.to_string("%FT%T%.f"))


def _supplied_cases(outcomes: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """A source may name a case in one row and give its label in another, or in none."""
    arrivals = (
        events.filter(kind=Kind.ARRIVAL)
        .group_by("subject_id", "encounter_id")
        .agg(start=pl.col("time").min())
    )
    is_label = pl.col("kind") == Kind.LABEL
    return (
        outcomes.filter(pl.col("kind").is_in([Kind.CASE, Kind.LABEL]))
        .sort("ingest", "row")
        .group_by("subject_id", _case_id("available_at").alias("case_id"))
        .agg(
            pl.col("encounter_id").first(),
            prediction_time=pl.col("available_at").max(),
            happened=pl.col("numeric_value").filter(is_label).last() == 1,
            left_out=pl.col("text_value").filter(~is_label).last(),
        )
        .drop_nulls("prediction_time")
        .join(arrivals, ["subject_id", "encounter_id"], how="left")
        .with_columns(undecided=IS_CASE & pl.col("happened").is_null(), merged=0, waits_until=None)
        .with_columns(censored=first_that_holds({"No outcome supplied": pl.col("undecided")}))
    )


def _finished(cases: pl.DataFrame) -> pl.DataFrame:
    return cases.with_columns(
        label=pl.when(IS_CASE & pl.col("censored").is_null()).then("happened"),
        censored=pl.when(IS_CASE).then("censored"),
    ).select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items())


@dataclass(frozen=True)
class Counts:
    """`cases` have a label. `censored` ones are assessed, but not learnt from."""

    cases: int
    positives: int
    patients: int
    patients_with_outcome: int
    patients_without_outcome: int
    merged: int
    left_out: dict[str, int]
    censored: dict[str, int]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Counts":
        def tally(column: str) -> dict[str, int]:
            return dict(sorted(rows[column].drop_nulls().value_counts().iter_rows()))

        labelled = rows.filter(IS_LABELLED)
        return cls(
            cases=labelled.height,
            positives=int(labelled["label"].sum()),
            patients=labelled["subject_id"].n_unique(),
            patients_with_outcome=labelled.filter("label")["subject_id"].n_unique(),
            patients_without_outcome=labelled.filter(~pl.col("label"))["subject_id"].n_unique(),
            merged=int(rows["merged"].sum()),
            left_out=tally("left_out"),
            censored=tally("censored"),
        )
