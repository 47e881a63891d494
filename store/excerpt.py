"""What workers read in place of the live databases.

SQLite's write-ahead log needs memory that its readers share, so no other host may open the live
files. A copy that never changes needs no log and no lock, and is safe on any file system.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from store.cache import Cache
from store.shards import Kind
from store.tables import BATCH_TABLES
from store.view import AMONG, SEALED, View
from store.workspace import CACHE, DATABASE, Workspace

# A worker asks only whether an assessment has its detail, which is most of the database.
_ABRIDGED = {("assessment", "detail"): "iif(detail IS NULL, NULL, '')"}
_ROWS_WITH = {
    "subject_id": f"subject_id {AMONG}",
    "text": "sha256 IN (SELECT value FROM json_each(:notes))",
}


@dataclass(frozen=True)
class CacheCopy(Cache):
    """A copy that never changes. What is written waits in memory to be taken to the real one."""

    added: dict[bytes, bytes] = field(default_factory=dict, compare=False)

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        copied = super().read(keys) if self.path.exists() else {}
        return {key: self.added[key] for key in keys if key in self.added} | copied

    def write(self, entries: Mapping[bytes, bytes]) -> None:
        for key, value in entries.items():
            self.added.setdefault(key, value)

    def take_added(self) -> dict[bytes, bytes]:
        return {key: self.added.pop(key) for key in list(self.added)}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(_open_unchanging(self.path)) as connection:
            yield connection


def _open_unchanging(path: Path) -> sqlite3.Connection:
    """SQLite then takes no lock and looks for no journal."""
    return sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True, isolation_level=None)


class Excerpt(Workspace):
    """A workspace's own shards and models, with the rows that `write_excerpt` left in `copies`."""

    cache_copy: CacheCopy

    def __init__(self, folder: Path, copies: Path) -> None:
        self._copy, self.cache_copy = copies / DATABASE, CacheCopy(copies / CACHE)
        super().__init__(folder)

    def _open(self, file: str = DATABASE) -> sqlite3.Connection:
        return _open_unchanging(self._copy)


def write_excerpt(view: View, subjects: Collection[int], copies: Path) -> None:
    """Copy what is published about these patients, what belongs to no patient, and the cache."""
    notes = view.distinct(["text_value"], [Kind.NOTE], subjects)["text_value"].to_list()
    values = {"seq": view.seq, "among": json.dumps(list(subjects)), "notes": json.dumps(notes)}
    workspace = view.workspace
    (copies / DATABASE).touch(mode=0o600)
    with workspace.connect(str(copies / DATABASE)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        copy.execute("ATTACH ? AS live", (workspace.database.as_uri(),))
        for mark in ("application_id", "user_version"):
            (value,) = copy.execute(f"PRAGMA live.{mark}").fetchone()
            copy.execute(f"PRAGMA main.{mark} = {value}")
        for table in ("ledger", *BATCH_TABLES):
            _copy_table(copy, table, values)
    if (workspace.folder / CACHE).exists():
        (copies / CACHE).touch(mode=0o600)
        with workspace.connect(CACHE) as live, closing(sqlite3.connect(copies / CACHE)) as copy:
            live.backup(copy)


def _copy_table(copy: sqlite3.Connection, table: str, values: dict[str, object]) -> None:
    (create,), *indexes = copy.execute(
        "SELECT sql FROM live.sqlite_master "
        "WHERE tbl_name = ? AND type != 'trigger' AND sql IS NOT NULL ORDER BY type DESC",
        (table,),
    ).fetchall()
    copy.execute(create)
    names = [name for (name,) in copy.execute("SELECT name FROM pragma_table_info(?)", (table,))]
    columns = ", ".join(_ABRIDGED.get((table, name), f"[{name}]") for name in names)
    sealed = f"+batch_id IN {SEALED.replace('ledger', 'live.ledger')}"
    wanted = " AND ".join([sealed, *(_ROWS_WITH[name] for name in names if name in _ROWS_WITH)])
    copy.execute(
        f"INSERT INTO main.{table} SELECT {columns} FROM live.{table} WHERE {wanted}", values
    )
    for (index,) in indexes:
        copy.execute(index)
