import json
import subprocess
import sys

import pytest

from components.navigation import PLACES
from engine.review.exports.tables import assessments_table
from store.view import View
from store.workspace import Workspace

ALL_PAGES = [place.name for place in PLACES]
PATIENT_PAGES = [place.name for place in PLACES if place.is_about_a_patient]
HOSTILE = "<img src=x onerror=alert(1)> ![a](http://example.invalid/a) **bold**"


@pytest.fixture(scope="module")
def riskiest(published):
    """The current readmission case with the highest estimate."""
    rows = assessments_table(View.of(published), ["readmission"])
    current = rows.sort("prediction_time", nulls_last=True).unique("patient_id", keep="last")
    return current.drop_nulls("probability").sort("probability").row(-1, named=True)


@pytest.mark.parametrize("page", ALL_PAGES)
def test_a_page_shows_nothing_to_someone_unidentified(open_page, published, riskiest, page):
    screen = open_page(published, page, token="wrong", patient=riskiest["patient_id"])
    assert screen.text.startswith("Not signed in")
    assert riskiest["patient_id"] not in screen.text


@pytest.mark.parametrize("page", PATIENT_PAGES)
def test_a_patient_page_says_when_there_is_no_such_patient(open_page, published, page):
    assert "There is no such patient" in open_page(published, page, patient="nobody").text
    assert "No patient is chosen" in open_page(published, page).text


@pytest.mark.parametrize("page", ALL_PAGES)
def test_an_empty_workspace_names_the_command_that_fills_it(open_page, tmp_path, page):
    screen = open_page(Workspace.create(tmp_path / "empty"), page, patient="p")
    assert "chartproof ingest" in screen.text


def test_before_a_run_the_pages_say_so_and_show_no_number(open_page, hospital):
    hospital.stay("s", 0, 5)
    hospital.ingest()
    for page in ("worklist", "brief"):
        text = open_page(hospital.workspace, page, patient="p").text
        assert "Not yet run" in text
        assert "chartproof precompute" in text
        assert "in 100" not in text


def test_the_worklist_orders_searches_and_pages(open_page, published, riskiest):
    screen = open_page(published, "worklist", patient="nobody")
    assert "180 patients" in screen.text
    screen.app.selectbox(key="order").select("Highest estimate").run()
    opened = [link.proto.query_string for link in screen.app.page_link if link.value == "Open"]
    assert len(opened) == 25
    assert opened[0].startswith(f"patient={riskiest['patient_id']}&")
    screen.app.text_input(key="search").set_value(riskiest["patient_id"]).run()
    assert "1 patient:" in screen.text
    screen.app.text_input(key="search").set_value("%").run()
    assert "No patient matches" in screen.text


def test_the_brief_gives_the_estimate_and_abstains_on_mortality(open_page, published, riskiest):
    text = open_page(published, "brief", patient=riskiest["patient_id"]).text
    assert f"About {riskiest['probability'] * 100:.0f} in 100" in text
    assert "Usual here" in text
    assert "Raises the estimate" in text
    assert "Too few past cases" in text


def test_evidence_opens_the_row_that_it_came_from(open_page, published, riskiest):
    screen = open_page(published, "brief", patient=riskiest["patient_id"])
    assert ".csv, row" not in screen.text
    next(button for button in screen.app.button if button.label == "Source").click().run()
    assert ".csv, row" in screen.text


def test_a_changed_record_hides_the_old_estimate_at_once(open_page, busy_hospital, riskiest):
    patient = riskiest["patient_id"]
    busy_hospital.event("Creatinine", "2024-12-31 23:59:59", 9, patient)
    busy_hospital.ingest(on=1800)
    assert "Out of date" not in open_page(busy_hospital.workspace, "brief", patient=patient).text
    busy_hospital.event("Creatinine", "2001-01-01 08:00", 9, patient)
    busy_hospital.ingest(on=1800)
    text = open_page(busy_hospital.workspace, "brief", patient=patient).text
    assert "Out of date" in text
    assert "in 100" not in text


def test_the_timeline_draws_lanes_stays_and_a_trend_with_its_range(open_page, hospital):
    hospital.stay("s", 0, 5)
    for day, value in enumerate((1.0, 2.5, 1.2)):
        hospital.event("Creatinine", day + 0.5, value, unit="mg/dL")
    hospital.ingest()
    app = open_page(hospital.workspace, "timeline", patient="p").app
    figure = json.loads(app.get("plotly_chart")[0].proto.spec)
    assert figure["layout"]["yaxis"]["categoryarray"] == ["Stays and visits", "Labs"]
    assert figure["data"][-1]["y"] == [1.0, 2.5, 1.2]
    assert figure["data"][-1]["marker"]["symbol"] == ["circle", "triangle-up", "circle"]
    row = app.dataframe[0].value.iloc[2]
    assert list(row)[:5] == ["2 Mar 2020, 12:00", "Creatinine", "2.5 mg/dL", "0.6 to 1.3", "High"]


@pytest.mark.parametrize("page", ["worklist", *PATIENT_PAGES])
def test_text_from_a_record_stays_text(open_page, hospital, page):
    hospital.stay("s", 0, 5, patient=HOSTILE)
    hospital.event(HOSTILE, 1, 3, patient=HOSTILE)
    hospital.ingest()
    screen = open_page(hospital.workspace, page, patient=HOSTILE)
    assert HOSTILE in screen.text
    drawn = [block.value for block in screen.app.html]
    drawn += [json.dumps(json.loads(chart.proto.spec)) for chart in screen.app.get("plotly_chart")]
    assert not any("<img" in block for block in drawn)
    assert not screen.app.markdown


def test_pages_load_no_model_library(command):
    script = (
        "import sys, pkgutil, importlib, components, engine.chart\n"
        "for package in (components, engine.chart):\n"
        "    for module in pkgutil.walk_packages(package.__path__, package.__name__ + '.'):\n"
        "        importlib.import_module(module.name)\n"
        "print(*sorted({'torch', 'transformers', 'xgboost', 'shap', 'sklearn'} & {*sys.modules}))"
    )
    root = command("")[1].removesuffix("launch.py")
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, check=True
    )
    assert loaded.stdout.strip() == b""


def test_an_age_that_the_source_gives_roughly_is_shown_roughly(open_page, hospital):
    for patient, age in (("p", "[70-80)"), ("q", "90+"), ("r", "1")):
        hospital.stay("s", 0, 5, patient=patient, age=age)
    hospital.patient("hidden", born="1720-01-01")
    hospital.stay("s", 0, 5, patient="hidden")
    hospital.ingest()
    text = open_page(hospital.workspace, "worklist").text
    for words in ("p 70 to 79 years", "q 90 years or over", "r 1 year ", "hidden 90 years or over"):
        assert words in text
    events = open_page(hospital.workspace, "timeline", patient="p").app.dataframe[0].value
    assert "70 to 79 years" in list(events["Result"])
