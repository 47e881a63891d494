"""Brings a database to the current format. A released migration is never edited."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"CHPF")
FORMAT_VERSION = 1


def migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database, Migrations  # It imports pandas, which doubles a start-up.

    migrations = Migrations("chartproof")
    for step in (format_1,):
        migrations()(step)
    migrations.apply(Database(connection))


def format_1(db: "Database") -> None:
    for statement in _script("0001.sql").split(";"):
        db.execute(statement)
    for table in db.table_names():
        if "batch_id" in db.table(table).columns_dict:
            _make_append_only(db, table)
    _index_notes(db)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


def _index_notes(db: "Database") -> None:
    """Full-text search, which finds a word in any of its English forms."""
    db.table("note").enable_fts(["text"], tokenize="porter unicode61")
    changes = {
        "insert": "INSERT INTO note_fts (rowid, text) VALUES (NEW.id, NEW.text)",
        "delete": "INSERT INTO note_fts(note_fts, rowid, text) VALUES('delete', OLD.id, OLD.text)",
    }
    for action, change in changes.items():
        db.execute(
            f"CREATE TRIGGER note_indexes_{action} AFTER {action} ON note BEGIN {change}; END"
        )


def create_access_log(connection: sqlite3.Connection) -> None:
    connection.executescript(_script("access-0001.sql"))


def _script(name: str) -> str:
    return (Path(__file__).parent / "schema" / name).read_text(encoding="utf-8")


def _make_append_only(db: "Database", table: str) -> None:
    """Refuse every change to a sealed batch. Rows of an unsealed one may still be discarded.

    INSERT OR REPLACE fires neither an update nor a delete trigger, so the insert trigger
    refuses a row whose key is taken.
    """
    key = db.table(table).pks[0]
    sealed = "EXISTS (SELECT 1 FROM ledger WHERE batch_id = {}.batch_id)"
    taken = f"EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"
    refusals = {
        "update": "1",
        "delete": sealed.format("OLD"),
        "insert": f"{sealed.format('NEW')} OR {taken}",
    }
    for action, condition in refusals.items():
        db.execute(
            f"CREATE TRIGGER {table}_refuses_{action} BEFORE {action} ON {table} "
            f"WHEN {condition} BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        )
    if table not in ("batch", "ledger"):
        db.table(table).create_index(["batch_id"])
