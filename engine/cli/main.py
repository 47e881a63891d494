"""The command line: its commands."""

import atexit
import gc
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
from engine.cli.failures import run_and_exit
from engine.garbage import collect_seldom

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
    collect_seldom()
    # Or Python would search every library's objects for cycles on its way out, for 0.2 s.
    atexit.register(gc.freeze)
    run_and_exit(lambda: app(prog_name="chartproof", standalone_mode=False))
