"""Whether the SQLite that Python was built with can hold a workspace."""

import sqlite3
from contextlib import closing

from store.errors import BadInput

OLDEST = (3, 38)  # For the ->> operator, and JSON that is always built in.
_REMEDY = "use a Python with a newer SQLite, such as conda-forge's or python.org's"


def check_sqlite() -> str:
    if sqlite3.sqlite_version_info < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise BadInput(f"SQLite {sqlite3.sqlite_version} is older than {oldest}: {_REMEDY}.")
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("CREATE VIRTUAL TABLE trial USING fts5 (text)")
        except sqlite3.OperationalError:
            raise BadInput(f"This SQLite has no FTS5, to search notes with: {_REMEDY}.") from None
    return f"{sqlite3.sqlite_version}, with FTS5."
