import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from engine.chart import brief
from engine.chart.active import active
from engine.chart.answers import State
from engine.chart.provenance import provenance
from engine.precompute import run
from engine.precompute.training import train
from engine.review import actions, impact
from engine.review.history import own_disputes
from engine.review.queue import Pile, Queue
from engine.review.releases import approve, suspend
from engine.review.targets import reference, require_matter
from engine.text.concepts import ConceptKind
from store import access, reviews
from store.errors import AlreadyDone, BadInput
from store.verify import verify
from tests.fixtures.ward import ADMIN, ADMITTED, CLINICIAN, FIRST_NOTE, REVIEWER, SPECIALIST


def close(case, target, since=None):
    day = case.time(ADMITTED + since).date() if since is not None else None
    actions.close(REVIEWER, case.chart(), target, "Wrong chart", day)


def state(case):
    chart = case.chart()
    question = next(q for q in brief.patient_questions(chart) if q.task.name == "readmission")
    return brief.answer_to(chart, question).state


def notes(case, day=6):
    return " ".join(case.record(ADMITTED + day).notes["text"])


def names(case, kind, day):
    answer = active(provenance(case.chart()), kind, case.time(ADMITTED + day).date())
    return {link.statement for link, _ in answer.facts}


def waiting(case, pile):
    return [item.matter.title for item in Queue.of(REVIEWER, case.view).items(pile, slice(None))]


def test_a_closed_event_leaves_the_door_and_its_results_are_redone(case):
    target = case.target("Creatinine: 4.5")
    assert 4.5 in case.record(ADMITTED + 6).events["value"]
    close(case, target)
    assert 4.5 not in case.record(ADMITTED + 6).events["value"]
    assert state(case) is State.STALE
    assert case.night().assessed == {"readmission": {"answered": 1}}
    assert state(case) is State.ESTIMATED
    actions.reopen(REVIEWER, case.chart(), target, "It was hers after all")
    assert 4.5 in case.record(ADMITTED + 6).events["value"]
    assert state(case) is State.STALE


def test_a_closure_survives_an_amendment_of_the_event(case):
    close(case, case.target("Creatinine: 4.5"))
    case.event("Creatinine", ADMITTED + 1, 4.6, event_id="Creatinine")
    case.ingest(on=1768)
    assert not {4.5, 4.6} & set(case.record(1800).events["value"])


def test_what_is_no_longer_true_stays_in_earlier_records(case):
    close(case, case.edge("Asthma"), since=3)
    assert ("asthma" in notes(case, 2.9), "asthma" in notes(case, 3)) == (True, False)
    assert ["Asthma" in names(case, ConceptKind.DIAGNOSIS, day) for day in (2, 3)] == [True, False]


def test_a_closure_after_the_prediction_leaves_it_standing(case):
    close(case, case.edge("Asthma"), since=30)
    assert state(case) is State.ESTIMATED


def test_a_closed_fact_takes_only_its_own_words_and_keeps_offsets(case):
    close(case, case.edge("Pneumonia"))
    assert FIRST_NOTE.replace("Pneumonia", " " * 9) in notes(case)
    assert case.links()["Pneumonia came before ceftriaxone"].undermined
    assert state(case) is State.STALE


def test_a_closed_fact_survives_copies_amendments_and_retraining(case):
    close(case, case.edge("Pneumonia"))
    case.note("copy", ADMITTED + 2, f"Day 2.\r\n{FIRST_NOTE.upper()}", encounter_id="s")
    case.note("n1", ADMITTED + 0.5, f"Addendum. {FIRST_NOTE}", encounter_id="s")
    case.ingest(on=1768)
    train(case.workspace, ["readmission"])
    approve(ADMIN, case.workspace, "readmission", 2, "Routine")
    case.night()
    own = [
        link for link in provenance(case.chart()).links.values() if link.statement == "Pneumonia"
    ]
    assert [bool(link.closure) for link in own] == [True]
    assert "pneumonia" not in notes(case, 100).lower()
    assert "Pneumonia" not in names(case, ConceptKind.DIAGNOSIS, 2)
    assert verify(case.workspace).problems == []


def test_closing_a_revision_lets_the_fact_go_on(case):
    assert "Ceftriaxone" not in names(case, ConceptKind.TREATMENT, 5)
    close(case, case.edge("Ceftriaxone stopped"))
    assert "Ceftriaxone" in names(case, ConceptKind.TREATMENT, 5)
    case.night()
    assert "Ceftriaxone" in names(case, ConceptKind.TREATMENT, 5)
    actions.reopen(REVIEWER, case.chart(), case.edge("Ceftriaxone stopped"), "It was stopped")
    case.night()
    assert "Ceftriaxone" not in names(case, ConceptKind.TREATMENT, 5)


def test_closing_the_wrong_sentence_settles_a_contradiction(case):
    assert waiting(case, Pile.CONTRADICTIONS) == ["Notes disagree on the dose of furosemide"]
    close(case, case.target("80 mg"))
    assert waiting(case, Pile.CONTRADICTIONS) == []
    assert "80 mg" not in notes(case)
    assert "Furosemide 40 mg" in names(case, ConceptKind.TREATMENT, 4)


