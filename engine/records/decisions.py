"""Cases that notes make: visits outside a hospital stay, each ending in an admission or not."""

import re
from datetime import timedelta

import polars as pl

from engine.records.closures import without_untrue
from engine.records.codes import Setting
from engine.records.outcomes import first_that_holds
from engine.records.stays import IS_MOVEMENT, encounters, stays
from engine.records.tasks import Decision
from engine.records.timing import current_events, last_instant
from engine.text.assertion import assertion_of
from engine.text.informants import without_informants
from engine.text.spans import Span
from store.shards import Kind
from store.tables import Clock, Family, FollowUp
from store.view import View

SAME_VISIT = timedelta(hours=12)  # Between two notes, where they do not name different visits.
NOTES_AT_ONCE = 5_000

_TIME, _ENCOUNTER = pl.col("time"), pl.col("encounter_id")
_WRITTEN = last_instant(_TIME, pl.col("precision"))


def decision_cases(
    view: View, decision: Decision, events: pl.DataFrame, patients: pl.DataFrame
) -> pl.DataFrame:
    """A row for each visit in the cohort, as of when its last note before the decision was filed.

    A patient with notes and no such visit has one row, which says so.
    """
    visits = encounters(events)
    admissions = stays(visits, [Setting.INPATIENT]).select(
        "subject_id", admitted="start", discharged="end"
    )
    notes = _visit_notes(
        view, patients["subject_id"].to_list(), visits, admissions.sort("admitted")
    )
    if decision.settings:
        notes = notes.filter(pl.col("setting").is_in(list(decision.settings)))
    in_cohort = pl.col("in_cohort")
    cases = (
        _by_visit(_with_mentions(view, notes, decision))
        .filter(
            in_cohort
            | (~in_cohort.any().over("subject_id") & pl.col("subject_id").is_last_distinct())
        )
        .join(patients, "subject_id")
        .with_columns(left_out=first_that_holds({f"No note is about {decision.about}": ~in_cohort}))
    )
    if decision.inpatient_dispositions:
        judged = _judged_by_disposition(cases, decision)
    else:
        judged = _judged_by_admission(cases, decision, admissions)
    return judged.with_columns(pl.col("undecided") & in_cohort, merged=0)


def _visit_notes(
    view: View, subjects: list[int], visits: pl.DataFrame, admissions: pl.DataFrame
) -> pl.DataFrame:
    """What is written in hospital, or at a discharge, comes after the decision."""
    wanted = subjects if view.has_notes else []
    stored = view.versions(Family.EVENTS, wanted, (pl.col("kind") == Kind.NOTE) | IS_MOVEMENT)
    own_visit = visits.select(
        "subject_id", "encounter_id", "setting", "start", "end", "disposition"
    )
    is_on_the_ward = (pl.col("setting") == Setting.INPATIENT) & (pl.col("start") <= _WRITTEN)
    is_in_a_stay = (pl.col("admitted") < _TIME) & (pl.col("discharged") >= _TIME).fill_null(True)
    return (
        current_events(without_untrue(stored, view.closures(wanted)))
        .filter(~pl.col("code").str.contains("(?i)discharge"), kind=Kind.NOTE)
        .drop_nulls(["time", "available_at"])
        .join(own_visit, ["subject_id", "encounter_id"], how="left")
        .sort("time")
        .join_asof(
            admissions, left_on="time", right_on="admitted", by="subject_id", check_sortedness=False
        )
        .filter(~(is_on_the_ward.fill_null(False) | is_in_a_stay.fill_null(False)))
        .sort("subject_id", "time", "event_id")
    )


def _with_mentions(view: View, notes: pl.DataFrame, decision: Decision) -> pl.DataFrame:
    """Add `mentions`, the numbers of the task's lists from which a note affirms a phrase."""
    found: dict[str, list[int]] = {digest: [] for digest in notes["text_value"]}
    digests = list(found) if decision.mentions else []
    for first in range(0, len(digests), NOTES_AT_ONCE):
        texts = view.note_texts(digests[first : first + NOTES_AT_ONCE])
        column = pl.Series(list(texts.values()), dtype=pl.String)
        for number, phrases in enumerate(decision.mentions):
            any_phrase = "|".join(p.replace("*", r"\w*").replace(" ", r"\s+") for p in phrases)
            for digest, sentences in zip(texts, _sentences(column, any_phrase), strict=True):
                if any(_affirms(sentence, any_phrase) for sentence in sentences):
                    found[digest].append(number)
    mentions = pl.Series([found[digest] for digest in notes["text_value"]], dtype=pl.List(pl.Int64))
    return notes.with_columns(mentions=mentions, wanted=len(decision.mentions))


def _sentences(texts: pl.Series, any_phrase: str) -> list[list[str]]:
    return texts.str.extract_all(rf"(?i)[^.\n]*\b(?:{any_phrase})\b[^.\n]*").to_list()


def _affirms(sentence: str, any_phrase: str) -> bool:
    for match in re.finditer(rf"\b(?:{any_phrase})\b", sentence, re.IGNORECASE):
        assertion = assertion_of(without_informants(sentence), Span(*match.span()))
        if not (assertion.negated or assertion.other_person):
            return True
    return False


def _by_visit(notes: pl.DataFrame) -> pl.DataFrame:
    named_before = _ENCOUNTER.forward_fill().shift().over("subject_id")
    is_later = (_TIME.diff().over("subject_id") > SAME_VISIT).fill_null(True)
    begins = (named_before != _ENCOUNTER).fill_null(is_later)
    return (
        notes.group_by(begins.cum_sum().alias("visit"), maintain_order=True)
        .agg(
            pl.col("subject_id", "encounter_id", "end", "disposition").drop_nulls().first(),
            start=_TIME.min(),
            written=_WRITTEN.max(),
            prediction_time=pl.max_horizontal("available_at", "revised_at").max(),
            in_cohort=pl.col("mentions").explode().drop_nulls().n_unique()
            == pl.col("wanted").first(),
        )
        .drop("visit")
    )


def _judged_by_admission(
    cases: pl.DataFrame, decision: Decision, admissions: pl.DataFrame
) -> pl.DataFrame:
    hours = decision.admitted_within_hours
    deadline = pl.col("written") + timedelta(hours=hours)
    happened = (pl.col("admitted") <= deadline).fill_null(False)
    is_recent = (pl.col("follow_up") == FollowUp.EXTRACT) & (pl.col("data_end") < deadline)
    is_undated = pl.col("clock") != Clock.CALENDAR
    reasons = {
        "The source has no dates": is_undated,
        f"Under {hours:g} hours of follow-up": is_recent,
    }
    return (
        cases.sort("start")
        .join_asof(
            admissions.sort("admitted"),
            left_on="start",
            right_on="admitted",
            by="subject_id",
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(
            happened=happened,
            censored=first_that_holds(reasons),
            undecided=(is_recent | is_undated).fill_null(False) & ~happened,
            waits_until=pl.when(is_recent, ~happened).then(deadline),
        )
    )


def _judged_by_disposition(cases: pl.DataFrame, decision: Decision) -> pl.DataFrame:
    inpatient, outpatient = (
        pl.col("disposition").is_in([each.lower() for each in named]).fill_null(False)
        for named in (decision.inpatient_dispositions, decision.outpatient_dispositions)
    )
    is_open = pl.col("end").is_null()
    reasons = {"The visit has not ended": is_open, "Ended another way": ~inpatient & ~outpatient}
    return cases.with_columns(
        happened=inpatient, censored=first_that_holds(reasons), undecided=is_open, waits_until=None
    )
