"""Derives a task's cases and their outcomes from stays. Nothing here reaches a method's input."""

from datetime import date, datetime, time, timedelta

import polars as pl

from engine.records.demographics import STATES_AGE, age_at
from engine.records.stays import encounters, stays
from engine.records.tasks import Eligibility, Outcome, Task
from engine.records.timing import last_instant
from store.shards import TIME, Kind
from store.tables import FollowUp

SOONEST_DIAGNOSIS = timedelta(days=1)  # As in EHRSHOT. An earlier code is late paperwork.

_MOMENT, _START, _END = pl.col("prediction_time"), pl.col("start"), pl.col("end")
_IS_LAST_STAY = _START.max().over("subject_id") == _START
# The disposition decides. A death's own time may be a bare date, or entered after the discharge.
_DIED_IN_STAY = (
    pl.col("ended_in_death")
    | pl.col("died_by").is_between(_START, _END)
    | (
        pl.col("disposition").is_null()
        & (pl.col("died_from") <= _END)
        & (pl.col("died_by") >= _START)
    )
    | (_END.is_null() & _IS_LAST_STAY & (pl.col("died_by") >= _START))
).fill_null(False)


def derived_cases(
    task: Task, events: pl.DataFrame, periods: pl.DataFrame, patients: pl.DataFrame
) -> pl.DataFrame:
    """A row for each stay: a case, or left out with the reason.

    `patients` has each one's `follow_up` and `data_end`, and `periods` their observation periods.
    For a diagnosis, `patients` also says when it was first `diagnosed` and `diagnosis_known`.
    """
    assert task.cohort is not None
    assert task.outcome is not None
    visits = encounters(events)
    after_arrival = _START + timedelta(hours=task.cohort.hours_after)
    on = task.cohort.on
    cases = (
        (_everyone(patients, on) if on else stays(visits, task.cohort.settings))
        .join(patients, "subject_id")
        .join(_deaths(events), "subject_id", how="left")
        .with_columns(prediction_time=_END if task.cohort.moment == "departure" else after_arrival)
        .with_columns(died_in_stay=_DIED_IN_STAY)
        .pipe(_with_age, events)
        .pipe(_with_watch_end, periods)
        .with_columns(left_out=first_that_holds(_exclusions(task.cohort, task.outcome)))
        .pipe(_with_outcome_time, task.outcome, visits)
    )
    if task.outcome.within_days is None:
        judged = _judged_in_stay(cases, task.outcome)
    else:
        judged = _judged_in_window(cases, task, timedelta(days=task.outcome.within_days))
    may_become_a_case = _END.is_null() & _IS_LAST_STAY & pl.col("died_by").is_null()
    is_case = pl.col("left_out").is_null()
    begins = pl.lit(on, TIME) if on else pl.when(may_become_a_case).then(_MOMENT)
    return judged.with_columns(
        undecided=pl.when(is_case).then("undecided").otherwise(may_become_a_case),
        waits_until=pl.coalesce(
            pl.when(pl.col("data_end") < begins).then(begins),
            pl.when(is_case, "undecided").then("deadline"),
        ),
    )


def first_that_holds(reasons: dict[str, pl.Expr]) -> pl.Expr:
    return pl.coalesce(pl.when(holds).then(pl.lit(reason)) for reason, holds in reasons.items())


def _everyone(patients: pl.DataFrame, on: date) -> pl.DataFrame:
    """In the shape of stays: one for each patient, at the last instant of the day."""
    moment, nothing = pl.lit(datetime.combine(on, time.max), TIME), pl.lit(None, pl.String)
    return patients.select(
        "subject_id",
        encounter_id=pl.lit(on.isoformat()),
        start=moment,
        end=moment,
        disposition=nothing,
        ended_in_death=False,
        merged=0,
    )


def _exclusions(cohort: Eligibility, outcome: Outcome) -> dict[str, pl.Expr]:
    reasons = {
        "The stay is dated after the patient's death": pl.col("died_by") < _START,
        "The stay ends before it starts": _END < _START,
        "The stay has no discharge on record": _END.is_null() & ~_IS_LAST_STAY,
    }
    if cohort.on:
        reasons = {
            "Died by that date": pl.col("died_from") <= _MOMENT,
            "The records do not reach that date": pl.col("data_end") < cohort.on,
            "Not under care on that date": ~(
                pl.min_horizontal("first_contact", "watched_from") <= _MOMENT
            ).fill_null(False)
            | (pl.col("watched_until") < cohort.on),
        }
    elif cohort.moment == "departure":
        excluded = [disposition.lower() for disposition in cohort.excluded_dispositions]
        reasons["Died in the stay"] = pl.col("died_in_stay")
        reasons["Not yet discharged"] = _END.is_null()
        reasons["The task leaves out this discharge destination"] = pl.col("disposition").is_in(
            excluded
        )
    else:
        hour = f"hour {cohort.hours_after:g}"
        has_left = _END <= _MOMENT
        reasons[f"Died before {hour}"] = (pl.col("died_by") <= _MOMENT) | (
            has_left & pl.col("died_in_stay")
        )
        reasons[f"Discharged before {hour}"] = has_left
        reasons[f"Has not reached {hour}"] = _END.is_null() & (pl.col("data_end") < _MOMENT)
    if cohort.minimum_age is not None:
        is_young = (pl.col("age") < cohort.minimum_age).fill_null(True)
        reasons[f"Not known to be aged {cohort.minimum_age:g} or over"] = is_young
    if outcome.codes:
        reasons["Already diagnosed"] = pl.col("diagnosis_known") <= _MOMENT
    return reasons


