"""Summarises an episode's notes by choosing sentences, so that every word still has its source."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import polars as pl

from engine.assessment import Citation
from engine.llm.exchange import Prompt, load_prompt
from engine.records.as_of import AsOf
from engine.records.features import placed
from engine.text.assertion import ParsedText
from engine.text.cues import Modifier, find_scopes
from engine.text.sections import SectionKind
from engine.text.spans import Span
from engine.text.words import split_words
from store.shards import Kind

if TYPE_CHECKING:
    from engine.llm.client import ChatClient

LATEST_NOTES = 6
SUMMARY_WORDS = 300
LONGEST_SENTENCE = 80  # Words.
MOST_SENTENCES_OFFERED = 200
SHORTEST_WORD = 3
# Most telling first. Other sections repeat the coded record, or are not about the patient's state.
SECTIONS = (
    *(SectionKind.ASSESSMENT, SectionKind.SOCIAL_HISTORY, SectionKind.COURSE),
    *(SectionKind.COMPLAINT, SectionKind.PRESENT_ILLNESS, SectionKind.OTHER, SectionKind.PLAN),
    *(SectionKind.PAST_HISTORY, SectionKind.EXAMINATION, SectionKind.RESULTS),
)
MARKS = {
    Modifier.OTHER_PERSON: "relative's ",
    Modifier.HYPOTHETICAL: "in case of ",
    Modifier.NEGATED: "no ",
}


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    cite: Citation


def summaries(
    record: AsOf, chat: "ChatClient | None"
) -> tuple[dict[int, list[Sentence]], dict[int, str]]:
    """Each case's summary, and why the chat model gave none where it failed."""
    offered = _sentences(record)
    failures = {}
    if chat and (prompts := _prompts(offered)):
        from engine.kameleon.replies import ChosenSentences

        replies = chat.ask(list(prompts.values()), ChosenSentences)
        for case, reply in zip(prompts, replies, strict=True):
            own = dict(enumerate(offered.pop(case), start=1))
            if hasattr(reply, "cause"):
                failures[case] = f"The notes were not summarised: {reply.cause}."
            elif not reply.content.sentences or not own.keys() >= set(reply.content.sentences):
                failures[case] = "The notes were not summarised: the reply cited no real sentence."
            else:
                offered[case] = [own[number] for number in dict.fromkeys(reply.content.sentences)]
    return {case: _fitting(own) for case, own in offered.items()}, failures


def summary_prompts(record: AsOf) -> dict[int, Prompt]:
    return _prompts(_sentences(record))


def _prompts(offered: dict[int, list[Sentence]]) -> dict[int, Prompt]:
    """For the cases whose sentences do not all fit."""
    return {
        case: load_prompt("note_summary").fill(sentences=numbered(s.text for s in own))[0]
        for case, own in offered.items()
        if len(_fitting(own)) < len(own)
    }


@lru_cache(maxsize=16_384)
def note_terms(sentence: str) -> frozenset[str]:
    """Its words and pairs of words, each marked where the sentence does not affirm it.

    >>> sorted(note_terms("Denies chest pain."))
    ['no chest', 'no chest pain', 'no denies', 'no denies chest', 'no pain']
    """
    whole = Span(0, len(sentence))
    scopes, marked = find_scopes(sentence, whole), []
    for word, span in zip(*split_words(sentence, whole), strict=True):
        if word.isalpha() and len(word) >= SHORTEST_WORD:
            modifiers = {scope.modifier for scope in scopes if scope.governs(span)}
            marked.append((next((MARKS[m] for m in MARKS if m in modifiers), ""), word))
    pairs = {f"{mark}{one} {two}" for (mark, one), (same, two) in pairwise(marked) if mark == same}
    return frozenset({mark + word for mark, word in marked} | pairs)


def numbered(texts: Iterable[str]) -> str:
    return "\n".join(f"[{number}] {text}" for number, text in enumerate(texts, start=1))


def _sentences(record: AsOf) -> dict[int, list[Sentence]]:
    """Each case's distinct sentences: by section, and then from the latest note back."""
    notes = replace(record, events=record.events.filter(kind=Kind.NOTE))
    if notes.events.is_empty():
        return {}
    latest = placed(notes).filter("recent").reverse()
    latest = latest.filter(pl.int_range(pl.len()).over("case") < LATEST_NOTES)
    read = replace(record, events=latest).notes.select("case", "event_id", "version", "text")
    ranked: dict[int, dict[str, tuple[int, Sentence]]] = {}
    for case, event, version, text in read.iter_rows():
        for rank, span in _telling(text):
            words = " ".join(span.of(text).split())
            sentence = Sentence(words, Citation(event, version, (span.start, span.end)))
            ranked.setdefault(case, {}).setdefault(words.lower(), (rank, sentence))
    return {
        case: [s for _, s in sorted(own.values(), key=lambda each: each[0])][
            :MOST_SENTENCES_OFFERED
        ]
        for case, own in ranked.items()
    }


def _telling(text: str) -> Iterable[tuple[int, Span]]:
    parsed = ParsedText(text)
    for whole in parsed.sentences:
        section = parsed.section_at(whole.start)
        words, spans = split_words(text, Span(max(whole.start, section.heading.end), whole.end))
        figures = sum(word[0].isdigit() for word in words)
        is_prose = figures < len(words) / 6 + 1 and any(word.isalpha() for word in words)
        if section.kind in SECTIONS and is_prose:
            end = spans[LONGEST_SENTENCE].end if len(spans) > LONGEST_SENTENCE else whole.end
            yield SECTIONS.index(section.kind), Span(spans[0].start, end)


def _fitting(sentences: list[Sentence]) -> list[Sentence]:
    words = 0
    for count, sentence in enumerate(sentences):
        words += sentence.text.count(" ") + 1
        if words > SUMMARY_WORDS:
            return sentences[:count]
    return sentences
