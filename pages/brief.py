"""What do the models say about this patient, and why?"""

import streamlit as st

from components.cards import draw_card, draw_without_case
from components.links import draw_reviews
from components.red_flags import draw_red_flags
from components.shell import open_patient_page
from components.trail import METHOD, draw_new_diagnoses
from engine.chart.brief import patient_questions
from engine.review.history import patient_reviews

CARDS_ACROSS = 3

chart = open_patient_page("What do the models say, and why?")
questions = patient_questions(chart)

applicable = [question for question in questions if question.applies]
diseases = [question for question in applicable if question.task.method == METHOD]
others = [question for question in applicable if question.task.method != METHOD]
# Each card gives up evidence for the others, so that every question stays on one screen.
most = None if not diseases else 2 if len(others) < CARDS_ACROSS else 1
with st.container(key="brief", gap="xsmall"):
    warnings = st.container(key="warnings", gap="xsmall")
    for start in range(0, len(others), CARDS_ACROSS):
        across = others[start : start + CARDS_ACROSS]
        for column, question in zip(st.columns(len(across), gap="xsmall"), across, strict=True):
            with column:
                card = draw_card(chart, question, most)
            with warnings:
                draw_red_flags(chart, card, question.task.name, on_one_line=bool(diseases))
    if diseases:
        draw_new_diagnoses(chart, diseases)
    draw_without_case(*(question for question in questions if not question.applies))

draw_reviews([(chart, each) for each in patient_reviews(chart)], "Disputes and corrections")
