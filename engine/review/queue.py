"""What awaits a reviewer: disputes, contradictions and abstentions."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import polars as pl

from engine.chart.patients import Chart, before_reviews
from engine.chart.provenance import provenance
from engine.review.history import closed_sources
from engine.review.people import Person, Right
from engine.review.targets import Matter, Target, find_matter, reference
from engine.timeline.edges import CONFLICT_TYPES
from store import reviews
from store.tables import EdgeType, TargetKind
from store.view import View

_standing_edges = lru_cache(8)(reviews.standing_edges)  # It reads every patient.


class Pile(StrEnum):
    DISPUTES = "Disputes"
    CONTRADICTIONS = "Contradictions"
    ABSTENTIONS = "Abstentions"
    CLOSED = "Closed"


@dataclass(frozen=True)
class Item:
    chart: Chart
    matter: Matter
    reference: str


@dataclass(frozen=True)
class Queue:
    view: View
    piles: dict[Pile, pl.DataFrame]

    @classmethod
    def of(cls, person: Person, view: View) -> "Queue":
        person.require(view.workspace, Right.REVIEW)
        conflicts = pl.concat([_restated(view), _open_edges(view, *CONFLICT_TYPES)])
        return cls(
            view,
            {
                Pile.DISPUTES: _unanswered(view),
                Pile.CONTRADICTIONS: conflicts,
                Pile.ABSTENTIONS: _open_edges(view, EdgeType.ABSTAINED),
                Pile.CLOSED: reviews.closed(view),
            },
        )

    def size(self, pile: Pile) -> int:
        return self.piles[pile].height

    def items(self, pile: Pile, part: slice) -> list[Item]:
        rows = self.piles[pile][part].rows()
        found = (self.item(subject, Target(TargetKind(kind), id_)) for subject, kind, id_ in rows)
        return [item for item in found if item]

    def item(self, subject: int, target: Target) -> Item | None:
        return _item(self.view, subject, target)

    def holds(self, pile: Pile, item: Item) -> bool:
        same = self.piles[pile].filter(subject_id=item.chart.subject, target=item.matter.target.id)
        return not same.is_empty()


def _item(view: View, subject: int, target: Target) -> Item | None:
    chart = Chart.find(view, subject)
    matter = find_matter(chart, target) if chart else None
    return Item(chart, matter, reference(chart, target)) if chart and matter else None


def _open_edges(view: View, *types: EdgeType) -> pl.DataFrame:
    settled = reviews.settled_edges(view, types)
    return _standing_edges(before_reviews(view), types).join(
        settled, settled.columns, how="anti", maintain_order="left"
    )


def _unanswered(view: View) -> pl.DataFrame:
    """Closing the sentences of a disputed claim, or the note of a sentence, answers it too."""
    found = reviews.open_disputes(view)
    corrected = {closure.subject_id for closure in view.closures(set(found["subject_id"]))}

    def is_answered(subject: int, kind: str, id_: str) -> bool:
        has_sources = subject in corrected and kind in (TargetKind.EDGE, TargetKind.SENTENCE)
        item = _item(view, subject, Target(TargetKind(kind), id_)) if has_sources else None
        return bool(item and closed_sources(item.chart, item.matter))

    return found.filter(
        pl.Series([not is_answered(*row) for row in found.rows()], dtype=pl.Boolean)
    )


def _restated(view: View) -> pl.DataFrame:
    """Closed facts that a later note affirms: either it or the reviewer is wrong."""
    found = reviews.closed_with_new_quotes(view)
    is_affirmed = [
        bool((chart := Chart.find(view, subject)) and provenance(chart).links[edge].restatements)
        for subject, _, edge in found.rows()
    ]
    return found.filter(pl.Series(is_affirmed, dtype=pl.Boolean))
