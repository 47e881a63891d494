"""Can we trust it here, and for whom not?"""

import streamlit as st

from components import trust
from components.bound import draw_bound
from components.choosing import choose
from components.markup import stop
from components.navigation import ERROR_BOUND, FACTS
from components.report import draw_blocks
from components.shell import open_page
from components.versions import draw_versions
from engine.chart.trust import Dossier, choices, titles
from engine.records.tasks import TEMPORAL

view = open_page("Can we trust it here, and for whom not?")
question_box, version_box = st.columns(3)[:2]
with question_box:
    name, _ = choose("Question", "task", list(titles(view).items()), lambda each: each)
if not (offered := choices(view, name)):
    stop("No model has run yet", "`chartproof precompute` trains one and judges it.")
with version_box:
    model = choose("Version", "model", offered, lambda each: (each.id, each.label)).model

tabs = ["Performance", "For whom", "Over time", FACTS, "Versions"]
if name == TEMPORAL:
    tabs = [FACTS, ERROR_BOUND, "Versions"]
dossier = Dossier.of(view, model) if model and name != TEMPORAL else None
if dossier:
    with st.container(gap="xxsmall"):
        draw_blocks(dossier.verdict)

for title, tab in zip(tabs, st.tabs(tabs, key="tab", bind="query-params"), strict=True):
    if not tab.open:
        continue
    with tab, st.container(gap="xsmall"):
        if title == FACTS:
            trust.draw_facts(view, name, model)
        elif title == "Performance" and dossier:
            trust.draw_performance(dossier)
        elif title == "For whom" and dossier:
            trust.draw_for_whom(dossier)
        elif title == "Over time" and dossier:
            trust.draw_over_time(dossier)
        elif title == "Versions":
            draw_versions(view, name)
        elif title == ERROR_BOUND:
            draw_bound(view)
