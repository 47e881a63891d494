"""Who is a case for a new diagnosis, and guidance as a user writes it."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from engine.precompute.run import precompute
from engine.records.code_sets import members
from engine.records.cohorts import cohort
from engine.records.tasks import load_tasks
from engine.routing.guidance import Guidance
from engine.routing.trail import Trail
from engine.site import Site
from store import results
from store.errors import BadInput
from tests.routing.clinic import admit, code

EXAMPLE = Path(__file__).parents[2] / "examples" / "incident_ckd.toml"
LOST = "Under 365 days of follow-up"
PATIENTS = {  # The day of the first code, of the last contact, and what the case becomes.
    "before": (999, 1400, {"left_out": "Already diagnosed"}),
    "at_discharge": (1000, 1400, {"left_out": "Already diagnosed"}),
    "same_day": (1000.5, 1400, {"censored": "First coded within a day, or filed late"}),
    "next_day": (1001, 1400, {"label": True}),
    "last_day": (1365, 1400, {"label": True}),
    "too_late": (1365.1, 1400, {"label": False}),
    "never": (None, 1400, {"label": False}),
    "lost": (None, 1100, {"censored": LOST, "label": None}),
}


@pytest.fixture(scope="module")
def coded(ward):
    for patient, (first, last, _) in PATIENTS.items():
        admit(ward, patient)
        ward.event("Heart rate", last, 70, patient, "vital")
        if first:
            code(ward, "I11.0", first, patient)
    ward.ingest(on=1500)
    return ward


def write_task(hospital, name, text):
    folder = hospital.workspace.folder / "tasks"
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.toml").write_text(text)


def test_the_window_runs_from_one_day_to_365(coded):
    rows = coded.cohort("incident_hypertension")
    for patient, (_, _, expected) in PATIENTS.items():
        assert rows[f"{patient}-stay"].items() >= expected.items(), patient


def test_everyone_can_be_assessed_on_one_date(coded):
    def on(day):
        cohort_table = f'[cohort]\nmoment = "date"\non = {coded.time(day).date()}'
        write_task(coded, "census", f'like = "incident_hypertension"\n{cohort_table}')
        rows = cohort(coded.view, load_tasks(coded.view)["census"])
        return {row["patient_id"]: row["left_out"] or row["label"] for row in rows.to_dicts()}

    assert on(1010).items() >= {"next_day": "Already diagnosed", "too_late": True}.items()
    assert (on(1010)["never"], on(1010)["lost"]) == (False, None)
    assert set(on(10).values()) == {"Not under care on that date"}
    assert on(1600)["never"] == "The records do not reach that date"


def test_a_code_counts_by_its_equivalent_or_an_ancestor():
    described = pl.DataFrame(
        {
            "code": ["OMOP/1", "OMOP/2", "OMOP/3", "ICD9CM/4019"],
            "standard": ["ICD10CM/I10", None, "SNOMED/596210001", None],
            "ancestors": [None, "OMOP/9 SNOMED/59621000", None, None],
        }
    )
    wanted = ("ICD10CM/I10", "ICD9CM/401", "SNOMED/59621000")
    assert members(wanted, described) == ["OMOP/1", "OMOP/2", "ICD9CM/4019"]


def test_each_built_in_disease_has_codes_in_four_systems_and_valid_guidance(coded):
    tasks = [t for name, t in load_tasks(coded.view).items() if name.startswith("incident_")]
    assert len(tasks) == 6
    for task in tasks:
        systems = {each.lstrip("=").partition("/")[0] for each in task.outcome.codes}
        assert systems == {"ICD9CM", "ICD10CM", "SNOMED", "OMOP"}
        signs = Guidance.of(task, Site.of(coded.view).terminology.measurements).signs.values()
        assert {sign.kind for sign in signs} >= {"diagnosis", "level", "medication", "family"}


@pytest.mark.parametrize(
    ("disease", "broad", "another"),
    [
        ("acute_mi", "SNOMED/22298006", "SNOMED/1755008"),  # Old infarction.
        ("lupus", "SNOMED/200936003", "SNOMED/200938002"),  # Discoid lupus.
        ("hypertension", "SNOMED/38341003", "SNOMED/31992008"),  # Secondary hypertension.
    ],
)
def test_another_disease_below_a_broad_code_is_not_the_outcome(coded, disease, broad, another):
    described = pl.DataFrame(
        {"code": ["OMOP/1", "OMOP/2"], "standard": [broad, another], "ancestors": [None, broad]}
    )
    task = load_tasks(coded.view)[f"incident_{disease}"]
    assert members(task.outcome.codes, described) == ["OMOP/1"]


def test_one_file_adds_a_disease(hospital):
    admit(hospital)
    for day in (700, 900):
        hospital.event("eGFR", day, 48)
    hospital.ingest(on=1500)
    (hospital.workspace.folder / "tasks").mkdir(exist_ok=True)
    shutil.copy(EXAMPLE, hospital.workspace.folder / "tasks")
    precompute(hospital.workspace, ["incident_ckd"])
    row = results.assessment(hospital.view, "incident_ckd", hospital.subject(), "p-stay")
    assert (row.status, row.probability) == ("abstained", None)
    assert row.reason.startswith("By the guidance: some signs. Too few past cases")
    assert Trail.read(json.loads(row.detail)["trail"]).rounds[-1].claims[0].sign == "low_gfr"


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ('"egfr"', '"gfr"', "needs the measure gfr"),
        ('["low_gfr"]', '["low"]', "refers to low, which is no sign"),
        ("below = 60", "under = 60", "under: there is no such key"),
        ('"ICD10CM/N18"', '"N18"', "write N18 with its system"),
        ('source = "nice"', 'source = "kdigo"', "kdigo is not in"),
        ('moment = "departure"', 'moment = "date"', "give either settings"),
        ('method = "routing"', 'like = "gout"', "like names no built-in task"),
    ],
)
def test_a_mistake_in_guidance_is_named(hospital, right, wrong, told):
    write_task(hospital, "ckd", EXAMPLE.read_text().replace(right, wrong, 1))
    with pytest.raises(BadInput, match=told):
        Guidance.of(
            load_tasks(hospital.view)["ckd"], Site.of(hospital.view).terminology.measurements
        )
