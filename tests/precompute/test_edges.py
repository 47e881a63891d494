import json
import threading

import pytest

from engine import staleness
from engine.chart.active import active
from engine.chart.notes import Notebook
from engine.chart.provenance import OUT_OF_DATE, provenance
from engine.precompute import graphing
from engine.review.exports.edges import edge_list, site_summary
from engine.text.concepts import ConceptKind
from engine.timeline.gates.verdict import GateId, Relation
from store.errors import BadInput
from tests.fixtures.ward import ADMITTED, FIRST_NOTE

ORDER = "Pneumonia came before ceftriaxone"


def ids(case):
    return {statement: link.id for statement, link in case.links().items() if link.present}


def ask_a_chat_model(case):
    """The scripted gate still answers."""
    settings = 'temporal_gate = "chat"\nchat_url = "http://127.0.0.1:1/v1"\nchat_model = "m"'
    (case.workspace.folder / "settings.toml").write_text(settings)


def test_each_output_is_an_edge_with_its_model_and_diagnostics(case):
    edges = {edge["statement"]: edge for edge in edge_list(case.chart())}
    assert {statement: edge["type"] for statement, edge in edges.items()} == {
        "Pneumonia": "HAS_DIAGNOSIS",
        "Asthma": "HAS_DIAGNOSIS",
        "Heart failure": "HAS_DIAGNOSIS",
        "Ceftriaxone": "HAS_TREATMENT",
        "Furosemide 40 mg": "HAS_TREATMENT",
        "Ceftriaxone stopped": "REVISES",
        "Notes disagree on the dose of furosemide": "CONTRADICTS",
        ORDER: "BEFORE",
        "Not settled which came first: heart failure or furosemide": "ABSTAINED",
    }
    assert (edges[ORDER]["model"], edges[ORDER]["diagnostics"]) == ("scripted 1", {"coverage": 0.5})
    assert (
        "does not say"
        in edges["Not settled which came first: heart failure or furosemide"]["reason"]
    )


def test_a_rerun_adds_no_edge_and_asks_the_gate_nothing(case):
    before = ids(case)
    case.event("Sodium", ADMITTED + 3, 140)
    assert case.night().edges == 0
    assert (ids(case), case.gate.asked) == (before, 0)


def test_copied_late_and_amended_notes_resolve_to_the_same_edges(case):
    before = ids(case)
    case.note("copy", ADMITTED + 1, FIRST_NOTE, encounter_id="s")
    case.note("late", ADMITTED + 0.2, "Asthma.", encounter_id="s", available_at=ADMITTED + 5)
    case.night()
    assert ids(case) == before
    case.note("n1", ADMITTED + 0.5, "Seen on the ward.", encounter_id="s")
    case.night(on=1768)
    assert ids(case) == before


def test_an_edge_whose_note_was_amended_away_is_gone_but_kept(case):
    case.note("n4", ADMITTED + 3.5, "Comfortable.", encounter_id="s")
    case.night()
    assert not case.links()["Ceftriaxone stopped"].present
    assert "Ceftriaxone stopped" not in [edge["statement"] for edge in edge_list(case.chart())]


def test_models_that_disagree_are_flagged_and_both_stand(case, monkeypatch):
    case.gate.identity, case.gate.relation = GateId("scripted", "2"), Relation.AFTER
    monkeypatch.setenv("CHARTPROOF_ENCODER", "another")
    case.night()
    links = case.links()
    assert links[ORDER].stands
    assert links["Pneumonia came after ceftriaxone"].stands
    rivalry = links["Models disagree on which came first: pneumonia or ceftriaxone"]
    assert rivalry.reason == "scripted 1: before; scripted 2: after"
    case.event("Sodium", ADMITTED + 3, 140)
    assert case.night().edges == 0


@pytest.mark.parametrize(("kind", "part"), [("chat", "chat_wording"), (None, "default_recipe")])
def test_an_upgrade_that_changes_the_gate_outdates_its_edges_and_its_bound(
    case, monkeypatch, kind, part
):
    if kind:
        ask_a_chat_model(case)
        case.night()
    key = staleness.gate_key(case.view)
    assert provenance(case.chart()).caveat is None
    monkeypatch.setattr(staleness, part, lambda: "upgraded")
    assert provenance(case.chart()).caveat == OUT_OF_DATE
    assert staleness.gate_key(case.view) != key


def test_a_chat_gate_is_opened_before_the_threads_that_share_it(case, monkeypatch):
    openers = []
    monkeypatch.setattr(
        graphing, "live_gate", lambda *_: openers.append(threading.current_thread()) or case.gate
    )
    ask_a_chat_model(case)
    case.night()
    assert openers == [threading.current_thread()]


def test_without_a_gate_facts_are_published_and_the_failure_is_named(case, monkeypatch):
    def missing(*_):
        raise BadInput("The encoder is not on disk.")

    monkeypatch.setattr(graphing, "live_gate", missing)
    case.note("n5", ADMITTED + 4, "Cellulitis, treated with cefazolin.", encounter_id="s")
    assert case.night().unread == {"The encoder is not on disk.": 1}
    assert case.links()["Cellulitis"].stands
    assert case.links()[ORDER].stands
    assert provenance(case.chart()).caveat == "The encoder is not on disk."


def test_the_stored_graph_answers_for_a_day(case):
    def treatments(day):
        answer = active(
            provenance(case.chart()), ConceptKind.TREATMENT, case.time(ADMITTED + day).date()
        )
        return [[link.statement for link, _ in part] for part in (answer.facts, answer.withheld)]

    assert treatments(0) == [["Ceftriaxone"], []]
    assert treatments(4) == [[], ["Furosemide 40 mg"]]


def test_search_finds_other_forms_of_a_word_and_takes_no_operators(case):
    notebook = Notebook(case.chart())
    (hit,) = notebook.search("stopping ceftriaxone")
    assert [mark.of(hit.text) for mark in hit.marks] == ["Ceftriaxone", "stopped"]
    assert notebook.search('asthma OR "furosemide" NEAR(') == notebook.search("*") == []


def test_the_site_summary_holds_counts_only(case):
    summary = site_summary(case.view)
    assert (summary["orders_judged"], summary["abstentions"]) == (2, {"no_evidence": 1})
    assert "neumonia" not in json.dumps(summary)
