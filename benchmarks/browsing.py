"""A real server whose script runs are timed, and a real browser. As a program, it is the server."""

import json
import os
import runpy
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page, sync_playwright

from store.workspace import Workspace

ROOT = Path(__file__).parents[1]
LAUNCH = ROOT / "launch.py"
PATIENCE_MS = 120_000
FIRST_LOOK_MS = 2_500  # At the worklist, before the first click.


@dataclass(frozen=True)
class Server:
    link: str
    runs: list[tuple[str, float]]  # Each page's title, and the milliseconds that its script took.


@contextmanager
def serving(workspace: Workspace) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    door = {
        "CHARTPROOF_WORKSPACE": str(workspace.folder),
        "CHARTPROOF_PORT": str(port),
        "CHARTPROOF_TOKEN": secrets.token_urlsafe(),
    }
    line = [sys.executable, "-m", "benchmarks.browsing"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=os.environ | door
    ) as process:
        assert process.stdout is not None
        try:
            server = Server(next(each.strip() for each in process.stdout if "http://" in each), [])
            runs = (tuple(json.loads(each)) for each in process.stdout if each.strip())
            threading.Thread(target=server.runs.extend, args=[runs]).start()
            yield server
        finally:
            process.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_tab(browser: Browser, server: Server, address: dict[str, str]) -> Page:
    """In a window and with a cache of its own. Behind another tab it would draw once a second."""
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    tab.set_default_timeout(PATIENCE_MS)
    tab.add_init_script(path=Path(__file__).with_name("visitor.js"))
    tab.goto(f"{server.link}&{urlencode(address)}")
    tab.wait_for_selector("[data-test-script-state=notRunning] .cp-line strong")
    tab.wait_for_timeout(FIRST_LOOK_MS)
    return tab


def _serve_with_stopwatch() -> None:
    import streamlit as st

    run = st.Page.run

    def timed(page: st.Page) -> None:
        started = time.perf_counter()
        try:
            run(page)
        finally:
            taken = 1000 * (time.perf_counter() - started)
            os.write(1, f"{json.dumps([page.title, taken])}\n".encode())

    st.Page.run = timed  # type: ignore[method-assign, assignment]
    sys.argv[0] = str(ROOT / "app.py")
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve_with_stopwatch()
