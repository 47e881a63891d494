"""Can we trust it here, and for whom not?"""

import streamlit as st

from components.choosing import choose
from components.markup import notice
from components.shell import open_page
from engine.chart.trust import titles
from engine.records.tasks import TEMPORAL

view = open_page("Can we trust it here, and for whom not?")
questions = titles(view)
with st.columns(3)[0]:
    name = choose("Question", "task", list(questions), lambda name: (name, questions[name]))

if name == TEMPORAL:
    facts, bound, versions = st.tabs(
        ["Model facts", "Error bound", "Versions"], key="tab", bind="query-params"
    )
else:
    performance, for_whom, over_time, facts, versions = st.tabs(
        ["Performance", "For whom", "Over time", "Model facts", "Versions"],
        key="tab",
        bind="query-params",
    )
    if performance.open:
        with performance:
            notice("No figures yet", f"`chartproof evaluate --task {name}` prints them.")
