"""The patient brief: for each question, one case's answer with its evidence."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import JsonValue

from engine.assessment import Explanation
from engine.chart import published, wording
from engine.chart.answers import Answer, State
from engine.chart.claims import Claim, claims, red_flag_claims
from engine.chart.events import hides_something
from engine.chart.faults import Scored, cautions
from engine.chart.models import ModelNote
from engine.chart.patients import Chart
from engine.chart.worklist import questions
from engine.records.tasks import Task
from engine.records.terminology import Terminology
from engine.staleness import WITHDRAWN, stale_cases, stale_subjects
from store.tables import Clock, Status

ROUTING = "routing"


@dataclass(frozen=True)
class Case:
    id: str
    moment: datetime | None
    label: str


@dataclass(frozen=True)
class Question:
    task: Task
    cases: list[Case]  # The current one first.
    answer_without_case: Answer
    has_red_flags: bool = False
    applies: bool = False  # To any of the cases. If not, `answer_without_case` says all.
    urgency: tuple[bool, bool, bool, float] = (False, False, False, 0)  # Of the current case.


@dataclass(frozen=True)
class Card:
    answer: Answer
    model: ModelNote
    is_open: bool = False
    red_flags: list[Claim] = field(default_factory=list)
    raises: list[Claim] = field(default_factory=list)
    lowers: list[Claim] = field(default_factory=list)
    context: list[Claim] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    has_evidence: bool = False
    trail: JsonValue = None


def patient_questions(chart: Chart) -> list[Question]:
    """Those with red flags first."""
    found = [_question(chart, task) for task in questions(chart.view).values()]
    return sorted(found, key=lambda question: not question.has_red_flags)


def _question(chart: Chart, task: Task) -> Question:
    view, subject = chart.view, chart.subject
    standing = published.standing(chart, task.name)
    if standing is None:
        return Question(task, [], Answer.of(None, None, None, None, None))
    rows = published.assessments(chart, task.name).values()
    cases = [
        Case(row.case_id, row.prediction_time, case_label(chart, row.case_id, row.prediction_time))
        for row in rows
        if row.reason != WITHDRAWN
    ]
    cases.sort(
        key=lambda case: (case.id == standing.case_id, case.moment or datetime.max), reverse=True
    )
    has_red_flags = standing.red_flags is not None
    # Of a disease's cases, the brief shows the current one alone.
    statuses = {standing.status} if task.method == ROUTING else {row.status for row in rows}
    applies = bool(cases) and (has_red_flags or statuses != {Status.NOT_APPLICABLE})
    staleness = None if applies else stale_subjects(view, task, [subject]).get(subject)
    answer = Answer.of(standing.status, standing.reason, None, None, staleness)
    is_assessed = standing.status is not Status.NOT_APPLICABLE
    urgency = bool(cases), is_assessed, bool(standing.flagged), standing.probability or 0
    return Question(task, cases, answer, has_red_flags, applies, urgency)


def case_label(chart: Chart, case_id: str, moment: datetime | None) -> str:
    if chart.clock is Clock.ORDERED:
        return f"Visit {case_id} (undated)"
    return f"As of {wording.when(moment, chart.clock)}" if moment else "The open stay"


def answer_to(chart: Chart, question: Question) -> Answer:
    """The answer for the current case."""
    if not question.cases:
        return question.answer_without_case
    return card(chart, question.task, question.cases[0]).answer


def card(chart: Chart, task: Task, case: Case) -> Card:
    view, subject = chart.view, chart.subject
    row = published.assessments(chart, task.name)[case.id]
    standing = published.standing(chart, task.name)
    assert standing is not None
    staleness = stale_cases(view, task, [subject]).get((subject, case.id))
    model = next(m for m in view.models if (m.task, m.version) == (task.name, row.version))
    is_open = standing.undecided and standing.case_id == case.id
    scored = Scored(subject, case.moment, is_open)
    fault = cautions(view, task.name, [scored]).get(scored, "")
    answer = Answer.of(row.status, row.reason, row.probability, row.flagged, staleness, fault)
    if row.detail is None:
        return Card(answer, ModelNote.of(model), is_open)
    explanation = Explanation.model_validate_json(row.detail)
    red_flags = red_flag_claims(chart, explanation.red_flags)
    if answer.state is State.STALE:  # A newer note must not make a warning vanish.
        return Card(answer, ModelNote.of(model), is_open, red_flags)
    found, missing = claims(chart, explanation.evidence), explanation.missing
    return Card(
        answer,
        ModelNote.of(model),
        is_open,
        red_flags,
        raises=[claim for claim in found if claim.weight > 0],
        lowers=[claim for claim in found if claim.weight < 0],
        context=[claim for claim in found if claim.weight == 0],
        missing=[*Terminology.of(view).names(missing).values()] if missing else [],
        has_evidence=True,
        trail=None if hides_something(chart) else explanation.trail,
    )
