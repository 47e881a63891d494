"""Disputing, closing, reopening and dismissing one claim, with what that would reach."""

from collections.abc import Callable

import streamlit as st

from components import answers
from components.identity import current_person
from components.markup import Html, div, join, scrolling, show, table
from components.rows import ask_day
from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.review import actions, impact
from engine.review.actions import LONGEST_REASON, Handling
from engine.review.history import closed_sources, events_of
from engine.review.impact import Affected
from engine.review.people import Person, Right
from engine.review.targets import Matter, Target
from store.errors import ChartproofError
from store.tables import Act, Clock, EdgeType, TargetKind

NEVER, ENDED = "It was never true", "It is no longer true"
CLOSE_THE_SENTENCE = (
    "If one note is wrong, choose its sentence below. Closing the claim only drops this flag."
)
SOURCE_CLOSED = "A reviewer has closed its source, so it no longer stands."
STILL_STATED = "Its other sentences still state it. Close those too, or the claim, or dismiss it."
REDONE = "What rested on it is out of date until the next precompute."


def draw_actions(chart: Chart, matter: Matter, in_queue: bool = False) -> None:
    person, key = current_person(), f"{chart.subject}-{matter.target.id}"
    handling = Handling.of(chart.view, chart.subject, matter.target)
    history = events_of(chart, matter.target)
    if handling.history or len(history) > 1:
        show(table(["Recorded", "By", "What happened", "Why"], [list(event) for event in history]))
    elif history:
        show(div("cp-small", f"Published {history[0].when}"))
    change = handling.last(Act.CLOSE, Act.REOPEN)
    if change and person.may(Right.REVIEW):
        show(_reach("What rested on it", impact.aftermath(person, chart, change)))
    if chart.view.known_at or matter.is_purged:
        return

    is_answered = bool(closed_sources(chart, matter))
    if is_answered:
        show(div("cp-muted", SOURCE_CLOSED))
    if handling.closure is None and not in_queue and not is_answered:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            comment = st.text_input(
                "What is wrong? (optional)", max_chars=LONGEST_REASON, key=f"comment-{key}"
            )
            if st.button("Dispute", key=f"dispute-{key}"):
                attempt(
                    lambda: actions.dispute(person, chart, matter.target, comment),
                    "Sent to the review queue.",
                )
    if not person.may(Right.REVIEW):
        return
    if handling.closure:
        reason = st.text_input("Reason", max_chars=LONGEST_REASON, key=f"reopening-{key}")
        if st.button("Reopen", key=f"reopen-{key}"):
            attempt(
                lambda: actions.reopen(person, chart, matter.target, reason), f"Reopened. {REDONE}"
            )
        if matter.is_restated and st.button("Close the new wording too", key=f"extend-{key}"):
            until = handling.closure.valid_until
            attempt(
                lambda: actions.close(person, chart, matter.target, reason, until and until.date()),
                f"Closed. {REDONE}",
            )
    elif in_queue or st.toggle("Close it, as a reviewer", key=f"closing-{key}"):
        _closing(person, chart, matter, key, can_dismiss=in_queue or bool(handling.disputes))


def _closing(person: Person, chart: Chart, matter: Matter, key: str, can_dismiss: bool) -> None:
    whole = matter
    if matter.target.kind is TargetKind.EDGE:
        parts = {each.target: each for each in (matter, *map(Matter.of_sentence, matter.quotes))}
        closed = parts.keys() & {
            Target(each.target_kind, each.target) for each in chart.view.closures([chart.subject])
        }
        if closed and not closed_sources(chart, matter):
            show(div("cp-caution", STILL_STATED))
        parts = {target: each for target, each in parts.items() if target not in closed}
        titles = {target: f"The sentence {each.title}" for target, each in parts.items()}
        titles[matter.target] = f"The claim: {matter.title}"
        if provenance(chart).links[whole.target.id].claim.type is EdgeType.CONTRADICTS:
            show(div("cp-muted", CLOSE_THE_SENTENCE))
        matter = parts[
            st.selectbox(
                "What to close", list(parts), format_func=titles.__getitem__, key=f"part-{key}"
            )
        ]
    can_close, since, is_complete = matter.target.kind is not TargetKind.EVIDENCE, None, True
    if can_close:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            ways = [NEVER, ENDED] if chart.clock is Clock.CALENDAR else [NEVER]
            if (
                st.radio(
                    "In what way",
                    ways,
                    horizontal=True,
                    label_visibility="collapsed",
                    key=f"way-{key}",
                )
                == ENDED
            ):
                since = ask_day("From", None, f"since-{key}")
                is_complete = since is not None
        if is_complete:
            show(
                _reach(
                    "Closing it makes these out of date",
                    impact.preview(person, chart, matter, since),
                )
            )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        reason = st.text_input("Reason", max_chars=LONGEST_REASON, key=f"reason-{key}")
        closes = can_close and st.button(
            "Close it", key=f"close-{key}", type="primary", disabled=not is_complete
        )
        dismisses = can_dismiss and st.button(
            "Dismiss", key=f"dismiss-{key}", help="Leave the record as it is."
        )
    if closes:
        attempt(
            lambda: actions.close(person, chart, matter.target, reason, since), f"Closed. {REDONE}"
        )
    if dismisses:
        attempt(
            lambda: actions.dismiss(person, chart, whole.target, reason),
            "Dismissed. The record is unchanged.",
        )


def attempt(action: Callable[[], object], message: str) -> None:
    try:
        action()
    except ChartproofError as error:
        show(div("cp-caution", str(error), role="alert"))
    else:
        st.session_state["message"] = message
        st.session_state.pop("item", None)  # The queue moves on to its next.
        st.rerun()


def _reach(heading: str, affected: list[Affected]) -> Html:
    if not affected:
        return div("cp-muted", "No published assessment has it among its inputs.")
    rows: list[list[str]] = [
        [
            each.question,
            each.case,
            answers.headline(each.said),
            answers.headline(each.now) if each.now else "",
            "; ".join(each.viewers) or "Nobody",
        ]
        for each in affected
    ]
    headings = ["Question", "Case", "It said", "Now", "Seen by"]
    return join(
        div("cp-heading", f"{heading} ({len(rows)})"),
        scrolling("cp-scroll cp-reach", table(headings, rows)),
    )
