"""GRACE through ingest, precompute and its page, on the demo's consultations."""

import json
import re
import shutil
import subprocess
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import torch
from scipy.special import logit

from engine.assessment import Explanation
from engine.demo.consults import write_consults
from engine.evaluation.by_time import split_by_time
from engine.evaluation.leaks import leak_trial
from engine.evaluation.report import evaluate
from engine.grace.attribution import attribute
from engine.grace.blend import Member
from engine.grace.chatting import calls
from engine.grace.judging import nodes_of
from engine.grace.method import NO_NOTE, OTHER_MODEL, UNFAMILIAR, Grace
from engine.grace.options import Options
from engine.grace.pipeline import Pipeline
from engine.grace.sample import Sample
from engine.grace.trail import Trail
from engine.grace.training import fit_pipeline
from engine.ingest.options import IngestOptions
from engine.ingest.run import ingest
from engine.methods import load_model
from engine.precompute.run import precompute
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.examples import examples
from engine.records.tasks import load_tasks
from engine.site import Site
from engine.text.encoder import load_pretrained
from store import results
from store.errors import BadInput, ChartproofError
from store.tables import Status
from store.view import View
from store.workspace import Workspace
from tests.fixtures.hospital import Hospital
from tests.llm.scripted_server import Endpoint, Response, completion, serving

TASK, END = "locus_of_care", datetime(2025, 1, 1)
LITTLE = 'profile = "quick"\ntrials = 1\nsteps = 8\npopulation = 3\ngenerations = 2\n'
MILD = (
    "58-year-old man who wants help to stop drinking. Drinks about 9 standard drinks a day. "
    "Denies seizures. Lives with a supportive partner. Pulse 84. Fine tremor of the hands."
)
TODAY = "2025-01-01 09:00"


def set_options(workspace, more=""):
    (workspace.folder / "tasks").mkdir(exist_ok=True)
    written = f'like = "{TASK}"\n[options]\n{LITTLE}{more}'
    (workspace.folder / "tasks" / f"{TASK}.toml").write_text(written)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grace")
    write_consults(folder / "extract", 800, 1, END)
    workspace = Workspace.create(folder / "workspace")
    ingest(workspace, [folder / "extract"], IngestOptions(extracted_at=END))
    set_options(workspace)
    precompute(workspace, [TASK])
    return workspace


@pytest.fixture(scope="module")
def setting(trained):
    view = View.of(trained)
    task = load_tasks(view)[TASK]
    return view, Site.of(view), task, cohort(view, task).filter(IS_LABELLED)


@pytest.fixture(scope="module")
def clinic(trained, tmp_path_factory, binge_drinker):
    """The trained site, after today's patients have each had one note."""
    folder = tmp_path_factory.mktemp("clinic")
    clinic = Hospital(Workspace(shutil.copytree(trained.folder, folder / "workspace")), folder)
    notes = {
        "binger": binge_drinker,
        "mild": MILD + "\nPlan: Home detox. Review in two days.",
        "mild-admitted": MILD + "\nPlan: Admit to the ward, urgently. Lorazepam.",
        "mild-fit": MILD.replace("Denies seizures", "Had a <b>fit</b> or a seizure in the past"),
        "cook": "Marinate the beef in wine. Withdraw it from the oven. Garnish with parsley.",
        "endless": f"{MILD} " * 100,
        "plan-only": "Plan: inpatient alcohol detoxification.",
    }
    for patient, text in notes.items():
        clinic.note(patient, TODAY, text, patient=patient, encounter_id="today")
    clinic.ingest(on=datetime(2025, 1, 1, 10))
    precompute(clinic.workspace, [TASK], list(notes))
    return clinic


def published(clinic, patient):
    row = results.assessment(clinic.view, TASK, clinic.subject(patient), "today")
    return row, Explanation.model_validate_json(row.detail)


