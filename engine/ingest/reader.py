"""What a format's reader is, and the reader for formats that are a set of known tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from engine.ingest.files import InputFile
from engine.ingest.rows import Rows
from engine.ingest.staging import Staging
from engine.ingest.tables import Table
from store.errors import BadInput
from store.tables import Clock, FollowUp


@dataclass(frozen=True)
class SourceKind:
    name: str  # Unless the user gives one.
    clock: Clock = Clock.CALENDAR
    follow_up: FollowUp | None = None  # None: decide from the dates.


@dataclass(frozen=True)
class Offer:
    """The input that no reader has taken yet. A file that holds tables is offered as those."""

    tables: Sequence[Table]
    files: Sequence[InputFile]


@dataclass(frozen=True)
class Claim:
    source: SourceKind
    read: Callable[[Staging], None]
    tables: Sequence[Table] = ()
    files: Sequence[InputFile] = ()


class Reader(Protocol):
    def __call__(self, offer: Offer) -> Claim | None:
        """Recognise this format's files by their content, and say how to read them."""


@dataclass(frozen=True)
class Layout:
    """One table of a format. It is recognised by the columns that it cannot do without."""

    name: str
    needs: str  # Column names, separated by spaces.
    uses: str = ""  # Those read when present.
    convert: Callable[[Rows], None] | None = None
    describe: Callable[[pl.DataFrame], pl.DataFrame] | None = None  # For a dictionary of codes.
    one_of: str = ""  # Columns of which it needs at least one.
    needed: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "needed", frozenset(self.needs.split()))

    @property
    def columns(self) -> frozenset[str]:
        return self.needed | set(self.uses.split()) | set(self.one_of.split())

    def lacks(self, table: Table) -> list[str]:
        choices = self.one_of.split()
        unmet = [" or ".join(choices)] if choices and set(choices).isdisjoint(table.columns) else []
        return sorted(self.needed - set(table.columns)) + unmet


def match_tables(tables: Sequence[Table], layouts: Sequence[Layout]) -> list[tuple[Table, Layout]]:
    """Pair tables with layouts, in the layouts' order. Dictionaries alone are no match."""
    matched = [(table, layout) for table in tables if (layout := _layout_of(table, layouts))]
    if not any(layout.convert for _, layout in matched):
        return []
    by_name = {layout.name: layout for layout in layouts}
    folders = {table.name.rpartition("/")[0] for table, _ in matched}
    for table in tables:
        is_beside = table.name.rpartition("/")[0] in folders
        if is_beside and table.stem in by_name and _layout_of(table, layouts) is None:
            missing = ", ".join(by_name[table.stem].lacks(table))
            raise BadInput(f"{table.name} lacks the column {missing}. Export it whole.")
    return sorted(matched, key=lambda pair: layouts.index(pair[1]))


def _layout_of(table: Table, layouts: Sequence[Layout]) -> Layout | None:
    fitting = [layout for layout in layouts if not layout.lacks(table)]
    most = max((len(layout.needed) for layout in fitting), default=0)
    closest = [layout for layout in fitting if len(layout.needed) == most]
    if len(closest) > 1:  # Tables with the same columns can only be told apart by name.
        named = [layout for layout in closest if layout.name in table.name.lower()]
        if len(named) != 1:
            names = " or ".join(layout.name for layout in closest)
            raise BadInput(f"{table.name} could be {names}. Put the right one in its name.")
        return named[0]
    return next(iter(closest), None)


def read_tables(staging: Staging, matched: Sequence[tuple[Table, Layout]]) -> None:
    for table, layout in matched:
        if layout.convert:
            staging.tables.add(layout.name)
            for frame in staging.frames(table, layout.columns):
                with staging.rows(frame, table.name, layout.name) as rows:
                    layout.convert(rows)
    for table, layout in matched:
        if layout.describe:
            for frame in staging.dictionary(table, layout.columns):
                absent = (pl.lit(None).alias(name) for name in layout.columns - set(frame.columns))
                staging.describe(layout.describe(frame.with_columns(*absent).cast(pl.String)))


def claim_tables(offer: Offer, source: SourceKind, layouts: Sequence[Layout]) -> Claim | None:
    matched = match_tables(offer.tables, layouts)
    if not matched:
        return None
    tables = [table for table, _ in matched]
    return Claim(source, lambda staging: read_tables(staging, matched), tables)
