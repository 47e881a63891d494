"""Erasing a note's text on record. Nothing else ever changes a sealed row.

A purge is a closure of the note whose seal also names the rows that were emptied: texts, and
assessments whose detail held a chat model's prompt. Their hashes stay, so no seal changes.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import polars as pl

from store.errors import WorkspaceBusy
from store.shards import Kind, scanning
from store.tables import Family
from store.view import AMONG, IS_PURGE, PURGE, PURGED, View
from store.workspace import CACHE, Workspace

_NOTE = {"subject_id": pl.Int64, "event_id": pl.Int64}


def emptied(connection: sqlite3.Connection, rows: Literal["notes", "assessments"]) -> set[int]:
    """The ids that the purges in the ledger account for."""
    named = f"SELECT value FROM ledger, json_each(payload, '$.summary.{rows}') WHERE {IS_PURGE}"
    return {row for (row,) in connection.execute(named)}


def purged_notes(view: View, subjects: Collection[int]) -> pl.DataFrame:
    """`subject_id` and `event_id`. A purge holds in every view, a replay too."""
    among = json.dumps(list(subjects))
    return view.frame(f"SELECT DISTINCT subject_id, event_id FROM {PURGED}", _NOTE, among=among)


def notes_with(view: View, digests: Collection[str]) -> pl.DataFrame:
    """`subject_id`, `event_id` and `text_value` of the unpurged notes that have these texts."""
    shards = [shard for shard in view.shards if shard.family is Family.EVENTS]
    with scanning(view.workspace, shards) as scan:
        having = scan.filter(pl.col("text_value").is_in(list(digests)), kind=Kind.NOTE)
        notes = having.select(*_NOTE, "text_value").unique().collect()
    return notes.join(purged_notes(view, notes["subject_id"].to_list()), list(_NOTE), how="anti")


def erase(
    connection: sqlite3.Connection, digests: Collection[str], assessments: Collection[int]
) -> dict[str, Any]:
    """Empty these texts and these assessments' details, and give the summary to seal."""
    texts, rows = ({"among": json.dumps(list(each))} for each in (digests, assessments))
    notes = connection.execute(
        f"SELECT id, text FROM note WHERE sha256 {AMONG} AND text != ''", texts
    ).fetchall()
    with _updating(connection, "note"):
        for note, text in notes:
            connection.execute("UPDATE note SET text = '' WHERE id = ?", (note,))
            connection.execute(
                "INSERT INTO note_fts (note_fts, rowid, text) VALUES ('delete', ?, ?)", (note, text)
            )
            connection.execute("INSERT INTO note_fts (rowid, text) VALUES (?, '')", (note,))
    with _updating(connection, "assessment"):
        connection.execute(f"UPDATE assessment SET detail = NULL WHERE id {AMONG}", rows)
    # An interrupted run's rows will be discarded, and their ids given to others.
    published = connection.execute(
        f"SELECT id FROM assessment JOIN ledger USING (batch_id) WHERE id {AMONG} ORDER BY id", rows
    )
    return {
        "act": PURGE,
        "notes": [note for note, _ in notes],
        "assessments": [row for (row,) in published],
    }


def prompted(view: View, subject: int, event_id: int, since: int) -> tuple[list[int], list[str]]:
    """What may hold a prompt that quotes the note: assessments' ids, and hashes of texts.

    `since` is the batch that brought the note. The rows of an interrupted run count too.
    """
    assessments = view.frame(
        "SELECT id FROM assessment WHERE subject_id = :subject AND +batch_id > :since "
        """AND instr(detail, '"prompt":')""",
        {"id": pl.Int64},
        subject=subject,
        since=since,
    )
    exchanges = view.frame(
        "SELECT DISTINCT value FROM edge, json_each(detail, '$.exchanges') "
        "WHERE subject_id = :subject AND instr(detail, :note)",
        {"sha256": pl.String},
        subject=subject,
        note=f'"note_id":"{event_id}:',
    )
    return assessments["id"].to_list(), exchanges["sha256"].to_list()


def scrub(workspace: Workspace) -> None:
    """SQLite keeps erased words in the full-text index, in free pages and in its log."""
    for file in workspace.folder.glob(f"{CACHE}*"):  # Its keys do not say whose an entry is.
        file.unlink()
    with workspace.connect() as connection:
        connection.execute("INSERT INTO note_fts (note_fts) VALUES ('optimize')")
        connection.execute("VACUUM")
        is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise WorkspaceBusy(
            "The note is purged, but a reader keeps its words in the database's log. "
            "Stop the dashboard or the backup, and run this command again."
        )


@contextmanager
def _updating(connection: sqlite3.Connection, table: str) -> Iterator[None]:
    """Within a transaction, so nobody else ever finds the trigger gone."""
    trigger = f"{table}_refuses_update"
    found = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", (trigger,))
    definitions = found.fetchall()
    connection.execute(f"DROP TRIGGER IF EXISTS {trigger}")
    yield
    for (sql,) in definitions:
        connection.execute(sql)
