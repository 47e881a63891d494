"""How a method's page chooses its task and case, and gets the card to explain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import streamlit as st

from components.cards import NO_DETAIL, draw_answer, draw_without_case, open_card
from components.markup import div, show, stop
from components.navigation import FACTS, link_to_facts
from engine.chart import brief
from engine.chart.answers import State
from engine.chart.brief import Card, Case
from engine.chart.patients import Chart
from engine.records.tasks import Task

Option = TypeVar("Option")


@dataclass(frozen=True)
class Chosen:
    task: Task
    case: Case
    card: Card


def choose_card(chart: Chart, method: str) -> Chosen:
    """Draws the two choosers. Where there is no case, it says why and ends the page."""
    questions = [each for each in brief.patient_questions(chart) if each.task.method == method]
    if not questions:
        stop("No question uses this method", "A file in the workspace's `tasks` folder adds one.")
    questions.sort(key=lambda each: each.urgency, reverse=True)
    question, boxes = questions[0], iter(st.columns(2))
    if len(questions) > 1:
        with next(boxes):
            question = choose("Question", "task", questions, lambda q: (q.task.name, q.task.title))
    if not question.cases:
        draw_without_case(question)
        st.stop()
    with next(boxes):
        case = choose("Case", "case", question.cases, lambda case: (case.id, case.label))
    return Chosen(question.task, case, open_card(chart, question.task, case))


def draw_answer_or_stop(chosen: Chosen) -> None:
    """Draws the answer, or the non-answer with its reason. Without a trail the page ends."""
    card = chosen.card
    draw_answer(card, chosen.task.outcome_name)
    link_to_facts(chosen.task.name, card.model.version, f"{FACTS}: {card.model.name}")
    if card.trail is None:
        if card.answer.state is State.ESTIMATED and not card.has_evidence:
            show(div("cp-muted", NO_DETAIL))
        st.stop()


def choose(
    label: str, key: str, options: Sequence[Option], named: Callable[[Option], tuple[str, str]]
) -> Option:
    """The choice lives in the address, and so survives a reload and a shared link."""
    titles = dict(map(named, options))
    ids, asked = list(titles), st.query_params.get(key, "")
    if len(ids) == 1:
        show(div("cp-label", label), div("cp-only-choice", titles[ids[0]]))
        return options[0]
    box = f"{key}-{ids}-{asked}"

    def keep() -> None:
        st.query_params[key] = st.session_state[box]

    chosen = st.selectbox(
        label,
        ids,
        ids.index(asked) if asked in ids else 0,
        format_func=titles.__getitem__,
        key=box,
        on_change=keep,
    )
    return options[ids.index(chosen)]
