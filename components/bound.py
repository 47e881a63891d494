"""The temporal gate's error bound: its curve, the sample for reviewers, and setting it."""

from functools import partial

import streamlit as st

from components.identity import current_person, log_once
from components.markup import div, notice, show, tag, with_commands
from components.quotes import highlighted, side_by_side
from components.report import draw_blocks
from components.reviewing import attempt
from engine.chart.bound import USUAL_RATE, BoundNote
from engine.review import bounding
from engine.review.actions import LONGEST_REASON
from engine.review.people import Right
from engine.timeline.gates.verdict import Relation
from store.access import Use
from store.view import View

CHOICES = {
    "Before it": Relation.BEFORE,
    "After it": Relation.AFTER,
    "At the same time": Relation.OVERLAP,
    "The note does not say": None,
}
RATES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
ANNOTATED = "With annotated notes, run `chartproof models bound --error-rate R --annotations DIR`."
NOTHING_DRAWN = (
    "Every patient with an answer has been judged, or the notes await `chartproof precompute`."
)


def draw_bound(view: View) -> None:
    person, note = current_person(), BoundNote.of(view)
    figures, work = st.columns(2, gap="large")
    with figures:
        draw_blocks(note.blocks)
    with work:
        show(div("cp-heading", "A random sample for reviewers"), div("cp-muted", note.verdicts))
        if person.may(Right.REVIEW):
            _draw_spot_check(view)
        if person.may(Right.ADMINISTER):
            _draw_setting(view)


def _draw_spot_check(view: View) -> None:
    person = current_person()
    drawn = bounding.next_drawn(person, view)
    # The verdict is on the pair that was on screen, even if the sample has since moved on.
    seen = st.session_state.get("drawn")
    st.session_state["drawn"] = drawn and drawn.edge_id
    if drawn is None:
        notice("Nothing to judge", NOTHING_DRAWN)
        return
    log_once(view, Use.VIEW, "a spot check", drawn.edge_id, [drawn.chart.subject])
    show(
        side_by_side(drawn.quotes),
        div(
            "",
            "By this note, when did ",
            tag("strong", "", drawn.diagnosis),
            " come, relative to ",
            tag("strong", "", drawn.treatment),
            "?",
        ),
    )
    with st.container(horizontal=True, gap="xsmall"):
        for words, relation in CHOICES.items():
            if st.button(words, key=f"verdict-{relation}"):
                give = partial(bounding.give_verdict, person, view.workspace, seen or "", relation)
                attempt(give, "Your verdict is on record.")
    with st.expander("The whole note"):
        marks = [mark for quote in drawn.quotes for mark in quote.marks]
        show(div("cp-note", highlighted(drawn.quotes[0].text, marks)))


def _draw_setting(view: View) -> None:
    show(div("cp-heading", "Set the threshold from these verdicts"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        rate = st.selectbox(
            "Error rate", RATES, RATES.index(USUAL_RATE), "{:.0%}".format, width=110
        )
        reason = st.text_input("Reason", max_chars=LONGEST_REASON, key="bound-reason")
        is_asked = st.button("Set", key="set-bound")
    if is_asked:
        attempt(
            partial(bounding.bound_by_verdicts, current_person(), view.workspace, rate, reason),
            "It is on record. A new threshold takes effect at the next precompute.",
        )
    show(div("cp-small", with_commands(ANNOTATED)))
