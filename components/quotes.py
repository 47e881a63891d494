"""Words of a note, highlighted where they stand. They are never anything but text."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from components.markup import Html, div, join, scrolling, span, tag
from engine.chart.notes import Quote
from engine.text.spans import Span

CONTEXT = 160  # Characters on each side of a quoted sentence.
CONTEXT_LINES = 3


def highlighted(text: str, marks: Collection[Span], within: Span | None = None) -> Html:
    start, end = within or (0, len(text))
    cuts = sorted({start, end, *(min(max(edge, start), end) for mark in marks for edge in mark)})
    pieces = (Span(*ends) for ends in pairwise(cuts))
    return join(
        *(
            tag("mark", "", piece.of(text)) if any(map(piece.overlaps, marks)) else piece.of(text)
            for piece in pieces
        )
    )


def sentence(quote: Quote) -> Html:
    return span("cp-quote", "“", highlighted(quote.text, quote.marks, quote.sentence), "”")


def in_context(quote: Quote) -> Html:
    """The sentence, between as much of its note as helps to read it."""
    text, (first, last) = quote.text, quote.sentence
    start = 0 if first <= CONTEXT else text.find(" ", first - CONTEXT, first) + 1 or first
    end = (
        len(text)
        if last + CONTEXT >= len(text)
        else max(text.rfind(" ", last, last + CONTEXT), last)
    )
    # A few short lines would push the sentence out of its box.
    start = first - len("\n".join(text[start:first].split("\n")[-CONTEXT_LINES:]))
    end = last + len("\n".join(text[last:end].split("\n")[:CONTEXT_LINES]))
    before, after = Span(start, first), Span(last, end)
    return div(
        "",
        div("cp-heading", f"{quote.entry.name}, {quote.entry.when}"),
        scrolling(
            "cp-note",
            span("cp-around", "…" * (start > 0), highlighted(text, quote.marks, before)),
            tag("strong", "", highlighted(text, quote.marks, quote.sentence)),
            span("cp-around", highlighted(text, quote.marks, after), "…" * (end < len(text))),
        ),
        div("cp-small", quote.entry.origin),
    )


def side_by_side(quotes: Sequence[Quote]) -> Html:
    return div("cp-sides", *map(in_context, quotes))
