"""The two reports as they are stored. Neither holds anything of one patient."""

from datetime import datetime
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from engine.records.cohorts import Counts
from engine.settings import load_settings
from store import reports
from store.shards import Kind
from store.tables import Model, ReportKind
from store.view import View

FEEDS: dict[str, str] = {
    Kind.LAB: "Lab results",
    Kind.VITAL: "Vital signs",
    Kind.MEDICATION: "Medications",
    Kind.DIAGNOSIS: "Diagnoses",
    Kind.PROCEDURE: "Procedures",
    Kind.OBSERVATION: "Observations",
    Kind.NOTE: "Notes",
}


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Cut(Stored):
    """What flagging from a threshold does. Shares are of all cases, abstentions included."""

    threshold: float | None  # None: the model's own flag.
    flagged_cases: int
    found_cases: int  # Flagged, and had the outcome.
    flagged: Estimate
    precision: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    negative_value: Estimate | None
    benefit: Estimate | None  # Net: found, less false alarms weighed by the threshold's odds.


class Bin(Stored):
    """Answered cases with similar estimates."""

    cases: int
    expected: float
    observed: Estimate


class Score(Stored):
    """How good one set of probabilities is. None: there were too few outcomes to tell."""

    auroc: Estimate | None
    auprc: Estimate | None
    brier: Estimate
    ratio: Estimate | None  # Of the outcomes observed to those expected.
    slope: Estimate | None
    cuts: list[Cut]  # The highest threshold first.
    bins: list[Bin]


class Performance(Stored):
    cases: int
    patients: int
    positives: int
    abstained: int
    rate: Estimate
    model: Score
    baseline: Score
    lead: Estimate | None  # The model's AUROC less the baseline's.
    flag: Cut

    @property
    def comparison(self) -> str:
        if self.lead is None:
            return "There are too few outcomes to compare the model with the baseline."
        _, low, high = self.lead
        verdict = "beats" if low > 0 else "LOSES to" if high < 0 else "cannot be told from"
        return f"The model {verdict} the baseline: AUROC difference {low:+.3f} to {high:+.3f}."


class Breakdown(Stored):
    groups: dict[str, Performance]
    hidden: int  # Groups that are too small.
    hidden_with: str | None  # A group that is large enough, but would give them away.


class Input(Stored):
    """Something that is often on record in a case's own episode."""

    concept: str
    feed: str
    name: str
    unit: str | None
    share: float
    median: float | None


class Report(Stored):
    smallest_group: int  # Patients.


class Validation(Report):
    """One model version, judged on patients whom it did not learn from."""

    counts: Counts
    baseline_name: str
    overall: Performance
    breakdowns: dict[str, Breakdown]
    findings: list[str]
    sources: list[str]
    span: tuple[datetime, datetime] | None  # Of the cases that have real dates.
    inputs: list[Input]
    protected_inputs: list[str]
    feeds: dict[str, dict[str, float]]  # The share of cases with each, by source. "" is all.


class Fault(Stored):
    """Records that did not arrive."""

    source: str
    feed: str | None  # None: the source as a whole.
    site: str | None = None  # None: all of the source's.
    message: str
    is_ongoing: bool
    times: tuple[datetime, datetime] | None = None  # Of the cases that it touches.
    loads: tuple[int, int] | None = None  # In their place, where there are no real dates.


class Outcomes(Stored):
    """Published scores beside what then happened."""

    cases: int
    positives: int
    observed: Estimate
    expected: float
    ratio: Estimate | None
    auroc: Estimate | None


class Traffic(Stored):
    """What went in and came out in one period, whatever the outcomes."""

    cases: int
    estimate: float | None  # The mean.
    flagged: float
    abstained: float
    feeds: dict[str, float]


class Shift(Stored):
    """One series, from the period where it changed most, against the cases before."""

    name: str
    since: str
    before: str
    after: str
    size: float  # In standard deviations.
    is_drift: bool


class Monitoring(Report):
    """The live version, and what was published before it, over time."""

    cases: int
    is_sample: bool
    is_dated: bool
    waiting: int  # Cases too recent for their outcomes to count.
    outcomes: dict[str, Outcomes]  # By period.
    since_training: Outcomes | None
    traffic: dict[str, Traffic]
    shifts: list[Shift]
    faults: list[Fault]
    findings: list[str]


Shape = TypeVar("Shape", bound=Report)


def read_validation(view: View, model: Model) -> Validation | None:
    return _read(view, model, ReportKind.VALIDATION, Validation)


def read_monitoring(view: View, model: Model) -> Monitoring | None:
    return _read(view, model, ReportKind.MONITORING, Monitoring)


def _read(view: View, model: Model, kind: ReportKind, shape: type[Shape]) -> Shape | None:
    """A report that shows other groups than the settings now allow does not count."""
    row = reports.latest(view, model, kind)
    report = row and shape.model_validate_json(row.body)
    smallest = load_settings(view.workspace.folder).smallest_group
    return report if report and report.smallest_group == smallest else None
