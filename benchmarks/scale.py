"""From an extract to published readmission and mortality, and then the nights that follow.

python -m benchmarks.scale FOLDER --events 40_000_000

FOLDER keeps the extract for the next time, and its `workspace` is made anew. Memory is that of a
step's processes together.
"""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.timing import Run, benchmark, chartproof, run

TASKS = ("--task", "readmission", "--task", "mortality")
FIRST_NIGHT, QUIET_NIGHT, NEXT_NIGHT = "2025-01-01", "2025-01-01T12:00:00", "2025-01-02"
# What every run that assesses anyone pays first: the libraries and the models.
START_UP = """
import sys, pathlib, engine.cli.main, engine.precompute.run
from engine.methods import load_model
from engine.records.tasks import load_tasks
from engine.site import Site
from store.view import View
from store.workspace import Workspace
view = View.of(Workspace(pathlib.Path(sys.argv[1])))
for name, model in view.live_models.items():
    assert model.sound, "A model did not train. Give more --events."
    load_model(view, model, load_tasks(view)[name], Site.of(view))
print(view.patient_count)
"""


def shown(label: str, done: Run) -> Run:
    print(f"{label}: {done}, {done.cpu_seconds:.1f} s of CPU", flush=True)
    return done


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def night(label: str, workspace: Path, extract: Path, at: str) -> Run:
    before = size(workspace)
    shown(f"{label}, ingest", chartproof(workspace, "ingest", extract, "--extracted-at", at))
    done = shown(f"{label}, precompute", chartproof(workspace, "precompute", *TASKS))
    print(f"{label}: {size(workspace) - before:,} bytes more", flush=True)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=400_000)
    parser.add_argument("--no-repeat", action="store_true", help="Do not ingest the extract again.")
    options = parser.parse_args()
    folder = options.folder.absolute()
    extract, workspace = folder / "extract", folder / "workspace"
    if not extract.exists():
        shown("Making the input", benchmark("large_hospital", folder, options.events))
    shutil.rmtree(workspace, ignore_errors=True)

    ingest = shown(
        "Ingest", chartproof(workspace, "ingest", extract, "--extracted-at", FIRST_NIGHT)
    )
    train = shown("Train", chartproof(workspace, "train", *TASKS))
    full = shown("Precompute", chartproof(workspace, "precompute", *TASKS))
    shown("In all", ingest.then(train).then(full))
    start_up = shown("Start-up", run([sys.executable, "-c", START_UP, workspace]))
    patients = int(start_up.output)
    parts = ", ".join(f"{n} {size(workspace / n) // patients:,}" for n in ("events", "models"))
    print(f"{patients:,} patients, {size(workspace) // patients:,} bytes for each: {parts}")

    if not options.no_repeat:
        night("The same extract again", workspace, extract, QUIET_NIGHT)
    before = size(workspace)
    shown("Nothing changed, precompute", chartproof(workspace, "precompute", *TASKS))
    print(f"Nothing changed: {size(workspace) - before:,} bytes more")
    some = night("1% changed", workspace, folder / "night", NEXT_NIGHT)
    share = (some.seconds - start_up.seconds) / (full.seconds - start_up.seconds)
    cpu = (some.cpu_seconds - start_up.cpu_seconds) / (full.cpu_seconds - start_up.cpu_seconds)
    print(f"1% changed, start-up aside: {share:.1%} of a full precompute, and {cpu:.1%} of its CPU")


if __name__ == "__main__":
    main()
