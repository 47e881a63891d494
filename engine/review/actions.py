"""Disputing, closing, reopening and dismissing. Each is one sealed row, written at most once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Any

from engine.chart import wording
from engine.chart.patients import Chart
from engine.review.people import Person, Right
from engine.review.targets import Matter, Target, find_matter, reference, require_matter
from store import access, reviews
from store.access import Use
from store.connections import reusing_connections
from store.errors import AlreadyDone, BadInput
from store.ledger import Batch
from store.reviews import Action
from store.sensitivity import is_sensitive
from store.tables import Act, BatchKind, Clock, Closure, Remark, TargetKind
from store.view import View

LONGEST_REASON = 2_000
FIRST_YEAR = 1900
PAST_TENSE = {
    Act.DISPUTE: "disputed",
    Act.DISMISS: "dismissed",
    Act.CLOSE: "closed",
    Act.REOPEN: "reopened",
}


@dataclass(frozen=True)
class Handling:
    """What has been done about one target."""

    history: list[Action]

    @classmethod
    def of(cls, view: View, subject: int, target: Target) -> "Handling":
        return cls.among(reviews.actions(view, subject), target)

    @classmethod
    def among(cls, actions: Sequence[Action], target: Target) -> "Handling":
        return cls([a for a in actions if (a.target_kind, a.target) == (target.kind, target.id)])

    @property
    def closure(self) -> Action | None:
        last = self.last(Act.CLOSE, Act.REOPEN)
        return last if last and last.act is Act.CLOSE else None

    @property
    def disputes(self) -> list[Action]:
        """Those that no reviewer has answered."""
        answer = self.last(Act.CLOSE, Act.REOPEN, Act.DISMISS)
        return [action for action in self.history if action.seq > (answer.seq if answer else 0)]

    def last(self, *acts: Act) -> Action | None:
        return next((action for action in reversed(self.history) if action.act in acts), None)


def dispute(person: Person, chart: Chart, target: Target, comment: str = "") -> None:
    _write(person, chart, target, Act.DISPUTE, comment)


def dismiss(person: Person, chart: Chart, target: Target, reason: str) -> None:
    """Take it off the queue, and leave the record as it is."""
    _write(person, chart, target, Act.DISMISS, reason)


def close(person: Person, chart: Chart, target: Target, reason: str, since: date | None) -> None:
    """It is no longer true from the start of the day `since`, or else never was."""
    _write(person, chart, target, Act.CLOSE, reason, since)


def reopen(person: Person, chart: Chart, target: Target, reason: str) -> None:
    _write(person, chart, target, Act.REOPEN, reason)


def closure_of(chart: Chart, matter: Matter, since: date | None) -> Closure:
    """As it would be stored, for asking what it would reach."""
    return Closure(
        id=0,
        batch_id=0,
        reason="",
        sensitive=False,
        subject_id=chart.subject,
        target_kind=matter.target.kind,
        target=matter.target.id,
        closed=True,
        valid_until=datetime.combine(since, time()) if since else None,
        passages=[(*passage,) for passage in matter.passages],
    )


def checked_row(
    person: Person, chart: Chart, target: Target, act: Act, reason: str, since: date | None = None
) -> tuple[Chart, Matter, dict[str, Any]]:
    """What an action would write, once it is known to be allowed, and what it was judged by."""
    workspace, reason = chart.view.workspace, reason.strip()
    person.require(workspace, Right.DISPUTE if act is Act.DISPUTE else Right.REVIEW)
    _check(chart, target, act, reason, since)
    # Looked up afresh, and as this person: what they may not see does not exist for them.
    chart = replace(chart, view=person.view(workspace))
    matter = require_matter(chart, target)
    restricted = replace(chart, view=replace(chart.view, restricted=True))
    row = dict(vars(closure_of(chart, matter, since))) | {
        "closed": act is Act.CLOSE,
        "act": act,
        "reason": reason,
        "sensitive": is_sensitive(matter.title) or find_matter(restricted, target) is None,
    }
    return chart, matter, row


@reusing_connections()
def _write(
    person: Person, chart: Chart, target: Target, act: Act, reason: str, since: date | None = None
) -> None:
    chart, matter, row = checked_row(person, chart, target, act, reason, since)
    workspace = chart.view.workspace
    if act is Act.REOPEN and matter.is_purged:
        raise BadInput("A purged note cannot be reopened. Ingest it under a new id instead.")
    with Batch.alone(workspace, BatchKind.REVIEW) as batch:
        handling = Handling.of(View.of(workspace), chart.subject, target)
        is_unchanged = all(action.seq <= chart.view.seq for action in handling.history)
        if not (act is Act.CLOSE and matter.is_restated and is_unchanged):
            _refuse_repeat(person, act, handling)
        batch.add(Closure if act in (Act.CLOSE, Act.REOPEN) else Remark, [row])
        seq = batch.seal({"act": act}, person.name)
    access.log(
        workspace, person.name, Use.CHANGE, act, reference(chart, target), [chart.subject], seq
    )


def _check(chart: Chart, target: Target, act: Act, reason: str, since: date | None) -> None:
    if chart.view.known_at:
        raise BadInput("A replay cannot be changed. Return to today first.")
    if not reason and act is not Act.DISPUTE:
        raise BadInput("A reason is required. Say why, for whoever reads this later.")
    if len(reason) > LONGEST_REASON:
        raise BadInput(f"The reason is over {LONGEST_REASON:,} characters. Shorten it.")
    if since and chart.clock is not Clock.CALENDAR:
        raise BadInput("This source has no dates, so a claim can only be closed as never true.")
    if since and since.year < FIRST_YEAR:
        raise BadInput(
            f"{since} is before {FIRST_YEAR}. Check the year, or close it as never true."
        )
    if act is Act.CLOSE and target.kind is TargetKind.EVIDENCE:
        raise BadInput("An absence cannot be closed. Ingest the missing record instead.")


def _refuse_repeat(person: Person, act: Act, handling: Handling) -> None:
    if act is Act.REOPEN:
        if handling.closure:
            return
        earlier = handling.last(Act.REOPEN)
        if earlier is None:
            raise AlreadyDone("It is not closed, so there is nothing to reopen.")
    elif handling.closure:
        earlier = handling.closure
    elif act is Act.DISPUTE:
        earlier = next((own for own in handling.disputes if own.actor == person.name), None)
    else:
        is_repeat = act is Act.DISMISS and not handling.disputes
        earlier = handling.last(Act.DISMISS) if is_repeat else None
    if earlier:
        when = wording.recorded(earlier.recorded_at)
        raise AlreadyDone(
            f"{earlier.actor} already {PAST_TENSE[earlier.act]} this on {when}. "
            "Nothing was written."
        )
