"""The workspace folder: creating it, opening it, connections and locks."""

import getpass
import hashlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from sqlalchemy import Engine, NullPool
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from store.cache import Cache
from store.connections import open_connection
from store.errors import (
    ChartproofError,
    DamagedWorkspace,
    NewerWorkspace,
    NoWorkspace,
    WorkspaceBusy,
)
from store.migrations import APPLICATION_ID, FORMAT_VERSION, create_access_log, migrate
from store.sqlite_features import check_sqlite
from store.tables import Family

DATABASE = "chartproof.db"
ACCESS_LOG = "access.db"
CACHE = "cache.db"
MODELS = "models"
WORK = ".work"  # Locks and scratch files.
FOLDERS = (*Family, MODELS, WORK)
JOB = "precompute or training"  # The lock that they share.


def system_clock() -> datetime:
    return datetime.now(UTC)


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Workspace:
    """One site's data. It holds no connection, so threads can share it."""

    cache_copy: Cache | None = None  # What a worker has in place of the cache.

    def __init__(self, folder: Path, clock: Callable[[], datetime] = system_clock) -> None:
        self.folder = folder.absolute()
        self.database = self.folder / DATABASE
        self.clock = clock
        if not self.database.exists():
            raise NoWorkspace(
                f"There is no workspace in {folder}. "
                "Run `chartproof ingest PATH` or `chartproof demo`, or pass --workspace."
            )
        self._migrate()

    @classmethod
    def create(cls, folder: Path, clock: Callable[[], datetime] = system_clock) -> "Workspace":
        """Open the workspace in `folder`, making it first if there is none."""
        if not (folder / DATABASE).exists():
            _lay_out(folder)
        return cls(folder, clock)

    @classmethod
    @contextmanager
    def tentative(cls, folder: Path) -> Iterator["Workspace"]:
        """Open or make a workspace; one that was made here and stays empty is removed again."""
        had_folder, had_database = folder.exists(), (folder / DATABASE).exists()
        workspace = cls.create(folder)
        try:
            yield workspace
        finally:
            if not had_database:
                workspace._remove_if_empty(keep_folder=had_folder)

    @cached_property
    def operator(self) -> str:
        """Who is running this process."""
        return getpass.getuser()

    def now(self) -> str:
        """The time of recording, as it is stored."""
        return self.clock().isoformat(timespec="microseconds")

    @contextmanager
    def connect(self, file: str = DATABASE) -> Iterator[sqlite3.Connection]:
        """A connection, which SQLite ties to the calling thread."""
        with self._explained(file), closing(self._open(file)) as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connect() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def session(self) -> Iterator[Session]:
        with self._explained(), Session(self._engine) as session:
            yield session

    @contextmanager
    def lock(self, job: str) -> Iterator[None]:
        """Refuse a second process at the same job. The system frees the lock of a killed one."""
        from filelock import FileLock, Timeout  # Slow to import, and only writers need it.

        try:
            held = FileLock(self.folder / WORK / f"{job.replace(' ', '-')}.lock").acquire(
                blocking=False
            )
        except Timeout:
            raise WorkspaceBusy(
                f"Another {job} is running in this workspace. Wait for it to finish."
            ) from None
        with held:
            # A killed job leaves its copies of patient data, in a folder named by its first word.
            shutil.rmtree(self.folder / WORK / job.split()[0], ignore_errors=True)
            yield

    @contextmanager
    def scratch(self, job: str) -> Iterator[Path]:
        """An empty private folder for the holder of that job's lock."""
        folder = self.folder / WORK / job
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @cached_property
    def _engine(self) -> Engine:
        return create_engine("sqlite://", creator=self._open, poolclass=NullPool)

    def _open(self, file: str = DATABASE) -> sqlite3.Connection:
        return open_connection(self.folder / file)

    def _migrate(self) -> None:
        check_sqlite()
        with self.connect() as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if application != APPLICATION_ID:
                raise self._damaged("it is not a Chartproof database")
            if version > FORMAT_VERSION:
                raise NewerWorkspace(
                    f"{self.folder} has format {version}, from a newer Chartproof; this one "
                    f"reads up to format {FORMAT_VERSION}. Upgrade Chartproof to open it."
                )
            if version < FORMAT_VERSION:
                migrate(connection)

    def _remove_if_empty(self, keep_folder: bool) -> None:
        with self.connect() as connection:
            if connection.execute("SELECT 1 FROM batch").fetchone():
                return
        self.database.unlink()
        (self.folder / ACCESS_LOG).unlink()
        shutil.rmtree(self.folder / WORK)
        for name in (*Family, MODELS):
            (self.folder / name).rmdir()
        if not keep_folder:
            self.folder.rmdir()

    def _damaged(self, cause: str, file: str = DATABASE) -> DamagedWorkspace:
        return DamagedWorkspace(
            f"{self.folder / file} is damaged ({cause}). Restore it from a backup."
        )

    @contextmanager
    def _explained(self, file: str = DATABASE) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            name = getattr(cause, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such " in str(cause):
                raise self._damaged(str(cause), file) from None
            if name.startswith("SQLITE_CANTOPEN") and not (self.folder / file).exists():
                raise self._damaged("it is missing", file) from None
            if isinstance(cause, sqlite3.OperationalError):
                raise ChartproofError(
                    f"Cannot use {self.folder / file} ({cause}). Check its permissions, the free "
                    "space, and that no other program holds it."
                ) from None
            raise


def _lay_out(folder: Path) -> None:
    check_sqlite()
    for name in (*Family, MODELS):
        if any((folder / name).glob("*")):
            raise DamagedWorkspace(
                f"{folder} has files in {name}/ but no {DATABASE}. "
                "Restore the database from a backup, or choose another --workspace."
            )
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        folder.chmod(0o700)
    for name in FOLDERS:
        (folder / name).mkdir(exist_ok=True)
        (folder / name).chmod(0o700)
    if not (folder / ACCESS_LOG).exists():
        _build(folder / ACCESS_LOG, create_access_log)
    _build(folder / DATABASE, migrate)


def _build(file: Path, fill: Callable[[sqlite3.Connection], None]) -> None:
    """Built aside, so that a database under its real name is always a whole one."""
    draft = file.parent / WORK / file.name
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        fill(connection)
        connection.execute("PRAGMA journal_mode = WAL")
    draft.rename(file)
