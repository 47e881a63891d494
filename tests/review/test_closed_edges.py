"""What later notes and runs do to closed edges."""

import pytest

from engine.chart.active import active
from engine.chart.provenance import provenance
from engine.review import actions, impact
from engine.review.history import own_disputes
from engine.review.queue import Pile
from engine.review.replay import differences
from engine.review.targets import Target, require_matter
from engine.text.concepts import ConceptKind
from engine.timeline.gates.verdict import GateId, Relation
from store.errors import AlreadyDone
from store.tables import TargetKind
from tests.fixtures.ward import ADMITTED, CLINICIAN, FIRST_NOTE, REVIEWER
from tests.review.test_closures import close, names, notes, waiting

DIAGNOSIS, TREATMENT = ConceptKind.DIAGNOSIS, ConceptKind.TREATMENT
WITHHELD = "Not settled which came first: heart failure or furosemide"


def write(case, note, day, text, on=1768, stay="s"):
    case.note(note, ADMITTED + day, text, encounter_id=stay)
    case.night(on)


def standing(case):
    return {link.statement for link in provenance(case.chart()).links.values() if link.stands}


def test_a_copy_in_a_later_stay_does_not_bring_a_closed_fact_back(case):
    close(case, case.edge("Pneumonia"))
    write(case, "copy", 60, FIRST_NOTE, stay="later")
    assert not {"Pneumonia", "Pneumonia came before ceftriaxone"} & standing(case)
    actions.reopen(REVIEWER, case.chart(), case.edge("Pneumonia"), "It was true")
    case.night()
    assert "Pneumonia" in names(case, DIAGNOSIS, 61)


def test_a_closed_fact_stays_closed_when_its_sentence_is_reworded(case):
    close(case, case.edge("Asthma"))
    write(case, "n1", 0.5, FIRST_NOTE.replace("has asthma", "has mild asthma"))
    assert "Asthma" not in standing(case)


def test_an_amended_dose_is_not_closed_with_the_wrong_one(case):
    case.note("n6", ADMITTED + 4.2, "Continue warfarin.", encounter_id="s")
    write(case, "n5", 4, "Start warfarin 50 mg.")
    close(case, case.edge("Warfarin 50 mg"))
    write(case, "n5", 4, "Start warfarin 5 mg.", on=1769)
    assert "Warfarin 5 mg" in names(case, TREATMENT, 5)


def test_a_closed_fact_that_is_stated_again_returns_to_the_queue(case):
    close(case, case.edge("Asthma"))
    write(case, "n5", 4, "Spirometry confirms asthma.")
    answer = active(provenance(case.chart()), DIAGNOSIS, case.time(ADMITTED + 5).date())
    assert [link.statement for link, _ in answer.withheld] == ["Asthma"]
    assert "Asthma" in waiting(case, Pile.CONTRADICTIONS)
    close(case, case.edge("Asthma"))
    assert "Asthma" not in waiting(case, Pile.CONTRADICTIONS)
    assert "asthma" not in notes(case, 100)
    with pytest.raises(AlreadyDone):
        close(case, case.edge("Asthma"))


def test_closing_an_implied_ending_touches_no_other_drug(case):
    case.note("n5", ADMITTED + 4, "Start heparin. Start vancomycin.", encounter_id="s")
    write(case, "n6", 5, "Discharge medications:\n- furosemide 40 mg\n- aspirin 81 mg")
    close(case, case.edge("Heparin left off the discharge list"))
    case.night()
    assert names(case, TREATMENT, 6) >= {"Heparin", "Aspirin 81 mg"}
    assert "Vancomycin" not in names(case, TREATMENT, 6)
    assert "aspirin" in notes(case, 100)


def test_an_ending_that_is_closed_from_a_day_still_holds_before_it(case):
    close(case, case.edge("Ceftriaxone stopped"), since=6)
    assert "Ceftriaxone" not in names(case, TREATMENT, 5)


def test_closing_a_fact_clears_what_rested_on_it_from_the_queue(case):
    assert waiting(case, Pile.ABSTENTIONS) == [WITHHELD]
    close(case, case.edge("Asthma"))
    assert len(waiting(case, Pile.ABSTENTIONS)) == 1
    close(case, case.edge("Furosemide 40 mg"))
    assert waiting(case, Pile.ABSTENTIONS) == waiting(case, Pile.CONTRADICTIONS) == []


