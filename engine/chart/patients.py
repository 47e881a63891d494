"""Who a patient is, and how far the data about them reach."""

from dataclasses import dataclass, replace
from datetime import time
from functools import lru_cache

from engine.chart import wording
from store.errors import BadInput
from store.tables import BatchKind, Clock, Patient, Source
from store.view import View


@dataclass(frozen=True)
class Chart:
    """One patient, in one view of the workspace."""

    view: View
    subject: int
    patient_id: str
    source_name: str
    description: str

    @classmethod
    def of(cls, view: View, patient: Patient) -> "Chart":
        description = describe(patient.age, patient.stated_age, patient.sex, patient.deceased)
        return cls(view, patient.subject_id, patient.patient_id, patient.source, description)

    @classmethod
    def find(cls, view: View, subject: int) -> "Chart | None":
        patient = view.patient(subject)
        return cls.of(view, patient) if patient else None

    @property
    def source(self) -> Source:
        return self.view.sources[self.source_name]

    @property
    def clock(self) -> Clock:
        return self.source.clock


@lru_cache(maxsize=32)
def before_reviews(view: View) -> View:
    """Reviews come all day and change no event or standing, so caches of those are kept by this."""
    seal = view.last_seal(*(kind for kind in BatchKind if kind is not BatchKind.REVIEW))
    return replace(view, seq=seal.seq if seal else 0, supposed=None)


def find_charts(view: View, patient_id: str, source: str | None = None) -> list[Chart]:
    """Without a source, an id may belong to one patient in each."""
    found = view.find_patients(patient_id)
    return [Chart.of(view, patient) for patient in found if source in (None, patient.source)]


def describe(age: float | None, stated_age: str | None, sex: str | None, deceased: bool) -> str:
    parts = [
        wording.age(age, stated_age) if age is not None else None,
        sex,
        "deceased" if deceased else None,
    ]
    return ", ".join(part for part in parts if part) or "age and sex not recorded"


def cut_off(view: View, source: Source | None = None) -> str:
    """How recent the records and the results are."""
    sources = [source] if source else list(view.sources.values())
    ends = [each.data_end for each in sources if each.data_end]
    ingest, run = view.last_seal(BatchKind.INGEST), view.last_seal(BatchKind.RUN)
    if ingest is None:
        return "No records"
    records = f"Records loaded {wording.recorded(ingest.recorded_at)}"
    if len(ends) == len(sources):
        # Midnight is how a source with bare dates ends.
        precision = "day" if min(ends).time() == time.min else None
        records = f"Records to {wording.when(min(ends), Clock.CALENDAR, precision)}"
    return f"{records} · " + (
        f"Results of {wording.recorded(run.recorded_at)}" if run else "No results yet"
    )


def is_synthetic(view: View) -> bool:
    return any(source.synthetic for source in view.sources.values())


def one_chart(view: View, patient_id: str, source: str | None) -> Chart:
    charts = find_charts(view, patient_id, source)
    if len(charts) > 1:
        raise BadInput("Several sources use that patient id. Name one with --source.")
    if not charts:
        raise BadInput("No patient has the id given with --patient. Check the id.")
    return charts[0]
