"""A workspace that a release stored opens, whole, in this one."""

import csv
import io
import json

import pytest

from components.navigation import PLACES
from engine.methods import load_model
from engine.records.as_of import Records
from engine.records.cohorts import IS_CASE, cohort
from engine.records.tasks import load_tasks
from engine.site import Site
from store.migrations import FORMAT_VERSION
from store.verify import verify
from store.view import View
from store.workspace import ACCESS_LOG, DATABASE, Workspace
from tests.fixtures.commands import chartproof
from tests.fixtures.hospital import Hospital
from tests.store.freezing import SCORED, held, stored, thaw


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def released(request, tmp_path):
    return thaw(request.param, tmp_path)


def records(name, text):
    return json.loads(text) if name.startswith("edges") else [*csv.DictReader(io.StringIO(text))]


def schema(workspace, file):
    with workspace.connect(file) as connection:
        return {*connection.execute("SELECT name, sql FROM sqlite_master")}


def test_it_verifies_and_gives_what_it_gave(released):
    workspace, contents = released
    assert stored(workspace).items() >= contents["rows"].items()
    assert verify(workspace, contents["head"]).problems == []
    for name, text in held(workspace.folder, contents["moment"]).items():
        before = records(name, contents["held"][name])
        assert before
        for old, new in zip(before, records(name, text), strict=True):
            assert old == {key: new[key] for key in old}


@pytest.mark.parametrize("file", [DATABASE, ACCESS_LOG])
def test_its_tables_are_those_of_a_new_workspace(released, tmp_path, file):
    assert schema(released[0], file) == schema(Workspace.create(tmp_path / "new"), file)


@pytest.mark.parametrize("name", SCORED)
def test_its_models_still_give_the_published_scores(released, name):
    workspace, contents = released
    view = View.of(workspace)
    task = load_tasks(view)[name]
    model = load_model(view, view.live_models[name], task, Site.of(view))
    cases = cohort(view, task).filter(IS_CASE).head(12)
    (record,) = Records.load(view, cases["subject_id"].to_list()).as_of(cases)
    rows = records("scores", contents["held"]["scores now"])
    published = {row["case_id"]: row["probability"] for row in rows if row["task"] == name}
    expected = [float(published[case]) for case in cases["case_id"]]
    # An encoder's last digits differ between processors.
    assert [each.probability for each in model.assess(record)] == pytest.approx(expected, abs=0.01)


def test_every_page_opens(released, open_page):
    for place in PLACES:
        assert open_page(released[0], place.name, patient="p1").text


def test_it_takes_another_night(released, tmp_path):
    workspace, contents = released
    hospital = Hospital(workspace, tmp_path)
    hospital.event("Creatinine", 1, 4.0, "p5", event_id="p5")
    hospital.ingest(on=1002, synthetic=True)
    report = chartproof(workspace.folder, "precompute", "--task", "readmission")
    assert "Published" in report
    assert "Trained" not in report
    assert verify(workspace, contents["head"]).problems == []
