"""The one door: all that a method learns about a patient is the record as of a moment."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import polars as pl

from engine.hashing import row_hash
from engine.records.closures import NoteTexts, blanked, with_blanks, with_closures, without_untrue
from engine.records.terminology import Terminology
from engine.records.timing import with_visibility
from store.shards import Kind
from store.tables import Closure, Family
from store.view import View

# What a method may know of a case. Its outcome is not among them.
CASE_COLUMNS = ("subject_id", "patient_id", "case_id", "prediction_time", "start", "clock")
EVENT_COLUMNS = (
    *("event_id", "version", "time", "end_time", "kind", "code", "concept", "encounter_id"),
    *("name", "precision", "numeric_value", "text_value", "blanks"),
    *("value", "value_unit", "value_low", "value_high"),
)
_UNUSED = ("part", "table", "file", "row", "order")  # Where in its source an event was written.
DROPPED = "dropped"  # A column of cases, if their task has concepts that it may not see.
EVENTS_PER_GROUP = 500_000  # Of the patients whose records are in memory together.
PAIRS_PER_BATCH = 1_500_000  # Events times the cases that may see them.


@dataclass(frozen=True)
class AsOf:
    """Some cases, numbered from 0 in `case`, and the events that each could see, in time order."""

    cases: pl.DataFrame
    events: pl.DataFrame
    texts: NoteTexts
    hashes: Callable[[], pl.Series]  # For fingerprints, by the events' `position`.

    @cached_property
    def notes(self) -> pl.DataFrame:
        """The events that are notes, with their `text`. What a reviewer has closed is blank."""
        notes = self.events.filter(kind=Kind.NOTE)
        wanted = notes.select("text_value", "blanks").rows()
        stored = self.texts({digest for digest, _ in wanted})
        read = [blanked(stored.get(digest, ""), blanks) for digest, blanks in wanted]
        return notes.with_columns(text=pl.Series(read, dtype=pl.String))

    @cached_property
    def fingerprints(self) -> list[str]:
        """For each case, a digest that changes when anything that it can see does."""
        seen = self.events.select("case", hash=self.hashes().gather(self.events["position"]))
        sums = seen.group_by("case").agg(total=pl.col("hash").cast(pl.Int128).sum())
        hashes = self.cases.join(sums, "case", how="left", maintain_order="left").select(
            row_hash(pl.col("total").cast(pl.String), "prediction_time", "start")
        )
        return [f"{value % 2**64:016x}" for value in hashes.to_series()]

    def only(self, cases: Sequence[int]) -> "AsOf":
        """These cases, numbered anew in the order given."""
        if list(cases) == list(range(self.cases.height)):
            return self
        numbers = pl.col("case").replace_strict(cases, range(len(cases)), return_dtype=pl.UInt32)
        return replace(
            self,
            cases=self.cases[list(cases)].with_columns(numbers),
            events=self.events.filter(pl.col("case").is_in(cases)).with_columns(numbers),
        )


@dataclass(frozen=True)
class Records:
    """Some patients' whole histories. Methods never get this, only what `as_of` cuts from it."""

    versions: pl.DataFrame
    texts: NoteTexts

    @classmethod
    def load(
        cls, view: View, subjects: Collection[int], terminology: Terminology | None = None
    ) -> "Records":
        """Whoever loads many groups saves time by passing one terminology for them all."""
        versions = view.versions(Family.EVENTS, subjects, without=_UNUSED)
        terminology = terminology or Terminology.of(view)
        return cls.of(versions, view.closures(subjects), terminology, view.note_texts)

    @classmethod
    def of(
        cls,
        versions: pl.DataFrame,
        closures: Sequence[Closure],
        terminology: Terminology,
        texts: NoteTexts,
    ) -> "Records":
        versions = versions.rechunk()  # Or each step that adds a column would copy the others.
        visible = with_closures(with_visibility(without_untrue(versions, closures)), closures)
        visible = visible.with_columns(
            visible_until=pl.min_horizontal("visible_until", "valid_until")
        )
        meant = terminology.interpret(with_blanks(visible, closures, texts))
        chosen = meant.select("subject_id", *EVENT_COLUMNS, "visible_from", "visible_until")
        return cls(chosen.rechunk(), texts)

    @cached_property
    def _hashes(self) -> Callable[[], pl.Series]:
        """Put off, since training never asks. They come in pieces, slow to gather from."""
        told_by = self.versions.select("event_id", "version", "time", "blanks")
        return cache(lambda: told_by.select(row_hash(*told_by.columns)).to_series().rechunk())

    @cached_property
    def _windows(self) -> pl.DataFrame:
        """When each version is visible, in time order. The other columns are not worth sorting."""
        order, window = ("subject_id", "time", "event_id"), ("visible_from", "visible_until")
        numbered = self.versions.select(*order, *window).with_row_index("position")
        # Shards are nearly in this order already, which only the stable sort makes use of.
        return numbered.sort(order, maintain_order=True).select("subject_id", "position", *window)

    def as_of(self, cases: pl.DataFrame) -> Iterator[AsOf]:
        """The record of each case at its prediction moment, in batches that keep the order."""
        sizes = self.versions.group_by("subject_id").len("size")
        sized = cases.select(CASE_COLUMNS).join(
            sizes, "subject_id", how="left", maintain_order="left"
        )
        batch = pl.col("size").fill_null(0).cast(pl.Int64).cum_sum() // PAIRS_PER_BATCH
        records = self._without(cases[DROPPED][0]) if DROPPED in cases and cases.height else self
        for part in sized.with_columns(batch=batch).partition_by("batch"):
            yield records._cut(part.select(CASE_COLUMNS).with_row_index("case"))

    def _without(self, dropped: pl.Series) -> "Records":
        """Concepts or whole kinds. A stay itself remains, and loses what was said of it."""
        is_dropped = pl.any_horizontal(pl.col("concept", "kind").is_in(dropped.to_list()))
        is_movement = pl.col("kind").is_in([Kind.ARRIVAL, Kind.DEPARTURE])
        kept = self.versions.filter(~is_dropped | is_movement)
        return replace(self, versions=kept.with_columns(pl.when(~is_dropped).then("text_value")))

    def _cut(self, cases: pl.DataFrame) -> AsOf:
        moment = pl.col("prediction_time")
        pairs = (
            cases.lazy()
            .select("case", "subject_id", "prediction_time")
            .join(self._windows.lazy(), "subject_id", maintain_order="left_right")
            .filter(
                pl.col("visible_from") <= moment, (moment < pl.col("visible_until")).fill_null(True)
            )
            .select("case", "prediction_time", "position")
            .collect(engine="in-memory")
        )
        seen = self.versions.select(EVENT_COLUMNS)[pairs["position"]]
        # When a treatment will stop is not known while it runs.
        known_end = pl.when(pl.col("end_time") <= moment).then("end_time")
        events = seen.hstack(pairs).with_columns(end_time=known_end)
        return AsOf(cases, events, self.texts, self._hashes)
