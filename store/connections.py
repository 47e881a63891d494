"""Opens SQLite connections, and lets one burst of reads share them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

BUSY_SECONDS = 30
_idle: ContextVar[dict[Path, list["_Connection"]] | None] = ContextVar("idle", default=None)


class _Connection(sqlite3.Connection):
    file: Path

    def close(self) -> None:
        if (idle := _idle.get()) is None or self.in_transaction:
            super().close()
        elif self not in idle[self.file]:
            idle[self.file].append(self)


def open_connection(file: Path) -> sqlite3.Connection:
    """It is the caller's alone until they close it."""
    if (idle := _idle.get()) and idle[file]:
        return idle[file].pop()
    connection = sqlite3.connect(
        f"{file.as_uri()}?mode=rw",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        factory=_Connection,
    )
    connection.file = file
    return connection


@contextmanager
def reusing_connections() -> Iterator[None]:
    """For this thread. A page makes dozens of reads, and each new connection parses the schema.

    None outlives the block, so that a restored or removed database is noticed by the next page.
    """
    idle: dict[Path, list[_Connection]] = defaultdict(list)
    token = _idle.set(idle)
    try:
        yield
    finally:
        _idle.reset(token)
        for connections in idle.values():
            for connection in connections:
                connection.close()
