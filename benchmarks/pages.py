"""Times every page, alone and in a crowd, and closing an edge while precompute runs.

    python -m benchmarks.pages WORKSPACE [--patients 100000] [--events 100000] [--json]

It works on a copy. A script is timed in the server, and drawing from the click to the last chart.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

from benchmarks.browsing import LAUNCH, Server, chromium, open_tab, serving
from benchmarks.padding import add_long_record, add_patients
from components.navigation import PLACES, WORKLIST, address_of
from engine.chart.patients import Chart
from engine.review import actions
from engine.review.people import operator
from engine.review.targets import Target
from store import edges
from store.backup import back_up
from store.tables import TargetKind
from store.verify import verify
from store.view import View
from store.workspace import Workspace

EVERY_PAGE = [*(place.title for place in PLACES if place is not WORKLIST), WORKLIST.title]
# A physician's 90 seconds with one patient.
VISIT = ["Open", "Source", "Dispute", "Timeline", "Readmission and mortality", "Worklist"]
PAUSE_MS = 90_000 // len(VISIT)
CLOSURES, CLOSURE_PAUSE = 20, 0.5


@dataclass(frozen=True)
class Timing:
    load: str  # Such as "alone", "longest record" or "crowd".
    what: str
    part: str  # "script", "drawn" or "closed".
    count: int
    median_ms: int
    p95_ms: int


def timings(load: str, part: str, taken: Iterable[tuple[str, float]]) -> Iterator[Timing]:
    by_name = defaultdict(list)
    for name, milliseconds in taken:
        by_name[name].append(milliseconds)
    if len(by_name) > 1:
        by_name["All"] = [each for own in by_name.values() for each in own]
    for name, own in by_name.items():
        yield Timing(load, name, part, len(own), *map(round, np.percentile(own, [50, 95])))


def browse(
    browser: Browser,
    server: Server,
    load: str,
    route: list[str],
    address: dict[str, str],
    people: int = 1,
) -> list[Timing]:
    """Everyone walks the route, each from another row of the worklist. One alone never pauses."""
    tabs = [open_tab(browser, server, address) for _ in range(people)]
    server.runs.clear()
    for row, tab in enumerate(tabs):
        plan = route, row, PAUSE_MS if people > 1 else 0
        tab.evaluate("plan => { window.walked = walk(...plan) }", plan)
    drawn = [each for tab in tabs for each in tab.evaluate("walked.then(() => timings)")]
    for tab in tabs:
        tab.close()
    return [*timings(load, "script", server.runs), *timings(load, "drawn", drawn)]


def close_during_precompute(workspace: Workspace) -> Iterator[Timing]:
    """The run has every case to redo, since a change to the site's measurements makes all due."""
    view, person, taken = View.of(workspace), operator(workspace), []
    charts = (Chart.find(view, subject) for subject in edges.subjects_with_edges(view))
    real = (chart for chart in charts if chart and not view.contacts([chart.subject]).is_empty())
    chosen = [chart for _, chart in zip(range(CLOSURES), real, strict=False)]
    (workspace.folder / "measurements.toml").write_text("[creatinine]\npossible = [0, 41]\n")
    line = [sys.executable, str(LAUNCH), "--workspace", str(workspace.folder), "precompute"]
    with subprocess.Popen(
        line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True
    ) as run:
        assert run.stderr is not None
        next(said for said in run.stderr if said.startswith(b"Assessing"))
        for chart in chosen:
            time.sleep(CLOSURE_PAUSE)
            target = Target(TargetKind.EDGE, edges.edges(view, [chart.subject])[0].edge_id)
            started = time.perf_counter()
            actions.close(person, chart, target, "Timing", None)
            if run.poll() is None:
                taken.append(("An edge", 1000 * (time.perf_counter() - started)))
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)  # With its workers.
    return timings("during precompute", "closed", taken)


def measure(workspace: Workspace, people: int, rounds: int) -> list[Timing]:
    """It disputes and closes things in this workspace."""
    longest = View.of(workspace).patients().sort("events").row(-1, named=True)
    address = address_of(longest["patient_id"], longest["source"])
    round_trip = ["Open", *(title for title in EVERY_PAGE if title != "Brief")]
    with serving(workspace) as server, chromium() as browser:
        found = browse(browser, server, "first after a start", round_trip, {})
        found += browse(browser, server, "alone", round_trip * rounds, {})
        found += browse(browser, server, "longest record", EVERY_PAGE * rounds, address)
        if people > 1:
            found += browse(browser, server, "crowd", VISIT, {}, people)
    found += close_during_precompute(workspace)
    if problems := verify(workspace).problems:
        sys.exit("\n".join(problems))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--patients", type=int, help="Pad the copy to this many patients.")
    parser.add_argument("--events", type=int, help="Add one patient with this many events.")
    parser.add_argument("--people", type=int, default=20, help="In the crowd; 1 skips it.")
    parser.add_argument("--rounds", type=int, default=5, help="Of every page, alone.")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        back_up(Workspace(options.workspace), Path(scratch) / "copy")
        workspace = Workspace(Path(scratch) / "copy")
        if options.events:
            add_long_record(workspace, options.events)
        if options.patients:
            add_patients(workspace, options.patients)
        found = measure(workspace, options.people, options.rounds)
    if options.json:
        print(json.dumps([asdict(each) for each in found]))
        return
    print(
        "| Load | What | Part | Times | Median, ms | 95th percentile, ms |\n" + "| --- " * 6 + "|"
    )
    for each in found:
        print(f"| {' | '.join(map(str, asdict(each).values()))} |")


if __name__ == "__main__":
    main()
