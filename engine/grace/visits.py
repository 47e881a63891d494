"""What GRACE may read of a case: its notes and its record, up to the decision and no further."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from engine.assessment import Citation
from engine.records.as_of import AsOf
from engine.records.codes import Setting
from engine.records.decisions import SAME_VISIT
from engine.records.timing import last_instant
from engine.text.spans import Span
from store.shards import Kind

MOST_NOTES = 12  # The latest ones.
RECENT = timedelta(days=30)
# These are what was decided, or follow from it.
_TREATMENT = [Kind.MEDICATION, Kind.PROCEDURE, Kind.DEPARTURE]

_TIME, _KIND = pl.col("time"), pl.col("kind")


@dataclass(frozen=True)
class Note:
    event_id: int
    version: int
    text: str
    is_of_this_visit: bool
    is_recent: bool

    def cite(self, span: Span | None = None) -> Citation:
        return Citation(self.event_id, self.version, span and (span.start, span.end))


def before_decision(record: AsOf) -> AsOf:
    """A note that was filed late must not bring the admission, or what followed, with it."""
    events = record.events.hstack(record.cases.select("start")[record.events["case"]])
    is_admission = (_KIND == Kind.ARRIVAL) & (pl.col("code") == Setting.INPATIENT)
    admitted = _TIME.filter(is_admission & (pl.col("start") < _TIME)).min().over("case")
    written = last_instant(_TIME, pl.col("precision")).filter(_KIND == Kind.NOTE).max().over("case")
    kept = (
        events.filter(
            (admitted > _TIME).fill_null(True) | ((admitted == _TIME) & (_KIND == Kind.NOTE))
        )
        .filter(((written >= _TIME) | (_KIND == Kind.VITAL)).fill_null(True))
        .filter(~_KIND.is_in(_TREATMENT))
    )
    return replace(record, events=kept.drop("start"))


def notes_by_case(record: AsOf) -> list[list[Note]]:
    """Each case's notes, oldest first."""
    age = _TIME.max().over("case") - _TIME
    notes = record.notes.hstack(record.cases.select("start")[record.notes["case"]]).select(
        "case",
        "event_id",
        "version",
        "text",
        is_of_this_visit=(age <= SAME_VISIT).fill_null(True)
        | (pl.col("start") <= _TIME).fill_null(False),
        is_recent=(age <= RECENT).fill_null(True),
    )
    found: defaultdict[int, list[Note]] = defaultdict(list)
    for case, *fields in notes.iter_rows():
        found[case].append(Note(*fields))
    return [found[case][-MOST_NOTES:] for case in range(record.cases.height)]
