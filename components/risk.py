"""The readmission and mortality page: the waterfall, reasoning, similar cases and knowledge."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import streamlit as st

from components.cards import draw_claims, marked, opener
from components.markup import Html, div, scrolling, show, span, table, tag, with_commands
from components.rows import opening_row, signed
from engine.chart.risk import Account, Bar, Fact
from engine.chart.wording import counted, in_sentence
from engine.review.history import disputed_targets

NO_LITERATURE = "No literature was retrieved. `chartproof knowledge build PATH` reads abstracts."
READERS = {
    "M1's probability": "First reader's estimate",
    "M1's reasoning": "First reader's reasoning",
}


def heading(title: str, remark: str = "") -> None:
    show(tag("h2", "cp-question", title), div("cp-muted", remark) if remark else None)


def draw_waterfall(account: Account) -> None:
    disputed = disputed_targets(account.chart)
    with st.container(gap=None):
        columns = span("", "What moved it (SHAP)"), span(""), span("cp-running", "In 100")
        show(div("cp-step cp-heading cp-unlinked", *columns))
        for index, bar in enumerate(account.waterfall()):
            opens = opener(account.chart, bar.claim)
            text = marked(account.chart, bar.claim, disputed)
            opening_row(f"bar-{index}", _step(bar, text, bool(opens)), opens)
    missing = ", ".join(in_sentence(name) for name in account.card.missing)
    show(
        div("", span("cp-heading", "Not measured: "), missing) if missing else None,
        div("cp-small", f"{account.scorer} A bar is an association, and not a cause."),
    )


def draw_shares(shares: Mapping[str, float]) -> None:
    rows = (
        div(
            "cp-share",
            span("", READERS.get(kind, kind)),
            div("cp-scale", div("cp-fill", style=f"width:{share:.0%}")),
            span("cp-running", f"{share:.0%}"),
        )
        for kind, share in sorted(shares.items(), key=lambda item: -item[1])
        if share >= 0.005
    )
    show(div("cp-heading", "Share of each kind of data"), *rows)


def draw_reasoning(account: Account) -> None:
    reasoning, reasons = account.trail.reasoning, account.reasons()
    heading("First reader's reasoning", account.reader)
    if account.reader_role:
        show(div("cp-caution", account.reader_role))
    if reasoning.text or reasoning.withheld:
        withheld = f" {counted(reasoning.withheld, 'sentence')} withheld." * bool(
            reasoning.withheld
        )
        caveat = f"The model's own words, which no one has checked.{withheld}"
        show(
            scrolling("cp-note", reasoning.text) if reasoning.text else None,
            div("cp-small", caveat),
        )
    draw_claims(account.chart, "For", "▲", [c for c in reasons if c.weight > 0], "reason-for")
    draw_claims(account.chart, "Against", "▼", [c for c in reasons if c.weight < 0], "reason-not")


def draw_similar(account: Account) -> None:
    heading("Similar cases", account.neighbours)
    rows = [
        [row.outcome, row.age.replace(" ", "\N{NO-BREAK SPACE}"), row.shared]
        for row in account.similar()
    ]
    show(table(["Outcome", "Age", "Findings in common"], rows))


def draw_knowledge(account: Account) -> None:
    retrieved = account.knowledge()
    heading("Literature and background")
    if not any(each.literature for each in retrieved):
        show(div("cp-muted", with_commands(NO_LITERATURE)))
    for each in retrieved:
        show(
            div("cp-heading", each.title),
            div("", each.summary),
            *_facts(each.literature, "Literature: "),
            *_facts(each.background, ""),
        )


def _facts(facts: Sequence[Fact], label: str) -> list[Html]:
    groups = [(source, list(own)) for source, own in groupby(facts, lambda fact: fact.source)]
    return [
        div(
            "cp-fact",
            div("", "Reported: " if label else "", " ".join(fact.statement for fact in own)),
            *(div("cp-muted", f"“{q}”") for q in dict.fromkeys(f.quote for f in own) if q),
            div("cp-small", label, source),
        )
        for source, own in groups
    ]


def _step(bar: Bar, text: Html, can_open: bool) -> Html:
    claim, raises = bar.claim, bar.claim.weight > 0
    shape = "cp-level" if bar.is_total else "cp-up" if raises else "cp-down"
    place = f"left:{min(bar.start, bar.end):.1%};width:{abs(bar.end - bar.start):.1%}"
    words = span(
        "cp-claim",
        signed("" if bar.is_total else "▲" if raises else "▼"),
        tag("strong" if bar.is_total else "span", "cp-claim-text", text),
        span("cp-non-answer" if bar.is_unmeasured else "cp-muted", claim.detail),
    )
    return div(
        "cp-step" if can_open else "cp-step cp-unlinked",
        words,
        div("cp-track", div(f"{shape}{' cp-unmeasured' * bar.is_unmeasured}", style=place)),
        tag("strong" if bar.is_total else "span", "cp-running", bar.running),
    )
