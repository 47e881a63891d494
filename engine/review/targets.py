"""What can be disputed or closed: an edge, an event, a sentence, or an item of evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from engine.assessment import Evidence
from engine.chart import events
from engine.chart.claims import claims
from engine.chart.events import Entry
from engine.chart.notes import Notebook, Quote
from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.records.features import FAMILIES, Feature
from engine.records.notes import IS_NOTE
from engine.text.quotes import Passage
from engine.text.sentences import split_sentences
from engine.text.spans import Span
from engine.timeline.edges import Replacement
from engine.timeline.graph.facts import Fact
from store import edges
from store.errors import BadInput
from store.tables import TargetKind
from store.view import View

NOTHING_ON_RECORD = "The model was given no record of this kind."


@dataclass(frozen=True)
class Target:
    kind: TargetKind
    id: str


@dataclass(frozen=True)
class Matter:
    """A target, with the sources that a reviewer judges it by."""

    target: Target
    title: str
    entries: tuple[Entry, ...] = ()
    quotes: tuple[Quote, ...] = ()
    explanation: str = ""
    passages: tuple[Passage, ...] = ()  # The words that no method reads once it is closed.
    is_restated: bool = False  # Closed, and since stated in other words, which can be closed too.

    @property
    def is_purged(self) -> bool:
        return any(entry.is_purged for entry in self.entries)

    @classmethod
    def of_event(cls, entry: Entry) -> "Matter":
        title = ": ".join(part for part in (entry.name, entry.result) if part)
        return cls(
            Target(TargetKind.EVENT, str(entry.event_id)), f"{title} ({entry.when})", (entry,)
        )

    @classmethod
    def of_sentence(cls, quote: Quote) -> "Matter":
        title = " ".join(quote.sentence.of(quote.text).split())
        passage = Passage.of(quote.text, quote.sentence)
        return cls(
            Target(TargetKind.SENTENCE, passage.quote),
            f"“{title}”",
            (),
            (quote,),
            passages=(passage,),
        )


def find_matter(chart: Chart, target: Target) -> Matter | None:
    """None if it is not in this patient's record, or may not be seen."""
    if target.kind is TargetKind.EDGE:
        return _edge(chart, target)
    if target.kind is TargetKind.EVENT:
        entry = events.latest(chart, int(target.id))
        return Matter.of_event(entry) if entry else None
    if target.kind is TargetKind.SENTENCE:
        notebook = Notebook(chart)
        for note_ids in (notebook.standing, notebook.every_version):
            if quotes := [q for q in notebook.sentences(note_ids) if q.digest == target.id]:
                return replace(Matter.of_sentence(quotes[0]), quotes=tuple(quotes))
        return None
    if target.id.count("|") < 2 or Feature.parse(target.id).family not in FAMILIES:
        return None
    absent = Evidence(feature=target.id, weight=0, cites=())
    return next((absence(target.id, claim.text) for claim in claims(chart, [absent])), None)


def require_matter(chart: Chart, target: Target) -> Matter:
    if matter := find_matter(chart, target):
        return matter
    raise BadInput("That is not in this patient's record. Check the id.")


def matters_in(chart: Chart, entries: Sequence[Entry]) -> list[Matter]:
    """Each event, and each sentence of a note, once. The cited sentences come first."""
    quotes = [quote for entry in entries for quote in cited_sentences(chart, entry)]
    found = [Matter.of_sentence(quote) for quote in quotes]
    for entry in entries:
        found += [Matter.of_event(entry), *map(Matter.of_sentence, _sentences(chart, entry))]
    first: dict[Target, Matter] = {}
    for matter in found:
        first.setdefault(matter.target, matter)
    return list(first.values())


def cited_sentences(chart: Chart, entry: Entry) -> list[Quote]:
    if not entry.span:
        return []
    return [q for q in _sentences(chart, entry) if q.sentence.overlaps(Span(*entry.span))]


def _sentences(chart: Chart, entry: Entry) -> list[Quote]:
    text = events.note_text(chart, entry) or ""
    return [Quote("", entry, text, span) for span in split_sentences(text)]


def closable(chart: Chart) -> Iterable[Matter]:
    """What stands, and the notes that the source took back, which can still be purged."""
    standing = events.current(chart)
    matters = matters_in(chart, events.entries(chart, standing))
    notes = events.versions(chart).filter(IS_NOTE)
    for event_id in sorted(set(notes["event_id"]) - set(standing["event_id"])):
        if entry := events.latest(chart, event_id):
            matters.append(Matter.of_event(replace(entry, result="taken back by the source")))
    return matters


def absence(feature: str, title: str) -> Matter:
    return Matter(Target(TargetKind.EVIDENCE, feature), title, explanation=NOTHING_ON_RECORD)


def _edge(chart: Chart, target: Target) -> Matter | None:
    graph = provenance(chart)
    link = graph.links.get(target.id)
    if link is None:
        return None
    quotes = graph.quotes(link)
    # A fact takes its own words with it and a revision its sentences. An order or an implied
    # ending is only a reading of words that stay true.
    match link.claim.content:
        case Fact():
            passages = {Passage.of(q.text, q.sentence, mark) for q in quotes for mark in q.marks}
        case Replacement(naming=naming) if naming:
            passages = {Passage.of(quote.text, quote.sentence) for quote in quotes}
        case _:
            passages = set()
    passages = {each._replace(spared=graph.notes_apart(link, each.quote)) for each in passages}
    passages |= {Passage(*each) for each in link.closure.passages} if link.closure else set()
    return Matter(
        target,
        link.statement,
        (),
        tuple(quotes),
        link.reason,
        tuple(sorted(passages)),
        bool(link.restatements),
    )


def reference(chart: Chart, target: Target) -> str:
    """How the command line names a target. An edge's id is enough by itself."""
    if target.kind is TargetKind.EDGE:
        return target.id
    return f"{target.kind}:{chart.subject}:{target.id}"


def dereference(view: View, written: str) -> tuple[Chart, Target]:
    kind, _, rest = written.partition(":")
    subject, _, target_id = rest.partition(":")
    if rows := edges.edge_rows(view, written):
        found = Chart.find(view, rows[0].subject_id), Target(TargetKind.EDGE, written)
    elif (
        kind in set(TargetKind)
        and _is_id(subject)
        and (kind != TargetKind.EVENT or _is_id(target_id))
    ):
        found = Chart.find(view, int(subject)), Target(TargetKind(kind), target_id)
    else:
        found = None, Target(TargetKind.EDGE, written)
    if found[0] is None:
        raise BadInput(
            "Nothing has that id. `chartproof edges` and `chartproof review find` list ids."
        )
    return found[0], found[1]


def _is_id(text: str) -> bool:
    return text.isascii() and text.removeprefix("-").isdigit() and abs(int(text[:21])) < 2**63
