"""Copies of a workspace that is in use, and putting one back."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from store.errors import BadInput, DamagedWorkspace, WorkspaceBusy
from store.tables import Family
from store.verify import Verification, verify
from store.view import View
from store.workspace import ACCESS_LOG, CACHE, DATABASE, FOLDERS, MODELS, WORK, Workspace


def back_up(workspace: Workspace, target: Path) -> Verification:
    """The copy is a workspace itself. It gets its name only once it is whole and verified."""
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise BadInput(f"{target} is not empty. Name a new folder.")
    with _verified_copy(workspace, target) as (draft, verification):
        draft.rename(target)
    return verification


def restore(backup: Workspace, folder: Path, carried: Collection[str] = ()) -> Path | None:
    """Put a backup in a workspace's place. What stood there is kept, and its new name given.

    The `carried` files stay as they are today, where the workspace has them.
    """
    with _verified_copy(backup, folder) as (draft, _):
        aside = None
        if folder.exists() and any(folder.iterdir()):
            if not any((folder / name).exists() for name in (DATABASE, WORK)):
                raise BadInput(f"{folder} is not a workspace. Pass another --workspace.")
            for name in carried:
                if (folder / name).is_file():
                    shutil.copy2(folder / name, draft / name)
            _require_idle(folder)
            aside = folder.with_name(f"{folder.name}-before-{backup.clock():%Y%m%dT%H%M%S.%f}")
            folder.rename(aside)
        draft.rename(folder)
    return aside


def _require_idle(folder: Path) -> None:
    """A job that is running would go on writing, by path, into the restored ledger."""
    from filelock import FileLock, Timeout

    for lock in (folder / WORK).glob("*.lock"):
        try:
            FileLock(lock).acquire(blocking=False).lock.release()
        except Timeout:
            raise WorkspaceBusy(
                f"A job ({lock.stem}) is running in {folder}. Restore when it has finished."
            ) from None


@contextmanager
def _verified_copy(workspace: Workspace, target: Path) -> Iterator[tuple[Path, Verification]]:
    if target.resolve().is_relative_to(workspace.folder.resolve()):
        raise BadInput(f"{target} lies inside {workspace.folder}. Name a folder outside it.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".chartproof-") as scratch:
        draft = Path(scratch) / "copy"
        _copy(workspace, draft)
        verification = verify(Workspace(draft))
        # Nothing reads such a model, and its loss must not put an end to the ledger's backups.
        grave = [p for p in verification.problems if p not in verification.of_unused_models]
        if grave:
            raise DamagedWorkspace(f"{workspace.folder} was not copied. {grave[0]}")
        yield draft, verification


def _copy(workspace: Workspace, draft: Path) -> None:
    draft.mkdir(mode=0o700)
    for name in FOLDERS:
        (draft / name).mkdir(mode=0o700)
    # The ledger goes first: every file that it names is already whole, and never changes.
    for name in (DATABASE, ACCESS_LOG):
        (draft / name).touch(mode=0o600)
        with workspace.connect(name) as live, closing(sqlite3.connect(draft / name)) as copy:
            live.backup(copy)
    view = View.of(Workspace(draft))
    sealed = [*(shard.path for shard in view.all_shards), *(m.path for m in view.models if m.files)]
    managed = (DATABASE, ACCESS_LOG, CACHE, MODELS, WORK, *Family)
    own = [path.name for path in workspace.folder.iterdir() if not _is_one_of(path.name, managed)]
    for name in (*sealed, *own):
        source = workspace.folder / name
        if source.is_dir():
            shutil.copytree(source, draft / name)
        elif source.exists() or name in own:  # Verifying names a sealed one that is missing.
            shutil.copy2(source, draft / name)


def _is_one_of(name: str, names: tuple[str, ...]) -> bool:
    """SQLite's side files count as the database."""
    return name.removesuffix("-wal").removesuffix("-shm").removesuffix("-journal") in names
