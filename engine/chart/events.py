"""A patient's events, and any one of them as its source wrote it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import polars as pl

from engine.assessment import Citation
from engine.chart import wording
from engine.chart.patients import Chart, before_reviews
from engine.records import codes
from engine.records.closures import with_closures
from engine.records.plausibility import with_problems
from engine.records.terminology import Terminology
from engine.records.timing import anchored, current_events
from store.purge import purged_notes
from store.shards import Kind
from store.tables import Family
from store.view import View

CHARTS_IN_MEMORY = 32
MAIN = "main diagnosis"
UNNAMED = "Unnamed code "
_KINDS = {
    Kind.DIAGNOSIS: "diagnosis",
    Kind.PROCEDURE: "procedure",
    Kind.MEDICATION: "medication",
    Kind.LAB: "lab test",
    Kind.VITAL: "vital sign",
    Kind.OBSERVATION: "finding",
}
_MOVES = {Kind.ARRIVAL.value: "began", Kind.DEPARTURE.value: "ended"}


@dataclass(frozen=True)
class Entry:
    """One event in words."""

    event_id: int
    kind: str
    when: str
    day: str
    name: str
    result: str
    unit: str
    usual_range: str
    remark: str  # Out of range, impossible, or closed by a reviewer.
    available: str
    code: str
    origin: str
    note: str | None  # The hash of its text, if it is a note.
    is_inexact: bool  # The source gave a bound or a band, and not a number.
    span: tuple[int, int] | None = None  # The words of the note that are cited.
    is_purged: bool = False


def versions(chart: Chart) -> pl.DataFrame:
    return _versions(before_reviews(chart.view), chart.subject)


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _versions(view: View, subject: int) -> pl.DataFrame:
    return view.versions(Family.EVENTS, [subject])


def hides_something(chart: Chart) -> bool:
    """Whether the viewer's restriction leaves out any of this patient's events."""
    return versions(chart).height < versions(replace(chart, view=chart.view.whole)).height


def current(chart: Chart) -> pl.DataFrame:
    """The events that stand, in time order, with their meaning, `problem` and `closed`."""
    return _current(chart, Terminology.of(chart.view).digest)


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _current(chart: Chart, terminology: str) -> pl.DataFrame:
    return _reviewed(chart, _standing(before_reviews(chart.view), chart.subject, terminology))


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _standing(view: View, subject: int, _terminology: str) -> pl.DataFrame:
    return _understood(view, current_events(_versions(view, subject))).sort("time", "row")


def cited(chart: Chart, citations: Collection[Citation]) -> dict[Citation, Entry]:
    """The very versions that were cited, whatever has replaced them since."""
    if not citations:
        return {}
    is_wanted = pl.col("event_id").is_in([citation.event_id for citation in citations])
    stored = _by_version(chart, current(chart).filter(is_wanted))
    if any(citation[:2] not in stored for citation in citations):
        dates_others = pl.col("kind").is_in(list(_MOVES))
        found = anchored(versions(chart).filter(is_wanted | dates_others)).filter(is_wanted)
        stored = _by_version(chart, _reviewed(chart, _understood(chart.view, found))) | stored
    return {c: replace(stored[c[:2]], span=c.span) for c in citations if c[:2] in stored}


def _by_version(chart: Chart, events: pl.DataFrame) -> dict[tuple[int, int], Entry]:
    return {(row["event_id"], row["version"]): _entry(chart, row) for row in events.to_dicts()}


def latest(chart: Chart, event_id: int) -> Entry | None:
    """The last version of an event, even one that has since been retracted."""
    own = versions(chart).filter(event_id=event_id, retracted=False).sort("ingest").tail(1)
    citations = [Citation(event_id, version) for version in own["version"]]
    return next(iter(cited(chart, citations).values()), None)


def entries(chart: Chart, events: pl.DataFrame) -> Sequence[Entry]:
    return [_entry(chart, row) for row in events.iter_rows(named=True)]


def note_text(chart: Chart, entry: Entry) -> str | None:
    return chart.view.note_texts([entry.note]).get(entry.note) if entry.note else None


def _understood(view: View, events: pl.DataFrame) -> pl.DataFrame:
    return with_problems(Terminology.of(view).interpret(events))


def _reviewed(chart: Chart, events: pl.DataFrame) -> pl.DataFrame:
    has_notes = Kind.NOTE in events["kind"]
    purged = purged_notes(chart.view, [chart.subject])["event_id"].to_list() if has_notes else []
    return with_closures(events, chart.view.closures([chart.subject])).with_columns(
        purged=pl.col("event_id").is_in(purged)
    )


def _entry(chart: Chart, row: dict[str, Any]) -> Entry:
    available = row["available_at"]
    return Entry(
        event_id=row["event_id"],
        kind=row["kind"],
        when=wording.when(row["time"], chart.clock, row["precision"]),
        day=wording.day(row["time"], chart.clock, row["precision"]),
        name=_name(row),
        result=_result(row),
        unit=wording.unit(row["value_unit"]),
        usual_range=_range(row),
        remark=_remark(chart, row),
        available=wording.when(available, chart.clock) if available else "not until the discharge",
        code=""
        if row["code"].startswith(codes.OWN_SYSTEMS) or "/" not in row["code"]
        else row["code"].replace("/", " ", 1),
        origin=f"{row['file']}, row {row['row']:,}",
        note=row["text_value"] if row["kind"] == Kind.NOTE and not row["purged"] else None,
        is_inexact=bool(row["text_value"]) and row["numeric_value"] is not None,
        is_purged=row["purged"],
    )


def _name(row: dict[str, Any]) -> str:
    if row["kind"] == Kind.NOTE:
        return wording.as_sentence(row["name"]) + (" (purged)" if row["purged"] else "")
    if row["name"].startswith(UNNAMED) and row["kind"] in _KINDS:
        return f"Unnamed {_KINDS[row['kind']]} ({row['name'].removeprefix(UNNAMED)})"
    return f"{wording.without_tag(row['name'])} {_MOVES.get(row['kind'], '')}".strip()


def _result(row: dict[str, Any]) -> str:
    value, text, unit = row["value"], row["text_value"], row["value_unit"]
    if row["kind"] == Kind.NOTE:
        return ""
    if row["kind"] == Kind.DIAGNOSIS:
        return MAIN if row["numeric_value"] == 1 else text or ""
    if row["numeric_value"] is None:
        return str(text or "")
    if row["code"] == codes.AGE:
        return wording.age(row["numeric_value"], text)
    if text:  # Such as <0.01, which says more than its number.
        return wording.amount(text, row["unit"])
    written = wording.amount(wording.number(row["numeric_value"], 6), row["unit"])
    if value is None:
        return written
    if value == row["numeric_value"]:
        return wording.amount(wording.number(value, 6), unit)
    return f"{wording.amount(wording.number(value), unit)} (recorded as {written})"


def _range(row: dict[str, Any]) -> str:
    low, high = (
        None if row[end] is None else wording.number(row[end])
        for end in ("value_low", "value_high")
    )
    if low and high:
        return f"{low} to {high}"
    return f"from {low}" if low else f"up to {high}" if high else ""


def _remark(chart: Chart, row: dict[str, Any]) -> str:
    value, low, high = row["value"], row["value_low"], row["value_high"]
    if row["closed"]:
        return wording.closed(row["valid_until"], chart.clock)
    if row["problem"]:
        return f"Doubtful: {row['problem']}"
    if value is not None and high is not None and value > high:
        return "High"
    return "Low" if value is not None and low is not None and value < low else ""
