"""From reviewers' verdicts, or annotations, to a threshold that precompute keeps to."""

import pytest

from engine.chart.bound import BoundNote
from engine.chart.patients import one_chart
from engine.chart.provenance import provenance
from engine.precompute import gate_training, training
from engine.precompute.run import precompute
from engine.progress import silent
from engine.review import actions, bounding, releases
from engine.review.targets import Target
from engine.text.spans import Span
from engine.timeline.bound import ANNOTATIONS, VERDICTS, Answered
from engine.timeline.gates import held_out
from engine.timeline.gates.brat import Document
from engine.timeline.gates.corpus import Example
from engine.timeline.gates.verdict import GateId, Pair, Reading, Reason, Relation
from store import edges
from store.errors import AlreadyDone, BadInput, NotAllowed
from store.suspension import GATE_SUSPENDED
from store.tables import EdgeType, TargetKind
from tests.fixtures.ward import ADMIN, CLINICIAN, REVIEWER, ScriptedGate

SURE = "Pneumonia was diagnosed, and then ceftriaxone was started."
UNSURE = "Pneumonia was diagnosed, and ceftriaxone was given."
SURE_ONES, UNSURE_ONES = 14, 14


class Hesitant:
    """It always says "before", and is sure where the note says "then"."""

    identity = GateId("hesitant", "1")

    def judge(self, pairs):
        readings = (Reading(Relation.BEFORE, 0.97 if "then" in p.text else 0.7) for p in pairs)
        return [reading.signed(self.identity) for reading in readings]


@pytest.fixture
def noted(hospital, monkeypatch):
    monkeypatch.setattr(gate_training, "open_gate", lambda *_: Hesitant())
    for number, text in enumerate([SURE] * SURE_ONES + [UNSURE] * UNSURE_ONES):
        hospital.note(f"n{number}", 1, text, f"p{number}")
    hospital.note("private", 1, f"{SURE} She takes methadone for opioid use disorder.", "private")
    hospital.ingest()
    precompute(hospital.workspace, ["temporal"])
    return hospital


def orders(view):
    counts = edges.edge_counts(view)
    return {
        (kind, reason): number
        for kind, reason, number in counts.select("type", "reason", "edges").rows()
        if kind in (EdgeType.BEFORE, EdgeType.ABSTAINED)
    }


def test_verdicts_on_the_sample_set_a_threshold_that_the_next_run_keeps_to(noted):
    workspace, seen = noted.workspace, []
    assert bounding.bound_by_verdicts(ADMIN, workspace, 0.4, "Too early").threshold is None
    assert "too small" in BoundNote.of(noted.view).sentences[0]
    with pytest.raises(NotAllowed):
        bounding.next_drawn(CLINICIAN, noted.view)
    while drawn := bounding.next_drawn(REVIEWER, noted.view):
        seen.append(drawn.chart.patient_id)
        verdict = Relation.BEFORE if "then" in drawn.quotes[0].text else None
        bounding.give_verdict(REVIEWER, workspace, drawn.edge_id, verdict)
        last = drawn
    assert sorted(seen) == sorted(f"p{n}" for n in range(SURE_ONES + UNSURE_ONES))
    with pytest.raises(AlreadyDone):
        bounding.give_verdict(REVIEWER, workspace, last.edge_id, None)
    with pytest.raises(NotAllowed):
        bounding.bound_by_verdicts(REVIEWER, workspace, 0.4, "Mine")

    assert bounding.bound_by_verdicts(ADMIN, workspace, 0.4, "Agreed").threshold == 0.8
    noted.note("new", 1, UNSURE, "new")
    noted.ingest()
    precompute(workspace, ["temporal"])
    assert orders(noted.view) == {
        (EdgeType.BEFORE, None): SURE_ONES + 2,
        (EdgeType.ABSTAINED, Reason.BELOW_BOUND): UNSURE_ONES + 1,
    }
    withheld = bounding.next_drawn(REVIEWER, noted.view)
    assert (withheld.answer, withheld.confidence) == (Relation.BEFORE, 0.7)

    assert bounding.bound_by_verdicts(ADMIN, workspace, 0.01, "Stricter").threshold is None
    gate = gate_training.gate_for(workspace.folder, silent)
    assert gate.judge([Pair(UNSURE, Span(0, 9), Span(29, 40))])[0].reason is Reason.BELOW_BOUND


def test_a_suspended_gate_gives_no_order_and_the_facts_stand(noted):
    def kinds():
        return {
            link.claim.type for link in provenance(one_chart(noted.view, "p0", None)).links.values()
        }

    before = kinds()
    releases.suspend(ADMIN, noted.workspace, "temporal", "It misreads our notes")
    assert kinds() == before - {EdgeType.BEFORE} != before
    assert precompute(noted.workspace, ["temporal"]).unread.keys() == {GATE_SUSPENDED}
    with pytest.raises(BadInput, match="suspended"):
        gate_training.gate_for(noted.workspace.folder, silent)
    releases.resume(ADMIN, noted.workspace, "temporal", "It does not")
    assert kinds() == before


