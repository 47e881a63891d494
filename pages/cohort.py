"""What drives readmission and mortality across our patients?"""

import streamlit as st

from components import cohort
from components.choosing import choose
from components.markup import div, show, stop
from components.risk import draw_shares, heading
from components.shell import open_page
from engine.chart import risk
from engine.chart.worklist import questions
from engine.kameleon.options import METHOD
from engine.kameleon.trail import choices

view = open_page("What drives these risks across our patients?")
tasks = {name: task for name, task in questions(view).items() if task.method == METHOD}
if not tasks:
    stop("No question uses this method", "A file in the workspace's `tasks` folder adds one.")
with st.columns(3)[0]:
    name = choose("Question", "task", list(tasks), lambda name: (name, tasks[name].title))

drawn = risk.overview(view, tasks[name])
if drawn is None:
    stop(
        "There is no model to show",
        "`chartproof precompute` trains one, once 20 patients here have had the outcome.",
    )

findings, scores = st.columns(2, gap="large")
with findings:
    dots = min(len(drawn.map), cohort.SWARM_CASES)
    heading("What moves the estimates", f"A mark for each of {dots} past cases.")
    cohort.draw_beeswarm(drawn)
    draw_shares(drawn.shares)
with scores:
    heading("How far apart the outcomes lie", risk.flag_figures(drawn))
    cohort.draw_scores(drawn)
    heading("A map of the cases", "t-SNE of their records. Only nearness means anything.")
    cohort.draw_map(drawn)

heading(
    "What validation chose", "KAMELEON. M1 is the first reader, whose output the score may use."
)
show(*(div("", sentence) for sentence in choices(drawn.verdicts)))
