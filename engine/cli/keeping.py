"""Commands that look after a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import open_workspace, say
from store.errors import BadInput

Folder = Annotated[Path, typer.Argument(metavar="DIR", show_default=False)]


def verify(
    context: typer.Context,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A chain head that was kept elsewhere.")
    ] = None,
) -> None:
    """Check the hash chain, the shards, the models and the access log."""
    from store.verify import verify as check

    found = check(open_workspace(context), head)
    for problem in found.problems:
        say(problem)
    if found.problems:
        raise typer.Exit(1)
    print(f"All {found.entries:,} ledger entries are intact. Chain head: {found.head}")


def backup(context: typer.Context, folder: Folder) -> None:
    """Copy the workspace to a new folder and verify the copy. The dashboard may keep running."""
    from store import access
    from store.backup import back_up

    workspace = open_workspace(context)
    access.log(workspace, workspace.operator, access.Use.EXPORT, access.BACKUP)
    found = back_up(workspace, folder)
    for problem in found.problems:
        say(f"{problem} That version is not live, so the backup was made all the same.")
    print(f"Backed up {found.entries:,} ledger entries to {folder}. Chain head: {found.head}")


def restore(context: typer.Context, folder: Folder) -> None:
    """Put a backup in the workspace's place. What stood there is kept beside it."""
    from engine.review.people import TEAM_FILE
    from store import access
    from store.backup import restore as put_back
    from store.workspace import DATABASE, Workspace

    if not (folder / DATABASE).exists():
        raise BadInput(f"{folder} is not a backup. Name a folder that `chartproof backup` made.")
    # The backup's team would give back the roles that have been taken away since.
    aside = put_back(Workspace(folder), context.obj.resolve(), carried=[TEAM_FILE])
    workspace = open_workspace(context)
    access.log(workspace, workspace.operator, access.Use.CHANGE, "a restore")
    print(f"Restored {folder}." + (f" The earlier workspace is now {aside}." if aside else ""))
