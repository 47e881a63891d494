"""A patient's published edges, with what reviewers have made of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from functools import cached_property, lru_cache

from engine.chart import wording
from engine.chart.events import CHARTS_IN_MEMORY
from engine.chart.links import Link
from engine.chart.notes import Notebook, Quote
from engine.chart.patients import Chart
from engine.records.tasks import TEMPORAL
from engine.staleness import graph_recipe
from engine.text.spans import Span
from engine.timeline.edges import (
    CONFLICT_TYPES,
    FACT_TYPES,
    ORDER_TYPES,
    Claim,
    Judgement,
    Replacement,
    is_one_thing,
)
from engine.timeline.graph.corrections import without
from engine.timeline.graph.facts import Disagreement, EvidenceGraph, Fact, Revision, RevisionKind
from engine.timeline.graph.notes import Days, event_of
from store import edges, results
from store.suspension import GATE_SUSPENDED
from store.tables import Closure, EdgeType, TargetKind
from store.view import View

MOST_GRAPHS = 200
OUT_OF_DATE = (
    "The record or the gate has changed since the notes were read. "
    "The next `chartproof precompute` reads them again."
)


class Shelf(StrEnum):
    ALL = "All"
    ORDERS = "Order of events"
    FACTS = "Facts"
    REVISIONS = "Revisions"
    WITHHELD = "Withheld"
    CONFLICTS = "Conflicts"
    CLOSED = "Closed or gone"


_SHELVES = {
    **dict.fromkeys(ORDER_TYPES, Shelf.ORDERS),
    **dict.fromkeys(FACT_TYPES.values(), Shelf.FACTS),
    **dict.fromkeys(CONFLICT_TYPES, Shelf.CONFLICTS),
    EdgeType.REVISES: Shelf.REVISIONS,
    EdgeType.ABSTAINED: Shelf.WITHHELD,
}


@dataclass(frozen=True)
class Provenance:
    chart: Chart

    @cached_property
    def links(self) -> dict[str, Link]:
        view, subject = self.chart.view, self.chart.subject
        closures = {closure.target: closure for closure in self._closures}
        found = [
            Link(edge.edge_id, Claim.stored_in(edge), edge.present, closures.get(edge.edge_id))
            for edge in edges.edges(view, [subject])
        ]
        untrue = {
            mention.evidence: link.id
            for link in found
            if isinstance(link.claim.content, Fact)
            and link.closure
            and not link.closure.valid_until
            for mention in link.claim.mentions
        }

        def undermined_by(link: Link) -> frozenset[str]:
            struck = [
                untrue.get(m.evidence) or self._struck_by(m.note_id, m.quote_digest)
                for m in link.claim.mentions
            ]
            needs_all = isinstance(link.claim.content, Fact | Replacement)
            is_spared = link.closure or (needs_all and not all(struck))
            return frozenset(() if is_spared else filter(None, struck))

        found.sort(key=lambda link: max(m.written_at for m in link.claim.mentions), reverse=True)
        return {link.id: replace(link, undermined=undermined_by(link)) for link in found}

    def state(self, link: Link) -> str:
        if link.closure:
            return wording.closed(link.closure.valid_until, self.chart.clock)
        if link.undermined:
            return "Rests on a closed claim"
        return "" if link.present else "No longer in the notes"

    def day(self, link: Link) -> str:
        return wording.days(*_days(link), self.chart.clock)

    def quotes(self, link: Link) -> list[Quote]:
        content = link.claim.content
        extra = content.evidence if isinstance(content, Judgement) else ()
        return Notebook(self.chart).quotes(link.claim.mentions, extra)

    def first_quotes(self, links: Collection[Link]) -> dict[str, Quote]:
        firsts = {link.id: link.claim.mentions[0] for link in links}
        notes = Notebook(self.chart).read({mention.note_id for mention in firsts.values()})
        return {
            key: Quote(m.note_id, *notes[m.note_id], m.sentence, (m.span,))
            for key, m in firsts.items()
            if m.note_id in notes
        }

    def marks_in(self, note_id: str) -> list[Span]:
        """Where a note mentions the facts that stand."""
        mentions = (mention for fact in self.graph.facts for mention in fact.mentions)
        return [mention.span for mention in mentions if mention.note_id == note_id]

    def notes_apart(self, link: Link, quote: str) -> str:
        """The note events in which this sentence tells of another episode of the same thing."""
        events = {
            event_of(mention.note_id)
            for other in self.links.values()
            if other.stands and other.claim.type is link.claim.type and quote in other.claim.quotes
            if is_one_thing(other.claim.ends[0], link.claim.ends[0])
            for mention in other.claim.mentions
        }
        return " ".join(sorted(events - {event_of(m.note_id) for m in link.claim.mentions}))

    def diagnostics(self, edge_id: str) -> str:
        claim = self.links[edge_id].claim
        parts = [f"Edge {edge_id}", claim.model]
        if isinstance(claim.content, Judgement):
            figures = {"confidence": claim.content.confidence, **claim.content.diagnostics}
            parts += (
                f"{name.replace('_', ' ')} {value if isinstance(value, str) else f'{value:.2f}'}"
                for name, value in figures.items()
                if value is not None
            )
        return " · ".join(parts)

    def shelves(self) -> dict[Shelf, list[Link]]:
        found: dict[Shelf, list[Link]] = {shelf: [] for shelf in Shelf}
        for link in sorted(self.links.values(), key=lambda link: _days(link)[1], reverse=True):
            found[Shelf.ALL].append(link)
            found[_SHELVES[link.claim.type] if link.stands else Shelf.CLOSED].append(link)
        return found

    @cached_property
    def graph(self) -> EvidenceGraph:
        """The evidence graph with every closure applied, without waiting for a run."""
        links = [link for link in self.links.values() if link.present]
        contents = [link.claim.content for link in links if link.stands]
        facts = [
            (link, link.claim.content) for link in links if isinstance(link.claim.content, Fact)
        ]
        # What is closed only from some day on still held before it.
        lapsed = [(link.claim.content, day) for link in links if (day := self._closed_from(link))]
        contents += [content for content, _ in lapsed if isinstance(content, Replacement)]
        contents += [
            replace(content, until=min(day, content.until or day))
            for content, day in lapsed
            if isinstance(content, Disagreement)
        ]
        revisions = {c.revision.old: c.revision for c in contents if isinstance(c, Replacement)}
        untrue = set()
        for link, fact in facts:
            ending = self._closed_from(link)
            if ending is None and not link.stands:
                untrue.add(fact.claim)
            elif ending and (
                fact.claim not in revisions or ending < revisions[fact.claim].effective.latest
            ):
                stop = Revision(
                    link.id, RevisionKind.STOPPED, fact.claim, None, Days.on(ending), ()
                )
                revisions[fact.claim] = stop
        disagreements = tuple(each for each in contents if isinstance(each, Disagreement))
        known = {fact.claim for _, fact in facts}
        untrue |= {end for r in revisions.values() for end in (r.old, r.new) if end} - known
        whole = EvidenceGraph(
            tuple(fact for _, fact in facts), tuple(revisions.values()), disagreements, ()
        )
        return without(whole, untrue)

    def link_of(self, fact: Fact) -> Link:
        return next(
            link for link in self.links.values() if link.present and link.claim.content is fact
        )

    def chains(self) -> Iterator[list[Link]]:
        """Each run of revisions in which one fact gave way to the next, oldest first."""
        steps = {
            content.revision.old: (link, content.revision.new)
            for link in self.links.values()
            if link.stands and isinstance(content := link.claim.content, Replacement)
        }
        followers = {new for _, new in steps.values()}
        for start in (old for old in steps if old not in followers):
            chain: list[Link] = []
            place: str | None = start
            while place in steps and steps[place][0] not in chain:
                link, place = steps[place]
                chain.append(link)
            yield chain

    def course(self, chain: list[Link]) -> str:
        """Such as: Pneumonia → heart failure → ended."""
        names = [chain[0].claim.ends[0], *(link.claim.ends[1] or "ended" for link in chain)]
        return wording.as_sentence(" → ".join(names))

    @property
    def caveat(self) -> str | None:
        """Why the edges may not be those of the notes as they stand."""
        view, subject = self.chart.view, self.chart.subject
        standing = results.standings(view, TEMPORAL, [subject]).get(subject)
        if not Notebook(self.chart).standing:
            return None
        if TEMPORAL in view.suspended:
            return GATE_SUSPENDED
        if standing is None:
            return "Not yet run: `chartproof precompute` reads these notes."
        recipe = None if view.known_at else graph_recipe(view)
        if results.touched_subjects(view, TEMPORAL, recipe, [subject]):
            return OUT_OF_DATE
        return standing.reason

    @cached_property
    def _closures(self) -> list[Closure]:
        return self.chart.view.closures([self.chart.subject])

    @cached_property
    def _struck(self) -> dict[str, Closure]:
        return {c.target: c for c in self._closures if c.target_kind is not TargetKind.EDGE}

    def _struck_by(self, note_id: str, quote: str) -> str | None:
        return next((each for each in (quote, event_of(note_id)) if each in self._struck), None)

    def _closed_from(self, link: Link) -> date | None:
        """The day from which a claim is closed, itself or through its sentences."""
        if link.stands:
            return None
        behind = (
            self._struck.get(m.quote_digest) or self._struck.get(event_of(m.note_id))
            for m in link.claim.mentions
        )
        closures = [link.closure] if link.closure else behind
        return max((c.valid_until.date() for c in closures if c and c.valid_until), default=None)


def _days(link: Link) -> tuple[date, date]:
    """The earliest and the latest day on which it began to hold, or else was last written."""
    content = link.claim.content
    if isinstance(content, Fact | Replacement):
        days = content.began if isinstance(content, Fact) else content.revision.effective
        return days.earliest, days.latest
    written = max(mention.written_at for mention in link.claim.mentions).date()
    return written, written


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def provenance(chart: Chart) -> Provenance:
    return Provenance(chart)


def some_graphs(view: View) -> list[EvidenceGraph]:
    """Those of a random sample of patients, since their numbers are hashes."""
    subjects = sorted(edges.subjects_with_edges(view))[:MOST_GRAPHS]
    return [Provenance(chart).graph for subject in subjects if (chart := Chart.find(view, subject))]