def test_reviewers_at_once_write_once_and_the_others_are_told(case):
    chart, target = case.chart(), case.edge("Asthma")

    def attempt(person):
        try:
            return actions.close(person, chart, target, "Wrong", None)
        except AlreadyDone as told:
            return str(told)

    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(attempt, [REVIEWER, SPECIALIST] * 3))
    (written,) = reviews.actions(case.view, chart.subject)
    assert outcomes.count(None) == 1
    assert all(
        told.startswith(f"{written.actor} already closed") for told in filter(None, outcomes)
    )


def test_a_reason_and_a_real_date_are_required(case):
    with pytest.raises(BadInput, match="reason is required"):
        actions.close(REVIEWER, case.chart(), case.edge("Asthma"), " \n", None)
    with pytest.raises(BadInput, match="Check the year"):
        actions.close(REVIEWER, case.chart(), case.edge("Asthma"), "x", date(26, 5, 1))
    with pytest.raises(AlreadyDone, match="not closed"):
        actions.reopen(REVIEWER, case.chart(), case.edge("Asthma"), "Why not")


def test_the_reviewer_sees_what_it_reaches_and_who_saw_that(case):
    chart, target = case.chart(), case.target("Glucose: 99 ")
    seen = (access.Use.VIEW, "readmission")
    access.log(case.workspace, "too early", *seen, "s", [chart.subject], seen_seq=1)
    access.log(case.workspace, "on the brief", *seen, "s", [chart.subject], chart.view.seq)
    access.log(case.workspace, "on the list", *seen, "worklist", [1, chart.subject], chart.view.seq)
    access.log(case.workspace, "elsewhere", *seen, "s", [1], chart.view.seq)
    (reached,) = impact.preview(REVIEWER, chart, require_matter(chart, target), None)
    assert [viewer.split(" (")[0] for viewer in reached.viewers] == ["on the list", "on the brief"]

    close(case, target)
    (action,) = reviews.actions(case.view, chart.subject)
    assert impact.aftermath(REVIEWER, case.chart(), action)[0].now.state is State.STALE
    case.night()
    (after,) = impact.aftermath(REVIEWER, case.chart(), action)
    assert (after.said, after.viewers, after.now.state) == (
        reached.said,
        reached.viewers,
        State.ESTIMATED,
    )
    suspend(ADMIN, case.workspace, "readmission", "Under review")
    (withheld,) = impact.aftermath(REVIEWER, case.chart(), action)
    assert (withheld.said.state, withheld.said.probability) == (State.SUSPENDED, None)


def test_a_closure_during_a_run_leaves_that_runs_result_stale(case, monkeypatch):
    write, targets = run._write, [case.target("Creatinine: 4.5")]
    case.event("Sodium", ADMITTED + 3, 140)

    def close_then_write(*rows):
        if targets:
            close(case, targets.pop())
        write(*rows)

    with monkeypatch.context() as patch:
        patch.setattr(run, "_write", close_then_write)
        assert case.night().published
    assert state(case) is State.STALE
    case.night()
    assert state(case) is State.ESTIMATED


def test_a_dispute_waits_in_the_queue_and_its_outcome_comes_back(case):
    def outcome():
        ((_, review),) = own_disputes(CLINICIAN, case.view)
        return review.outcome

    target = case.edge("Asthma")
    actions.dispute(CLINICIAN, case.chart(), target)
    with pytest.raises(AlreadyDone):
        actions.dispute(CLINICIAN, case.chart(), target)
    assert (waiting(case, Pile.DISPUTES), outcome()) == (["Asthma"], "Awaiting review")
    assert state(case) is State.ESTIMATED
    actions.dismiss(REVIEWER, case.chart(), target, "Spirometry confirms it")
    assert waiting(case, Pile.DISPUTES) == []
    assert outcome() == f"Left standing by {REVIEWER.name}: Spirometry confirms it"


def test_the_command_line_closes_and_replays(case, cli):
    def is_open(*options):
        listed = json.loads(cli(folder, "edges", "--patient", "p", "--json", *options).stdout)
        return {edge["id"]: edge["open"] for edge in listed}[edge_id]

    folder, before = case.workspace.folder, case.workspace.now()
    edge_id = reference(case.chart(), case.edge("Pneumonia"))
    assert "--never-true" in cli(folder, "review", "close", edge_id, "--reason", "x").stderr
    closed = cli(
        folder, "review", "close", edge_id, "--reason", "Wrong chart", "--from", "2020-01-01"
    )
    assert "Readmission" in closed.stdout
    assert (is_open(), is_open("--known-at", before)) == (False, True)
    sentence = cli(folder, "review", "find", "--patient", "p", "asthma").stdout.split()[0]
    assert cli(folder, "review", "close", sentence, "--reason", "x", "--never-true").returncode == 0
    assert "asthma" not in notes(case)
