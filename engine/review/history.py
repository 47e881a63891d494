"""What people did about a patient's record, in words."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from engine.chart import wording
from engine.chart.claims import Claim
from engine.chart.events import CHARTS_IN_MEMORY
from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.review.actions import PAST_TENSE, Handling
from engine.review.people import Person
from engine.review.targets import Matter, Target, cited_sentences, find_matter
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
    handling: Handling
    answered_by: Action | None  # The closure of its source, which leaves nothing to dispute.

    @classmethod
    def of(cls, chart: Chart, matter: Matter, actions: Sequence[Action]) -> "Review":
        sources = closed_sources(chart, matter)
        closures = (a for a in reversed(actions) if a.act is Act.CLOSE and a.target in sources)
        return cls(matter, Handling.among(actions, matter.target), next(closures, None))

    @property
    def outcome(self) -> str:
        if (closure := self.answered_by) and not self.handling.closure:
            return f"Corrected by {closure.actor}, who closed its source: {closure.reason}"
        if self.handling.disputes:
            return "Awaiting review"
        last = self.handling.history[-1]
        words = {Act.CLOSE: "Corrected", Act.REOPEN: "Reopened", Act.DISMISS: "Left standing"}
        return f"{words[last.act]} by {last.actor}: {last.reason}"


def closed_sources(chart: Chart, matter: Matter) -> Set[str]:
    """The ids of the closed facts, sentences or notes behind it. Empty while it still stands."""
    if matter.target.kind is TargetKind.EDGE:
        return provenance(chart).links[matter.target.id].undermined
    notes = {str(quote.entry.event_id) for quote in matter.quotes}
    closed = {closure.target for closure in chart.view.closures([chart.subject])} if notes else ()
    return notes if notes.issubset(closed) else set()


def patient_reviews(chart: Chart) -> list[Review]:
    """The most recently touched first."""
    actions = reviews.actions(chart.view, chart.subject)
    targets = dict.fromkeys(
        Target(action.target_kind, action.target) for action in reversed(actions)
    )
    matters = (find_matter(chart, target) for target in targets)
    return [Review.of(chart, matter, actions) for matter in matters if matter]


def own_disputes(person: Person, view: View) -> list[tuple[Chart, Review]]:
    found = []
    for subject, kind, target in reviews.disputed_by(view, person.name).rows():
        chart = Chart.find(view, subject)
        if chart and (matter := find_matter(chart, Target(TargetKind(kind), target))):
            found.append((chart, Review.of(chart, matter, reviews.actions(view, subject))))
    return found


def events_of(chart: Chart, target: Target) -> list[Event]:
    """What runs and people did to one target, in order."""
    view = chart.view
    found = {
        action.seq: Event(
            wording.recorded(action.recorded_at), action.actor, deed(chart, action), action.reason
        )
        for action in Handling.of(view, chart.subject, target).history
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


def is_disputed(chart: Chart, claim: Claim, disputed: Set[str]) -> bool:
    """Whether the claim, one of its events or a sentence that it cites awaits a reviewer."""
    if not disputed:
        return False
    sentences = (q.digest for entry in claim.sources for q in cited_sentences(chart, entry))
    events = (str(entry.event_id) for entry in claim.sources)
    return not disputed.isdisjoint([claim.feature, *events, *sentences])


def deed(chart: Chart, action: Action) -> str:
    if action.act is Act.CLOSE:
        return wording.closed(action.valid_until, chart.clock)
    return PAST_TENSE[action.act].capitalize()
