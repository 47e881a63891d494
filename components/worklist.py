"""The worklist's rows. A click anywhere on one opens that patient."""

import streamlit as st

from components import answers, navigation
from components.markup import div, show, span, tag
from components.red_flags import SIGN
from engine.chart.wording import gist
from engine.chart.worklist import Line
from store.results import Order, Show

HEADINGS = ("Patient", "Estimate", "", "Assessed as of", "Outcome", "")


def draw_red_flags_elsewhere(sentences: dict[str, str]) -> None:
    """Whichever question is chosen, red flags come first."""
    for name, sentence in sentences.items():
        with st.container(key=f"red-flags-{name}", horizontal=True, vertical_alignment="center"):
            show(span("cp-red", f"{SIGN} {sentence}"))
            chosen = {"task": name, "search": "", "show": Show.ALL, "order": Order.PRIORITY}
            st.button(
                "Show them",
                f"to-{name}",
                on_click=st.session_state.update,
                args=(chosen,),
                type="tertiary",
            )


def draw_lines(lines: list[Line], usual: float | None, name_sources: bool) -> None:
    with st.container(gap=None):
        show(div("cp-line cp-heading", *(span("", heading) for heading in HEADINGS)))
        for index, line in enumerate(lines):
            with st.container(
                key=f"line-{index}", horizontal=True, vertical_alignment="center", wrap=False
            ):
                show(_cells(line, usual, name_sources))
                address = navigation.address_of(line.patient_id, line.source)
                navigation.link(navigation.BRIEF, address, "Open")


def _cells(line: Line, usual: float | None, name_source: bool) -> str:
    about = f"{line.description} · {line.source}" if name_source else line.description
    reason = gist(line.answer.reason)
    outcome = (
        "Still open"
        if line.is_open
        else "In the past"
        if line.answer.probability is not None
        else ""
    )
    return div(
        "cp-line",
        span(
            "cp-patient",
            tag("strong", "", line.patient_id, title=line.patient_id),
            span("cp-muted", f" {about}"),
        ),
        span("", answers.headline(line.answer), answers.flag(line.answer)),
        (
            span("cp-red", f"{SIGN} {line.red_flags}", title=line.red_flags)
            if line.red_flags
            else None
        )
        or answers.fault(line.answer)
        or answers.scale(line.answer, usual)
        or span("cp-muted cp-two-lines", reason, title=line.answer.reason),
        span("", line.moment),
        span("" if line.is_open else "cp-muted", outcome),
        span("", span("cp-change", line.change) if line.change else None),
    )
