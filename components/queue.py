"""The review queue's list, and the one item that is open."""

from functools import partial

import streamlit as st

from components import navigation
from components.identity import log_once
from components.markup import div, show, tag
from components.rows import one_page, row
from components.sources import draw_matter
from engine.review.queue import Item, Pile, Queue
from store.access import Use

ITEMS_PER_PAGE = 8
OVERTAKEN = (
    "Another reviewer, or a run, has dealt with this meanwhile. Nothing of yours was written."
)


def forget_item() -> None:
    st.session_state.pop("item", None)


def _turn_to(item: Item) -> None:
    st.session_state["item"] = item.chart.subject, item.matter.target
    st.rerun()


def choose_item(queue: Queue, pile: Pile) -> Item | None:
    """The open item stays open when the queue moves, so that a click never lands on another."""
    rows = st.container(gap=None)
    items = queue.items(pile, one_page(queue.size(pile), ITEMS_PER_PAGE, f"page-{pile}"))
    kept = queue.item(*st.session_state["item"]) if "item" in st.session_state else None
    chosen = kept or next(iter(items), None)
    if subjects := sorted({item.chart.subject for item in items}):
        log_once(queue.view, Use.VIEW, "the queue", pile, subjects)
    with rows:
        for item in items:
            parts = (
                div("cp-muted cp-one-line", f"Patient {item.chart.patient_id}"),
                div("cp-two-lines", item.matter.title),
            )
            text = div("cp-chosen" if item == chosen else "", *parts)
            row(f"item-{item.reference}", text, partial(_turn_to, item), button="Open")
    if chosen:
        st.session_state["item"] = chosen.chart.subject, chosen.matter.target
    return chosen


def draw_item(item: Item, is_waiting: bool) -> None:
    chart = item.chart
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show(tag("strong", "", f"Patient {chart.patient_id}"), f" {chart.description}")
            address = navigation.address_of(chart.patient_id, chart.source_name)
            navigation.link(navigation.BRIEF, address, "Open the brief \u2192", "content")
        show(None if is_waiting else div("cp-caution", OVERTAKEN, role="alert"))
        draw_matter(chart, item.matter, in_queue=is_waiting)
