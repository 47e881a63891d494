"""The reports through precompute, the command line and the pages."""

import json
import re
import shutil
from dataclasses import replace

import polars as pl
import pytest

from engine.chart import faults
from engine.chart.patients import one_chart
from engine.chart.trust import Dossier
from engine.evaluation import watched
from engine.evaluation.inputs import described, with_groups, with_origin
from engine.evaluation.monitoring import monitor
from engine.evaluation.report import evaluate
from engine.evaluation.stored import Fault
from engine.ingest.options import IngestOptions
from engine.ingest.run import ingest
from engine.precompute.reporting import validate_waiting
from engine.precompute.run import precompute
from engine.precompute.training import train
from engine.progress import silent
from engine.records.cohorts import cohort
from engine.records.examples import examples
from engine.records.tasks import load_tasks
from engine.review.exports.patient import Form, export_patient
from engine.review.exports.tables import assessments_table
from engine.review.people import operator
from engine.review.releases import suspend
from store import access, reports
from store.ledger import Batch
from store.tables import BatchKind, Report, ReportKind
from store.verify import verify
from store.view import View
from store.workspace import WORK, Workspace
from tests.fixtures.hospital import Hospital
from tests.fixtures.ward import ADMIN

TASK, TODAY = "readmission", 1767
VITALS = {"Heart rate": 88, "Respiratory rate": 18, "Temperature": 37, "Oxygen saturation": 95}
VITALS |= {"Systolic blood pressure": 120, "Diastolic blood pressure": 70, "Weight": 70}


def dossier(workspace):
    view = View.of(workspace)
    return Dossier.of(view, view.live_models[TASK])


@pytest.fixture(scope="module")
def outage(pristine, tmp_path_factory):
    """A fortnight in which the laboratory's feed brought nothing."""
    folder = tmp_path_factory.mktemp("outage")
    hospital = Hospital(Workspace(shutil.copytree(pristine.folder, folder / "workspace")), folder)
    for number in range(12):
        patient, day = f"new{number}", TODAY + number
        hospital.patient(patient)
        hospital.stay(f"s{number}", day, day + 3, patient, disposition="home")
        for name in ("Furosemide", "Metoprolol"):
            hospital.event(name, day + 1, patient=patient, kind="medication")
        hospital.event("Heart failure", day + 1, patient=patient, kind="diagnosis")
        for name, value in VITALS.items():
            for hours in range(6, 72, 12):
                hospital.event(name, day + hours / 24, value, patient, kind="vital")
    hospital.ingest(on=TODAY + 15)
    return hospital.workspace, precompute(hospital.workspace, [TASK])


def test_precompute_fills_the_reports_and_an_unchanged_night_writes_nothing(workspace):
    before, found = View.of(workspace).seq, dossier(workspace)
    assert found.validation.overall.cases == found.validation.counts.cases > 100
    assert sum(each.cases for each in found.monitoring.outcomes.values()) > 100
    assert found.monitoring.faults == []
    precompute(workspace, [TASK])
    assert View.of(workspace).seq == before


def test_a_missing_feed_is_named_every_night_and_keeps_the_validation(outage, published):
    workspace, night = outage
    fault = night.warnings[0]
    assert re.match(r"readmission: FAULT. Lab results from \w+ are missing since", fault)
    assert fault in precompute(workspace, [TASK]).warnings
    assert dossier(workspace).validation == dossier(published).validation


def test_patients_without_the_feed_do_not_look_healthy(outage, open_page):
    workspace, _ = outage
    assert "Lab results from" in open_page(workspace, "models").text
    assert "Lab results from" in open_page(workspace, "worklist").text
    assert "No feed of lab results" in open_page(workspace, "brief", patient="new5").text
    earlier = View.of(workspace).patients()["patient_id"].min()
    brief = open_page(workspace, "brief", patient=earlier).text
    assert "Usual here" in brief
    assert "No feed" not in brief


def test_the_export_cautions_the_estimates_that_a_fault_touches(outage):
    table = assessments_table(View.of(outage[0]), [TASK]).filter(status="answered")
    cautioned = table.filter(pl.col("reason").str.contains("No feed of lab results"))
    assert "new5" in cautioned["patient_id"]
    assert cautioned.height < table.height / 4


@pytest.mark.parametrize("form", Form)
def test_a_patients_export_carries_the_caution(outage, form):
    chart = one_chart(View.of(outage[0]), "new5", None)
    assert re.search("No feed of lab results.*may be higher", export_patient(ADMIN, chart, form))


def test_a_sites_fault_cautions_only_those_who_were_there(hospital, monkeypatch):
    hospital.stay("first", 1, 3, facility="NORTH")
    hospital.stay("second", 10, 12, facility="Main")
    hospital.stay("unnamed", 1, 3, "q")
    hospital.ingest()
    span = hospital.time(0), hospital.time(20)
    lost = Fault(source="tables", feed="lab", site="North", message="", is_ongoing=True, times=span)
    monkeypatch.setattr(faults, "_faults", lambda *_: [lost])
    cases = [
        faults.Scored(hospital.subject(patient), hospital.time(day), False)
        for patient, day in (("p", 3), ("p", 12), ("q", 3))
    ]
    assert faults.cautions(hospital.view, TASK, cases) == {cases[0]: "No feed of lab results"}
    assert faults.cautions(hospital.view, TASK, cases[2:]) == {}


