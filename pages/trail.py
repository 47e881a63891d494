"""Why this risk of a new diagnosis?"""

import streamlit as st

from components import navigation, trail
from components.cards import draw_claims
from components.choosing import choose_card, draw_answer_or_stop
from components.markup import div, show
from components.shell import open_patient_page
from engine.chart.trail import Account

chart = open_patient_page("Why this risk of a new diagnosis?")
chosen = choose_card(chart, trail.METHOD)

verdict, evidence = st.columns([2, 3], gap="medium")
with verdict:
    draw_answer_or_stop(chosen)
account = Account.of(chart, chosen.task, chosen.card.trail)
if account.trail.stands:
    with verdict:
        trail.draw_assessment(account, chosen.card)
    with evidence:
        trail.draw_evidence(account, chosen.card)
with evidence:
    show(div("cp-muted", account.ending), div("cp-small", account.made_by, " ", trail.UNREVIEWED))
    navigation.link(
        navigation.CRITIQUES,
        navigation.address_of_case(chosen.task.name, chosen.case.id),
        "Critiques →",
    )

draw_claims(chart, "The record, in summary", "•", account.summary(), "summary")
for number in range(len(account.trail.rounds)):
    trail.draw_round(account, number)
trail.draw_guidance(account)
