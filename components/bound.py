"""The temporal gate's error bound: its curve, the sample for reviewers, and setting it."""

from functools import partial

import streamlit as st

from components import colours
from components.identity import current_person, log_once
from components.markup import div, notice, show, table, tag, with_commands
from components.quotes import side_by_side
from components.reviewing import attempt
from engine.chart.bound import HEADINGS, USUAL_RATE, BoundNote
from engine.precompute.releases import LONGEST_REASON
from engine.review import bounding
from engine.review.people import Right
from engine.timeline.bound import ErrorBound, Point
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
HEIGHT = 260


def draw_bound(view: View) -> None:
    person, note = current_person(), BoundNote.of(view)
    figures, work = st.columns(2, gap="large")
    with figures:
        show(*(div("cp-gap", sentence) for sentence in note.sentences))
        if note.latest and note.latest.curve:
            _draw_curve(note.latest)
            show(table(HEADINGS, note.steps))
    with work:
        show(div("cp-heading", "A random sample for reviewers"), div("cp-muted", note.verdicts))
        if person.may(Right.REVIEW):
            _draw_spot_check(view)
        if person.may(Right.ADMINISTER):
            _draw_setting(view)


def _draw_curve(bound: ErrorBound) -> None:
    def trace(
        name: str, points: list[Point], values: list[float | None], **style: object
    ) -> dict[str, object]:
        return {
            "name": name,
            "x": [point.coverage for point in points],
            "y": values,
            "customdata": [point.threshold for point in points],
            "hovertemplate": "%{y:.1%} from confidence %{customdata:.2f}<extra></extra>",
            **style,
        }

    curve, steps = bound.curve, bound.steps
    traces = [
        trace(
            "In the sample",
            curve,
            [p.risk for p in curve],
            mode="lines",
            line={"color": colours.INK},
        ),
        trace(
            "At most",
            steps,
            [p.at_most for p in steps],
            mode="markers",
            marker={"color": colours.ACCENT, "symbol": "triangle-down", "size": 10},
        ),
        {
            "name": "Chosen rate",
            "x": [0, 1],
            "y": [bound.error_rate] * 2,
            "mode": "lines",
            "line": {"color": colours.ALERT, "dash": "dash"},
        },
    ]
    layout = {
        "xaxis": {"title": {"text": "Answers kept"}, "tickformat": ".0%", "range": [0, 1.02]},
        "yaxis": {"title": {"text": "Wrong"}, "tickformat": ".0%", "rangemode": "tozero"},
    }
    draw_figure(
        traces, layout, HEIGHT, "The share of wrong answers against the share that are kept"
    )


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
            "cp-gap",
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
