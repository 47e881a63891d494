"""Writes the current format's workspace to `formats`, with what it holds, for later releases.

    python -m tests.store.freezing

The patients are drawn at random. Every table gets rows, and every method a model.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from engine.review import actions, bounding
from engine.review.people import operator
from engine.review.targets import dereference
from engine.timeline.gates.verdict import Relation
from store.errors import ChartproofError
from store.migrations import FORMAT_VERSION
from store.view import View
from store.workspace import ACCESS_LOG, CACHE, DATABASE, WORK, Workspace
from tests.fixtures.commands import chartproof
from tests.fixtures.hospital import Hospital

FORMATS = Path(__file__).with_name("formats")
PATIENTS = 70
SCORED = ("readmission", "incident_hypertension", "locus_of_care")
TASKS = [word for task in (*SCORED, "mortality", "temporal") for word in ("--task", task)]
REASON = ("--reason", "For the tests")


def thaw(version, folder):
    """That format's workspace, opened by this release, and what it held when it was frozen."""
    with tarfile.open(FORMATS / f"{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    (folder / "workspace").chmod(0o700)
    return Workspace(folder / "workspace"), json.loads((folder / "contents.json").read_text())


def held(folder, moment):
    """What a user can get out of the workspace, now and as it was known at the moment."""
    return {
        f"{name} {when}": chartproof(folder, *command, *known_at)
        for when, known_at in (("now", ()), ("then", ("--known-at", moment)))
        for name, command in (("scores", ("export", "assessments")), ("edges", ("edges", "--json")))
    }


def stored(workspace):
    """How many rows each table has. Indexes and the migrations' own records are left out."""
    found = {}
    for file in (DATABASE, ACCESS_LOG):
        with workspace.connect(file) as connection:
            names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for (name,) in names.fetchall():
                if not name.startswith(("sqlite_", "_sqlite_", "note_fts")):
                    found[name] = connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
    return found


def first_extract(hospital):
    random = np.random.default_rng(0)
    for number in range(PATIENTS):
        patient, (illness, pressure, thirst) = f"p{number}", random.normal(size=3)
        returns, diagnosed, admitted = random.random(3) < expit([illness, pressure, thirst])
        hospital.patient(patient, f"{1940 + number % 40}-01-01")
        hospital.stay(f"s{number}", 0, 4, patient, setting="inpatient", disposition="home")
        hospital.event("Creatinine", 1, round(np.exp(illness / 3), 1), patient, event_id=patient)
        hospital.event("Systolic blood pressure", 1, round(130 + 12 * pressure), patient, "vital")
        if returns:
            hospital.event("Came back", 3, 1, patient, "observation")
            hospital.stay(f"r{number}", 20, 22, patient, setting="inpatient")
        if diagnosed:
            hospital.event(None, 200, patient=patient, kind="diagnosis", code="ICD10CM/I10")
        hospital.stay(f"c{number}", 500, 500.1, patient, setting="outpatient")
        tremor = "has a tremor" if thirst > 0 else "is calm"
        consult = f"She asks for alcohol detoxification, and {tremor}."
        hospital.note(f"c{number}", 500.05, consult, patient, encounter_id=f"c{number}")
        if admitted:
            hospital.stay(f"d{number}", 500.2, 503, patient, setting="inpatient")
    for number in range(4):
        text = "Pneumonia was diagnosed, and then ceftriaxone was started. She has asthma."
        hospital.note(f"n{number}", 1, text, f"p{number}", encounter_id=f"s{number}")
    hospital.note("misfiled", 2, "This belongs in another chart.", "p0", note_type="letter")
    hospital.event("Sodium", "not a time", 140, "p0")
    hospital.ingest(synthetic=True)


def found(folder, patient, words):
    return chartproof(folder, "review", "find", "--patient", patient, words).split()[0]


def live_through(hospital):
    """Two nights, with every kind of action between them. Gives a moment after the first."""
    workspace, folder = hospital.workspace, hospital.workspace.folder
    (folder / "tasks").mkdir()
    quick = 'like = "locus_of_care"\n\n[options]\nprofile = "quick"\n'
    (folder / "tasks" / "locus_of_care.toml").write_text(quick)
    first_extract(hospital)
    with pytest.raises(ChartproofError, match="tells the outcome alone"):
        chartproof(folder, "train", "--task", "readmission")
    chartproof(folder, "models", "drop", "readmission", "Came back", *REASON)
    chartproof(folder, "precompute", *TASKS)
    moment, person = workspace.now(), operator(workspace)

    drawn = bounding.next_drawn(person, View.of(workspace))
    bounding.give_verdict(person, workspace, drawn.edge_id, Relation.BEFORE)
    bounding.bound_by_verdicts(person, workspace, 0.1, REASON[1])
    first, second, *_ = json.loads(chartproof(folder, "edges", "--patient", "p1", "--json"))
    for edge in (first, second):
        chartproof(folder, "review", "close", edge["id"], "--never-true", *REASON)
    chartproof(folder, "review", "reopen", second["id"], *REASON)
    lab = found(folder, "p2", "Creatinine")
    chartproof(folder, "review", "close", lab, "--from", "2020-03-03", *REASON)
    actions.dispute(person, *dereference(View.of(workspace), found(folder, "p3", "Creatinine")))
    chartproof(folder, "review", "purge", found(folder, "p0", "Letter"), *REASON)
    chartproof(folder, "train", "--task", "readmission")
    chartproof(folder, "models", "suspend", "incident_hypertension", *REASON)
    chartproof(folder, "models", "resume", "incident_hypertension", *REASON)

    hospital.event("Creatinine", 1, 3.5, "p4", event_id="p4")
    hospital.ingest(on=1001, synthetic=True)
    chartproof(folder, "precompute", *TASKS)
    return moment


def anonymous(member):
    member.uname = member.gname = ""
    return member


def main():
    archive = FORMATS / f"{FORMAT_VERSION}.tar.xz"
    if archive.exists():
        sys.exit(f"Format {FORMAT_VERSION} is frozen. Add a migration, and raise FORMAT_VERSION.")
    os.environ["LOGNAME"] = "operator"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        hospital = Hospital(Workspace.create(scratch / "workspace"), scratch)
        workspace, moment = hospital.workspace, live_through(hospital)
        contents = {
            "moment": moment,
            "held": held(workspace.folder, moment),
            "head": View.of(workspace).head.hash,
            "rows": stored(workspace),
        }
        if empty := [table for table, rows in contents["rows"].items() if not rows]:
            sys.exit(f"Nothing wrote to {', '.join(empty)}. Add that to `live_through`.")
        (scratch / "contents.json").write_text(json.dumps(contents))
        (workspace.folder / CACHE).unlink()
        shutil.rmtree(workspace.folder / WORK)
        (workspace.folder / WORK).mkdir()
        FORMATS.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:xz") as packed:
            for part in ("workspace", "contents.json"):
                packed.add(scratch / part, part, filter=anonymous)


if __name__ == "__main__":
    main()
