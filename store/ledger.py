"""Writing: rows go into a batch in short transactions, and one chained seal publishes them."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from store import access
from store.chain import GENESIS, canonical, entry_hash
from store.tables import BATCH_TABLES, BatchKind, BatchRow, Family
from store.workspace import MODELS, Workspace

PAYLOAD_VERSION = 1
SEALED_TABLES = ("batch", *BATCH_TABLES)
# These are chained through their hashes alone, so that a misfiled note's words can be purged.
UNCHAINED = {("note", "text"), ("assessment", "detail")}
ROWS_PER_TRANSACTION = 5_000  # Keeps the write lock for tens of milliseconds at a time.

Connected = AbstractContextManager[sqlite3.Connection]
Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Batch:
    """Work in progress. Its rows and files stay unseen until `seal`."""

    workspace: Workspace
    id: int
    kind: BatchKind
    held: sqlite3.Connection | None = None  # The one transaction of a batch that is written alone.

    @classmethod
    def begin(cls, workspace: Workspace, kind: BatchKind, resume_key: str | None = None) -> "Batch":
        with workspace.transaction() as connection:
            return cls(workspace, _new_batch(workspace, connection, kind, resume_key), kind)

    @classmethod
    @contextmanager
    def alone(cls, workspace: Workspace, kind: BatchKind) -> Iterator["Batch"]:
        """For a person's action: nobody else writes between what the block reads and its seal."""
        with workspace.transaction() as connection:
            yield cls(workspace, _new_batch(workspace, connection, kind), kind, connection)

    @classmethod
    def take_over(
        cls, workspace: Workspace, kind: BatchKind, resume_key: str | None = None
    ) -> "Batch":
        """Resume the interrupted batch with this key, or begin one; discard the kind's others.

        Only for the holder of the job's lock, who knows that no other process is at work.
        """
        with workspace.connect() as connection:
            interrupted = connection.execute(
                "SELECT batch_id, resume_key FROM batch "
                "WHERE kind = ? AND batch_id NOT IN (SELECT batch_id FROM ledger)",
                (kind,),
            ).fetchall()
        resumed = None
        for batch_id, key in interrupted:
            batch = cls(workspace, batch_id, kind)
            if key is not None and key == resume_key:
                resumed = batch
            else:
                batch.discard()
        return resumed or cls.begin(workspace, kind, resume_key)

    @contextmanager
    def discarded_unless_sealed(self) -> Iterator["Batch"]:
        try:
            yield self
        finally:
            self.discard()

    def path(self, folder: str, name: str) -> Path:
        """Where to write a file of this batch, so that `discard` finds it."""
        return self.workspace.folder / folder / f"{self.id:06d}-{name}"

    def add(self, table: type[BatchRow], rows: Rows) -> None:
        for start in range(0, len(rows), ROWS_PER_TRANSACTION):
            self.add_together({table: rows[start : start + ROWS_PER_TRANSACTION]})

    def add_together(self, rows_by_table: Mapping[type[BatchRow], Rows]) -> None:
        """Write all of the rows or, if the process is killed, none."""
        with self._or_held(self.workspace.transaction) as connection:
            for table, rows in rows_by_table.items():
                columns = [name for name in table.model_fields if name not in BatchRow.model_fields]
                connection.executemany(
                    f"INSERT INTO {table.__name__.lower()} (batch_id, {', '.join(columns)}) "
                    f"VALUES (?{', ?' * len(columns)})",
                    ((self.id, *(_stored(row[name]) for name in columns)) for row in rows),
                )

    def seal(self, summary: Mapping[str, Any], actor: str | None = None) -> int:
        """Publish the batch, and give its place in the ledger."""
        for path in self._paths():
            _flush(path)
        with self._or_held(self.workspace.connect) as connection:
            digests = {
                table: table_digest(connection, table, self.id, _chained_columns(connection, table))
                for table in SEALED_TABLES
            }
        tables = {table: digest for table, digest in digests.items() if digest["rows"]}
        sealed = {"summary": summary, "tables": tables, "access": access.head(self.workspace)}
        payload = canonical({"version": PAYLOAD_VERSION, **sealed})
        with self._or_held(self.workspace.transaction) as connection:
            head = connection.execute("SELECT seq, hash FROM ledger ORDER BY seq DESC").fetchone()
            last_seq, previous_hash = head or (0, GENESIS)
            seq: int = last_seq + 1
            who = actor or self.workspace.operator
            entry = (seq, self.id, self.kind, who, self.workspace.now(), payload, previous_hash)
            connection.execute(
                "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*entry, entry_hash(entry))
            )
        return seq

    def discard(self) -> None:
        """Remove the batch's rows and files, unless it was sealed."""
        with self.workspace.connect() as connection:
            if connection.execute("SELECT 1 FROM ledger WHERE batch_id = ?", (self.id,)).fetchone():
                return
            for path in self._paths():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            for table in reversed(SEALED_TABLES):
                connection.execute(f"DELETE FROM {table} WHERE batch_id = ?", (self.id,))

    def _or_held(self, opened: Callable[[], Connected]) -> Connected:
        return nullcontext(self.held) if self.held else opened()

    def _paths(self) -> list[Path]:
        patterns = [self.path(folder, "*") for folder in (*Family, MODELS)]
        return [path for pattern in patterns for path in pattern.parent.glob(pattern.name)]


def _new_batch(
    workspace: Workspace, connection: sqlite3.Connection, kind: BatchKind, key: str | None = None
) -> int:
    insert = "INSERT INTO batch (kind, started_at, resume_key) VALUES (?, ?, ?)"
    return connection.execute(insert, (kind, workspace.now(), key)).lastrowid or 0


def table_digest(
    connection: sqlite3.Connection, table: str, batch_id: int, columns: Sequence[str]
) -> dict[str, Any]:
    """Digest a batch's rows. The columns are named, so that it still holds once more are added."""
    quoted = ", ".join(f"[{column}]" for column in columns)
    digest, count = hashlib.sha256(), 0
    for row in connection.execute(
        f"SELECT {quoted} FROM {table} WHERE batch_id = ? ORDER BY rowid", (batch_id,)
    ):
        digest.update(canonical(row).encode())
        count += 1
    return {"columns": list(columns), "rows": count, "sha256": digest.hexdigest()}


def _chained_columns(connection: sqlite3.Connection, table: str) -> list[str]:
    names = connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
    return [name for (name,) in names if (table, name) not in UNCHAINED]


def _stored(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(sep=" ", timespec="microseconds")
    return canonical(value) if isinstance(value, dict | list) else value


def _flush(path: Path) -> None:
    """A seal must never outlive a power cut that its files do not."""
    for each in (*path.glob("**/*"), path, path.parent):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
