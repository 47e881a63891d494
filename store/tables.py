"""The tables, as typed rows. `schema/` holds the SQL that creates them."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, DateTime, Enum
from sqlmodel import Field, SQLModel


class BatchKind(StrEnum):
    INGEST = "ingest"
    COMPACTION = "compaction"
    TRAINING = "training"
    RELEASE = "release"
    RUN = "run"
    REVIEW = "review"
    REPORT = "report"
    SPOT_CHECK = "spot check"


class Clock(StrEnum):
    """What a source's times mean."""

    CALENDAR = "calendar"  # Wall-clock dates at the site.
    ELAPSED = "elapsed"  # Time since the stay began.
    ORDERED = "ordered"  # Only the order of encounters is known.


class FollowUp(StrEnum):
    """How long a source goes on watching its patients."""

    COMPLETE = "complete"  # Every later admission is there, as in date-shifted research data.
    EXTRACT = "extract"  # Until the end of the extract, or of the patient's observation period.


class Family(StrEnum):
    """The folder that a shard lies in."""

    EVENTS = "events"
    OUTCOMES = "outcomes"
    QUARANTINE = "quarantine"


class Status(StrEnum):
    ANSWERED = "answered"
    ABSTAINED = "abstained"
    NOT_APPLICABLE = "not_applicable"
    FAILED = "failed"


class Change(StrEnum):
    NEW = "new"
    HIGHER = "higher"
    LOWER = "lower"


class TargetKind(StrEnum):
    EVENT = "event"
    SENTENCE = "sentence"
    EDGE = "edge"
    EVIDENCE = "evidence"  # An item that says that something is absent. It can only be disputed.


class Act(StrEnum):
    DISPUTE = "dispute"
    DISMISS = "dismiss"
    CLOSE = "close"
    REOPEN = "reopen"


class ReleaseAct(StrEnum):
    AUTOMATIC = "automatic"  # By training, without approval.
    APPROVE = "approve"
    ROLL_BACK = "roll back"
    SUSPEND = "suspend"
    RESUME = "resume"


class ReportKind(StrEnum):
    VALIDATION = "validation"
    MONITORING = "monitoring"


class EdgeType(StrEnum):
    HAS_DIAGNOSIS = "HAS_DIAGNOSIS"
    HAS_TREATMENT = "HAS_TREATMENT"
    HAS_SYMPTOM = "HAS_SYMPTOM"
    REVISES = "REVISES"
    BEFORE = "BEFORE"  # How a diagnosis stands to a treatment.
    AFTER = "AFTER"
    OVERLAP = "OVERLAP"
    ABSTAINED = "ABSTAINED"
    CONTRADICTS = "CONTRADICTS"  # Two notes.
    DISAGREES = "DISAGREES"  # Two models.


def _stored_as(column_type: Any) -> Any:
    return Field(sa_type=column_type)


def _one_of(states: type[StrEnum]) -> Any:
    return _stored_as(Enum(states, values_callable=list, native_enum=False))


class Ledger(SQLModel, table=True):
    """The seal of one batch, chained to the seal before it."""

    seq: int = Field(primary_key=True)
    batch_id: int
    kind: str
    actor: str
    recorded_at: str  # UTC, ISO 8601.
    payload: str
    previous_hash: str
    hash: str


class BatchRow(SQLModel):
    """A row that nobody sees until its batch is sealed. A later row replaces an earlier one."""

    id: int = Field(primary_key=True)
    batch_id: int


class Source(BatchRow, table=True):
    name: str
    clock: Clock = _one_of(Clock)
    follow_up: FollowUp = _one_of(FollowUp)
    data_end: datetime | None = _stored_as(DateTime)
    timezone: str | None
    synthetic: bool
    supplies: str  # The tasks whose cases it names itself, separated by spaces.


class Shard(BatchRow, table=True):
    family: Family = _one_of(Family)
    source: str
    path: str
    sha256: str
    rows: int
    first_subject: int
    last_subject: int
    replaces: list[int] = _stored_as(JSON)  # The shards that its compaction has merged.


class Patient(BatchRow, table=True):
    """The patient index. Each ingest that changes a patient adds a row."""

    subject_id: int
    source: str
    patient_id: str
    sex: str | None
    age: float | None  # Years, at the last record.
    stated_age: str | None  # The band or bound, where `age` only stands in for one.
    deceased: bool
    last_time: datetime | None = _stored_as(DateTime)
    events: int


