"""One question's card on the brief: the answer, the evidence for and against, and the gaps."""

from collections import defaultdict
from collections.abc import Callable, Set
from functools import partial

import streamlit as st

from components import answers, navigation
from components.identity import log_once
from components.markup import Html, div, join, show, span, tag, with_commands
from components.rows import row
from components.sources import open_matter, open_source
from engine.chart import brief
from engine.chart.answers import Answer, State
from engine.chart.brief import Card, Case, Question
from engine.chart.claims import Claim
from engine.chart.patients import Chart
from engine.chart.wording import in_sentence
from engine.records.tasks import Task
from engine.review.history import disputed_targets, is_disputed
from engine.review.targets import absence
from store.access import Use

NO_DETAIL = "In a large workspace, evidence is kept for each patient's latest case only."


def draw_card(chart: Chart, question: Question, most: int | None) -> Card:
    """`most` is how many items of evidence there is room for, each way."""
    task, key = question.task, question.task.name
    with st.container(border=True, gap="xxsmall", height="stretch"):
        show(tag("h2", "cp-question", task.question))
        case = question.cases[0]
        if len(question.cases) == 1:
            show(div("cp-only-choice", case.label))
        else:
            case = st.selectbox(
                f"{task.title} case",
                question.cases,
                format_func=lambda case: case.label,
                key=f"case-{chart.subject}-{key}",
                label_visibility="collapsed",
            )
        card = open_card(chart, task, case)
        draw_answer(card, task.outcome_name)
        draw_claims(chart, "Raises the estimate", "▲", card.raises[:most], f"{key}-for")
        draw_claims(chart, "Lowers the estimate", "▼", card.lowers[:most], f"{key}-against")
        draw_claims(
            chart,
            "On record then (not weighed by any model)",
            "•",
            card.context[: most and 2 * most],
            f"{key}-context",
        )
        _gaps(card)
        with st.container(
            key=f"foot-{key}", horizontal=True, vertical_alignment="center", wrap=False
        ):
            navigation.link_to_facts(task.name, card.model.version)
            if card.has_evidence:
                navigation.link_to_detail(task.method, task.name, case.id)
    return card


def open_card(chart: Chart, task: Task, case: Case) -> Card:
    """Whoever is shown an assessment is on record as having seen it."""
    card = brief.card(chart, task, case)
    if card.answer.state is not State.STALE:
        log_once(chart.view, Use.VIEW, task.name, case.id, [chart.subject])
    return card


def draw_without_case(*questions: Question) -> None:
    """A line for each kind of non-answer, on which questions with one reason stand together."""
    titles: dict[State, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for question in questions:
        answer = question.answer_without_case
        titles[answer.state][answer.reason].append(question.task.title)
    for state, by_reason in titles.items():
        said = (
            join(
                tag("strong", "", f" {', '.join([names[0], *map(in_sentence, names[1:])])}: "),
                with_commands(f"{in_sentence(reason).removesuffix('.')}."),
            )
            for reason, names in by_reason.items()
        )
        show(answers.headline(Answer(state)), span("cp-muted cp-left-out", *said))


def draw_answer(card: Card, outcome_name: str) -> None:
    answer, model = card.answer, card.model
    top = answers.headline(answer), answers.flag(answer)
    if answer.state is not State.ESTIMATED:
        show(div("cp-answer", *top), div("", with_commands(answer.reason)))
        return
    remarks = " A past case." * (not card.is_open)
    remarks += " Flagged for its red flags." * bool(card.red_flags)
    show(
        div("cp-answer", top[0], span("cp-outcome", f"like this {outcome_name}"), top[1]),
        answers.fault(answer, in_full=True) or answers.scale(answer, model.usual),
        span("cp-muted", f"{model.usual_words}{remarks} "),
        span("cp-caution", model.caution) if model.caution else None,
    )


def draw_claims(chart: Chart, heading: str, sign: str, claims: list[Claim], key: str) -> None:
    if not claims:
        return
    disputed = disputed_targets(chart)
    with st.container(gap=None):
        if heading:
            show(div("cp-heading", heading))
        for index, claim in enumerate(claims):
            text = marked(chart, claim, disputed)
            row(f"{key}-{index}", text, opener(chart, claim), claim.detail, sign)


def marked(chart: Chart, claim: Claim, disputed: Set[str]) -> Html:
    mark = span("cp-change", "Disputed") if is_disputed(chart, claim, disputed) else None
    return join(claim.text, mark)


def opener(chart: Chart, claim: Claim) -> Callable[[], None] | None:
    if claim.sources:
        return partial(open_source, chart, claim.text, claim.sources)
    return (
        partial(open_matter, chart, absence(claim.feature, claim.text)) if claim.feature else None
    )


def _gaps(card: Card) -> None:
    missing = ", ".join(in_sentence(name) for name in card.missing)
    lacks_detail = card.answer.state is State.ESTIMATED and not card.has_evidence
    if not missing and not lacks_detail:
        return
    show(
        div("cp-small cp-two-lines", tag("strong", "", "Not measured: "), missing, title=missing)
        if missing
        else None,
        div("cp-muted", NO_DETAIL) if lacks_detail else None,
    )
