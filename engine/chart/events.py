"""A patient's events, and any one of them as its source wrote it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import polars as pl

from engine.assessment import Citation
from engine.chart import wording
from engine.chart.patients import Chart
from engine.records import codes
from engine.records.closures import with_closures
from engine.records.plausibility import with_problems
from engine.records.terminology import Terminology
from engine.records.timing import anchored, current_events
from store.purge import purged_notes
from store.shards import Kind
from store.tables import Family

CHARTS_IN_MEMORY = 16
_MOVES = {Kind.ARRIVAL.value: "began", Kind.DEPARTURE.value: "ended"}


@dataclass(frozen=True)
class Entry:
    """One event in words."""

    event_id: int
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
    span: tuple[int, int] | None = None  # The words of the note that are cited.
    is_purged: bool = False


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def versions(chart: Chart) -> pl.DataFrame:
    return chart.view.versions(Family.EVENTS, [chart.subject])


def hides_something(chart: Chart) -> bool:
    """Whether the viewer's restriction leaves out any of this patient's events."""
    return versions(chart).height < versions(replace(chart, view=chart.view.whole)).height


def current(chart: Chart) -> pl.DataFrame:
    """The events that stand, in time order, with their meaning, `problem` and `closed`."""
    return _current(chart, Terminology.of(chart.view).digest)


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _current(chart: Chart, _terminology: str) -> pl.DataFrame:
    return _read(chart, current_events(versions(chart))).sort("time", "row")


def cited(chart: Chart, citations: Collection[Citation]) -> dict[Citation, Entry]:
    """The very versions that were cited, whatever has replaced them since."""
    is_wanted = pl.col("event_id").is_in([citation.event_id for citation in citations])
    dates_others = pl.col("kind").is_in(list(_MOVES))
    found = anchored(versions(chart).filter(is_wanted | dates_others)).filter(is_wanted)
    rows = _read(chart, found).to_dicts()
    stored = {(row["event_id"], row["version"]): _entry(chart, row) for row in rows}
    return {c: replace(stored[c[:2]], span=c.span) for c in citations if c[:2] in stored}


def latest(chart: Chart, event_id: int) -> Entry | None:
    """The last version of an event, even one that has since been retracted."""
    own = versions(chart).filter(event_id=event_id, retracted=False).sort("ingest").tail(1)
    citations = [Citation(event_id, version) for version in own["version"]]
    return next(iter(cited(chart, citations).values()), None)


def entries(chart: Chart, events: pl.DataFrame) -> Sequence[Entry]:
    return [_entry(chart, row) for row in events.iter_rows(named=True)]


def note_text(chart: Chart, entry: Entry) -> str | None:
    return chart.view.note_texts([entry.note]).get(entry.note) if entry.note else None


def _read(chart: Chart, events: pl.DataFrame) -> pl.DataFrame:
    interpreted = with_problems(Terminology.of(chart.view).interpret(events))
    has_notes = Kind.NOTE in events["kind"]
    purged = purged_notes(chart.view, [chart.subject])["event_id"].to_list() if has_notes else []
    return with_closures(interpreted, chart.view.closures([chart.subject])).with_columns(
        purged=pl.col("event_id").is_in(purged)
    )


def _entry(chart: Chart, row: dict[str, Any]) -> Entry:
    available = row["available_at"]
    return Entry(
        event_id=row["event_id"],
        when=wording.when(row["time"], chart.clock, row["precision"]),
        day=wording.day(row["time"], chart.clock, row["precision"]),
        name=_name(row),
        result=_result(row),
        unit=row["value_unit"] or "",
        usual_range=_range(row),
        remark=_remark(chart, row),
        available=wording.when(available, chart.clock) if available else "not until the discharge",
        code=""
        if row["code"].startswith(codes.OWN_SYSTEMS) or "/" not in row["code"]
        else row["code"].replace("/", " ", 1),
        origin=f"{row['file']}, row {row['row']:,}",
        note=row["text_value"] if row["kind"] == Kind.NOTE and not row["purged"] else None,
        is_purged=row["purged"],
    )


def _name(row: dict[str, Any]) -> str:
    if row["kind"] == Kind.NOTE:
        return wording.as_sentence(row["name"]) + (" (purged)" if row["purged"] else "")
    return f"{row['name']} {_MOVES.get(row['kind'], '')}".strip()


def _result(row: dict[str, Any]) -> str:
    value, text, unit = row["value"], row["text_value"], row["value_unit"]
    if row["kind"] == Kind.NOTE:
        return ""
    if row["kind"] == Kind.DIAGNOSIS:
        return "main diagnosis" if row["numeric_value"] == 1 else text or ""
    if row["numeric_value"] is None:
        return str(text or "")
    if text:  # Such as <0.01, which says more than its number.
        return f"{text} {row['unit'] or ''}".strip()
    written = f"{wording.number(row['numeric_value'], 6)} {row['unit'] or ''}".strip()
    if value is None:
        return written
    if value == row["numeric_value"]:
        return f"{wording.number(value, 6)} {unit or ''}".strip()
    return f"{wording.number(value)} {unit} (recorded as {written})"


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