def test_a_nights_update_equals_starting_again_as_outcomes_mature(outage, tmp_path, monkeypatch):
    hospital = Hospital(Workspace(shutil.copytree(outage[0].folder, tmp_path / "copy")), tmp_path)
    hospital.stay("back", TODAY + 20, TODAY + 22, "new0", disposition="home")
    hospital.ingest(on=TODAY + 40)
    precompute(hospital.workspace, [TASK])
    found = dossier(hospital.workspace)
    assert found.monitoring.outcomes != dossier(outage[0]).monitoring.outcomes
    arguments = found.view, load_tasks(found.view)[TASK], found.model, found.validation
    for file in (hospital.workspace.folder / WORK).glob("watched-*"):
        file.write_text("damaged")
    assert monitor(*arguments) == found.monitoring

    monkeypatch.setattr(watched, "MOST_WATCHED", 100)
    sample = monitor(*arguments)
    assert sample.is_sample
    assert 100 <= sample.cases < 120


def test_evaluate_says_what_the_page_shows(published, cli, open_page):
    before, stored = View.of(published).seq, dossier(published).validation
    said = json.loads(cli(published.folder, "evaluate", "--task", TASK, "--json").stdout)
    assert said["validation"] == json.loads(stored.model_dump_json())
    assert said["auroc"] == pytest.approx(stored.overall.model.auroc.value)
    assert View.of(published).seq == before
    assert f"{said['auroc']:.3f} (" in open_page(published, "models").text


def test_the_slider_answers_for_a_hundred_patients(published, open_page):
    screen, overall = open_page(published, "models"), dossier(published).validation.overall
    slider = screen.app.select_slider[0]
    slider.set_value(slider.options[-1]).run()
    flagged = float(re.search(r"Of 100 patients, ([\d.]+) are flagged", screen.text)[1])
    assert flagged == pytest.approx(100 * overall.model.cuts[0].flagged.value, abs=0.5)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ({"tab": "For whom"}, "65 to 79"),
        ({"tab": "Over time"}, "Did the published scores come true?"),
        ({"tab": "Model facts"}, "Protected inputs: age, sex."),
        ({"tab": "Model facts", "task": "mortality"}, "Too few past cases"),
        ({"task": "temporal"}, "When not to use it"),
    ],
)
def test_each_tab_is_filled(published, open_page, address, words):
    assert words in open_page(published, "models", **address).text


def test_a_larger_minimum_hides_figures_until_they_are_redone(workspace):
    (workspace.folder / "settings.toml").write_text("smallest_group = 45")
    assert dossier(workspace).validation is None
    precompute(workspace, [TASK])
    ages = dossier(workspace).validation.breakdowns["Age"]
    assert ages.hidden
    assert all(group.patients >= 45 for group in ages.groups.values())


def test_a_waiting_version_has_facts_that_export_whole_and_are_logged(workspace, cli):
    validate_waiting(workspace, train(workspace, [TASK]), silent)
    page = cli(workspace.folder, "export", "facts", "--task", TASK, "--version", 2).stdout
    assert "waiting for approval" in page
    assert page.count("<figure>") == 4
    assert not re.search(r"<script|<link|<img|src=|href=|url\(", page)
    entry = access.search(workspace, access.AccessQuery(use=access.Use.EXPORT))[0]
    assert (entry.what, entry.detail) == ("model facts", "Readmission, version 2")


def test_facilities_are_sites_whatever_their_spelling(hospital, tmp_path):
    rows = [
        f"{n},s{n},2020-01-01,2020-01-03,{name}" for n, name in enumerate(["North", "north", ""])
    ]
    file = tmp_path / "stays.csv"
    file.write_text("\n".join(["patient_id,encounter_id,start,end,facility", *rows]))
    ingest(hospital.workspace, [file], IngestOptions())
    view = hospital.view
    cases = cohort(view, load_tasks(view)[TASK])
    (batch,) = examples(view, cases)
    found = with_groups(with_origin(view, cases.hstack(described(batch.record))))
    assert sorted(found["Site"]) == ["North", "North", "tables"]


def test_a_suspended_model_is_still_judged_on_its_own_scores(workspace):
    stored = dossier(workspace).validation
    suspend(operator(workspace), workspace, TASK, "To look into it")
    precompute(workspace, [TASK])
    assert evaluate(View.of(workspace), TASK).validation.overall.model == stored.overall.model


def test_reports_are_sealed_and_a_sensitive_one_is_withheld(workspace):
    model, kind = dossier(workspace).model, ReportKind.VALIDATION
    row = {"task": TASK, "version": 1, "kind": kind, "seen_seq": 1, "sensitive": True, "body": "x"}
    with Batch.alone(workspace, BatchKind.REPORT) as batch:
        batch.add(Report, [row])
        batch.seal({})
    view = View.of(workspace)
    assert reports.latest(view, model, kind).body == "x"
    assert reports.latest(replace(view, restricted=True), model, kind).body != "x"
    with workspace.connect() as connection:
        connection.execute("DROP TRIGGER report_refuses_update")
        connection.execute("UPDATE report SET body = '{}'")
    assert any("Rows of table report" in each for each in verify(workspace).problems)
