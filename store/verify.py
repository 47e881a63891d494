"""Checks that the ledger, the rows and files that it seals, and the notes are as written."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from store import access
from store.chain import GENESIS, entry_hash
from store.ledger import SEALED_TABLES, table_digest
from store.models import folder_digests
from store.purge import emptied
from store.tables import Model
from store.view import SEALED, View
from store.workspace import Workspace, file_digest


@dataclass(frozen=True)
class Verification:
    entries: int
    head: str
    problems: list[str]
    of_unused_models: list[str]  # Those of the problems that are about a version that is not live.


def verify(workspace: Workspace, known_head: str | None = None) -> Verification:
    """`known_head` is a chain head kept elsewhere: only that shows a ledger cut short."""
    with workspace.connect() as connection:
        connection.execute("BEGIN")  # One snapshot, whatever is published meanwhile.
        entries = connection.execute("SELECT * FROM ledger ORDER BY seq").fetchall()
        problems = [*_check_database(connection), *_check_chain(connection, entries)]
        hashes = [GENESIS, *(entry[-1] for entry in entries)]
        if known_head is not None and known_head not in hashes:
            problems.append("The given head is not in the ledger: it was cut short or rewritten.")
        unused: list[str] = []
        if not problems:  # Otherwise the rows that name the files cannot be trusted.
            problems += _check_unchained(connection, len(entries))
            view = View(workspace, len(entries))
            live = {model.id for model in view.live_models.values()}
            unused += _check_models(view, [m for m in view.models if m.id not in live])
            problems += [*_check_shards(view), *_check_models(view, view.live_models.values())]
            problems += unused
            noted = [json.loads(payload)["access"] for *_, payload, _, _ in entries]
            problems += access.problems(workspace, noted)
    return Verification(len(entries), hashes[-1], problems, unused)


def _check_database(connection: sqlite3.Connection) -> Iterator[str]:
    (integrity,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if integrity != "ok":
        yield f"The database is damaged: {integrity.splitlines()[-1]}."
    names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    triggers = {name for (name,) in names}
    for table in ("ledger", *SEALED_TABLES):
        if any(f"{table}_refuses_{act}" not in triggers for act in ("insert", "update", "delete")):
            yield f"Table {table} has lost an append-only trigger."


def _check_chain(connection: sqlite3.Connection, entries: list[sqlite3.Row]) -> Iterator[str]:
    expected_previous = GENESIS
    for *entry, stored_hash in entries:
        seq, batch_id, kind, _, _, payload, previous_hash = entry
        if previous_hash != expected_previous:
            yield f"Ledger entry {seq} does not follow the entry before it."
        expected_previous = stored_hash
        if entry_hash(entry) != stored_hash:
            yield f"Ledger entry {seq} was changed."
            continue
        sealed = json.loads(payload)["tables"]
        for table in SEALED_TABLES:
            columns = sealed[table]["columns"] if table in sealed else ["batch_id"]
            found = table_digest(connection, table, batch_id, columns)
            intact = found == sealed[table] if table in sealed else found["rows"] == 0
            if not intact:
                yield f"Rows of table {table} in ledger entry {seq} ({kind}) were changed."


def _check_unchained(connection: sqlite3.Connection, seq: int) -> Iterator[str]:
    """Each text fits its hash, or is empty and named by a purge."""
    notes, assessments = emptied(connection, "notes"), emptied(connection, "assessments")
    for note, digest, text in connection.execute("SELECT id, sha256, CAST(text AS BLOB) FROM note"):
        if hashlib.sha256(text).hexdigest() != digest and (text or note not in notes):
            yield f"The text of note {digest[:12]} was changed."
    details = connection.execute(
        "SELECT id, detail_sha256, CAST(detail AS BLOB) FROM assessment "
        f"WHERE +batch_id IN {SEALED}",
        {"seq": seq},
    )
    for row, digest, detail in details:
        found = None if detail is None else hashlib.sha256(detail).hexdigest()
        if found != digest and (found or row not in assessments):
            yield f"The detail of assessment {row} was changed."


def _check_shards(view: View) -> Iterator[str]:
    for shard in view.all_shards:
        path = view.workspace.folder / shard.path
        if not path.is_file() or file_digest(path) != shard.sha256:
            yield f"{shard.path} is missing or was changed."


def _check_models(view: View, models: Iterable[Model]) -> Iterator[str]:
    for model in models:
        if folder_digests(view.workspace.folder / model.path) != model.files:
            yield f"{model.path} is missing or was changed."
