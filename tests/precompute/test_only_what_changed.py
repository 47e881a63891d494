"""After any history, a nightly run gives what a first run would, and asks only about what changed.

The stand-in model's answer depends on all that it is shown, so nothing stale can pass for right.
"""

import random
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from engine.assessment import Assessment, Explanation
from engine.chart import events
from engine.chart.patients import one_chart
from engine.precompute import assessing
from engine.precompute.run import precompute
from engine.precompute.training import train
from engine.review import actions
from engine.review.targets import Target
from store import edges, results
from store.tables import Standing, Status, TargetKind
from store.view import View
from store.workspace import Workspace
from tests.fixtures.hospital import Hospital
from tests.fixtures.ward import SPECIALIST

TASKS = ("readmission", "mortality")
NIGHTS = 8


class Recorder:
    """Stands in for `load_model`, and keeps what each case was shown."""

    def __init__(self):
        self.shown = {}

    def __call__(self, view, model, task, site):
        self.basis = task.name, model.version, task.digest, site.terminology.measurements.digest
        return Model(self, self.basis)


class Model:
    def __init__(self, recorder, basis):
        self.recorder, self.basis = recorder, basis

    def assess(self, record, explained=()):
        answers = []
        for case in record.cases.iter_rows(named=True):
            seen = record.events.filter(case=case["case"]).drop("case", "position").rows()
            shown = repr((self.basis, case["prediction_time"], case["start"], seen))
            self.recorder.shown[self.basis[0], case["case_id"]] = shown
            risk = zlib.crc32(shown.encode()) / 2**32
            answers.append(Assessment(Status.ANSWERED, None, risk, risk > 0.5, Explanation()))
        return answers


class Chronicle(Hospital):
    """Each public method below is one thing that can happen between two runs."""

    def begin(self, seed):
        self.chance, self.today, self.serial = random.Random(seed), 100, 0
        self.stays, self.labs, self.closed = {}, {}, []
        for _ in range(6):
            self.admit(days_ago=self.chance.uniform(0, 70))
        self.ingest(on=self.today)

    def admit(self, days_ago=None):
        start = self.today - (self.chance.uniform(0, 3) if days_ago is None else days_ago)
        end = start + self.chance.uniform(1, 6)
        patient, stay = self.chance.choice("abcde"), self._id()
        self.patient(patient)
        self.stays[stay] = patient, start
        self.stay(stay, start, end if end < self.today else None, patient)
        for _ in range(2):
            self.result(stay)

    def result(self, stay=None):
        patient, start = self.stays[stay or self.chance.choice(list(self.stays))]
        self._lab(self._id(), patient, min(start + self.chance.uniform(0, 3), self.today))

    def discharge(self):
        stay, (patient, start) = list(self.stays.items())[-1]
        self.stay(
            stay, start, self.today, patient, disposition=self.chance.choice(["home", "died"])
        )

    def amend(self, **more):
        lab = self.chance.choice(list(self.labs))
        patient, time = self.labs[lab]
        self._lab(lab, patient, time, amended_at=self.time(time + 0.1), **more)

    def retract(self):
        self.amend(status="entered-in-error")

    def close(self):
        patient = self.chance.choice(sorted(self.view.patients()["patient_id"]))
        chart = one_chart(SPECIALIST.view(self.workspace), patient, None)
        standing = events.current(chart).filter(kind=self.chance.choice(["lab", "lab", "arrival"]))
        targets = [Target(TargetKind.EVENT, str(each)) for each in sorted(standing["event_id"])]
        if targets := [each for each in targets if (patient, each) not in self.closed]:
            since = self.chance.choice([None, self.time(self.today - 20).date()])
            self.closed.append((patient, self.chance.choice(targets)))
            actions.close(SPECIALIST, chart, self.closed[-1][1], "Wrong", since)

    def reopen(self):
        if self.closed:
            patient, target = self.closed.pop()
            chart = one_chart(SPECIALIST.view(self.workspace), patient, None)
            actions.reopen(SPECIALIST, chart, target, "Right after all")

    def new_model(self):
        train(self.workspace, [self.chance.choice(TASKS)])

    def new_guidance(self):
        limit = self.chance.uniform(2, 9)
        file = self.workspace.folder / "measurements.toml"
        file.write_text(f"[creatinine]\npossible = [0.05, {limit}]\n")

    def _lab(self, lab, patient, time, **more):
        self.labs[lab] = patient, time
        value = round(self.chance.uniform(0.5, 9), 2)
        self.event("Creatinine", time, value, patient, event_id=lab, **more)

    def _id(self):
        self.serial += 1
        return f"n{self.serial}"


