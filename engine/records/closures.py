"""How a reviewer's closures change a record: events go, and words of notes are blanked."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

import polars as pl

from engine.text.quotes import Passage, find_passages
from engine.text.spans import Span
from store.shards import ALWAYS, TIME, Kind
from store.tables import Closure, TargetKind

NoteTexts = Callable[[Collection[str]], dict[str, str]]  # By hash.


def with_closures(events: pl.DataFrame, closures: Sequence[Closure]) -> pl.DataFrame:
    """Add `closed`, and `valid_until`, which is null for an event that was never true."""
    closed = pl.DataFrame(
        [
            (closure.subject_id, int(closure.target), closure.valid_until, True)
            for closure in closures
            if closure.target_kind is TargetKind.EVENT
        ],
        {"subject_id": pl.Int64, "event_id": pl.Int64, "valid_until": TIME, "closed": pl.Boolean},
        orient="row",
    )
    if closed.is_empty():
        return events.with_columns(valid_until=pl.lit(None, TIME), closed=False)
    joined = events.join(closed, ["subject_id", "event_id"], how="left", maintain_order="left")
    return joined.with_columns(pl.col("closed").fill_null(False))


def without_untrue(events: pl.DataFrame, closures: Sequence[Closure]) -> pl.DataFrame:
    """Leave out what a reviewer said was never true."""
    if not closures:
        return events
    stands = ~pl.col("closed") | pl.col("valid_until").is_not_null()
    return with_closures(events, closures).filter(stands).select(events.columns)


def with_blanks(
    events: pl.DataFrame, closures: Sequence[Closure], texts: NoteTexts
) -> pl.DataFrame:
    """Add `blanks`, the spans of a note that are closed.

    A note with words that stop being true becomes several rows, visible one after the other.
    """
    events = events.with_columns(blanks=pl.lit(None, pl.String))
    since: dict[int, dict[Passage, datetime]] = defaultdict(dict)
    for closure in closures:
        own, start = since[closure.subject_id], closure.valid_until or ALWAYS
        for passage in (Passage(*stored) for stored in closure.passages):
            own[passage] = min(start, own.get(passage, start))
    patients = [subject for subject, passages in since.items() if passages]
    if not patients:
        return events
    is_theirs = (pl.col("kind") == Kind.NOTE) & pl.col("subject_id").is_in(patients)
    notes = events.filter(is_theirs)
    text_of = texts(notes["text_value"].to_list())
    rows = [
        row
        for note in notes.iter_rows(named=True)
        for row in _stages(note, text_of.get(note["text_value"], ""), since[note["subject_id"]])
    ]
    return pl.concat([events.filter(~is_theirs), pl.DataFrame(rows, events.schema)])


def _stages(
    note: dict[str, Any], text: str, since: dict[Passage, datetime]
) -> Iterator[dict[str, Any]]:
    own = [passage for passage in since if str(note["event_id"]) not in passage.spared.split()]
    closed = [(since[passage], span) for passage, span in find_passages(text, own)]
    changes = sorted({ALWAYS, *(start for start, _ in closed)})
    for start, end in pairwise([*changes, None]):
        assert start is not None
        spans = sorted(span for when, span in closed if when <= start)
        yield note | {
            "visible_from": max(start, note["visible_from"]),
            "visible_until": min(filter(None, (end, note["visible_until"])), default=None),
            "blanks": " ".join(f"{span.start}-{span.end}" for span in spans) or None,
        }


def blanked(text: str, blanks: str | None) -> str:
    """Spaces stand in for closed words, so that every offset still holds."""
    for written in (blanks or "").split():
        span = Span(*map(int, written.split("-")))
        text = text[: span.start] + " " * (span.end - span.start) + text[span.end :]
    return text
