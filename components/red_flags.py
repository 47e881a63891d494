"""Red flags, each with its sentence. They stand above the estimate wherever it is shown."""

from dataclasses import replace
from functools import partial

import streamlit as st

from components.cards import marked
from components.markup import div
from components.rows import row
from components.sources import open_source
from engine.chart.answers import State
from engine.chart.brief import Card
from engine.chart.patients import Chart
from engine.review.history import disputed_targets

SIGN = "\N{BLACK FLAG}"
OUTRANKS = "Red flags: assess for inpatient care, whatever the estimate."
EARLIER = "Red flags, when this case was last assessed."
PAST = "Red flags at a past decision."


def draw_red_flags(chart: Chart, card: Card, key: str, on_one_line: bool = False) -> None:
    """Several fit on one line by their names alone."""
    if not card.red_flags:
        return
    heading = EARLIER if card.answer.state is State.STALE else OUTRANKS if card.is_open else PAST
    is_short = on_one_line and len(card.red_flags) > 1
    disputed = disputed_targets(chart)
    with st.container(
        key=f"red-flags-{key}", gap=None, horizontal=on_one_line, vertical_alignment="center"
    ):
        st.html(div("cp-red", f"{SIGN} {heading}"), width="content")
        for index, flag in enumerate(card.red_flags):
            shown = replace(flag, text=flag.text.partition(": ")[0]) if is_short else flag
            row(
                f"{key}-red-{index}",
                marked(chart, shown, disputed),
                partial(open_source, chart, flag.text, flag.sources),
                "" if is_short else flag.detail,
                width="content" if is_short else "stretch",
            )
