"""A retrained model waits, and an admin approves, rolls back or suspends it."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from engine.chart import worklist
from engine.chart.answers import State
from engine.chart.brief import card, patient_questions
from engine.chart.definitions import what_approval_changes
from engine.chart.patients import Chart
from engine.chart.versions import FlagChanges, Stage, decisions, stage_of, waiting_version
from engine.evaluation.watched import Watch
from engine.precompute import run
from engine.precompute.run import precompute
from engine.precompute.training import compare_again, train, train_where_needed
from engine.records.tasks import load_tasks
from engine.review import releases
from engine.review.audit import AuditQuery, search_log
from engine.review.exports.tables import assessments_table
from engine.staleness import stale_subjects
from store import results
from store.backup import back_up
from store.chain import canonical
from store.errors import AlreadyDone, BadInput, DamagedWorkspace, NotAllowed
from store.results import Show, WorklistQuery
from store.suspension import SUSPENDED
from store.tables import Model
from store.verify import verify
from store.view import View
from tests.fixtures.ward import ADMIN, REVIEWER

TASK = "readmission"


def exported(workspace, known_at=None):
    return assessments_table(View.of(workspace, known_at), [TASK])


def flagged(workspace):
    view = View.of(workspace)
    standings = results.standings(view, TASK, view.patients()["subject_id"].to_list())
    return {subject for subject, standing in standings.items() if standing.flagged}


def test_a_suspension_holds_at_once_and_the_past_replays_as_it_was(workspace):
    before, subject = exported(workspace), min(flagged(workspace))
    earlier = datetime.now(UTC)
    releases.suspend(ADMIN, workspace, TASK, "The lab feed changed its units")

    now, view = exported(workspace), View.of(workspace)
    assert now["probability"].null_count() == now["flagged"].null_count() == now.height
    assert set(now.filter(pl.col("status") != "not_applicable")["reason"]) == {SUSPENDED}
    assert now.filter(status="not_applicable").equals(before.filter(status="not_applicable"))
    task = load_tasks(view)[TASK]
    assert worklist.counts(view, task, "")[Show.FLAGGED] == 0
    lines = worklist.lines(view, task, WorklistQuery(TASK, page_size=200))
    assert {line.answer.state for line in lines} == {State.SUSPENDED, State.NOT_APPLICABLE}
    chart = Chart.find(view, subject)
    question = next(each for each in patient_questions(chart) if each.task.name == TASK)
    shown = card(chart, task, question.cases[0])
    assert (shown.answer.state, shown.raises, shown.trail) == (State.SUSPENDED, [], None)
    assert exported(workspace, earlier).equals(before)

    releases.resume(ADMIN, workspace, TASK, "The units were right after all")
    assert exported(workspace).equals(before)
    assert not precompute(workspace, [TASK]).published


def edit(workspace, text):
    (workspace.folder / "tasks").mkdir(exist_ok=True)
    (workspace.folder / "tasks" / f"{TASK}.toml").write_text(f'like = "{TASK}"\n{text}\n')


def test_an_edited_task_waits_for_approval_and_can_be_taken_back(workspace):
    def question():
        return load_tasks(View.of(workspace))[TASK].question

    first, before, asked = exported(workspace), flagged(workspace), question()
    sooner = '[outcome]\nevent = "arrival"\nwithin_days = 28'
    edit(workspace, f'question = "Back in four weeks?"\n{sooner}\n[options]\nflag_budget = 0.4')
    night = precompute(workspace, [TASK])
    view, (second,) = View.of(workspace), night.trained
    assert stage_of(view, second) is Stage.WAITING
    assert (night.published, question()) == (False, asked)
    assert exported(workspace).equals(first)
    assert not stale_subjects(view, load_tasks(view)[TASK], before)
    assert night.warnings[0].startswith(f'{TASK}: An edit is not in force (question from "{asked}"')
    assert "; outcome.within_days from 30 to 28; " in night.warnings[0]
    assert "options.flag_budget from not set to 0.4" in what_approval_changes(view, second)
    assert precompute(workspace, [TASK]).trained == []

    releases.approve(ADMIN, workspace, TASK, 2, "Agreed")
    between = datetime.now(UTC)
    assert precompute(workspace, [TASK]).published
    replay = View.of(workspace, between)
    assert stale_subjects(replay, load_tasks(replay)[TASK], before).keys() == before
    assert question() == "Back in four weeks?"
    foretold = {each.subject for each in FlagChanges.of(view, second).changes}
    assert foretold == flagged(workspace) ^ before != set()

    releases.roll_back(ADMIN, workspace, TASK, "Too many flags")
    assert precompute(workspace, [TASK]).trained == []
    assert question() == asked
    assert exported(workspace).equals(first)


def test_a_version_keeps_its_definition_to_the_letter(workspace):
    """A readout's columns are in the order of its guidance's signs."""
    view = View.of(workspace)
    for task in load_tasks(view).values():
        stored = Model(task=task.name, facts=json.loads(canonical(task.as_facts)))
        reworded = task.model_copy(update={"question": "Or not?"})
        assert reworded.as_learnt_by(stored).model_dump_json() == task.model_dump_json()


def test_an_approval_during_a_runs_training_is_published_under_its_own_definition(
    workspace, monkeypatch
):
    def approve_meanwhile(*arguments):
        trained = train_where_needed(*arguments)
        releases.approve(ADMIN, workspace, TASK, 2, "Agreed")
        return trained

    edit(workspace, "[options]\nflag_budget = 0.4")
    monkeypatch.setattr(run, "train_where_needed", approve_meanwhile)
    assert precompute(workspace, [TASK]).published
    view = View.of(workspace)
    assert not stale_subjects(view, load_tasks(view)[TASK], flagged(workspace))


def test_an_edit_that_gives_no_sound_model_leaves_the_live_one(workspace):
    first = exported(workspace)
    edit(workspace, '[outcome]\nevent = "arrival"\nwithin_days = 0.01')
    (second,) = precompute(workspace, [TASK]).trained
    assert stage_of(View.of(workspace), second) is Stage.TOO_FEW
    assert precompute(workspace, [TASK]).trained == []
    assert exported(workspace).equals(first)


def test_a_lost_waiting_version_stops_neither_the_watch_on_the_live_one_nor_backups(
    workspace, tmp_path
):
    (second,) = train(workspace, [TASK])
    shutil.rmtree(workspace.folder / second.path)
    (warning,) = precompute(workspace, [TASK]).warnings
    assert "Version 2 could not be judged" in warning
    assert back_up(workspace, tmp_path / "one").problems == verify(workspace).problems != []
    shutil.rmtree(workspace.folder / View.of(workspace).live_models[TASK].path)
    with pytest.raises(DamagedWorkspace, match=r"was not copied.*is missing"):
        back_up(workspace, tmp_path / "two")


def test_marking_a_task_as_sensitive_waits_for_nobody(workspace):
    edit(workspace, "sensitive = true")
    assert TASK not in load_tasks(replace(View.of(workspace), restricted=True))


def test_no_run_undoes_a_suspension(workspace):
    releases.suspend(ADMIN, workspace, TASK, "Under review")
    edit(workspace, "[options]\nflag_budget = 0.1")
    assert precompute(workspace, [TASK]).trained == []
    assert "answered" not in exported(workspace)["status"]


def test_only_an_admin_decides_and_each_decision_is_on_record(workspace):
    with pytest.raises(NotAllowed):
        releases.suspend(REVIEWER, workspace, TASK, "I would rather not")
    with pytest.raises(BadInput, match="needs a reason"):
        releases.suspend(ADMIN, workspace, TASK, " ")
    with pytest.raises(BadInput, match="no earlier version"):
        releases.roll_back(ADMIN, workspace, TASK, "Worse")
    with pytest.raises(BadInput, match="too few outcomes"):
        releases.approve(ADMIN, workspace, "mortality", 1, "Anyway")
    releases.suspend(ADMIN, workspace, TASK, "Under review")
    with pytest.raises(AlreadyDone):
        releases.suspend(ADMIN, workspace, TASK, "Twice")

    view = View.of(workspace)
    assert decisions(view, TASK)[0][1:] == (ADMIN.name, "Suspended version 1", "Under review")
    logged = [
        (line.person, line.use, line.detail) for line in search_log(ADMIN, view, AuditQuery())
    ]
    assert logged[0] == (ADMIN.name, "change", "suspended version 1: Under review")
    assert logged[-1][:2] == (REVIEWER.name, "refusal")
    assert verify(workspace).problems == []


def test_a_waiting_version_foretells_its_flags_and_can_be_taken_back(workspace):
    # Both versions read the narrower range, but only the second learns with it.
    (workspace.folder / "measurements.toml").write_text("[hemoglobin]\npossible = [1, 11]\n")
    precompute(workspace, [TASK])
    first, before = exported(workspace), flagged(workspace)
    (second,) = train(workspace, [TASK])
    view = View.of(workspace)
    assert waiting_version(view, TASK).version == second.version == 2
    assert not precompute(workspace, [TASK]).published
    foretold = FlagChanges.of(view, second).changes

    releases.suspend(ADMIN, workspace, TASK, "Until the next is ready")
    assert FlagChanges.of(View.of(workspace), second).changes == []
    compare_again(workspace, TASK)
    alone = FlagChanges.of(View.of(workspace), second)
    assert ({each.now for each in alone.changes}, alone.is_outdated) == ({None}, False)
    releases.resume(ADMIN, workspace, TASK, "It will do")

    releases.approve(ADMIN, workspace, TASK, 2, "Newer data")
    precompute(workspace, [TASK])
    after = flagged(workspace)
    assert {each.subject for each in alone.changes} == after
    now = View.of(workspace)
    watched = Watch(now, load_tasks(now)[TASK], 2, []).update().rows
    published = set(exported(workspace)["probability"].drop_nulls())
    assert set(watched["own"].drop_nulls()) == published != set(watched["probability"].drop_nulls())
    assert {each.subject for each in foretold if each.flagged} == after - before != set()
    assert {each.subject for each in foretold if not each.flagged} == before - after

    releases.suspend(ADMIN, workspace, TASK, "Flags too many")
    assert releases.roll_back(ADMIN, workspace, TASK, "Back to what worked") == 1
    assert flagged(workspace) == set()
    assert "answered" not in exported(workspace)["status"]
    precompute(workspace, [TASK])
    assert exported(workspace).equals(first)
    view = View.of(workspace)
    assert [stage_of(view, m) for m in view.models if m.task == TASK] == [
        Stage.LIVE,
        Stage.SUSPENDED,
    ]
    with pytest.raises(BadInput, match="no earlier version"):
        releases.roll_back(ADMIN, workspace, TASK, "And again")
