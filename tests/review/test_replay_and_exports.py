import json
import shutil

import pytest
from fhir.resources.R4B.bundle import Bundle
from prov.model import ProvDocument, ProvInvalidation

from engine.precompute.training import train
from engine.review import actions
from engine.review.exports.edges import edge_list
from engine.review.exports.patient import Form, export_patient
from engine.review.exports.tables import assessments_table
from engine.review.releases import approve
from engine.review.replay import differences, parse_moment
from store.backup import back_up, restore
from store.errors import BadInput, DamagedWorkspace
from store.verify import verify
from store.workspace import Workspace
from tests.fixtures.ward import ADMIN, ADMITTED, REVIEWER, SPECIALIST


def everything(case, known_at):
    chart = case.chart(known_at=known_at)
    exports = [export_patient(SPECIALIST, chart, form) for form in Form]
    return *exports, json.dumps([*edge_list(chart)]), assessments_table(chart.view, ()).write_csv()


def test_a_replay_is_byte_identical_whatever_happened_since(case):
    then = case.workspace.clock()
    published = everything(case, None)
    backdated = case.time(ADMITTED - 100).date()
    actions.close(REVIEWER, case.chart(), case.edge("Pneumonia"), "Wrong", backdated)
    actions.close(REVIEWER, case.chart(), case.target("Creatinine: 4.5"), "Wrong", None)
    case.note("n1", ADMITTED + 0.5, "Rewritten: she has gout.", encounter_id="s")
    case.ingest(on=1768)
    train(case.workspace, ["readmission"])
    approve(ADMIN, case.workspace, "readmission", 2, "Routine")
    case.night()
    shutil.rmtree(case.workspace.folder / "models")
    assert everything(case, then) == published
    assert all(
        a != b
        for a, b in zip(everything(case, None), published, strict=True)
        if "patient_id,case_id" not in a
    )


@pytest.mark.parametrize("cause", ["a correction", "new data"])
def test_a_difference_is_put_down_to_its_cause(case, cause):
    past = case.chart(known_at=case.workspace.clock())
    assert differences(past, case.view) == []
    if cause == "a correction":
        actions.close(REVIEWER, case.chart(), case.target("Creatinine: 4.5"), "Wrong", None)
    else:
        case.event("Lactate", ADMITTED + 1, 9)
        case.ingest(on=1767)
    found = {each.what: each.why for each in differences(past, case.view)}
    assert found["Readmission"] == cause


def test_a_replay_cannot_be_changed(case):
    with pytest.raises(BadInput, match="replay"):
        actions.close(
            REVIEWER, case.chart(known_at=case.workspace.clock()), case.edge("Asthma"), "x", None
        )


def test_a_moment_is_in_utc_and_a_date_is_its_end():
    assert parse_moment("2031-05-17T08:30+02:00") == parse_moment("2031-05-17 06:30")
    assert parse_moment("2031-05-17").isoformat() == "2031-05-17T23:59:59.999999+00:00"


@pytest.fixture
def exported(case):
    actions.close(
        REVIEWER, case.chart(), case.edge("Asthma"), "<script>x</script>", case.time(1790).date()
    )
    return {form: export_patient(REVIEWER, case.chart(REVIEWER), form) for form in Form}


def test_the_fhir_bundle_is_valid_and_its_probability_a_percentage(case, exported):
    bundle = Bundle.model_validate_json(exported[Form.FHIR])
    by_type = {type(entry.resource).__name__: entry.resource for entry in bundle.entry}
    assert set(by_type) == {"Patient", "RiskAssessment", "Device", "Provenance"}
    own = assessments_table(case.view, ["readmission"]).filter(patient_id="p")
    percentage = float(by_type["RiskAssessment"].prediction[0].probabilityDecimal)
    assert percentage == pytest.approx(100 * own["probability"][0], abs=0.005)
    assert by_type["RiskAssessment"].subject.reference == bundle.entry[0].fullUrl


def test_the_prov_document_is_valid_and_shows_the_closure(case, exported):
    document = ProvDocument.deserialize(content=exported[Form.PROV])
    (invalidation,) = document.get_records(ProvInvalidation)
    assert str(invalidation.args[0]) == f"cp:edge-{case.edge('Asthma').id}"


def test_the_report_carries_the_chain_head_and_keeps_text_as_text(case, exported):
    assert verify(case.workspace).head in exported[Form.HTML]
    assert "&lt;script&gt;" in exported[Form.HTML]
    assert "<script" not in exported[Form.HTML]


def test_no_export_names_another_patient(case, exported):
    others = set(case.view.patients()["patient_id"]) - {"p"}
    assert len(others) == 180
    assert not any(other in text for text in exported.values() for other in others)


def test_a_restore_brings_back_the_backup_and_keeps_what_it_replaces(case, tmp_path):
    (case.workspace.folder / "settings.toml").write_text('device = "cpu"\n')
    head = back_up(case.workspace, tmp_path / "backup").head
    actions.close(REVIEWER, case.chart(), case.edge("Asthma"), "Wrong", None)
    aside = restore(Workspace(tmp_path / "backup"), case.workspace.folder)
    restored = verify(Workspace(case.workspace.folder))
    assert (restored.head, restored.problems) == (head, [])
    assert (case.workspace.folder / "settings.toml").exists()
    assert verify(Workspace(aside)).entries == restored.entries + 1


def test_a_damaged_backup_replaces_nothing(case, tmp_path):
    back_up(case.workspace, tmp_path / "backup")
    next((tmp_path / "backup").glob("events/*")).write_bytes(b"")
    with pytest.raises(DamagedWorkspace, match="was not copied"):
        restore(Workspace(tmp_path / "backup"), case.workspace.folder)
    assert verify(case.workspace).problems == []