class Code(BatchRow, table=True):
    code: str
    name: str | None
    standard: str | None  # The same thing in a standard vocabulary, such as LOINC/2160-0.
    category: str | None  # The group that ICD-9 and ICD-10 codes share.
    ancestors: str | None  # Broader codes, separated by spaces.
    revises: bool  # Whether the code was already in use with another meaning.


class Note(BatchRow, table=True):
    sha256: str
    text: str


class Closure(BatchRow, table=True):
    subject_id: int
    target_kind: TargetKind = _one_of(TargetKind)
    target: str
    closed: bool  # False reopens.
    valid_until: datetime | None = _stored_as(DateTime)  # None: it was never true.
    passages: list[tuple[str, int, int, str]] = _stored_as(JSON)  # The words that it covers.
    reason: str
    sensitive: bool


class Remark(BatchRow, table=True):
    """A dispute, or a dismissal. Neither changes the record."""

    subject_id: int
    target_kind: TargetKind = _one_of(TargetKind)
    target: str
    act: Act = _one_of(Act)
    reason: str
    sensitive: bool


class Edge(BatchRow, table=True):
    """One version of a claim in the provenance graph."""

    subject_id: int
    edge_id: str
    type: EdgeType = _one_of(EdgeType)
    present: bool  # False: the notes and the model no longer give it.
    sensitive: bool
    model: str
    detail: str  # JSON: pointers into notes, and the gate's diagnostics.


class Model(BatchRow, table=True):
    task: str
    version: int
    method: str
    sound: bool  # False: it had too few outcomes or failed a check, and only abstains.
    sensitive: bool  # Then so are all of its task's results.
    seen_seq: int
    path: str
    files: dict[str, str] = _stored_as(JSON)  # SHA-256 by file name.
    facts: dict[str, Any] = _stored_as(JSON)


class Release(BatchRow, table=True):
    """The decision that a model version is the live one, or that the live one is suspended."""

    task: str
    version: int  # The default temporal gate is version 0.
    reason: str
    act: ReleaseAct = _one_of(ReleaseAct)


class Ruling(BatchRow, table=True):
    """An admin's answer to a check that found an input implausibly strong."""

    task: str
    concept: str
    name: str
    dropped: bool  # False: it is legitimate, and stays.
    reason: str


class Comparison(BatchRow, table=True):
    """The patients whose flag would change if a version replaced the one `against`."""

    task: str
    version: int
    against: int
    patients: int  # Compared, each on their current case.
    changes: list[dict[str, Any]] = _stored_as(JSON)


class SpotCheck(BatchRow, table=True):
    """A reviewer's verdict on one randomly drawn answer of a temporal gate."""

    subject_id: int
    gate: str
    edge_id: str
    confidence: float
    answer: str
    verdict: str | None  # None: the note does not give the order.


class Bound(BatchRow, table=True):
    """The confidence that a temporal gate's answers need, to keep to an error rate."""

    gate: str
    threshold: float | None  # None: the sample could not certify one, and any earlier one stays.
    facts: dict[str, Any] = _stored_as(JSON)
    reason: str


class Report(BatchRow, table=True):
    """A model version's figures. engine.evaluation.stored gives the body's shape."""

    task: str
    version: int
    kind: ReportKind = _one_of(ReportKind)
    seen_seq: int
    sensitive: bool
    body: str


class Assessment(BatchRow, table=True):
    subject_id: int
    task: str
    case_id: str
    prediction_time: datetime | None = _stored_as(DateTime)
    status: Status = _one_of(Status)
    reason: str | None
    probability: float | None
    flagged: bool | None
    red_flags: str | None  # Their names. The detail has their sources.
    version: int
    recipe: str  # Digest of the model version and the task's definition.
    fingerprint: str  # Digest of the as-of record.
    detail_sha256: str | None  # It stays when a purge empties the detail.
    detail: str | None  # JSON: the evidence, and what was missing.


class Standing(BatchRow, table=True):
    """Where a run left one patient on one task: their current case, and what the run had seen."""

    subject_id: int
    task: str
    seen_seq: int
    recipe: str
    case_id: str | None
    prediction_time: datetime | None = _stored_as(DateTime)
    status: Status = _one_of(Status)
    reason: str | None
    probability: float | None
    flagged: bool | None
    red_flags: str | None
    undecided: bool  # The outcome can still go either way.
    change: Change | None = _one_of(Change)
    waits_until: datetime | None = _stored_as(DateTime)  # Due once the source's data reach this.


BATCH_TABLES = tuple(table.__name__.lower() for table in BatchRow.__subclasses__())
