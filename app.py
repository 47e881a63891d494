"""The dashboard's entry and navigation. `chartproof serve` starts it."""

import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.routing import Route

from components import navigation
from components.browser import open_in_browser
from components.door import Door, Doorkeeper
from components.faults import show_fault
from engine.garbage import collect_seldom
from engine.review.people import load_team
from store.connections import reusing_connections
from store.workspace import WORK, Workspace


def main() -> None:
    st.set_page_config(layout="wide", initial_sidebar_state=210)
    page = st.navigation(navigation.pages(), position="hidden")
    st.set_page_config(page_title=f"{page.title} · Chartproof")
    with reusing_connections():
        page.run()


def serve(door: Door) -> None:
    @asynccontextmanager
    async def announce(_app: st.App) -> AsyncIterator[None]:
        whose = "This link is yours alone" if door.token else "Your team signs in at"
        print(f"Chartproof is running. {whose}:\n\n    {door.link}\n", flush=True)
        if door.token:
            open_in_browser(door.link, Path(os.environ["CHARTPROOF_WORKSPACE"]) / WORK)
        yield

    collect_seldom()
    app = st.App(
        main,
        secrets=_sign_in_settings(door),
        lifespan=announce,
        routes=[Route("/worklist", _to_first_page)],
        middleware=[Middleware(Doorkeeper, door)],
        on_script_error=show_fault,
    )
    app.run(
        config={
            "server.address": door.address,
            "server.port": door.port,
            "server.headless": True,
            "server.corsAllowedOrigins": [door.public_address] if door.public_address else [],
            "server.baseUrlPath": "",
            "server.enableAgentApi": False,
            "server.fileWatcherType": "none",
            # A full collection after every run would hold up everyone else's page.
            "runner.postScriptGC": False,
            "runner.magicEnabled": False,
            "browser.gatherUsageStats": False,
            "client.showErrorDetails": "none",
            "client.disableDataExport": True,
            "logger.hideWelcomeMessage": True,
            # Streamlit would log an error's message, which may quote a record.
            "logger.level": "critical",
            "logger.enableRich": False,
        }
    )


def _to_first_page(request: Request) -> RedirectResponse:
    """Streamlit serves its default page at the root alone, and not under the page's name."""
    return RedirectResponse(f"/?{request.url.query}".removesuffix("?"))


def _sign_in_settings(door: Door) -> dict[str, Any]:
    team = None if door.token else load_team(Workspace(Path(os.environ["CHARTPROOF_WORKSPACE"])))
    if team is None:
        return {}
    sign_in = team.sign_in
    auth = {
        "redirect_uri": f"{sign_in.address}/oauth2callback",
        "server_metadata_url": f"{sign_in.issuer}/.well-known/openid-configuration",
        "client_id": sign_in.client_id,
        "client_secret": sign_in.client_secret.get_secret_value(),
        "cookie_secret": secrets.token_urlsafe(32),  # So a restart signs everyone out.
        # The provider asks again, or the next person at the screen could resume an idle session.
        "client_kwargs": {"scope": "openid email profile", "prompt": "login"},
    }
    return {"auth": auth}


if __name__ == "__main__":
    if (door := Door.from_environment(os.environ)) is None:
        sys.exit("Start the dashboard with `chartproof serve`.")
    serve(door)
