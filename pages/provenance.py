"""Which claims from the notes stand, which were withheld and why, and their history."""

import streamlit as st

from components.links import draw_caveat, draw_links
from components.markup import stop
from components.navigation import FACTS, link_to_facts
from components.provenance import draw_provenance
from components.shell import open_patient_page
from engine.chart.notes import Notebook
from engine.chart.provenance import Shelf, provenance
from engine.records.tasks import TEMPORAL

chart = open_patient_page("Which claims stand, and on what?")
graph = provenance(chart)
draw_caveat(graph)
if not graph.links:
    if Notebook(chart).standing:
        stop("No claims are published", "`chartproof precompute` finds those that the notes make.")
    stop(
        "This patient has no notes",
        "The graph is built from notes. `chartproof ingest PATH` adds them.",
    )

shelves = graph.shelves()
shelf = st.segmented_control(
    "Claims",
    list(shelves),
    default=Shelf.ALL,
    format_func=lambda each: f"{each} ({len(shelves[each]):,})",
    required=True,
    label_visibility="collapsed",
    key=f"shelf-{chart.subject}",
)
links = shelves[shelf or Shelf.ALL]
if not links:
    stop("There are none", "Choose another kind of claim above.")

picture, listing = st.columns(2)
with listing:
    listed = draw_links(graph, [(link, link.kind) for link in links], f"links-{shelf}")
with picture, st.container(border=True, gap=None):
    draw_provenance(listed, height=480)
link_to_facts(TEMPORAL, None, f"{FACTS}: the gate that orders events")
