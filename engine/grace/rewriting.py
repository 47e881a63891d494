"""Edited text that still knows where each of its words came from, and abbreviations spelt out."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from engine.text.spans import Span
from engine.text.words import read_rules

DATA = Path(__file__).parent / "data"


class Edit(NamedTuple):
    span: Span
    replacement: str


class Rewritten:
    """Of two edits that overlap, the one given first is made, so a mask is never lost.

    >>> Rewritten("c/o Dell", [Edit(Span(2, 8), "[NAME]"), Edit(Span(0, 3), "complains")]).text
    'c/[NAME]'
    """

    def __init__(self, original: str, edits: Iterable[Edit]) -> None:
        self._stretches: list[tuple[Span, Span]] = []  # Of each edit: in the new text, in the old.
        pieces, position, length = [], 0, 0
        made: list[Edit] = []
        for edit in edits:
            place = bisect_right(made, edit)
            if not any(edit.span.overlaps(e.span) for e in made[max(place - 1, 0) : place + 1]):
                made.insert(place, edit)
        for span, replacement in made:
            start = length + span.start - position
            pieces += [original[position : span.start], replacement]
            position, length = span.end, start + len(replacement)
            self._stretches.append((Span(start, length), span))
        self.text = "".join(pieces) + original[position:]

    def source_of(self, span: Span) -> Span:
        """
        >>> note = Rewritten("hx of sz today", abbreviations("hx of sz today"))
        >>> note.text, note.source_of(Span(11, 18)), note.source_of(Span(19, 24))
        ('history of seizure today', Span(start=6, end=8), Span(start=9, end=14))
        """
        return Span(self._origin(span.start).start, self._origin(span.end - 1).end)

    def _origin(self, position: int) -> Span:
        index = bisect_right(self._stretches, position, key=lambda stretch: stretch[0].start)
        if index == 0:
            return Span(position, position + 1)
        new, old = self._stretches[index - 1]
        return old if position < new.end else Span(0, 1).shifted(old.end + position - new.end)


def abbreviations(text: str) -> Iterator[Edit]:
    pattern, any_case, capitals = _abbreviations()
    for match in pattern.finditer(text):
        words = capitals.get(match[0]) or any_case.get(match[0].lower(), match[0])
        if text[match.start() - 1 : match.start()].isdigit():
            words = f" {words}"
        if text[match.end() : match.end() + 1].isalnum():
            words = f"{words} "
        yield Edit(Span(*match.span()), words)


@cache
def _abbreviations() -> tuple[re.Pattern[str], dict[str, str], dict[str, str]]:
    tables = read_rules(DATA / "abbreviations.toml")
    any_case, capitals = (
        "|".join(map(re.escape, sorted(tables[name], key=len, reverse=True)))
        for name in ("any_case", "capitals")
    )
    pattern = rf"(?<![^\W\d])(?:(?i:{any_case})|{capitals})(?:(?<=/)|(?![^\W\d]))(?! joint)"
    return re.compile(pattern), tables["any_case"], tables["capitals"]
