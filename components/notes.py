"""The timeline's views of the notes: a day, what changed, and the notes themselves."""

from functools import partial

import streamlit as st

from components import quotes
from components.identity import log_once
from components.links import draw_links
from components.markup import div, join, notice, show, tag
from components.rows import ask_day, one_page, row
from components.sources import open_source
from engine.chart.active import active, last_noted
from engine.chart.notes import Notebook
from engine.chart.provenance import Provenance
from engine.text.concepts import ConceptKind
from engine.timeline.edges import FACT_TYPES
from store.access import Use
from store.tables import Clock

KINDS = {ConceptKind.DIAGNOSIS: "Diagnoses", ConceptKind.TREATMENT: "Treatments"}
NOTES_PER_PAGE, CHAINS_PER_PAGE = 12, 8


def draw_day(graph: Provenance) -> None:
    latest = last_noted(graph)
    if latest is None:
        notice(
            "No facts are published", "`chartproof precompute` finds those that the notes state."
        )
        return
    if graph.chart.clock is not Clock.CALENDAR:
        show(div("cp-muted", "This source has no dates, so here is all that its notes state."))
        facts = [
            (link, "") for link in graph.links.values() if link.claim.type in FACT_TYPES.values()
        ]
        draw_links(graph, facts, "facts", quoted=True)
        return
    day = ask_day("What was active on", latest, f"day-{graph.chart.subject}") or latest
    for column, (kind, heading) in zip(st.columns(2, gap="large"), KINDS.items(), strict=True):
        answer = active(graph, kind, day)
        with column:
            show(tag("h2", "cp-question", heading))
            if answer.abstention:
                show(tag("span", "cp-non-answer", "? No answer"), f" {answer.abstention}")
            draw_links(graph, answer.facts, f"active-{kind}", quoted=True)
            if answer.withheld:
                show(div("cp-heading", "Left out, as the notes do not settle it"))
                draw_links(graph, answer.withheld, f"withheld-{kind}")


def draw_changes(graph: Provenance) -> None:
    chains = sorted(graph.chains(), key=lambda chain: chain[0].claim.ends[1] is None)
    if not chains:
        notice("Nothing was revised", "No note replaces, stops or rules out an earlier fact.")
    rows = st.container(gap="xsmall")
    for index, chain in enumerate(chains[one_page(len(chains), CHAINS_PER_PAGE, "page-chains")]):
        with rows, st.container(border=len(chain) > 1, gap="xxsmall"):
            if len(chain) > 1:
                show(tag("strong", "", graph.course(chain)))
            draw_links(graph, [(link, "") for link in chain], f"chain-{index}", quoted=True)


def draw_notes(graph: Provenance) -> None:
    chart, notebook = graph.chart, Notebook(graph.chart)
    words = st.text_input("Search the notes", type="search", max_chars=200).strip()
    rows = st.container(gap=None)
    if words:
        log_once(chart.view, Use.SEARCH, "the notes", words, [chart.subject])
        hits = notebook.search(words)
        found = hits[one_page(len(hits), NOTES_PER_PAGE, f"page-notes-{words}")]
    else:
        found = notebook.openings(one_page(len(notebook.standing), NOTES_PER_PAGE, "page-notes"))
    with rows:
        if not found:
            notice("No note has all of those words", "Try fewer words, or another spelling.")
        for quote in found:
            marks = quote.marks or graph.marks_in(quote.note_id)
            more = " …" if not words and quote.sentence.end < len(quote.text) else None
            text = join(tag("strong", "", quote.entry.name), div("", quotes.sentence(quote), more))
            opens = partial(open_source, chart, quote.entry.name, [quote.entry], marks)
            row(f"note-{quote.note_id}", text, opens, quote.entry.when, button="Read")
