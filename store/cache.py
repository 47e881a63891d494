"""Results that are costly to get again, in a SQLite file of their own.

The file is derived from patient text, so it belongs in the workspace. It is no part of the
ledger: deleting it loses time and nothing else.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from store.errors import BadInput

_KEYS_PER_QUERY = 500
_WAIT_FOR_WRITER_SECONDS = 60


@dataclass(frozen=True)
class Cache:
    """Bytes by digest. It holds no connection, so threads and processes can share one."""

    path: Path

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The entries that exist among `keys`."""
        found: dict[bytes, bytes] = {}
        with self._transaction() as connection:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ", ".join("?" * len(some))
                query = f"SELECT key, value FROM entries WHERE key IN ({marks})"
                found.update(connection.execute(query, some))
        return found

    def write(self, entries: Mapping[bytes, bytes]) -> None:
        """Add entries. A key that is already there keeps its first value."""
        with self._transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", entries.items())

    def keep(self, entries: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Add entries, and give them as they now stand, since another writer may be first."""
        self.write(entries)
        return self.read(list(entries))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)
            connection = sqlite3.connect(self.path, timeout=_WAIT_FOR_WRITER_SECONDS)
            with closing(connection), connection:
                connection.execute(
                    "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)"
                )
                yield connection
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(
                f"The cache {self.path} cannot be used ({error}): "
                "check that its folder is writable, or delete the file and it will be rebuilt."
            ) from None
