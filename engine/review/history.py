"""What people did about a patient's record, in words."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from engine.chart import wording
from engine.chart.events import CHARTS_IN_MEMORY
from engine.chart.patients import Chart
from engine.review.actions import PAST_TENSE, Standing
from engine.review.people import Person
from engine.review.targets import Matter, Target, find_matter
from store import edges, reviews
from store.reviews import Action
from store.tables import Act, TargetKind
from store.view import View


class Event(NamedTuple):
    when: str
    by: str
    what: str
    why: str


@dataclass(frozen=True)
class Review:
    """One target that people have acted on."""

    matter: Matter
    standing: Standing

    @property
    def outcome(self) -> str:
        if self.standing.disputes:
            return "Awaiting review"
        last = self.standing.history[-1]
        words = {Act.CLOSE: "Corrected", Act.REOPEN: "Reopened", Act.DISMISS: "Left standing"}
        return f"{words[last.act]} by {last.actor}: {last.reason}"


def patient_reviews(chart: Chart) -> list[Review]:
    """The most recently touched first."""
    actions = reviews.actions(chart.view, chart.subject)
    targets = dict.fromkeys(
        Target(action.target_kind, action.target) for action in reversed(actions)
    )
    matters = (find_matter(chart, target) for target in targets)
    return [Review(matter, Standing.among(actions, matter.target)) for matter in matters if matter]


def own_disputes(person: Person, view: View) -> list[tuple[Chart, Review]]:
    found = []
    for subject, kind, target in reviews.disputed_by(view, person.name).rows():
        chart = Chart.find(view, subject)
        if chart and (matter := find_matter(chart, Target(TargetKind(kind), target))):
            found.append((chart, Review(matter, Standing.of(view, subject, matter.target))))
    return found


def events_of(chart: Chart, target: Target) -> list[Event]:
    """What runs and people did to one target, in order."""
    view = chart.view
    found = {
        action.seq: Event(
            wording.recorded(action.recorded_at), action.actor, deed(chart, action), action.reason
        )
        for action in Standing.of(view, chart.subject, target).history
    }
    rows = edges.edge_rows(view, target.id) if target.kind is TargetKind.EDGE else []
    for before, row in pairwise([None, *rows]):
        assert row is not None
        # A run that only adds a mention is no event.
        if before is None or (before.present, before.model) != (row.present, row.model):
            seal = view.seal_of(row.batch_id)
            what = "Published" if row.present else "No longer in the notes"
            found[seal.seq] = Event(wording.recorded(seal.recorded_at), row.model, what, "")
    return [found[seq] for seq in sorted(found)]


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def disputed_targets(chart: Chart) -> frozenset[str]:
    """The ids of what awaits a reviewer."""
    actions = reviews.actions(chart.view, chart.subject)
    latest = {action.target: action.act for action in actions}
    return frozenset(target for target, act in latest.items() if act is Act.DISPUTE)


def deed(chart: Chart, action: Action) -> str:
    if action.act is Act.CLOSE:
        return wording.closed(action.valid_until, chart.clock)
    return PAST_TENSE[action.act].capitalize()
