"""The command line: its commands, and how a failure is told."""

import errno
import os
import sqlite3
import sys
from pathlib import Path
from typing import Annotated

import typer

from engine.cli import (
    evaluate,
    ingest,
    installing,
    keeping,
    knowledge,
    models,
    notes,
    results,
    review,
    serve,
    versions,
)
from store.errors import ChartproofError

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
SQLITE_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")

app = typer.Typer(
    help="Clinical risk estimates with their evidence, on a record that keeps its history.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print variables, which hold patient data.
)


@app.callback()
def choose_workspace(
    context: typer.Context,
    workspace: Annotated[
        Path,
        typer.Option(envvar="CHARTPROOF_WORKSPACE", metavar="DIR", help="The site's data folder."),
    ] = Path("workspace"),
) -> None:
    context.obj = workspace


app.command()(serve.demo)
app.command()(ingest.ingest)
app.command()(ingest.mapping)
app.command()(ingest.quarantine)
app.command()(models.train)
app.command()(models.precompute)
app.command()(serve.serve)
app.command()(evaluate.evaluate)
app.command()(evaluate.ehrshot)
versions.app.command()(installing.prepare)
app.add_typer(versions.app, name="models")
results.export.command()(evaluate.facts)
app.add_typer(results.export, name="export")
app.command()(review.edges)
app.add_typer(review.app, name="review")
app.command()(review.audit)
app.command()(installing.doctor)
app.command()(keeping.verify)
app.command()(keeping.backup)
app.command()(keeping.restore)
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(notes.app, name="notes")


def run() -> None:
    try:
        status = app(prog_name="chartproof", standalone_mode=False)
        sys.stdout.flush()  # Here a full disk can still be told in one line.
        sys.exit(status)
    except ChartproofError as error:
        _fail(str(error))
    except typer.TyperException as error:
        message = error.format_message()
        _fail(message if "\n" in message else f"{message} See --help.", error.exit_code)
    except typer.Abort:
        _fail("Interrupted. Nothing unfinished was published.", 130)
    except BrokenPipeError:
        _drop_output()
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(
            f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
        )
    except Exception as error:
        if not (cause := _disk_fault(error)):
            raise
        _fail(f"Cannot write ({cause}). Check the workspace's permissions and the free space.")


def _disk_fault(error: Exception) -> str | None:
    """Polars, SQLite and the model libraries each wrap the system's error in one of their own."""
    if isinstance(error, sqlite3.OperationalError):
        is_disk = getattr(error, "sqlite_errorname", "").startswith(SQLITE_DISK_FAULTS)
        return str(error) if is_disk else None
    return next((cause for cause in map(os.strerror, DISK_FAULTS) if cause in str(error)), None)


def _drop_output() -> None:
    """Or Python would try to write it again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 1) -> None:
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    print(message, file=sys.stderr)
    sys.exit(status)
