"""How a command ends when it fails: one line, which never quotes a record."""

import errno
import os
import sqlite3
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

import typer

from engine.cli.console import say
from store.errors import ChartproofError

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
SQLITE_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
INTERRUPTED = 130
SAFE = "Nothing unfinished was published."


def run_and_exit(command: Callable[[], int | None]) -> None:
    # A library that cannot raise, as Arrow for a row in the wrong encoding, would print instead.
    sys.unraisablehook = lambda _: None
    try:
        status = command()
        sys.stdout.flush()  # Here a full disk can still be told in one line.
    except BrokenPipeError:
        _drop_output()
        return
    except (typer.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except typer.TyperException as error:
        message = error.format_message()
        if "\n" in message:  # The help, for a command without arguments.
            print(message, file=sys.stderr)
            sys.exit(error.exit_code)
        _fail(f"{message} See --help.", error.exit_code)
    except SystemExit:
        raise
    except BaseException as error:  # A panic in Polars is no Exception.
        _fail(_explained(error))
    if status == INTERRUPTED:
        _fail(f"Interrupted. {SAFE}", status)
    sys.exit(status)


def _explained(error: BaseException) -> str:
    if isinstance(error, ChartproofError):
        return str(error)
    if isinstance(error, OSError):
        file, cause = f"{error.filename}: " if error.filename else "", error.strerror or error
        return f"{file}{cause}. Check the path, its permissions and the free space."
    if isinstance(error, UnicodeEncodeError):
        return "Some text cannot be encoded. Use UTF-8 for the terminal and in every argument."
    if isinstance(error, MemoryError):
        return f"The memory ran out. {SAFE} Free some, or do the work in parts."
    if fault := _disk_fault(error):
        return f"Cannot write ({fault}). Check the workspace's permissions and the free space."
    places = [
        f"{module}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).startswith(("engine.", "store."))
    ]
    return (
        f"Chartproof failed with {type(error).__name__} in {', '.join(places[:-4:-1])}. {SAFE} "
        "Run `chartproof verify`, and report this line if the workspace is intact."
    )


def _disk_fault(error: BaseException) -> str | None:
    """Polars, SQLite and the model libraries each wrap the system's error in one of their own."""
    if isinstance(error, sqlite3.OperationalError):
        is_disk = getattr(error, "sqlite_errorname", "").startswith(SQLITE_DISK_FAULTS)
        return str(error) if is_disk else None
    return next((cause for cause in map(os.strerror, DISK_FAULTS) if cause in str(error)), None)


def _drop_output() -> None:
    """Or Python would try to write it again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 1) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    say(message)
    sys.exit(status)