@pytest.mark.parametrize(("wrong", "right"), [("before", "after"), ("after", "before")])
def test_closing_one_models_order_ends_their_disagreement(case, monkeypatch, wrong, right):
    case.gate.identity, case.gate.relation = GateId("scripted", "2"), Relation.AFTER
    monkeypatch.setenv("CHARTPROOF_ENCODER", "another")
    case.night()
    close(case, case.edge(f"Pneumonia came {wrong} ceftriaxone"))
    case.night()
    about_both = [each for each in standing(case) if "neumonia" in each and "ceftriaxone" in each]
    assert about_both == [f"Pneumonia came {right} ceftriaxone"]


def test_a_replay_lists_corrections_and_data_that_moved_no_estimate(case):
    past = case.chart()
    close(case, case.target("Creatinine: 4.5"), since=30)
    case.event("Sodium", ADMITTED + 40, 140)
    case.ingest(on=1768)
    found = [(each.what.split(":")[0], each.why) for each in differences(past, case.view)]
    assert found == [("Creatinine", "a correction"), ("The record", "new data")]


@pytest.mark.parametrize("statement", ["Cellulitis", "Cefazolin stopped"])
def test_closing_one_episode_spares_another_in_the_same_words(case, statement):
    def episodes():
        links = provenance(case.chart()).links.values()
        return [link for link in links if link.statement == statement]

    for stay, day in (("earlier", -300), ("s", 4)):
        case.note(f"{stay}1", ADMITTED + day, "Has cellulitis. Start cefazolin.", encounter_id=stay)
        case.note(f"{stay}2", ADMITTED + day + 1, "Stop cefazolin.", encounter_id=stay)
    case.night()
    close(case, Target(TargetKind.EDGE, episodes()[0].id))
    case.night()
    assert [link.stands for link in episodes()] == [False, True]
    words = "cellulitis" if statement == "Cellulitis" else "Stop cefazolin"
    assert notes(case, 100).count(words) == 1


def test_a_dispute_is_answered_once_all_of_its_sentences_are_closed(case):
    def outcome():
        return own_disputes(CLINICIAN, case.view)[0][1].outcome

    write(case, "n5", 4, "Asthma is well controlled.")
    actions.dispute(CLINICIAN, case.chart(), case.edge("Asthma"))
    close(case, case.target("She has asthma"))
    assert (waiting(case, Pile.DISPUTES), outcome()) == (["Asthma"], "Awaiting review")
    close(case, case.target("Asthma is well controlled"))
    assert waiting(case, Pile.DISPUTES) == []
    assert "who closed its source" in outcome()
    actions.reopen(REVIEWER, case.chart(), case.target("She has asthma"), "It was right")
    assert waiting(case, Pile.DISPUTES) == ["Asthma"]


def test_closing_a_note_answers_the_dispute_of_its_sentence(case):
    sentence = case.target("She has asthma")
    actions.dispute(CLINICIAN, case.chart(), sentence)
    note = require_matter(case.chart(), sentence).quotes[0].entry.event_id
    close(case, Target(TargetKind.EVENT, str(note)))
    assert waiting(case, Pile.DISPUTES) == []


@pytest.mark.parametrize("since", [None, 1, 300])
def test_the_quick_preview_agrees_with_working_out_every_cohort(case, since):
    chart, day = case.chart(), since and case.time(ADMITTED + since).date()
    reached = []
    for target in (case.target("Creatinine: 4.5"), case.edge("Asthma"), case.edge(WITHHELD)):
        matter = require_matter(chart, target)
        supposed = chart.view.supposing([actions.closure_of(chart, matter, day)])
        stale = impact.changed_cases(chart, chart.view, supposed)
        reached.append(len(impact.preview(REVIEWER, chart, matter, day)))
        assert reached[-1] == sum(task == "readmission" for task, _ in stale)
    assert reached == ([0, 0, 0] if since == 300 else [1, 1, 0])
