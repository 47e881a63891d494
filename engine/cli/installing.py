"""Commands for setting up a host."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import progress_bars, say


def doctor(context: typer.Context) -> None:
    """Say what this installation lacks or has wrong, and the remedy."""
    from engine.doctor.finding import Level
    from engine.doctor.report import findings

    is_sound = True
    for subject, level, words in findings(context.obj):
        print(f"{level:<9}{subject:<15}{words}", flush=True)
        is_sound &= level is not Level.PROBLEM
    if not is_sound:
        raise typer.Exit(1)


def prepare(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    bases: Annotated[
        list[str] | None,
        typer.Option("--lora-base", metavar="NAME", help="Also this language model. Repeatable."),
    ] = None,
) -> None:
    """Put every pretrained model and the temporal gate in a folder, for a host without internet."""
    from engine import offline

    with progress_bars(logged=True) as progress:
        for done in offline.prepare(context.obj, folder, bases or (), progress):
            print(done)
    say(f"Copy {folder} to that host, and name it there in the setting model_folder.")
