"""What commands share: the workspace, progress bars and messages on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from engine.progress import Advance, Progress, in_lines

if TYPE_CHECKING:
    from engine.review.people import Person
    from store.view import View
    from store.workspace import Workspace

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", metavar="T", help="Only this task. Repeatable.")
]


Patient = Annotated[str, typer.Option(metavar="P", help="The source's id.", show_default=False)]
Source = Annotated[str | None, typer.Option(metavar="NAME", help="Where sources share the id.")]
KnownAt = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="As published at this ISO time: UTC, unless it has an offset."
    ),
]


def open_view(context: typer.Context, known_at: str | None = None) -> tuple["Person", "View"]:
    from engine.review.people import operator

    workspace = open_workspace(context)
    person = operator(workspace)
    if not known_at:
        return person, person.view(workspace)
    from engine.review.replay import parse_moment  # It brings in all that a chart needs.

    return person, person.view(workspace, parse_moment(known_at))


def open_workspace(context: typer.Context) -> "Workspace":
    from store.workspace import Workspace

    return Workspace(context.obj)


def say(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def print_row(*cells: object) -> None:
    print(*(one_line(str(cell)) for cell in cells), sep="\t")


def one_line(text: str) -> str:
    """Words from a record can neither forge a line or a column, nor command a terminal.

    >>> one_line("Sodium\\n\\x1b[2J\\t140")
    'Sodium ?[2J 140'
    """
    return "".join(" " if c.isspace() else c if c.isprintable() else "?" for c in text)


@contextmanager
def progress_bars(logged: bool = False) -> Iterator[Progress]:
    """Bars on a terminal. Elsewhere long stages write estimates, and `logged` ones their titles."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        speed_estimate_period=3_600,  # Over its usual 30 s, a stage of slow steps has no estimate.
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )

    def start(title: str, total: int) -> Advance:
        if not console.is_terminal:
            if logged:
                say(f"{title}...")
            return in_lines(title, total, say)
        stage = bars.add_task(title, total=total)
        return lambda done: bars.advance(stage, done)

    with bars:
        yield start
