"""The main job, on the MIMIC-IV demo repeated under new ids.

python -m benchmarks.speed PATH/mimic-iv-demo --copies 10
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.browsing import LAUNCH
from engine.chart import events
from engine.chart.patients import Chart
from engine.records.cohorts import IS_CASE, cohort
from engine.records.examples import examples
from engine.records.features import features
from engine.records.tasks import load_tasks
from engine.review import actions
from engine.review.people import operator
from engine.review.targets import Target
from store.tables import TargetKind
from store.view import View
from store.workspace import Workspace

TABLES = ("patients", "admissions", "diagnoses_icd", "procedures_icd", "prescriptions", "labevents")
IDS = ("subject_id", "hadm_id", "labevent_id", "pharmacy_id")
TASKS = ("--task", "readmission", "--task", "mortality")
REPEATS = 5


def repeat(demo: Path, folder: Path, copies: int) -> None:
    folder.mkdir()
    for name in TABLES:
        table = pl.read_csv(demo / "hosp" / f"{name}.csv.gz", infer_schema=False)
        ids = [column for column in IDS if column in table.columns]
        with (folder / f"{name}.csv").open("wb") as file:
            for copy in range(copies):
                renamed = table.with_columns(pl.col(ids) + f"{copy:04d}")
                renamed.write_csv(file, include_header=copy == 0)


def command(label: str, workspace: Path, *arguments: str) -> None:
    started = time.perf_counter()
    line = [sys.executable, str(LAUNCH), "--workspace", str(workspace), *arguments]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    print(f"{label}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 2**20:.1f} GB")


def median(label: str, work: Callable[[], object]) -> None:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"{label}: {statistics.median(times) * 1000:,.0f} ms")


def in_process(workspace: Workspace) -> Chart:
    view = View.of(workspace)
    task = load_tasks(view)["readmission"]
    median("Readmission cohort", lambda: cohort(view, task))
    cases = cohort(view, task).filter(IS_CASE)
    median(
        f"Features of {cases.height:,} cases",
        lambda: [features(e.record) for e in examples(view, cases)],
    )
    patients = view.patients().sort("events")
    chart = Chart.find(view, patients["subject_id"][-1])
    assert chart is not None
    print(f"{patients.height:,} patients; the longest record has {patients['events'][-1]:,} events")
    return chart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path)
    parser.add_argument("--copies", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        extract, folder = Path(scratch) / "extract", Path(scratch) / "workspace"
        repeat(options.demo, extract, options.copies)
        command("Ingest", folder, "ingest", str(extract))
        command("Train", folder, "train", *TASKS)
        command("First precompute", folder, "precompute", *TASKS)
        command("Precompute with nothing changed", folder, "precompute", *TASKS)
        workspace = Workspace(folder)
        chart = in_process(workspace)
        labs = iter(events.current(chart).filter(kind="lab")["event_id"])
        person = operator(workspace)
        median(
            "Closing an event",
            lambda: actions.close(
                person, chart, Target(TargetKind.EVENT, str(next(labs))), "Timing", None
            ),
        )
        command("Precompute after that", folder, "precompute", *TASKS)


if __name__ == "__main__":
    main()
