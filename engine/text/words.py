"""Words and punctuation marks with their offsets, and look-up of phrases among them."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from engine.text.spans import Span, fold_case

DATA = Path(__file__).parent / "data"

# Hyphens and quotation marks are no words, so "rule-out" and "rule out" are one phrase.
_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)+|[^\W_]+(?:['\u2019][^\W_]+)?|->|[,;:()\[\]?/+&$\u2192]")

Meaning = TypeVar("Meaning")


def read_rules(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def split_words(text: str, within: Span) -> tuple[list[str], list[Span]]:
    """The lower-cased words of a stretch of text, and where each stands in the whole text."""
    matches = match_words(within.of(text))
    spans = [Span(within.start + match.start(), within.start + match.end()) for match in matches]
    return [match[0] for match in matches], spans


def match_words(text: str) -> list[re.Match[str]]:
    """For a caller that needs the places of only a few words: making a span of each is slow."""
    return list(_WORD.finditer(_folded(text)))


def words_of(phrase: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_folded(phrase)))


def _folded(text: str) -> str:
    return fold_case(text).replace("\u2019", "'")


def listed(phrases: str) -> list[str]:
    """The phrases of a data file's entry, which parts them with bars and line breaks."""
    return [phrase.strip() for phrase in re.split(r"[|\n]", phrases) if phrase.strip()]


class Phrases(Generic[Meaning]):
    """Phrases with their meanings. At any place, the longest phrase is the one that matches."""

    def __init__(self) -> None:
        self._meanings: dict[tuple[str, ...], list[Meaning]] = {}
        self._longest: dict[str, int] = {}

    def add(self, words: tuple[str, ...], meaning: Meaning) -> None:
        self._meanings.setdefault(words, []).append(meaning)
        self._longest[words[0]] = max(len(words), self._longest.get(words[0], 0))

    def match(self, words: Sequence[str], position: int) -> tuple[int, list[Meaning]]:
        """The length and meanings of the phrase that starts at a position; 0 if none does."""
        if words[position] not in self._longest:
            return 0, []
        longest = min(self._longest[words[position]], len(words) - position)
        for length in range(longest, 0, -1):
            if meanings := self._meanings.get(tuple(words[position : position + length])):
                return length, meanings
        return 0, []
