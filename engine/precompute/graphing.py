"""Builds each patient's evidence graph, and gives the edges that differ from those published."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine.precompute.assessing import Row
from engine.precompute.gate_training import live_gate
from engine.progress import Progress
from engine.records.notes import IS_NOTE, current_notes
from engine.records.tasks import TEMPORAL
from engine.text.concepts import CodeName, ConceptKind, Vocabulary
from engine.text.terminology import name_in_product, name_in_title
from engine.timeline.closing import Corrections
from engine.timeline.edges import Claim
from engine.timeline.gates.verdict import Gate, Pair
from engine.timeline.graph.build import build_graph
from engine.timeline.graph.extraction import extract_mentions
from engine.timeline.graph.notes import Note, event_of
from engine.timeline.ordering import Orders, distinct_pairs
from engine.timeline.resolution import claims_of, resolve
from store import edges, tables
from store.errors import BadInput, ChartproofError
from store.new_names import new_names, subjects_whose_notes_have
from store.results import has_run
from store.sensitivity import is_sensitive
from store.shards import Kind
from store.tables import BatchRow, Closure, Edge, Family, Standing, Status
from store.view import View

NAMED_KINDS = {Kind.DIAGNOSIS: ConceptKind.DIAGNOSIS, Kind.MEDICATION: ConceptKind.TREATMENT}
Rows = dict[type[BatchRow], list[Row]]


@dataclass(frozen=True)
class GraphRun:
    view: View
    recipe: str
    progress: Progress

    def reached_by_new_names(self) -> set[int]:
        """Another patient's record may bring a name that makes a concept of these ones' words."""
        names = new_names(self.view) if has_run(self.view, TEMPORAL) else []
        shortened = {short(name) for name in names for short in (name_in_title, name_in_product)}
        return subjects_whose_notes_have(self.view, list(filter(None, shortened)))

    def ready_for_threads(self) -> None:
        """From Python 3.12 a cached property has no lock, so each would open a gate of its own."""
        _ = self._gate, self._vocabulary

    def results(self, subjects: Collection[int]) -> Rows:
        notes = current_notes(self.view, subjects)
        rows: Rows = defaultdict(list)
        held, closures = defaultdict(list), defaultdict(list)
        for edge in edges.edges_to_resolve(self.view, subjects):
            held[edge.subject_id].append(edge)
        for closure in self.view.closures(subjects):
            closures[closure.subject_id].append(closure)
        for_anyone = replace(self.view, restricted=True).versions(Family.EVENTS, subjects, IS_NOTE)
        permitted = set(map(str, for_anyone["event_id"]))
        for subject in subjects:
            failure = None
            if notes[subject] or held[subject]:
                failure = self._add(
                    rows, subject, notes[subject], held[subject], closures[subject], permitted
                )
            rows[Standing].append(self._standing(subject, failure))
        return rows

    def pairs(self, subjects: Collection[int]) -> Iterator[Pair]:
        """What the gate would be asked about these patients, closures aside."""
        for notes in current_notes(self.view, subjects).values():
            texts = {note.note_id: note.text for note in notes}
            mentions = {note.note_id: extract_mentions(note, self._vocabulary) for note in notes}
            for each in distinct_pairs(notes, mentions):
                yield Pair(texts[each.treatment.note_id], each.diagnosis.span, each.treatment.span)

    def _add(
        self,
        rows: Rows,
        subject: int,
        notes: list[Note],
        held: list[Edge],
        closures: list[Closure],
        permitted: set[str],
    ) -> str | None:
        """Add one patient's rows, and say why if some or all could not be made."""
        try:
            claims, orders = self._claims(subject, notes, held, closures)
        except (ChartproofError, MemoryError):
            raise
        except Exception as error:  # Only its type is kept: a message may quote a note.
            return f"The notes could not be read ({type(error).__name__})."
        sensitive = {note.note_id for note in notes if event_of(note.note_id) not in permitted}
        closed = {closure.target for closure in closures if closure.valid_until is None}
        rows[Edge] += _changes(subject, claims, held, sensitive, closed)
        rows[tables.Note] += [
            {"subject_id": subject, "sha256": key, "text": text}
            for key, text in orders.exchanges.items()
        ]
        return orders.failure

    def _claims(
        self, subject: int, notes: list[Note], held: list[Edge], closures: list[Closure]
    ) -> tuple[dict[str, Claim], Orders]:
        before = {edge.edge_id: Claim.stored_in(edge) for edge in held}
        corrections = Corrections.of(closures, before)
        mentions = {
            note.note_id: list(
                filter(corrections.is_read, extract_mentions(note, self._vocabulary))
            )
            for note in notes
        }
        orders = Orders(
            [before[edge.edge_id] for edge in held if edge.present],
            [claim for _, claim in corrections.closed],
        )
        if pairs := distinct_pairs(notes, mentions):
            if isinstance(gate := self._gate, str):
                orders.fail(pairs, gate)
            else:
                orders.judge(gate, pairs, {note.note_id: note.text for note in notes})
        kept = (m for own in mentions.values() for m in own if corrections.is_built_on(m))
        graph = build_graph(kept, orders=orders.answered)
        return resolve(subject, [*claims_of(graph), *orders.with_rivals()], before), orders

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        kinds = self.view.distinct(["code", "kind"], list(NAMED_KINDS))
        named = kinds.join(self.view.codes(kinds["code"].to_list()), "code").drop_nulls("name")
        return Vocabulary(
            CodeName(name, NAMED_KINDS[kind]) for name, kind in named.select("name", "kind").rows()
        )

    @cached_property
    def _gate(self) -> Gate | str:
        """Or why there is none. Facts are published all the same."""
        try:
            return live_gate(self.view, self.progress)
        except BadInput as error:
            return str(error)

    def _standing(self, subject: int, failure: str | None) -> Row:
        return dict.fromkeys(Standing.model_fields) | {
            "subject_id": subject,
            "task": TEMPORAL,
            "seen_seq": self.view.seq,
            "recipe": self.recipe,
            "status": Status.FAILED if failure else Status.ANSWERED,
            "reason": failure,
            "undecided": False,
        }


def _changes(
    subject: int,
    claims: dict[str, Claim],
    held: Sequence[Edge],
    sensitive: set[str],
    closed: set[str],
) -> Iterator[Row]:
    before = {edge.edge_id: edge.model_dump(exclude=set(BatchRow.model_fields)) for edge in held}
    for edge_id, claim in claims.items():
        was_sensitive = edge_id in before and before[edge_id]["sensitive"]
        row = {
            "subject_id": subject,
            "edge_id": edge_id,
            "type": claim.type,
            "present": True,
            "sensitive": was_sensitive
            or any(mention.note_id in sensitive for mention in claim.mentions)
            or is_sensitive("; ".join(filter(None, claim.ends))),
            "model": claim.model,
            "detail": claim.detail,
        }
        if row != before.get(edge_id):
            yield row
    for edge_id, row in before.items():
        if row["present"] and edge_id not in claims and edge_id not in closed:
            yield row | {"present": False}
