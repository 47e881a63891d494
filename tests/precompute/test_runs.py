import signal
import subprocess
import sys

import polars as pl
import pytest

from engine.precompute import assessing
from engine.precompute.run import precompute
from engine.review.exports.tables import assessments_table
from store.errors import DamagedWorkspace, WorkspaceBusy
from store.verify import verify
from store.view import View
from store.workspace import JOB, Workspace

TASKS = ["readmission", "mortality"]
# Small groups, and a kill as the second is about to be written.
KILLED_RUN = """
import os, signal, sys
from pathlib import Path
from engine.precompute import run, work
from store.workspace import Workspace
work.EVENTS_PER_GROUP, write, calls = 10_000, run._write, []
def dying(*arguments):
    if len(calls) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(write(*arguments))
run._write = dying
run.precompute(Workspace(Path(sys.argv[1])), ["readmission"])
"""


def table(workspace, task="readmission"):
    return assessments_table(View.of(workspace), [task])


def unsettle(workspace):
    """Any change to the site's measurements makes every result due again."""
    (workspace.folder / "measurements.toml").write_text("[creatinine]\npossible = [0.05, 1.2]\n")


def test_only_an_answer_has_a_probability_and_a_flag(published):
    rows = assessments_table(View.of(published), TASKS)
    is_answer = rows["status"] == "answered"
    assert set(rows["status"]) == {"answered", "abstained", "not_applicable"}
    for column in ("probability", "flagged"):
        assert rows[column].is_not_null().equals(is_answer, check_names=False)
    assert rows.filter(~is_answer)["reason"].null_count() == 0
    assert "answered" not in rows.filter(task="mortality")["status"]


def test_an_unchanged_night_writes_nothing(workspace):
    before = View.of(workspace).seq
    assert not precompute(workspace, TASKS).published
    assert View.of(workspace).seq == before


def test_only_the_cases_that_could_see_a_new_event_are_redone(busy_hospital):
    workspace = busy_hospital.workspace
    answered = table(workspace).filter(status="answered")
    own = answered.filter(pl.len().over("patient_id") >= 3)
    own = own.filter(patient_id=own["patient_id"][0])
    busy_hospital.event("Lactate", own["prediction_time"][-2], 9, own["patient_id"][0])
    busy_hospital.ingest(on=1767)
    assert precompute(workspace, ["readmission"]).assessed == {"readmission": {"answered": 2}}


def test_a_new_patient_is_assessed_before_the_outcome_is_known(busy_hospital):
    busy_hospital.patient()
    busy_hospital.stay("s", 1760, 1765)
    busy_hospital.observe(1760, 1765)
    busy_hospital.stay("bare", 1760, 1765, "q")
    busy_hospital.ingest(on=1767)
    precompute(busy_hospital.workspace, ["readmission"])
    statuses = dict(table(busy_hospital.workspace).select("case_id", "status").rows())
    assert (statuses["s"], statuses["bare"]) == ("answered", "abstained")


def test_a_killed_run_publishes_nothing_and_resumes(workspace, command, tmp_path):
    import shutil

    before = table(workspace)
    unsettle(workspace)
    undisturbed = Workspace(shutil.copytree(workspace.folder, tmp_path / "undisturbed"))
    root = command("")[1].removesuffix("launch.py")
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, workspace.folder], cwd=root)
    assert killed.returncode == -signal.SIGKILL
    assert table(workspace).equals(before)

    assert 0 < precompute(workspace, ["readmission"]).resumed < 180
    precompute(undisturbed, ["readmission"])
    assert table(workspace).equals(table(undisturbed))
    assert not table(workspace).equals(before)
    assert verify(workspace).problems == []


def test_one_patients_failure_stops_nobody_else_and_is_retried(workspace, monkeypatch):
    victim = table(workspace).filter(status="answered")["patient_id"][0]
    load = assessing.load_model

    class Brittle:
        def __init__(self, *arguments):
            self.model = load(*arguments)

        def assess(self, record, explained=()):
            if victim in record.cases["patient_id"]:
                raise ValueError("some words of the patient's record")
            return self.model.assess(record, explained)

    unsettle(workspace)
    with monkeypatch.context() as patch:
        patch.setattr(assessing, "load_model", Brittle)
        precompute(workspace, ["readmission"])
    failed = table(workspace).filter(status="failed")
    assert set(failed["patient_id"]) == {victim}
    assert failed["reason"][0] == "The model could not process this record (ValueError)."
    assert precompute(workspace, ["readmission"]).assessed["readmission"] == {
        "answered": failed.height
    }


def test_a_second_run_is_refused(workspace):
    with workspace.lock(JOB), pytest.raises(WorkspaceBusy, match="Another precompute"):
        precompute(workspace)


def test_a_changed_model_is_not_run(workspace):
    next(workspace.folder.glob("models/*/**/*.json")).write_text("{}")
    unsettle(workspace)
    with pytest.raises(DamagedWorkspace, match="missing or changed"):
        precompute(workspace, ["readmission"])