def _deaths(events: pl.DataFrame) -> pl.DataFrame:
    """The span in which each death lies, from the most exact record of it."""
    return (
        events.filter(kind=Kind.DEATH)
        .select(
            "subject_id",
            died_from="time",
            died_by=last_instant(pl.col("time"), pl.col("precision")),
        )
        .sort(pl.col("died_by") - pl.col("died_from"), "died_from")
        .unique("subject_id", keep="first")
    )


def _with_age(cases: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    stated = events.filter(STATES_AGE).sort("time").unique("subject_id", keep="last")
    joined = cases.join(
        stated.select("subject_id", "code", "time", "numeric_value"), "subject_id", how="left"
    )
    return joined.select(*cases.columns, age=age_at(_START))


def _with_outcome_time(cases: pl.DataFrame, outcome: Outcome, visits: pl.DataFrame) -> pl.DataFrame:
    if outcome.event == "diagnosis":
        return cases.with_columns(outcome_time="diagnosed")
    if outcome.event == "death":
        in_hospital = pl.when("died_in_stay").then(_END).min().over("subject_id")
        return cases.with_columns(outcome_time=pl.coalesce("died_from", in_hospital))
    arrivals = stays(visits, outcome.settings).select("subject_id", outcome_time="start")
    following = cases.sort("prediction_time").join_asof(
        arrivals.sort("outcome_time"),
        left_on="prediction_time",
        right_on="outcome_time",
        by="subject_id",
        strategy="forward",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    is_possible = (pl.col("outcome_time") <= pl.col("died_by")).fill_null(True)
    return following.with_columns(outcome_time=pl.when(is_possible).then("outcome_time"))


def _with_watch_end(cases: pl.DataFrame, periods: pl.DataFrame) -> pl.DataFrame:
    """`watched_until`: the end of the observation period that the moment lies in, if any."""
    return cases.sort("prediction_time").join_asof(
        periods.select("subject_id", watched_from="time", watched_until="end_time").sort(
            "watched_from"
        ),
        left_on="prediction_time",
        right_on="watched_from",
        by="subject_id",
        check_sortedness=False,
    )


def _judged_in_stay(cases: pl.DataFrame, outcome: Outcome) -> pl.DataFrame:
    is_open = _END.is_null() & ~pl.col("died_in_stay")
    arrived = (pl.col("outcome_time") <= pl.coalesce(_END, "outcome_time")).fill_null(False)
    happened = pl.col("died_in_stay") if outcome.event == "death" else arrived
    return cases.with_columns(
        happened=happened,
        censored=first_that_holds({"Still in hospital": is_open}),
        undecided=is_open & ~happened,
        deadline=pl.lit(None, TIME),
    )


def _judged_in_window(cases: pl.DataFrame, task: Task, horizon: timedelta) -> pl.DataFrame:
    """Short follow-up censors a case whatever its outcome, or early outcomes would count extra."""
    deadline = _MOMENT + horizon
    happened = (pl.col("outcome_time") <= deadline).fill_null(False)
    has_died = (pl.col("died_from") <= deadline).fill_null(False)
    can_end = (pl.col("follow_up") == FollowUp.EXTRACT) & (task.follow_up.ends != "never")
    is_recent = (can_end & (pl.col("data_end") < deadline)).fill_null(False)
    watched_until = pl.col("watched_until")
    if task.follow_up.ends == "with_contact":
        watched_until = pl.coalesce(watched_until, "last_contact")
    is_lost = can_end & (watched_until < deadline) & ~has_died
    reasons = {f"Under {horizon / timedelta(days=1):g} days of follow-up": is_recent | is_lost}
    if task.outcome and task.outcome.codes:
        is_early = pl.col("outcome_time") < _MOMENT + SOONEST_DIAGNOSIS
        reasons["First coded within a day, or filed late"] = is_early
    if task.follow_up.death == "censor":
        reasons["Died before the outcome could occur"] = has_died & ~happened
    return cases.with_columns(
        happened=happened,
        censored=first_that_holds(reasons),
        undecided=is_recent & ~happened & ~has_died,
        deadline=deadline,
    )
