"""Whom do I look at first?"""

from dataclasses import replace

import streamlit as st

from components.answers import CLOSE_CALLS
from components.identity import log_once
from components.markup import notice, show, span, tag
from components.navigation import link_to_facts
from components.report import draw_blocks
from components.shell import open_page
from components.worklist import draw_lines, draw_red_flags_elsewhere
from engine.chart import faults, worklist
from engine.chart.answers import State
from engine.review.impact import WORKLIST
from store.access import Use
from store.results import Order, Show, WorklistQuery

view = open_page("Whom do I look at first?")
tasks = worklist.questions(view)

question_box, search_box, filter_box, order_box = st.columns(4)
name = question_box.selectbox(
    "Question",
    list(tasks),
    format_func=lambda name: tasks[name].title,
    key="task",
    persist_state="session",
)
task = tasks[name]
search = search_box.text_input(
    "Patient id", key="search", type="search", persist_state="session"
).strip()
counts = worklist.counts(view, task, search)
shown = Show(str(filter_box.selectbox("Show", list(Show), key="show", persist_state="session")))
order = Order(str(order_box.selectbox("Order", list(Order), key="order", persist_state="session")))

if search:
    log_once(view, Use.SEARCH, "the worklist", search)

draw_red_flags_elsewhere(worklist.red_flags_elsewhere(view, task))
model = worklist.model_note(view, task)
draw_blocks(faults.ongoing(view, name))
with st.container(horizontal=True, vertical_alignment="center", wrap=False):
    show(
        tag("strong", "", f"{task.question} "),
        span("cp-muted", worklist.summary(counts), f" {model.usual_words} " if model else None),
        span("cp-caution cp-unbroken", model.caution) if model else None,
    )
    if model:
        link_to_facts(name, model.version)
if model is None:
    notice(
        "No model has run yet", "`chartproof precompute` trains one and assesses these patients."
    )

query = WorklistQuery(task.name, search, shown, order)
if counts[shown]:
    rows = st.container()
    pages = query.pages_for(counts[shown])
    page = st.pagination(pages, key=f"page-{query}") if pages > 1 else 1
    with rows:
        lines = worklist.lines(view, task, replace(query, page=page - 1))
        log_once(
            view,
            Use.VIEW,
            task.name,
            WORKLIST,
            [line.subject for line in lines if line.answer.state is not State.STALE],
        )
        if worklist.flags_cross(lines):
            show(span("cp-small", CLOSE_CALLS))
        draw_lines(lines, model.usual if model else None, name_sources=len(view.sources) > 1)
else:
    notice("No patient matches", "Clear the search, or show everyone.")