def test_about_one_in_eight_is_admitted_and_the_model_finds_them(setting):
    evaluation = evaluate(setting[0], TASK)
    assert 0.09 < evaluation.counts.positives / evaluation.counts.cases < 0.17
    assert evaluation.model.auroc > 0.75
    assert evaluation.baseline_name == "TF-IDF baseline"


def test_a_split_by_time_shares_no_patient_and_no_day(setting):
    day = datetime(2023, 6, 1)
    earlier, later = split_by_time(setting[3], day.date())
    assert earlier["prediction_time"].max() < day <= later["prediction_time"].min()
    assert set(earlier["subject_id"]).isdisjoint(later["subject_id"])
    assert earlier.height + later.height < setting[3].height


def test_the_four_leak_checks_hold(setting):
    checks = leak_trial(*setting).run()
    assert [check.holds for check in checks] == [True] * 4, checks


def test_swapping_the_plan_moves_nothing(setting, clinic):
    view, site, task, _ = setting
    home, ward = (
        nodes_of(clinic.record(9999, p), site, Options()) for p in ("mild", "mild-admitted")
    )
    pipeline = load_model(view, view.live_models[TASK], task, site).pipelines(0)
    assert pipeline.probabilities(pipeline.place(home)) == pipeline.probabilities(
        pipeline.place(ward)
    )


def test_attributions_add_up_to_the_score(setting, clinic):
    view, site, task, _ = setting
    pipeline = load_model(view, view.live_models[TASK], task, site).pipelines(0)
    nodes = nodes_of(clinic.record(9999, "mild-fit"), site, Options())
    placed = pipeline.place(nodes)
    rows = torch.tensor(placed.neighbours.rows)
    nothing = torch.zeros(placed.vectors.shape, dtype=torch.float64), torch.zeros(rows.shape)
    origins = {
        Member.GRAPH: pipeline.graph_score(*nothing, rows).item(),
        Member.NODE: pipeline.node_model.intercept,
        Member.WORDING: pipeline.wording_model.intercept,
    }
    start = pipeline.calibration.probabilities(
        np.array(sum(pipeline.blend[m] * origins[m] for m in Member))
    )
    (found,) = attribute(pipeline, nodes, placed)
    moved = logit(pipeline.probabilities(placed)[0]) - logit(start)
    assert sum(found.blocks.values()) == pytest.approx(moved, abs=0.02)
    start, end = max(found.phrases, key=found.phrases.get).span
    assert "seizure" in clinic.record(9999, "mild-fit").notes["text"][0][start:end]


def test_a_red_flag_flags_the_case_whatever_its_estimate(clinic):
    (row, explanation), (mild, _) = published(clinic, "mild-fit"), published(clinic, "mild")
    assert (row.flagged, row.red_flags, mild.flagged, mild.red_flags) == (
        True,
        "Seizure",
        False,
        None,
    )
    assert row.probability < 0.15
    assert [flag.label for flag in explanation.red_flags] == ["Seizure"]


def test_a_note_unlike_the_others_or_with_nothing_but_a_plan_gets_no_estimate(clinic):
    rows = [published(clinic, patient)[0] for patient in ("cook", "endless", "plan-only")]
    assert [(row.status, row.reason) for row in rows] == [
        (Status.ABSTAINED, UNFAMILIAR),
        (Status.ABSTAINED, UNFAMILIAR),
        (Status.ABSTAINED, NO_NOTE),
    ]


def test_the_trail_quotes_no_note_and_names_no_other_patient(clinic):
    row, explanation = published(clinic, "mild")
    assert Trail.model_validate(explanation.trail).neighbours
    assert not re.search(r"D\d{5}|standard drinks|partner", row.detail)


def test_the_page_leads_with_red_flags_and_never_suggests_outpatient_care(clinic, open_page):
    text = open_page(clinic.workspace, "locus", patient="binger").text
    order = [
        "Red flags",
        "Seizure: “Last week he had",
        "Gastrointestinal bleeding: “After",
        "in 100",
        "Last note read: Note, 1 Jan 2025, 09:00",
    ]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    assert not re.search("outpatient|withdrawal signs are mild", text, re.IGNORECASE)


