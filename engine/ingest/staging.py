"""Holds one source's incoming events until they are merged: on disk, once they are many."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import polars_hash

from engine.ahead import one_ahead
from engine.hashing import row_hash
from engine.ingest.numbers import NumberReader
from engine.ingest.options import IngestOptions
from engine.ingest.rows import FILE, Rows
from engine.ingest.tables import Table
from engine.ingest.times import SiteClock, TimeReader
from engine.progress import Advance
from store.shards import CONTENT, OUTCOME_KINDS, QUARANTINE_SCHEMA, Kind
from store.view import CODE_SCHEMA

EVENTS_PER_SPILL = 2_000_000  # About 0.5 GB. Every group of patients is read from every spill.
NOTE_BYTES_PER_EVENT = 200  # A note counts as this much text's worth of events.
LINES_PER_FILE = 2**40
_PATIENT_SCHEMA = {"subject_id": pl.Int64, "patient_id": pl.String, "events": pl.Int64}


def subject_of(source: str, patient_id: pl.Expr) -> pl.Expr:
    """The number that stands for a patient of one source, in shards and tables."""
    return row_hash(pl.lit(source), patient_id)


def row_id(event_id: pl.Expr, part: pl.Expr) -> pl.Expr:
    """An event's id is its row's id with its part mixed in. Mixing again takes it out."""
    return event_id.xor(row_hash(part))


@dataclass
class Staging:
    """Where readers put what they read."""

    source: str
    folder: Path
    options: IngestOptions
    clock: SiteClock
    advance: Advance
    stored_codes: Collection[str] = ()
    read: Counter[str] = field(default_factory=Counter)  # Rows, by file.
    dictionaries: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # Parts of files that no reader takes.
    warnings: list[str] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)
    codes: set[str] = field(default_factory=set)
    tasks: set[str] = field(default_factory=set)  # Those with a supplied case or label.
    # Where a row could not be read, a snapshot cannot tell that it is gone.
    doubtful_subjects: set[int] = field(default_factory=set)
    doubtful_files: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.folder.mkdir()
        self._readers: dict[str, tuple[TimeReader, NumberReader]] = {}
        self._file_numbers: dict[str, int] = {}
        self._pending: list[pl.DataFrame] = []
        self._pending_weight = 0
        self._spills: list[Path] = []
        self._quarantine: list[Path] = []
        self._meanings = [pl.DataFrame(schema=CODE_SCHEMA)]
        self._patients = [pl.DataFrame(schema=_PATIENT_SCHEMA)]

    def frames(self, table: Table, columns: Collection[str] | None) -> Iterator[pl.DataFrame]:
        """A table's batches, with its ragged rows set aside and the progress bar moved on."""
        reported = 0
        self.read[table.name] += 0
        for batch in one_ahead(table.batches(columns)):
            self.refuse(table.name, batch.ragged)
            if batch.frame.height:
                yield batch.frame
            done = int(batch.share_read * table.file.size)
            self.advance(done - reported)
            reported = done

    def pass_over(self, table: Table, read: Collection[str]) -> None:
        """List the columns that are not read, since a misspelt one would go unnoticed."""
        if unread := [column for column in table.columns if column and column not in read]:
            self.passed_over.append(f"{table.name}, columns: {', '.join(unread)}")

    def dictionary(self, table: Table, columns: Collection[str]) -> Iterator[pl.DataFrame]:
        """The batches of a table that names codes. Its rows are not patient rows."""
        self.dictionaries.append(table.name)
        for batch in table.batches(columns):
            yield batch.frame
        self.advance(table.file.size)

    @contextmanager
    def rows(
        self, frame: pl.DataFrame, file: str | pl.Series, table: str, time_format: str | None = None
    ) -> Iterator[Rows]:
        """Take in a batch once the block has said what it means.

        `file` is a column when one batch gathers many small files.
        """
        label = file if isinstance(file, str) else file[0]
        if label not in self._readers:
            self._readers[label] = (
                TimeReader(label, self.clock, self.options.date_order, time_format),
                NumberReader(label, self.options.decimal),
            )
        files = pl.lit(file)
        rows = Rows(frame.with_columns(files.alias(FILE)), *self._readers[label])
        yield rows
        events, rejected = rows.finish()
        self.tables.add(table)
        self.read.update(dict(rows.frame[FILE].value_counts().iter_rows()))
        subjects = rejected.drop_nulls("patient_id").select(
            subject_of(self.source, pl.col("patient_id"))
        )
        self.doubtful_subjects.update(subjects.to_series().unique())
        self.doubtful_files.update(rejected.filter(pl.col("patient_id").is_null())["file"])
        self.set_aside(rejected)
        if events.height:
            self._add(events, table)

    def refuse(self, file: str, rows: list[tuple[int, str]]) -> None:
        """Count and set aside rows that could not even be split into fields."""
        if rows:
            self.read[file] += len(rows)
            self.doubtful_files.add(file)
            entries = [(file, number, reason) for number, reason in rows]
            self.set_aside(pl.DataFrame(entries, QUARANTINE_SCHEMA, orient="row"))

    def set_aside(self, rows: pl.DataFrame) -> None:
        if rows.height:
            self._quarantine.append(self.folder / f"quarantine-{len(self._quarantine)}")
            rows.select(QUARANTINE_SCHEMA.names()).write_parquet(self._quarantine[-1])

    def describe(self, meanings: pl.DataFrame) -> None:
        """Take `code` with any of `name`, `standard` and `ancestors`, for the codes in use.

        So dictionaries are read after the events. Earlier words on a code stand.
        """
        in_use = pl.col("code").is_in(self.codes) | pl.col("code").is_in(set(self.stored_codes))
        self._meanings.append(meanings.filter(in_use))

    @property
    def meanings(self) -> pl.DataFrame:
        said = pl.concat(self._meanings, how="diagonal")
        return said.group_by("code").agg(pl.all().drop_nulls().first())

    @property
    def patients(self) -> pl.DataFrame:
        seen = pl.concat(self._patients).group_by("subject_id")
        return seen.agg(pl.col("patient_id").first(), pl.col("events").sum())

    @property
    def quarantine(self) -> pl.DataFrame:
        empty = pl.DataFrame(schema=QUARANTINE_SCHEMA)
        return pl.concat([empty, *map(pl.read_parquet, self._quarantine)]).sort("file", "row")

    def scan(self) -> pl.LazyFrame | None:
        if self._spills and self._pending:
            self._spill()
        if self._spills:
            return pl.scan_parquet(self._spills, glob=False)
        return pl.concat(self._pending).lazy() if self._pending else None

    def _add(self, events: pl.DataFrame, table: str) -> None:
        for file in events["file"].unique(maintain_order=True):
            self._file_numbers.setdefault(file, len(self._file_numbers))
        number = pl.col("file").replace_strict(self._file_numbers, return_dtype=pl.Int64)
        note_hash = polars_hash.col("note_text").chash.sha2_256()
        keyed_row = row_hash(pl.lit(self.source), pl.lit(table), "key")
        staged = (
            events.lazy()
            .with_columns(
                subject_id=subject_of(self.source, pl.col("patient_id")),
                text_value=pl.when(pl.col("kind") == Kind.NOTE)
                .then(note_hash)
                .otherwise("text_value"),
                row_id=pl.when(pl.col("key").is_not_null()).then(keyed_row),
                table=pl.lit(table),
                line=number * LINES_PER_FILE + pl.col("row"),
            )
            .with_columns(version=row_hash(*CONTENT, "retracted"))
            .collect()
        )
        meanings = (
            staged.select("code", "name", "retracted", "kind")
            .filter(~pl.col("retracted"), ~pl.col("kind").is_in(OUTCOME_KINDS))
            .group_by("code")
            .agg(pl.col("name").drop_nulls().first())
        )
        self.codes.update(meanings["code"])
        self.tasks.update(
            staged["code"].filter(staged["kind"].is_in([Kind.CASE, Kind.LABEL])).unique()
        )
        self._meanings.append(meanings)
        seen = staged.group_by("subject_id").agg(pl.col("patient_id").first(), events=_WEIGHT.sum())
        self._patients.append(seen)
        self._pending.append(staged.drop("key", "name", "patient_id"))
        self._pending_weight += int(seen["events"].sum())
        if self._pending_weight >= EVENTS_PER_SPILL:
            self._spill()

    def _spill(self) -> None:
        staged = pl.concat(self._pending)
        self._pending, self._pending_weight = [], 0
        self._patients, self._meanings = [self.patients], [self.meanings]
        self._spills.append(self.folder / f"events-{len(self._spills)}")
        order = staged["subject_id"].arg_sort()
        # A column at a time, since sorting the whole would hold it three times over.
        columns = [staged.drop_in_place(name).rechunk().gather(order) for name in staged.columns]
        pl.DataFrame(columns).write_parquet(
            self._spills[-1], compression="lz4", row_group_size=16_384
        )


_WEIGHT = (
    1 + pl.col("note_text").str.len_bytes().fill_null(0).cast(pl.Int64) // NOTE_BYTES_PER_EVENT
)