OF_THE_RECORD = ["admit", "result", "discharge", "amend", "retract", "close", "reopen"]


def never_run(workspace, folder):
    """The same workspace, with no result in it."""
    shutil.rmtree(folder, ignore_errors=True)
    copy = Workspace(shutil.copytree(workspace.folder, folder))
    with closing(sqlite3.connect(copy.database, isolation_level=None)) as connection:
        for table in ("assessment", "standing", "edge"):
            connection.execute(f"DROP TRIGGER {table}_refuses_delete")
            connection.execute(f"DELETE FROM {table}")
    return copy


def on_show(workspace):
    """A case that has been withdrawn keeps a row that says so, which a first run would not make."""
    view = View.of(workspace)
    everyone = view.patients()["subject_id"].to_list()
    history = {"id", "batch_id", "seen_seq", "change"}
    cases = results.all_assessments(view, TASKS).rows(named=True)
    return [case for case in cases if case["reason"] != assessing.WITHDRAWN], {
        (task, subject): standing.model_dump(exclude=history)
        for task in TASKS
        for subject, standing in results.standings(view, task, everyone).items()
    }


def shown_by_run(workspace, monkeypatch):
    monkeypatch.setattr(assessing, "load_model", recorder := Recorder())
    precompute(workspace, TASKS)
    return recorder.shown


@pytest.mark.parametrize("seed", range(2))
def test_a_nightly_run_equals_a_first_run_and_redoes_only_what_changed(seed, tmp_path, monkeypatch):
    (tmp_path / "extracts").mkdir()
    hospital = Chronicle(Workspace.create(tmp_path / "nightly"), tmp_path / "extracts")
    hospital.begin(seed)
    before = shown_by_run(hospital.workspace, monkeypatch)
    deeds = [*OF_THE_RECORD, *OF_THE_RECORD, "new_model", "new_guidance"]
    hospital.chance.shuffle(deeds)
    redone = 0
    for night in range(NIGHTS):
        hospital.today += hospital.chance.choice([1, 1, 2, 15])
        for deed in deeds[night::NIGHTS]:
            getattr(hospital, deed)()
        hospital.patient("a")  # Even an extract with nothing new moves the source's end on.
        hospital.ingest(on=hospital.today)

        asked = shown_by_run(hospital.workspace, monkeypatch)
        first = never_run(hospital.workspace, tmp_path / "first")
        now = shown_by_run(first, monkeypatch)
        assert on_show(hospital.workspace) == on_show(first)
        assert asked == {case: shown for case, shown in now.items() if shown != before.get(case)}
        before, redone = now, redone + len(asked)
    assert 0 < redone < NIGHTS * len(before)


def standings_written(hospital, on, **options):
    hospital.patient("p")
    hospital.ingest(on=on, **options)
    before = hospital.view.seq
    precompute(hospital.workspace, TASKS)
    run = "batch_id IN (SELECT batch_id FROM ledger WHERE seq > :before)"
    return {
        (s.task, s.case_id, s.undecided) for s in hospital.view.rows(Standing, run, before=before)
    }


def test_time_alone_brings_back_only_those_whose_wait_is_over(hospital):
    hospital.stay("left", 0, 5)
    hospital.stay("arrived", 9.5, None, "q")
    assert len(standings_written(hospital, 10)) == 4
    assert standings_written(hospital, 11) == set()
    assert standings_written(hospital, 12) == {("mortality", "arrived", True)}
    assert standings_written(hospital, 34) == set()
    assert standings_written(hospital, 35) == {("readmission", "left", False)}


def test_a_source_whose_follow_up_changes_has_everyone_looked_at_again(hospital):
    hospital.stay("left", 0, 5)
    assert ("readmission", "left", False) in standings_written(hospital, 10, follow_up="complete")
    assert ("readmission", "left", True) in standings_written(hospital, 11, follow_up="extract")


def test_a_name_from_another_record_has_only_the_notes_that_say_it_read_again(hospital):
    hospital.note("n1", 1, "She takes zorblat.")
    hospital.note("n2", 1, "She is well.", "r")
    hospital.ingest(on=2)
    assert precompute(hospital.workspace, ["temporal"]).edges == 0

    hospital.event("Zorblat 5 mg", 2, patient="q", kind="medication")
    hospital.ingest(on=3)
    precompute(hospital.workspace, ["temporal"])
    view = hospital.view
    assert [edge.type for edge in edges.edges(view, [hospital.subject()])] == ["HAS_TREATMENT"]
    read = view.rows(Standing, "batch_id = :batch", batch=view.head.batch_id)
    assert {standing.subject_id for standing in read} == set(map(hospital.subject, "pq"))
    assert not precompute(hospital.workspace, ["temporal"]).published
