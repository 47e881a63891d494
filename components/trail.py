"""The parts of the evidence trail and the critiques, and the brief's card of new diagnoses."""

import streamlit as st

from components import answers, navigation
from components.cards import draw_claims, open_card
from components.markup import div, show, span, table, tag
from engine.chart.answers import State
from engine.chart.brief import ROUTING, Card, Question
from engine.chart.patients import Chart
from engine.chart.trail import Account, Objection, diagnosis_question, is_withdrawn
from engine.chart.wording import as_sentence, counted, gist, in_sentence
from engine.routing.trail import Step, Trail

METHOD = ROUTING
ALREADY = "May be there already, though never coded"
UNREVIEWED = (
    "A language model wrote this guidance, and no clinician has reviewed it. The points and "
    "periods are Chartproof's own, not the guidelines'."
)
TWO_NUMBERS = (
    "The estimate was learnt from past patients here. An item drives the score if the estimate "
    "moves without it; the rest are context."
)


def draw_assessment(account: Account, card: Card) -> None:
    step = account.trail.rounds[-1]
    show(
        div("cp-caution", f"▲ {ALREADY}.") if step.already else None,
        div(
            "",
            tag("strong", "", f"Guidance score: {account.score(step)}. "),
            span("cp-muted", "Not a probability."),
        ),
        div("", account.rationale(step)),
        div("cp-muted", TWO_NUMBERS) if card.answer.state is State.ESTIMATED else None,
    )


def draw_evidence(account: Account, card: Card) -> None:
    evidence, chart = account.evidence(), account.chart
    draw_claims(chart, "Supporting", "▲", [c for c in evidence if c.weight > 0], "for")
    draw_claims(chart, "Countervailing", "▼", [c for c in evidence if c.weight < 0], "against")
    if card.missing:
        show(span("cp-heading", "No usable result for "), ", ".join(map(in_sentence, card.missing)))


def draw_round(account: Account, number: int) -> None:
    step, chart = account.trail.rounds[number], account.chart
    with st.container(border=True, gap="xsmall"):
        show(tag("h2", "cp-question", f"Round {number + 1}: {account.score(step)}"))
        draw_claims(chart, "Asked, and found", "•", account.answers(step), f"slices-{number}")
        if nothing := account.unanswered(step):
            show(
                div("cp-heading", "Asked, and nothing is recorded"),
                div("cp-muted", "; ".join(nothing)),
            )
        if number:
            draw_claims(chart, "What changed", "•", account.changes(number), f"changes-{number}")
        elif not is_withdrawn(step):
            show(span("cp-heading", "Assessment: "), account.rationale(step))
        titles = dict.fromkeys(each.title.lower() for each in account.objections(number))
        verdict = f"{counted(len(step.critiques), 'objection')}: {', '.join(titles)}."
        show(span("cp-heading", "Review: "), verdict if titles else "No objection.")


def draw_guidance(account: Account) -> None:
    rows = account.guidance_rows()
    with st.expander("The guidance, and where it comes from"):
        show(
            div("cp-caution", UNREVIEWED),
            table(["Sign", "Points", "Looks back", "Guideline", "Check"], rows),
        )


def draw_review(account: Account, number: int) -> None:
    rounds, chart = account.trail.rounds, account.chart
    with st.container(border=True, gap="xsmall"):
        show(tag("h2", "cp-question", f"Round {number + 1}: {account.score(rounds[number])}"))
        if number:
            draw_claims(chart, "What changed", "•", account.changes(number), f"changes-{number}")
        for place, objection in enumerate(account.objections(number)):
            _objection(chart, objection, f"objection-{number}-{place}")
        if not rounds[number].critiques:
            show(div("", "✓ No objection."))


def _objection(chart: Chart, objection: Objection, key: str) -> None:
    grade = span("cp-flag", "Hard error") if objection.hard else span("cp-change", "Soft concern")
    state = (
        span("cp-muted", "✓ Resolved")
        if objection.is_resolved
        else span("cp-caution", "▲ Unresolved")
    )
    show(
        div(
            "cp-objection",
            grade,
            tag("strong", "", objection.title),
            span("", objection.why),
            state,
        )
    )
    draw_claims(chart, "", "•", [objection.subject], key)


def draw_new_diagnoses(chart: Chart, questions: list[Question]) -> None:
    """One card for all the diseases, or they would push the rest of the brief off the screen."""
    cards = [(each, open_card(chart, each.task, each.cases[0])) for each in questions]
    cards.sort(key=lambda pair: _urgency(pair[1]), reverse=True)
    with st.container(border=True, gap=None):
        labels = dict.fromkeys(in_sentence(each.cases[0].label) for each in questions)
        heading = diagnosis_question([each.task for each in questions])
        show(tag("h2", "cp-question", heading, span("cp-muted", " ", "; ".join(labels))))
        for question, card in cards:
            _disease(chart, question, card)


def _disease(chart: Chart, question: Question, card: Card) -> None:
    task, answer, step = question.task, card.answer, _final_step(card)
    note = gist(answer.reason)
    if answer.state is State.ESTIMATED:
        note = card.model.usual_words + " Rough." * bool(card.model.caution)
        note += " A past case." * (not card.is_open)
    has_claims = bool(card.raises or card.lowers or card.context)
    remark = span("cp-small cp-two-lines", note, title=answer.reason or card.model.caution)
    said = div(
        "cp-disease",
        tag("strong", "", _name(question), title=task.question),
        span("", answers.headline(answer), answers.flag(answer)),
        answers.fault(answer) or (remark if has_claims else None),
    )
    shown = [("for", "▲", card.raises), ("against", "▼", card.lowers)]
    shown = [each for each in shown if each[2]] or [("context", "•", card.context)]
    with st.container(key=f"disease-{task.name}"):
        widths = [17, *[17 / len(shown)] * len(shown), 1.8, 2.4]
        verdict, *sides, facts, link = st.columns(widths, gap="xsmall", vertical_alignment="center")
    with verdict:
        show(said, div("cp-caution", ALREADY) if step and step.already else None)
    for side, (way, sign, claims) in zip(sides, shown, strict=True):
        with side:
            if has_claims:
                draw_claims(chart, "", sign, claims[:1], f"{task.name}-{way}")
            else:
                show(remark)
    with facts:
        navigation.link_to_facts(task.name, card.model.version, "Facts")
    with link:
        if card.trail:
            address = navigation.address_of_case(task.name, question.cases[0].id)
            navigation.link(navigation.TRAIL, address, "Trail →")


def _name(question: Question) -> str:
    return as_sentence(question.task.title.removeprefix("New "))


def _final_step(card: Card) -> Step | None:
    trail = Trail.read(card.trail) if card.trail else None
    return trail.rounds[-1] if trail and trail.stands else None


def _urgency(card: Card) -> tuple[bool, float, float]:
    step = _final_step(card)
    return card.answer.flagged, card.answer.probability or 0, step.score if step else 0
