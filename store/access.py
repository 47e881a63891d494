"""The access log: who viewed, searched, changed or exported what, and who was refused.

It has a file and a chain of its own, so that reading a page never waits for a run.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

from store.chain import GENESIS, entry_hash
from store.workspace import ACCESS_LOG, Workspace

# What was exported, when it concerns every patient.
ALL_ASSESSMENTS = "all assessments"
COHORT = "a cohort"
BACKUP = "a backup"


class Use(StrEnum):
    VIEW = "view"
    SEARCH = "search"
    CHANGE = "change"
    EXPORT = "export"
    REFUSAL = "refusal"


@dataclass(frozen=True)
class Access:
    seq: int
    recorded_at: str
    actor: str
    use: str
    what: str  # A page, a task, an action or a format.
    detail: str
    subjects: str  # A JSON list of the patients concerned.
    seen_seq: int  # The place in the ledger that was shown.
    previous_hash: str
    hash: str

    @property
    def patients(self) -> list[int]:
        return list(json.loads(self.subjects))


@dataclass(frozen=True)
class AccessQuery:
    actor: str = ""
    use: Use | None = None
    without: Collection[str] = ()  # Values of `what` to leave out.
    subjects: Collection[int] | None = None
    since: str = ""  # ISO times in UTC.
    until: str = "9999"
    limit: int = -1


def log(
    workspace: Workspace,
    actor: str,
    use: Use,
    what: str,
    detail: str = "",
    subjects: Collection[int] = (),
    seen_seq: int = 0,
) -> None:
    with workspace.connect(ACCESS_LOG) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        seq, previous_hash = _head(connection)
        said = (actor, use, what, detail, json.dumps(sorted(subjects)), seen_seq)
        entry = (seq + 1, workspace.now(), *said, previous_hash)
        connection.execute(
            f"INSERT INTO access VALUES (?{', ?' * len(entry)})", (*entry, entry_hash(entry))
        )


def head(workspace: Workspace) -> str:
    with workspace.connect(ACCESS_LOG) as connection:
        return _head(connection)[1]


def _head(connection: sqlite3.Connection) -> tuple[int, str]:
    last = connection.execute("SELECT seq, hash FROM access ORDER BY seq DESC").fetchone()
    return last or (0, GENESIS)


def search(workspace: Workspace, query: AccessQuery) -> list[Access]:
    """The newest first."""
    wanted = "SELECT value FROM json_each(:subjects)"
    concerns = f"EXISTS (SELECT 1 FROM json_each(subjects) WHERE value IN ({wanted}))"
    with workspace.connect(ACCESS_LOG) as connection:
        found = connection.execute(
            f"""SELECT * FROM access WHERE instr(lower(actor), lower(:actor))
            AND use = coalesce(:use, use) AND what NOT IN (SELECT value FROM json_each(:without))
            AND recorded_at >= :since AND recorded_at < :until AND (:subjects IS NULL OR {concerns}
                OR (what IN ('{ALL_ASSESSMENTS}', '{COHORT}') AND :subjects != '[]'))
            ORDER BY seq DESC LIMIT :limit""",
            vars(query)
            | {"without": json.dumps([*query.without])}
            | {"subjects": None if query.subjects is None else json.dumps([*query.subjects])},
        )
        return [Access(*row) for row in found]


def problems(workspace: Workspace, sealed_heads: Collection[str]) -> Iterator[str]:
    """`sealed_heads` are the heads of this log that the ledger has noted."""
    unseen, expected = set(sealed_heads) - {GENESIS}, GENESIS
    with workspace.connect(ACCESS_LOG) as connection:
        for *entry, stored_hash in connection.execute("SELECT * FROM access ORDER BY seq"):
            if entry[-1] != expected or entry_hash(entry) != stored_hash:
                yield f"Access log entry {entry[0]}, or the one before it, was changed."
            expected = stored_hash
            unseen.discard(stored_hash)
    if unseen:
        yield "The access log was cut short or rewritten."