def test_the_page_counts_the_neighbours_and_marks_the_phrases(clinic, open_page):
    screen = open_page(clinic.workspace, "locus", patient="mild")
    neighbours = Trail.model_validate(published(clinic, "mild")[1].trail).neighbours
    admitted = sum(each.admitted for each in neighbours)
    assert f"{admitted} of {len(neighbours)} similar patient" in screen.text
    assert "The rules found no red flag" in screen.text
    assert any(
        '<mark class="cp-lowers">Fine tremor of the hands' in h.value for h in screen.app.html
    )
    assert "<b>fit</b>" in open_page(clinic.workspace, "locus", patient="mild-fit").text


def test_red_flags_come_first_on_the_worklist_and_the_brief(clinic, open_page):
    lines = results.worklist_page(clinic.view, results.WorklistQuery(TASK), None)
    is_red = lines.filter("undecided")["red_flags"].is_not_null().to_list()
    assert is_red == sorted(is_red, reverse=True)
    assert 2 <= sum(is_red) < len(is_red)
    assert "Seizure, Gastrointestinal bleeding" in open_page(clinic.workspace, "worklist").text
    brief = open_page(clinic.workspace, "brief", patient="binger").text
    assert brief.index("Red flags") < brief.index("in 100")


def test_other_worklists_point_at_open_red_flags_unless_the_viewer_may_not_know(clinic, open_page):
    screen = open_page(clinic.workspace, "worklist")
    screen.app.selectbox("task").select("mortality").run()
    assert re.search(r"Locus of care: red flags for \d+ patients", screen.text)
    assert results.open_red_flags(View(clinic.workspace, clinic.view.seq, restricted=True)) == {}


def test_without_a_model_red_flags_stand_and_torch_is_not_loaded(
    hospital, binge_drinker, open_page
):
    hospital.note("n", 0, binge_drinker)
    hospital.ingest(on=1)
    run = (
        "import sys, pathlib; from engine.precompute.run import precompute; "
        "from store.workspace import Workspace; "
        f"precompute(Workspace(pathlib.Path(sys.argv[1])), ['{TASK}']); "
        "print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", run, hospital.workspace.folder])
        == b"False\n"
    )
    hospital.note("later", 0.1, "Slept in the waiting room.")
    before = open_page(hospital.workspace, "locus", patient="p").text
    hospital.ingest(on=1)
    after = open_page(hospital.workspace, "locus", patient="p").text
    assert all(part in before for part in ("Seizure: “", "No estimate", "Last note read"))
    assert all(part in after for part in ("Seizure: “", "Out of date"))


def test_a_model_does_not_answer_through_another_encoder(setting, clinic):
    view, site, task, _ = setting
    other = Site(
        site.folder, site.settings.model_copy(update={"encoder": "other"}), site.terminology
    )
    (answer,) = load_model(view, view.live_models[TASK], task, other).assess(
        clinic.record(9999, "mild")
    )
    assert answer.reason == OTHER_MODEL.format("encoder")


def test_a_wrong_option_is_named(hospital):
    set_options(hospital.workspace, 'blocks = ["lexical"]')
    with pytest.raises(BadInput, match="blocks needs one besides lexical"):
        load_tasks(hospital.view)[TASK].options_as(Options)


def test_gracetron_trains_the_top_two_layers_and_scores_whom_it_never_saw(
    setting, clinic, tmp_path
):
    view, site, task, cases = setting
    options = task.options_as(Options).model_copy(update={"gracetron_epochs": 1})
    some = pl.concat([cases.filter("label").head(10), cases.filter(~pl.col("label")).head(20)])
    sample = Sample.gather(examples(view, some.sort("subject_id")), site, options)
    fit_pipeline(sample, options, site).save(tmp_path / "fold")
    tuned, asked = Pipeline.load(tmp_path / "fold"), []
    before = load_pretrained("minilm", site.settings)[1].state_dict()
    moved = [n for n, w in tuned.tuned_encoder.items() if not np.array_equal(w, before[n].numpy())]
    assert {name.split(".")[2] for name in tuned.tuned_encoder} == {"4", "5"}
    assert {name.split(".")[2] for name in moved} == {"4", "5"}

    model = Grace(lambda fold: asked.append(fold) or tuned, options, site)
    answers = [model.assess(clinic.record(9999, p), [0])[0] for p in ("mild", "mild-fit")]
    assert set(asked) == {0}
    assert all("GraceTron" in answer.explanation.trail["model"] for answer in answers)


