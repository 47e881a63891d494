"""Past moments of a patient's pages, and how today differs from one. No model is run."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from engine.chart import events, wording
from engine.chart.brief import Question, answer_to, patient_questions
from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.records.tasks import TEMPORAL
from engine.review.actions import Handling
from engine.review.history import deed, patient_reviews
from engine.review.impact import changed_cases
from store import results, reviews
from store.errors import BadInput
from store.tables import BatchKind, TargetKind
from store.view import View

NEW_DATA, CORRECTION, NEW_MODEL = "new data", "a correction", "a new model"
SUSPENSION = "a suspension"
_EVENTS: dict[str, str] = {
    BatchKind.INGEST: "records loaded",
    BatchKind.TRAINING: "a model went live",
    BatchKind.RELEASE: "an admin's decision on a model",
    BatchKind.RUN: "results published",
    BatchKind.REVIEW: "review",
}


@dataclass(frozen=True)
class Difference:
    what: str
    then: str
    today: str
    why: str


def parse_moment(text: str) -> datetime:
    """An ISO time, in UTC unless it has an offset. A bare date means the end of that day."""
    try:
        moment = datetime.fromisoformat(text)
        if len(text) <= len("2031-05-17"):
            moment = datetime.combine(moment, datetime.max.time())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(
            "The moment to replay is not a time. Write it as 2031-05-17T08:30."
        ) from None


def moments(chart: Chart) -> dict[str, str]:
    """What happened at each moment when this patient's pages changed, the latest first."""
    seals = reviews.seals_about(chart.view, chart.subject).reverse()
    seen = {action.seq for action in reviews.actions(chart.view, chart.subject)}
    return {
        recorded_at: f"{wording.recorded(recorded_at, seconds=True)}: {_EVENTS[kind]}"
        for seq, kind, _, recorded_at in seals.rows()
        if kind != BatchKind.REVIEW or seq in seen
    }


def differences(past: Chart, today: View) -> list[Difference]:
    now = replace(past, view=today)
    # Today's data under the closures of then tells new data from corrections.
    uncorrected = today.supposing(past.view.closures([past.subject]))
    causes = {
        NEW_DATA: {task for task, _ in changed_cases(now, past.view, uncorrected)},
        CORRECTION: {task for task, _ in changed_cases(now, uncorrected, today)},
    }
    earlier = {question.task.name: question for question in patient_questions(past)}
    found = []
    for question in patient_questions(now):
        name = question.task.name
        said, says = _said(past, earlier.get(name)), _said(now, question)
        if said != says:
            why = [cause for cause, tasks in causes.items() if name in tasks]
            why += [NEW_MODEL] * (
                _version(past, earlier.get(name)) not in (None, _live(today, name))
            )
            why += [SUSPENSION] * ((name in past.view.suspended) != (name in today.suspended))
            found.append(
                Difference(question.task.title, said, says, " and ".join(why) or "a later run")
            )
    return [*found, *_record_differences(past, now), *_edge_differences(past, now)]


def _said(chart: Chart, question: Question | None) -> str:
    if question is None:
        return "Not asked"
    answer = answer_to(chart, question)
    case = f" ({wording.in_sentence(question.cases[0].label)})" if question.cases else ""
    return f"{answer.headline}{', flagged' * answer.flagged}{case}"


def _version(chart: Chart, question: Question | None) -> int | None:
    if question is None or not question.cases:
        return None
    return results.assessment(
        chart.view, question.task.name, chart.subject, question.cases[0].id
    ).version


def _live(view: View, task: str) -> int | None:
    return view.live_models[task].version if task in view.live_models else None


def _record_differences(past: Chart, now: Chart) -> list[Difference]:
    """The timeline differs even where no estimate has moved."""
    found = []
    for review in patient_reviews(now):
        target = review.matter.target
        closures = (Handling.of(past.view, past.subject, target).closure, review.handling.closure)
        then, today = (deed(now, closure) if closure else "Stands" for closure in closures)
        if target.kind is not TargetKind.EDGE and then != today:
            found.append(Difference(review.matter.title, then, today, CORRECTION))
    if (loaded := events.versions(now).height - events.versions(past).height) > 0:
        more = f"{wording.counted(loaded, 'event')} added, amended or retracted"
        found.append(Difference("The record", "", more, NEW_DATA))
    return found


def _edge_differences(past: Chart, now: Chart) -> list[Difference]:
    then, today = provenance(past), provenance(now)
    found, added = [], 0
    for link in today.links.values():
        before = then.links.get(link.id)
        if before is None:
            added += link.present
        elif then.state(before) != today.state(link):
            is_review = before.closure or link.closure or before.undermined or link.undermined
            other = (
                NEW_MODEL if _live(past.view, TEMPORAL) != _live(now.view, TEMPORAL) else NEW_DATA
            )
            states = (then.state(before) or "Stands", today.state(link) or "Stands")
            found.append(Difference(link.statement, *states, CORRECTION if is_review else other))
    if added:
        more = wording.counted(added, "more edge")
        found.append(Difference("The notes", "", more, "new data or a later run"))
    return found
