"""Commands that open the dashboard."""

import os
import secrets
import socket
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from engine.cli.console import open_workspace, progress_bars, say
from store.errors import BadInput

APP = Path(__file__).parents[2] / "app.py"
LOOPBACK = "127.0.0.1"
ALREADY_BUILT = "The demo is already built."
PORTS = range(8501, 8600)

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="By default the first free one from 8501.")
]


def serve(
    context: typer.Context,
    port: Port = None,
    address: Annotated[str, typer.Option(help="To listen on. Others need team.toml.")] = LOOPBACK,
) -> None:
    """Start the dashboard, and print its link."""
    from engine.review.people import LOOPBACK_NAMES, TEAM_FILE, load_team

    workspace = open_workspace(context)
    team = load_team(workspace)
    if team is None and address not in LOOPBACK_NAMES:
        raise BadInput(
            f"Others could reach {address}, and sign-in is not set up. "
            f"Write {workspace.folder / TEAM_FILE}, or leave out --address."
        )
    if port is None and team and team.sign_in.address.startswith("http:"):  # So, with no proxy.
        port = urlsplit(team.sign_in.address).port
    # The token goes by the environment, since anyone on the host can read a command line.
    settings = {
        "CHARTPROOF_WORKSPACE": str(workspace.folder),
        "CHARTPROOF_ADDRESS": address,
        "CHARTPROOF_PORT": str(_free_port(address, port)),
        "CHARTPROOF_TOKEN": "" if team else secrets.token_urlsafe(32),
        "CHARTPROOF_PUBLIC_ADDRESS": team.sign_in.address if team else "",
    }
    sys.stdout.flush()
    os.execve(sys.executable, [sys.executable, str(APP)], os.environ | settings)


def demo(
    context: typer.Context,
    patients: Annotated[int, typer.Option(min=1, help="Size of the cohort.")] = 1500,
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Only build it.")] = False,
    port: Port = None,
) -> None:
    """Generate a synthetic cohort, ingest it, precompute and serve."""
    from engine.cli.models import describe_run
    from engine.demo.workspace import build_demo
    from store.view import View
    from store.workspace import Workspace

    with Workspace.tentative(context.obj) as workspace, progress_bars(logged=True) as progress:
        report = build_demo(workspace, patients, progress)
    for line in describe_run(View.of(workspace), report) if report else [ALREADY_BUILT]:
        say(line)
    if not no_serve:
        serve(context, port)


def _free_port(address: str, wanted: int | None) -> int:
    for port in [wanted] if wanted else PORTS:
        try:
            socket.create_server((address, port)).close()
        except OSError:
            continue
        return port
    raise BadInput(f"Port {wanted or PORTS[0]} is not free on {address}. Pass another --port.")
