"""Choosing a past moment, and the banner that nobody can mistake for today."""

from datetime import UTC, datetime

import streamlit as st

from components.markup import div, show, table, tag, theme_mark
from engine.chart import wording
from engine.chart.patients import Chart
from engine.review.replay import differences, moments
from store.view import View


def draw_time_control(today: Chart, shown: datetime | None) -> None:
    box = st.popover("Replay", width="stretch", key=f"replay-{shown}", on_change="rerun")
    if not box.open:
        return
    with box:
        found = moments(today)
        chosen = st.selectbox(
            "A moment when these pages changed",
            list(found),
            index=None,
            format_func=found.__getitem__,
            width=330,
        )
        typed = st.datetime_input("Or any past moment (UTC)", None, format="YYYY-MM-DD", step=60)
    if chosen or typed:
        st.query_params["known_at"] = (
            typed.replace(tzinfo=UTC).isoformat() if typed else str(chosen)
        )
        st.rerun()


def draw_way_back() -> None:
    if st.button("Return to today"):
        del st.query_params["known_at"]
        st.rerun()


def draw_banner(past: Chart, today: View) -> None:
    if past.view.known_at is None:
        return
    when = wording.recorded(past.view.known_at, seconds=True)
    with st.container(key="replay", horizontal=True, vertical_alignment="center"):
        show(
            div(
                "",
                tag("strong", "", "REPLAY, not today. "),
                f"This is what was published on {when}.",
            )
        )
        box = st.popover("What differs today?", key="differences", on_change="rerun")
        draw_way_back()
    if box.open:
        with box:
            rows = [[d.what, d.then, d.today, d.why] for d in differences(past, today)]
            show(
                theme_mark(),
                table(["What", "Then", "Today", "Why"], rows)
                if rows
                else "No result differs today.",
            )
