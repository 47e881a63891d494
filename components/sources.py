"""The source behind a claim, with what the viewer may do about it."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from components import quotes
from components.identity import current_person, log_once
from components.markup import div, join, scrolling, show, span, table, tag, theme_mark
from components.reviewing import draw_actions
from engine.chart.events import Entry, note_text
from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.chart.wording import UNDATED
from engine.review.targets import Matter, matters_in, reference
from engine.text.spans import Span
from store.access import Use
from store.tables import TargetKind

HEADINGS = ["When", "What", "Result", "Usual range", "Remark", "Available", "From"]
MOST_QUOTES = 4


@st.dialog("Source", width="large")
def open_source(
    chart: Chart, title: str, entries: Sequence[Entry], marks: Sequence[Span] = ()
) -> None:
    """Rows as the extract gave them, and the text of those that are notes."""
    current_person()  # A dialog runs without its page, and so without the page's check.
    log_once(
        chart.view, Use.VIEW, "a source", ", ".join(e.origin for e in entries[:1]), [chart.subject]
    )
    rows = list(dict.fromkeys(replace(entry, span=None) for entry in entries))
    show(theme_mark(), tag("strong", "", title), _rows(rows))
    for row in rows:
        if text := note_text(chart, row):
            cited = [Span(*e.span) for e in entries if e.span and e.note == row.note]
            show(scrolling("cp-note", quotes.highlighted(text, cited or marks)))
    if matters := matters_in(chart, entries):
        chosen = 0
        if len(matters) > 1:
            titles = [matter.title for matter in matters]
            chosen = st.selectbox(
                "Is one of these wrong?", range(len(titles)), format_func=titles.__getitem__
            )
        draw_actions(chart, matters[chosen])


@st.dialog("Source", width="large")
def open_matter(chart: Chart, matter: Matter) -> None:
    current_person()
    draw_matter(chart, matter)


def draw_matter(chart: Chart, matter: Matter, in_queue: bool = False) -> None:
    log_once(chart.view, Use.VIEW, "a source", reference(chart, matter.target), [chart.subject])
    shown, left_out = matter.quotes, len(matter.quotes) - MOST_QUOTES
    if left_out > 0:
        shown = (shown[0], *shown[1 - MOST_QUOTES :])
    show(
        theme_mark(),
        tag("h2", "cp-question", matter.title),
        div("", matter.explanation),
        _rows(matter.entries) if matter.entries else None,
        quotes.side_by_side(shown),
        div("cp-muted", f"{left_out:,} mentions between the first and these are not shown.")
        if left_out > 0
        else None,
    )
    for entry in matter.entries:
        if text := note_text(chart, entry):
            show(scrolling("cp-note", text))
    if matter.target.kind is TargetKind.EDGE:
        figures = provenance(chart).diagnostics(matter.target.id)
        show(tag("details", "cp-small", tag("summary", "", "How it was found"), figures))
    draw_actions(chart, matter, in_queue)


def _rows(entries: Sequence[Entry]) -> str:
    return scrolling("cp-scroll", table(HEADINGS, [_cells(entry) for entry in entries]))


def _cells(entry: Entry) -> list[str]:
    code = "" if entry.code in entry.name else entry.code
    what = join(entry.name, span("cp-muted", f" {code}"))
    available = "" if entry.available in (entry.when, UNDATED) else entry.available
    origin = div("cp-muted", entry.origin)
    return [entry.when, what, entry.result, entry.usual_range, entry.remark, available, origin]
