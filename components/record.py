"""The coded record over a period: its figure, and the list of its events."""

import streamlit as st

from components.events import draw_events
from components.identity import log_once
from components.markup import notice, show, span
from components.rows import one_page
from components.timeline import draw_timeline
from engine.chart.patients import Chart
from engine.chart.timeline import Timeline, periods
from engine.chart.wording import counted
from store.access import Use

TRENDS_AT_FIRST, MOST_TRENDS = 3, 8
EVENTS_PER_PAGE = 100


def draw_record(chart: Chart) -> None:
    period_box, trend_box = st.columns([1, 2])
    offered = periods(chart)
    period = offered[0]
    if len(offered) > 1:
        period = period_box.selectbox(
            "Period", offered, format_func=lambda each: each.label, key=f"period-{chart.subject}"
        )
    timeline = Timeline(chart, period)
    concepts: list[str] = []
    if timeline.measured:
        concepts = (trend_box if len(offered) > 1 else st).multiselect(
            "Trends",
            list(timeline.measured),
            default=list(timeline.measured)[:TRENDS_AT_FIRST],
            format_func=lambda concept: timeline.measured[concept],
            max_selections=MOST_TRENDS,
            placeholder="Choose labs or vital signs",
            key=f"trends-{chart.subject}-{period}",
        )

    clicked = []
    if timeline.events.is_empty():
        notice("Nothing dated is on record", "`chartproof ingest PATH` adds a later extract.")
    else:
        trends = [timeline.trend(concept) for concept in concepts]
        clicked = draw_timeline(
            timeline, trends, key=f"figure-{chart.view.seq}-{chart.subject}-{period}-{concepts}"
        )

    search = st.text_input("Find a record", type="search", placeholder="A name or a code").strip()
    if search:
        log_once(chart.view, Use.SEARCH, "the record", search, [chart.subject])
    found = timeline.matching(search, clicked)
    scope = "in the mark that you clicked" if clicked else "in this period"
    show(span("cp-muted", f"{counted(found.height, 'record')} {scope}, the latest first."))
    rows, key = st.container(), f"{chart.subject}-{period}-{search}-{clicked[:1]}"
    entries = timeline.listing(found, one_page(found.height, EVENTS_PER_PAGE, f"page-{key}"))
    if entries:
        with rows:
            draw_events(chart, entries)
