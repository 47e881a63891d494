"""The frame of every page: who is looking, at whom, and how recent the data are."""

from functools import lru_cache
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import navigation, replay
from components.exports import draw_exports
from components.identity import (
    begin_visit,
    current_person,
    current_workspace,
    draw_sign_out,
    log_once,
)
from components.markup import div, show, span, stop, tag
from components.preload import preload_libraries
from engine.chart.patients import Chart, cut_off, find_charts, is_synthetic
from engine.chart.wording import PURPOSE, recorded
from engine.review.people import Person, Right
from engine.review.replay import parse_moment
from store.access import Use
from store.errors import BadInput, NotAllowed
from store.view import View

STYLE = Path(__file__).with_name("style.css")


def open_page(title: str, right: Right = Right.READ) -> View:
    person, view = _frame(title, right)
    with st.sidebar:
        _footer(person)
    _bar(view, span("cp-muted", cut_off(view)))
    _heading(title)
    log_once(view, Use.VIEW, "a page", title)
    return view


def open_patient_page(title: str) -> Chart:
    (person, today), address = _frame(title, Right.READ), navigation.current_address()
    chart = now = _find(today, address)
    if "known_at" in address:
        chart = _replayed(person, now, address["known_at"])
    with st.sidebar:
        with st.container(gap="xxsmall"):
            replay.draw_time_control(now, chart.view.known_at)
            draw_exports(person, chart)
        _footer(person)

    source = f" · {chart.source_name}" if len(today.sources) > 1 else ""
    name = tag("strong", "", f"Patient {chart.patient_id}")
    who = span("cp-who", name, f" {chart.description}{source}")
    with _bar(chart.view, who, span("cp-muted", cut_off(chart.view, chart.source))):
        replay.draw_banner(chart, today)
    _heading(title)
    log_once(
        chart.view,
        Use.VIEW,
        "a replay" if chart.view.known_at else "a page",
        f"{title} ({recorded(chart.view.known_at, seconds=True)})"
        if chart.view.known_at
        else title,
        [chart.subject],
    )
    return chart


def _find(view: View, address: dict[str, str]) -> Chart:
    if "patient" not in address:
        stop("No patient is chosen", "Choose one on the worklist.")
    charts = find_charts(view, address["patient"], address.get("source"))
    if not charts:
        stop("There is no such patient", "Check the link, or search the worklist.")
    if len(charts) > 1:
        stop("Several sources use this patient id", "Search the worklist, and choose there.")
    return charts[0]


def _replayed(person: Person, now: Chart, moment: str) -> Chart:
    try:
        past = Chart.find(_kept(person.view(now.view.workspace, parse_moment(moment))), now.subject)
    except BadInput as error:
        replay.draw_way_back()
        stop("This moment cannot be replayed", str(error))
    if past and past.view.known_at and past.view.known_at > now.view.workspace.clock():
        replay.draw_way_back()
        stop("That moment has not come yet", "Choose a past one. Times are in UTC.")
    if past is None:
        replay.draw_way_back()
        stop("Nothing was held then", "This patient's first records were loaded after that moment.")
    return past


@lru_cache(maxsize=32)
def _kept(view: View) -> View:
    """A view never changes, so the one that has already read its tables serves again."""
    return view


def _frame(title: str, right: Right) -> tuple[Person, View]:
    st.html(STYLE)
    person, workspace, address = current_person(), current_workspace(), navigation.current_address()
    begin_visit((title, *address.values()))
    with st.sidebar:
        show(div("cp-brand", "Chartproof"))
        if person.may(Right.READ):
            navigation.draw_menu(person, address)
    try:
        if not person.may(right) and st.session_state["logged"].get("refusal"):
            raise NotAllowed(st.session_state["logged"]["refusal"])
        person.require(workspace, right)
    except NotAllowed as refusal:
        st.session_state["logged"]["refusal"] = str(refusal)
        with st.sidebar:
            _footer(person)
        stop("You may not see this", str(refusal))
    view = _kept(person.view(workspace))
    if not view.sources:
        stop("There are no patients yet", "`chartproof ingest PATH` reads an extract.")
    return person, view


def _footer(person: Person) -> None:
    show(div("cp-footer", div("", f"Signed in as {person.name}"), div("", PURPOSE)))
    draw_sign_out()
    preload_libraries()


def _bar(view: View, *parts: str) -> DeltaGenerator:
    banner = (
        span("cp-synthetic", "Synthetic data: no real patients") if is_synthetic(view) else None
    )
    with (bar := st.container(key="bar", gap=None)):
        show(div("cp-bar", *parts[:-1], banner, parts[-1]))
    return bar


def _heading(title: str) -> None:
    st.title(title, anchor=False)
    with st.container(key="message"):
        if message := st.session_state.pop("message", None):
            show(div("cp-message", message, role="status"))
