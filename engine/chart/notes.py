"""A patient's notes: quoting them by offsets, and searching them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import polars as pl

from engine.assessment import Citation
from engine.chart import events
from engine.chart.events import Entry
from engine.chart.patients import Chart
from engine.records.notes import IS_NOTE, NOTE_ID
from engine.text.quotes import digest_quote
from engine.text.sentences import split_sentences
from engine.text.spans import Span
from engine.timeline.graph.mentions import Mention
from store.view import MARKS

OPENING = 140  # Characters.
PURGED = "This note was purged, and its text is gone."


@dataclass(frozen=True)
class Quote:
    """A stretch of one note version, and the words to highlight in it."""

    note_id: str
    entry: Entry
    text: str  # The whole note.
    sentence: Span
    marks: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        if self.entry.is_purged:  # The offsets point into words that are gone.
            vars(self).update(text=PURGED, sentence=Span(0, len(PURGED)), marks=())

    @property
    def digest(self) -> str:
        return digest_quote(self.sentence.of(self.text))


@dataclass(frozen=True)
class Notebook:
    chart: Chart

    @cached_property
    def standing(self) -> list[str]:
        """The ids of the notes as they stand, the latest first."""
        return (
            events.current(self.chart)
            .filter(IS_NOTE)
            .select(NOTE_ID)
            .to_series()
            .reverse()
            .to_list()
        )

    @property
    def every_version(self) -> list[str]:
        return events.versions(self.chart).filter(IS_NOTE).select(NOTE_ID).to_series().to_list()

    def read(self, note_ids: Collection[str]) -> dict[str, tuple[Entry, str]]:
        """Each of those versions that may be seen, with its text."""
        halves = {note_id: note_id.split(":") for note_id in note_ids}
        citations = {
            Citation(int(event), int(version)): key for key, (event, version) in halves.items()
        }
        entries = events.cited(self.chart, citations)
        texts = self.chart.view.note_texts([entry.note or "" for entry in entries.values()])
        return {
            citations[citation]: (entry, texts.get(entry.note or "", ""))
            for citation, entry in entries.items()
            if entry.is_purged or entry.note in texts
        }

    def quotes(self, mentions: Iterable[Mention], extra: Collection[Span] = ()) -> list[Quote]:
        """One quote for each sentence. `extra` spans are highlighted too, in a single note."""
        ordered = sorted(
            mentions, key=lambda mention: (mention.written_at, mention.note_id, mention.span)
        )
        notes = self.read({mention.note_id for mention in ordered})
        found = []
        for (note_id, sentence), together in groupby(ordered, lambda m: (m.note_id, m.sentence)):
            if note_id in notes:
                marks = (*(mention.span for mention in together), *extra)
                found.append(Quote(note_id, *notes[note_id], sentence, marks))
        return found

    def sentences(self, note_ids: Collection[str] | None = None) -> Iterator[Quote]:
        wanted = self.standing if note_ids is None else note_ids
        notes = self.read(wanted)
        for note_id in (each for each in wanted if each in notes):
            entry, text = notes[note_id]
            yield from (Quote(note_id, entry, text, sentence) for sentence in split_sentences(text))

    def openings(self, part: slice) -> list[Quote]:
        """How each of these standing notes begins."""
        notes = self.read(self.standing[part])
        return [
            Quote(note_id, *notes[note_id], _opening(notes[note_id][1]))
            for note_id in self.standing[part]
        ]

    def search(self, words: str) -> list[Quote]:
        """For each note that has all of the words, the sentence with the most of them."""
        standing = events.current(self.chart).filter(IS_NOTE, purged=False).reverse()
        marked = self.chart.view.search_notes(standing["text_value"].to_list(), words)
        hits = standing.filter(pl.col("text_value").is_in(list(marked))).select(NOTE_ID).to_series()
        notes, found = self.read(hits.to_list()), []
        for note_id in hits:
            entry, text = notes[note_id]
            marks = _spans_of_marks(marked[entry.note or ""], text)
            best = max(split_sentences(text), key=lambda s: sum(map(s.overlaps, marks)))
            found.append(Quote(note_id, entry, text, best, marks))
        return found


def _opening(text: str) -> Span:
    """It ends between words, since half of a number would read as another number."""
    start = len(text) - len(text.lstrip())
    if len(text) - start <= OPENING:
        return Span(start, len(text))
    return Span(start, start + len(text[start : start + OPENING + 1].rsplit(maxsplit=1)[0]))


def _spans_of_marks(marked: str, text: str) -> tuple[Span, ...]:
    if any(mark in text for mark in MARKS):
        return ()
    ends = [place for place, character in enumerate(marked) if character in MARKS]
    offsets = [place - earlier_marks for earlier_marks, place in enumerate(ends)]
    return tuple(map(Span, offsets[::2], offsets[1::2]))
