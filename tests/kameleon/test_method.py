"""The whole method, through ingest and precompute, on a ward whose risks were planted."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from engine.evaluation.folds import FOLDS, folds_of
from engine.evaluation.leaks import leak_trial
from engine.evaluation.metrics import Ranking
from engine.evaluation.report import evaluate
from engine.kameleon.trail import Trail
from engine.kameleon.training import EVERYONE
from engine.methods import load_model
from engine.precompute.run import precompute
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.tasks import load_tasks
from engine.site import Site
from store.errors import BadInput
from store.view import View
from tests.conftest import ROOT
from tests.kameleon.planted import FRAIL, TASK, build_ward, copy_of, published_rows


def trails(rows):
    return {name: Trail.model_validate(row["explanation"].trail) for name, row in rows.items()}


def weights_of(rows, concept):
    return np.array(
        [
            sum(e.weight for e in row["explanation"].evidence if e.feature.endswith(concept))
            for row in rows.values()
        ]
    )


def test_the_bars_add_up_to_the_published_score(ward):
    _, _, rows = ward
    for name, trail in trails(rows).items():
        shap, evidence = trail.shap, rows[name]["explanation"].evidence
        bars = [e.weight for e in evidence if e.feature] + [*shap.unmeasured.values()]
        total = shap.base + sum(bars) + (shap.m1 or 0) + (shap.reasoning or 0) + shap.rest
        assert total == pytest.approx(logit(rows[name]["probability"]), abs=2e-3)
        assert sum(shap.shares.values()) == pytest.approx(1, abs=0.01)
        assert rows[name]["flagged"] == (rows[name]["probability"] >= trail.threshold)


def test_the_planted_drivers_get_their_rank_and_sign_and_the_unused_feature_nothing(ward):
    _, planted, rows = ward
    lactate, albumin, sodium = (weights_of(rows, c) for c in ("lactate", "albumin", "sodium"))
    assert np.abs(lactate).mean() > np.abs(albumin).mean() > np.abs(sodium).mean()
    # Each pipeline shares the credit with its M1 in its own proportion, so each is judged alone.
    folds = folds_of(pl.DataFrame({"patient_id": list(rows)}))
    levels = np.array([planted[name]["lactate"] for name in rows])
    for fold in range(FOLDS):
        assert np.corrcoef(lactate[folds == fold], levels[folds == fold])[0, 1] > 0.8
    assert np.corrcoef(albumin, [planted[name]["albumin"] for name in rows])[0, 1] < -0.6
    assert not weights_of(rows, "height").any()


def test_what_was_never_measured_is_marked_and_never_given_a_value(ward):
    _, _, rows = ward
    lacking = {name: row for name, row in rows.items() if int(name[1:]) % 10 == 0}
    assert all("MEASURE/albumin" in row["explanation"].missing for row in lacking.values())
    assert not weights_of(lacking, "albumin").any()
    marked = {name for name, trail in trails(rows).items() if trail.shap.unmeasured}
    assert marked
    assert marked <= lacking.keys()


def test_m1_finds_the_risk_that_only_the_notes_tell_and_cites_the_sentence(ward):
    _, planted, rows = ward
    share = {name: (t.shap.m1 or 0) + (t.shap.reasoning or 0) for name, t in trails(rows).items()}
    frail = np.array([planted[name]["frail"] for name in rows])
    assert Ranking(np.array([*share.values()]), frail).areas()[0] > 0.9
    spans = [
        reason.cites[0].span
        for name, trail in trails(rows).items()
        for reason in trail.reasoning.reasons[:1]
        if planted[name]["frail"] and reason.weight > 0 and reason.label == "Note"
    ]
    assert len(spans) > 0.9 * frail.sum()
    assert {end - start for start, end in spans} == {len(FRAIL)}


def test_an_explanation_holds_no_word_of_a_note_and_no_other_patient(ward):
    _, _, rows = ward
    for row in rows.values():
        assert not any(word in row["detail"].lower() for word in ("zebedee", "bedbound", '"p1'))
    for trail in trails(rows).values():
        assert trail.neighbours == 50
        had = [case.had_outcome for case in trail.similar]
        assert had.count(True) == min(2, trail.neighbours_with_outcome)
        assert had.count(False) == min(2, 50 - trail.neighbours_with_outcome)


def test_each_pipeline_is_blind_to_its_fold_and_a_new_patient_gets_the_one_with_everyone(ward):
    view = View.of(ward[0])
    fitted = load_model(view, view.live_models[TASK], load_tasks(view)[TASK], Site.of(view)).fitted
    for fold, pipeline in enumerate(fitted.by_fold):
        hub = fitted.readers[pipeline.reader].library.hub
        assert set(hub.patients % 5) == set(range(5)) - {fold}
    assert (fitted.folds_for(fitted.patients) == fitted.patients % 5).all()
    assert (fitted.folds_for(fitted.patients + 1) == EVERYONE).all()


def test_the_four_leak_checks_hold_with_every_part_joined(ward):
    view = View.of(ward[0])
    task = load_tasks(view)[TASK].model_copy(update={"options": {"joined": "reasoning"}})
    cases = cohort(view, task).filter(IS_LABELLED).head(200)
    checks = leak_trial(view, Site.of(view), task, cases).run()
    assert [check.holds for check in checks] == [True] * 4, checks


def test_the_ablations_show_what_m1_adds_and_the_report_says_what_was_chosen(ward, tmp_path):
    workspace = copy_of(ward[0], tmp_path, m2="logistic")
    published_rows(workspace)
    report = evaluate(View.of(workspace), TASK, ablate=True)
    assert {"Without reasoning", "Without demographics"} < report.others.keys()
    assert report.others["With every part"].auroc > report.others["Without M1"].auroc + 0.03
    assert any(each.startswith("M1's probability is used in") for each in report.remarks)


def test_without_demographics_no_part_sees_age_or_sex(small_ward, tmp_path):
    rows = published_rows(copy_of(small_ward, tmp_path, demographics=False, m2="logistic"))
    assert not any(mark in row["detail"] for row in rows.values() for mark in ("AGE", "SEX"))
    assert not any(case.age for trail in trails(rows).values() for case in trail.similar)


def test_without_notes_it_needs_no_neural_library(tmp_path):
    workspace, _ = build_ward(tmp_path, 90, with_notes=False)
    script = (
        "import json, sys; from pathlib import Path; from store.workspace import Workspace;"
        "from engine.precompute.run import precompute;"
        f"run = precompute(Workspace(Path(sys.argv[1])), ['{TASK}']);"
        "print(json.dumps([run.assessed, sorted({'torch', 'transformers'} & set(sys.modules))]))"
    )
    command = [sys.executable, "-c", script, workspace.folder]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    assert json.loads(output) == [{TASK: {"answered": 90}}, []]


def test_a_misspelt_option_is_named(small_ward, tmp_path):
    with pytest.raises(BadInput, match="flag_bugdet"):
        precompute(copy_of(small_ward, tmp_path, flag_bugdet=0.1), [TASK])


def test_the_training_cases_are_capped(ward, tmp_path):
    workspace = copy_of(ward[0], tmp_path, most_cases=120, m2="logistic")
    rows = published_rows(workspace)
    view = View.of(workspace)
    fitted = load_model(view, view.live_models[TASK], load_tasks(view)[TASK], Site.of(view)).fitted
    assert len(fitted.patients) == 120
    assert [row["status"] for row in rows.values()] == ["answered"] * 300


@pytest.mark.parametrize("born", ["1950-01-01", None])
def test_records_that_tell_no_one_apart_get_the_usual_rate(hospital, born, open_page):
    for number in range(60):
        name, outcome = f"p{number}", "home" if number % 2 else "died"
        hospital.add("patients", patient_id=name, birth_date=born)
        hospital.stay(f"s{number}", 0, 5, name, setting="inpatient", disposition=outcome)
    hospital.ingest()
    rows = published_rows(hospital.workspace)
    assert [row["probability"] for row in rows.values()] == pytest.approx([0.5] * 60, abs=0.15)
    assert "This estimate" in open_page(hospital.workspace, "risk", patient="p1", task=TASK).text
