"""What awaits a reviewer?"""

import streamlit as st

from components.identity import current_person
from components.markup import stop
from components.navigation import ERROR_BOUND, MODELS, link
from components.queue import choose_item, draw_item, forget_item
from components.shell import open_page
from engine.records.tasks import TEMPORAL
from engine.review.people import Right
from engine.review.queue import Pile, Queue

EMPTY = {
    Pile.DISPUTES: "Anyone who reads a patient's page can dispute a claim from its source.",
    Pile.CONTRADICTIONS: "`chartproof precompute` flags notes, and models, that disagree.",
    Pile.ABSTENTIONS: "`chartproof precompute` lists the orders of events that it withheld.",
    Pile.CLOSED: "What reviewers close is listed here, and can be reopened.",
}

view = open_page("What awaits review?", Right.REVIEW)
queue = Queue.of(current_person(), view)

st.session_state.setdefault("pile", next(filter(queue.size, Pile), Pile.DISPUTES))
chosen = st.segmented_control(
    "Queue",
    list(Pile),
    format_func=lambda each: f"{each} ({queue.size(each):,})",
    required=True,
    label_visibility="collapsed",
    key="pile",
    on_change=forget_item,
)
pile = Pile(str(chosen))
if pile is Pile.ABSTENTIONS:
    address = {"task": TEMPORAL, "tab": ERROR_BOUND}
    link(MODELS, address, "Judge a random sample of the answers that were given \u2192", "content")

listing, detail = st.columns([3, 7], gap="medium")
with listing:
    item = choose_item(queue, pile)
if item is None:
    stop("Nothing is waiting here", EMPTY[pile])
with detail:
    draw_item(item, is_waiting=queue.holds(pile, item))
