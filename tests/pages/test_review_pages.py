from dataclasses import replace
from hashlib import sha256

import pytest

from components import identity, reviewing, shell
from engine.chart.claims import Claim
from engine.review import actions
from engine.review.audit import AuditQuery, search_log
from engine.review.history import disputed_targets, is_disputed
from engine.review.targets import closable
from store import access
from store.access import AccessQuery, Use
from tests.fixtures.ward import CLINICIAN, FIRST_NOTE, REVIEWER

FIRST = sha256(FIRST_NOTE.encode()).hexdigest()


def press(screen, label, index=0):
    [button for button in screen.app.button if button.label == label][index].click().run()


def give_reason(screen, reason):
    next(box for box in screen.app.text_input if box.label == "Reason").set_value(reason)


def test_from_dispute_to_queue_to_closure_to_stale_to_recomputed_to_replay(case, open_page):
    def brief(**more):
        return open_page(case.workspace, "brief", patient="p", **more)

    then, screen = case.workspace.now(), brief()
    estimate = screen.text[screen.text.index("About ") :].split(" like this")[0]
    next(b for b in screen.app.button if b.key.startswith("source-readmission-for")).click().run()
    press(screen, "Dispute")
    assert "Sent to the review queue" in screen.text
    assert "Disputed" in screen.text

    queue = open_page(case.workspace, "queue")
    assert "Closing it makes these out of date" in queue.text
    press(queue, "Close it")
    assert "A reason is required" in queue.text
    give_reason(queue, "Another patient's sample")
    press(queue, "Close it")
    assert "Nothing is waiting here" in queue.text

    assert "Out of date" in brief().text
    assert "in 100" not in brief().text
    assert "Corrected by" in open_page(case.workspace, "disputes").text
    case.night()
    assert "Out of date" not in brief().text
    assert "in 100" in brief().text

    replay = brief(known_at=then)
    assert "REPLAY, not today" in replay.text
    assert estimate in replay.text
    assert "Corrected by" not in replay.text


def test_a_disputed_sentence_marks_what_cites_it_and_the_audit_log_names_it(case):
    actions.dispute(CLINICIAN, case.chart(), case.target("She has asthma"))
    chart = case.chart()
    (note,) = (m.entries[0] for m in closable(chart) if m.entries and m.entries[0].note == FIRST)
    disputed = disputed_targets(chart)
    for words, is_marked in (("asthma", True), ("Pneumonia", False)):
        start = FIRST_NOTE.index(words)
        cited = replace(note, span=(start, start + len(words)))
        assert is_disputed(chart, Claim(words, "", 1, [cited]), disputed) is is_marked
    line, *_ = search_log(REVIEWER, chart.view, AuditQuery())
    assert (line.what, line.detail_in_words) == ("Dispute", "A sentence of a note")


def test_a_reviewer_who_was_overtaken_is_told_and_closes_nothing_else(case, open_page):
    for statement in ("Asthma", "Pneumonia"):
        actions.dispute(CLINICIAN, case.chart(), case.edge(statement))
    queue = open_page(case.workspace, "queue")
    actions.close(REVIEWER, case.chart(), case.edge("Asthma"), "First", None)
    seq = case.view.seq
    give_reason(queue, "Second")
    press(queue, "Close it")
    assert "Nothing of yours was written" in queue.text
    assert case.view.seq == seq


def test_a_rerun_is_not_a_second_view(case, open_page):
    screen = open_page(case.workspace, "brief", patient="p")
    screen.app.run().run()
    logged = access.search(case.workspace, AccessQuery(use=Use.VIEW, subjects=[case.subject()]))
    assert sorted(entry.what for entry in logged) == ["a page", "readmission"]
    audit = open_page(case.workspace, "audit")
    audit.app.text_input[1].set_value("p").run()
    assert "Readmission result" in list(audit.app.dataframe[0].value["What"])


def test_the_provenance_page_gives_each_abstention_its_reason(case, open_page):
    screen = open_page(case.workspace, "provenance", patient="p")
    assert "Pneumonia came before ceftriaxone" in screen.text
    assert "Not settled which came first" in screen.text
    edge = case.edge("Pneumonia came before ceftriaxone").id
    next(button for button in screen.app.button if button.key.endswith(edge)).click().run()
    assert "scripted 1 · confidence 0.90 · coverage 0.50" in screen.text


@pytest.mark.parametrize(
    ("tab", "words"),
    [
        ("Active on a day", "The notes disagree, and no later note settles it."),
        ("What changed", "Ceftriaxone stopped"),
        ("Notes", "Furosemide 80 mg given as ordered."),
    ],
)
def test_the_timeline_shows_what_the_notes_say(case, open_page, tab, words):
    screen = open_page(case.workspace, "timeline", patient="p")
    screen.app.session_state["timeline"] = tab
    screen.app.run()
    assert words in screen.text


@pytest.mark.parametrize("page", ["queue", "audit"])
def test_a_deep_link_does_not_get_a_clinician_in(case, open_page, monkeypatch, page):
    for module in (identity, reviewing, shell):
        monkeypatch.setattr(module, "current_person", lambda: CLINICIAN)
    screen = open_page(case.workspace, page)
    screen.app.run()
    assert screen.text.startswith("You may not see this")
    assert len(access.search(case.workspace, AccessQuery(use=Use.REFUSAL))) == 1


def test_a_moment_before_the_patient_existed_says_so(case, open_page):
    assert (
        "Nothing was held then"
        in open_page(case.workspace, "brief", patient="p", known_at="2001-01-01").text
    )
    assert (
        "cannot be replayed"
        in open_page(case.workspace, "brief", patient="p", known_at="soon").text
    )
