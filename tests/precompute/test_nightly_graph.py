"""After any history, the notes' graph is the one that a first run would build."""

import random
from functools import cache

import pytest

from engine.chart.patients import one_chart
from engine.precompute import graphing
from engine.precompute.run import precompute
from engine.review import actions
from engine.review.targets import closable
from engine.text.concepts import Vocabulary
from store import edges
from store.tables import TargetKind
from store.view import View
from store.workspace import Workspace
from tests.fixtures.ward import SPECIALIST, Ward
from tests.precompute.test_only_what_changed import never_run

NIGHTS = 7
vocabulary_of = cache(Vocabulary)  # Building one is most of a small run.
SENTENCES = (
    "Pneumonia was diagnosed, and then ceftriaxone was started.",
    "Cellulitis, treated with cefazolin.",
    "Ceftriaxone was stopped today.",
    "Heart failure. Continue furosemide 40 mg daily.",
    "Furosemide 80 mg given as ordered.",
    "Furosemide was increased to 80 mg.",
    "She has asthma, and takes zorblat.",
    "Pneumonia has been ruled out.",
)


class Chronicle(Ward):
    """Each public method below is one thing that can happen between two runs."""

    def begin(self, seed):
        self.chance, self.today, self.written, self.closed = random.Random(seed), 10, {}, []
        for patient in "pq":
            self.stay(patient, 0, None, patient)
        for _ in range(4):
            self.write()

    def write(self):
        self._file(self.chance.choice("pq"), self.today - self.chance.random(), self._text())

    def file_late(self):
        self._file(self.chance.choice("pq"), self.chance.uniform(1, 9), self._text())

    def copy_forward(self):
        patient, _, text = self.chance.choice(list(self.written.values()))
        self._file(patient, self.today - self.chance.random(), text)

    def amend(self):
        note, (patient, time, _) = self.chance.choice(list(self.written.items()))
        self._file(patient, time, self._text(), note)

    def new_name(self):
        self.event("Zorblat 5 mg", 2, patient="r", kind="medication")

    def close(self):
        """Not an edge: its id, to which the closure binds, depends on the history."""
        chart = one_chart(SPECIALIST.view(self.workspace), self.chance.choice("pq"), None)
        targets = [each.target for each in closable(chart)]
        if targets := [
            each
            for each in targets
            if each.kind is not TargetKind.EDGE and (chart.patient_id, each) not in self.closed
        ]:
            self.closed.append((chart.patient_id, self.chance.choice(targets)))
            actions.close(SPECIALIST, chart, self.closed[-1][1], "Wrong", None)

    def reopen(self):
        if self.closed:
            patient, target = self.closed.pop()
            chart = one_chart(SPECIALIST.view(self.workspace), patient, None)
            actions.reopen(SPECIALIST, chart, target, "Right after all")

    def _text(self):
        return " ".join(self.chance.sample(SENTENCES, 3))

    def _file(self, patient, time, text, note=None):
        note = note or f"n{len(self.written)}"
        self.written[note] = patient, time, text
        self.note(note, time, text, patient, encounter_id=patient, available_at=self.today)


def graph_after_a_run(workspace):
    assert not precompute(workspace, ["temporal"]).unread
    view = View.of(workspace)
    found = edges.edges(view, edges.subjects_with_edges(view))
    return sorted((e.subject_id, e.type, e.model, e.detail) for e in found if e.present)


@pytest.mark.parametrize("seed", range(2))
def test_the_graph_after_many_nights_equals_a_first_runs(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(graphing, "Vocabulary", lambda names: vocabulary_of(frozenset(names)))
    (tmp_path / "extracts").mkdir()
    ward = Chronicle(Workspace.create(tmp_path / "nightly"), tmp_path / "extracts", monkeypatch)
    ward.begin(seed)
    ward.ingest(on=ward.today)
    graphs = [graph_after_a_run(ward.workspace)]
    deeds = [*["write", "file_late", "copy_forward", "amend", "close"] * 2, "new_name", "reopen"]
    ward.chance.shuffle(deeds)
    for night in range(NIGHTS):
        ward.today += 1
        for deed in deeds[night::NIGHTS]:
            getattr(ward, deed)()
        if ward.pending:
            ward.ingest(on=ward.today)
        graphs.append(graph_after_a_run(ward.workspace))
        assert graphs[-1] == graph_after_a_run(never_run(ward.workspace, tmp_path / "first"))
    assert len(set(map(tuple, graphs))) > NIGHTS // 2
