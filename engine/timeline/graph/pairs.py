"""The diagnosis and treatment pairs whose order a temporal gate is asked to judge."""

import re
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass

from engine.text.assertion import ParsedText
from engine.text.concepts import Concept, ConceptKind
from engine.text.spans import Span
from engine.timeline.graph.mentions import AFFIRMING, Mention
from engine.timeline.graph.notes import Note

_PARAGRAPH_BREAK = re.compile(r"(?>\r\n|[\r\n])[ \t]*[\r\n]|\u2029")
_MOST_FOR_A_TREATMENT = 3  # the nearest diagnoses: a problem list is not a story


@dataclass(frozen=True, slots=True)
class CandidatePair:
    """All three spans are offsets into the note."""

    diagnosis: Mention
    treatment: Mention
    passage: Span


def candidate_pairs(note: Note, mentions: Iterable[Mention]) -> list[CandidatePair]:
    """Each treatment with the diagnoses of its sentence or, failing that, of the ones beside it."""
    affirmed = [
        mention
        for mention in mentions
        if mention.note_id == note.note_id and mention.stance in AFFIRMING
    ]
    diagnoses: dict[Span, list[Mention]] = {}
    for mention in sorted(affirmed, key=lambda mention: mention.span):
        if mention.concept.kind is ConceptKind.DIAGNOSIS:
            diagnoses.setdefault(mention.sentence, []).append(mention)
    neighbours = _neighbours(ParsedText(note.text))
    pairs: dict[tuple[Concept, Concept, Span], CandidatePair] = {}
    for treatment in affirmed:
        if treatment.concept.kind is not ConceptKind.TREATMENT:
            continue
        near = diagnoses.get(treatment.sentence) or [
            diagnosis
            for sentence in neighbours.get(treatment.sentence, [])
            for diagnosis in diagnoses.get(sentence, [])
        ]
        # A pasted list without a full stop may be one sentence with thousands of them.
        place = bisect(near, treatment.span.start, key=lambda other: other.span.start)
        near = near[max(0, place - _MOST_FOR_A_TREATMENT) : place + _MOST_FOR_A_TREATMENT]
        nearest = sorted(near, key=lambda other: abs(other.span.start - treatment.span.start))
        for diagnosis in nearest[:_MOST_FOR_A_TREATMENT]:
            first, last = sorted([diagnosis.sentence, treatment.sentence])
            passage = Span(first.start, last.end)
            key = (diagnosis.concept, treatment.concept, passage)
            pairs.setdefault(key, CandidatePair(diagnosis, treatment, passage))
    return list(pairs.values())


def _neighbours(parsed: ParsedText) -> dict[Span, list[Span]]:
    """The sentences next to each one, within its paragraph and section."""
    neighbours: dict[Span, list[Span]] = {sentence: [] for sentence in parsed.sentences}
    for first, second in zip(parsed.sentences, parsed.sentences[1:], strict=False):
        same_section = parsed.section_at(first.start) == parsed.section_at(second.start)
        if same_section and not _PARAGRAPH_BREAK.search(parsed.text, first.end, second.start):
            neighbours[first].append(second)
            neighbours[second].append(first)
    return neighbours