def replace_the_suspended_gate(noted, monkeypatch, gate):
    def fit(folder):
        folder.mkdir()
        (folder / "gate.json").write_text("{}")
        facts = {"gate": {"version": "abc"}, "learnt": []}
        return {"method": "timeline", "sound": True, "sensitive": False, "facts": facts}

    releases.suspend(ADMIN, noted.workspace, "temporal", "It misreads our notes")
    training.new_version(noted.view, "temporal", fit, lambda _: None)
    releases.approve(ADMIN, noted.workspace, "temporal", 1, "Adapted")
    monkeypatch.setattr(gate_training, "open_gate", lambda *_: gate)


def test_a_suspended_default_gates_orders_stay_hidden_under_the_next_version(noted, monkeypatch):
    def kinds():
        found = set(edges.edge_counts(noted.view)["type"])
        return found & {EdgeType.BEFORE, EdgeType.AFTER, EdgeType.DISAGREES}

    chat = ScriptedGate(GateId("chat", "1"), Relation.AFTER)  # No model row names it either.
    replace_the_suspended_gate(noted, monkeypatch, chat)
    assert kinds() == set()
    precompute(noted.workspace, ["temporal"])
    assert kinds() == {EdgeType.AFTER}


class ByCue(ScriptedGate):
    def judge(self, pairs):
        said = (Relation.BEFORE if "then" in pair.text else Relation.AFTER for pair in pairs)
        return [Reading(each, 0.9).signed(self.identity) for each in said]


def test_an_order_closed_under_a_suspended_gate_stays_closed_under_the_next(hospital, monkeypatch):
    def open_after_a_run():
        precompute(hospital.workspace, ["temporal"])
        return set(edges.edge_counts(hospital.view).filter(closed=False)["type"])

    monkeypatch.setattr(gate_training, "open_gate", lambda *_: ByCue())
    hospital.note("first", 1, SURE)
    hospital.note("second", 2, UNSURE)
    hospital.ingest()
    conflict = {EdgeType.BEFORE, EdgeType.CONTRADICTS}
    assert conflict < (kinds := open_after_a_run())
    chart = one_chart(hospital.view, "p", None)
    (order,) = (e for e in edges.edges(chart.view, [chart.subject]) if e.type == EdgeType.BEFORE)
    actions.close(REVIEWER, chart, Target(TargetKind.EDGE, order.edge_id), "Misread", None)
    replace_the_suspended_gate(hospital, monkeypatch, ByCue(GateId("chat", "1")))
    assert open_after_a_run() == kinds - conflict


def test_each_sample_has_its_own_promise_until_a_later_one_refutes_it(hospital):
    def promise(source, right, wrong):
        sample = [[Answered(0.97, n < wrong)] for n in range(right + wrong)]
        bounding.set_bound(ADMIN, hospital.view, sample, source, 0.1, "Sampled")
        return BoundNote.of(hospital.view).sentences[-1]

    assert promise(VERDICTS, 80, 0).startswith("Draw a patient at random")
    assert promise(ANNOTATIONS, 80, 0).startswith("At most 10 in 100 of a document's")
    assert promise(ANNOTATIONS, 2, 1).startswith("At most 10 in 100")
    assert promise(ANNOTATIONS, 60, 20).startswith("No error rate is guaranteed")


def annotated(count, relation=Relation.BEFORE):
    pairs = (Pair(f"{SURE} Bed {n}.", Span(0, 9), Span(34, 45)) for n in range(count))
    return [Document("d", (Example(pair, relation),)) for pair in pairs]


def test_no_document_is_both_learnt_from_and_judged_on():
    documents = annotated(10)
    learnt = [held_out.key_of(each) for each in documents[:5]]
    training, held = held_out.split(documents * 2, learnt)
    assert len(held) == 2
    assert not {*map(held_out.key_of, held)} & {*learnt, *map(held_out.key_of, training)}
    with pytest.raises(BadInput, match="learnt from all"):
        held_out.split(documents[:5], learnt)


def test_an_adapted_gate_must_hold_its_own_against_the_one_it_would_replace():
    right, wrong, held = ScriptedGate(), ScriptedGate(relation=Relation.AFTER), annotated(5)
    assert held_out.Contest.hold(right, wrong, held).holds
    assert held_out.Contest.hold(right, right, held).holds
    assert not held_out.Contest.hold(wrong, right, held).holds
    assert not held_out.Contest.hold(wrong, wrong, held).holds