@pytest.fixture
def chatting(setting):
    """The live model with a chat reasoner that follows a script."""
    view, site, task, _ = setting

    def model(endpoint):
        own = Site(site.folder, endpoint.settings(), site.terminology)
        own.__dict__.update(encoder=site.encoder, masker=site.masker)
        options = task.options_as(Options).model_copy(update={"reasoner": "chat"})
        return Grace(load_model(view, view.live_models[TASK], task, site).pipelines, options, own)

    return model


def step(sentence):
    return {"steps": [{"sentences": [sentence], "inference": "It is mild.", "leans": "outpatient"}]}


def test_a_chat_model_never_sees_the_plan_and_its_steps_point_into_the_note(chatting, clinic):
    record = clinic.record(9999, "mild-admitted")
    with serving(lambda _: completion(step(3))) as endpoint:
        (answer,) = chatting(endpoint).assess(record, [0])
    trail = Trail.model_validate(answer.explanation.trail)
    assert record.notes["text"][0][slice(*trail.steps[0].cites[0].span)] == "Denies seizures"
    assert json.loads(trail.exchange.reply) == step(3)
    assert not re.search("ward|lorazepam|urgently", trail.exchange.prompt.user, re.IGNORECASE)


@pytest.mark.parametrize("reply", [completion(step(99)), completion("{"), Response(status=500)])
def test_a_bad_reply_fails_the_case_and_its_red_flags_stand(chatting, clinic, reply):
    with serving(lambda _: reply) as endpoint:
        (answer,) = chatting(endpoint).assess(clinic.record(9999, "binger"), [0])
    assert (answer.status, len(answer.explanation.red_flags)) == (Status.FAILED, 2)


def test_the_forecast_has_the_very_prompts_that_are_sent(chatting, clinic, setting):
    record = clinic.record(9999, "mild")
    with serving(lambda _: completion(step(3))) as endpoint:
        model = chatting(endpoint)
        (expected,) = calls(record, setting[2], model.site, 0)
        assert not model.site.chat.is_kept(expected.prompt, expected.schema)
        model.assess(record)
    assert model.site.chat.is_kept(expected.prompt, expected.schema)
    assert len(endpoint.requests) == 1


def test_a_step_that_states_a_value_of_its_own_is_dropped(chatting, clinic):
    invented = step(3)["steps"][0] | {"inference": "A pulse of 173 is dangerous."}
    with serving(lambda _: completion({"steps": [invented, *step(3)["steps"]]})) as endpoint:
        (answer,) = chatting(endpoint).assess(clinic.record(9999, "mild"), [0])
    assert [each["inference"] for each in answer.explanation.trail["steps"]] == ["It is mild."]


def test_a_model_gives_no_number_with_a_reasoner_that_it_did_not_learn_with(setting):
    view, site, task, _ = setting
    chatty = task.model_copy(update={"options": task.options | {"reasoner": "chat"}})
    other = Site(site.folder, Endpoint("http://127.0.0.1:8650").settings(), site.terminology)
    assert "another chat model" in load_model(view, view.live_models[TASK], chatty, other).reason


def test_training_stops_when_the_chat_model_fails(chatting, setting):
    view, _, _, cases = setting
    with serving(lambda _: Response(status=500)) as endpoint:
        model = chatting(endpoint)
        with pytest.raises(ChartproofError, match="3 failures in 3 cases"):
            Sample.gather(examples(view, cases.head(3)), model.site, model.options)
