"""The parts of the locus of care page: similar patients, the note, and what moved the estimate."""

from functools import partial

import streamlit as st

from components.colours import ACCENT, ALERT, INK
from components.graph import Link, Node, draw_graph
from components.markup import Html, div, join, scrolling, show, span, table, tag
from components.rows import row
from components.sources import open_source
from engine.chart.locus import Locus, MarkedNote, Similar

HEADINGS = ["Patient", "Alike", "Sex and age", "Decision", "Also had", "Effect here"]
FAINT = "rgba(135,152,160,0.4)"
HOW_THEY_COUNT = "A similar patient moves the estimate through their notes, not their decision."
THIS_PATIENT = "This patient"


def draw_last_note(locus: Locus) -> None:
    note = locus.last_note
    if note is None:
        show(div("", "No note was on record before the decision."))
    else:
        opens = partial(open_source, locus.chart, note.sources[0].name, note.sources)
        row("last-note", note.text, opens, button="Read")


def draw_neighbourhood(locus: Locus) -> None:
    show(tag("h2", "cp-question", locus.neighbourhood), div("cp-muted", locus.in_common))
    if not (similar := locus.similar):
        return
    picture, listing = st.columns([1, 2])
    with picture:
        nodes = [Node(THIS_PATIENT, THIS_PATIENT, colour=ACCENT, shape="star", size=18)]
        links = [Link(THIS_PATIENT, each.name, arrow=False) for each in similar]
        links += [
            Link(similar[one].name, similar[other].name, colour=FAINT, dashed=True, arrow=False)
            for one, other in locus.trail.links
        ]
        draw_graph([*nodes, *map(_node, similar)], links, 320, "The similar patients in the table.")
        show(div("cp-small", "▲ Admitted. ● Not admitted. Dashes join two who are alike."))
    with listing:
        rows = [
            [tag("strong", "", s.name), s.likeness, s.description, _decided(s), s.shared, s.effect]
            for s in similar
        ]
        show(div("cp-neighbours", table(HEADINGS, rows)), div("cp-small", HOW_THEY_COUNT))


def draw_notes(locus: Locus) -> None:
    show(
        tag("h2", "cp-question", "Which words mattered?"),
        div(
            "cp-muted",
            tag("mark", "cp-raises", "▲ Raised the estimate"),
            " ",
            tag("mark", "cp-lowers", "▼ Lowered it"),
            " · The model reads neither the plan nor identifiers.",
        ),
    )
    for note in locus.notes:
        heading = div("cp-heading", f"{note.entry.name}, {note.entry.when}")
        show(heading, scrolling("cp-note", _marked(note)))


def draw_shares(locus: Locus) -> None:
    cells = [
        cell
        for share in locus.shares
        for cell in (
            span("", share.name),
            div(
                "cp-scale",
                div(
                    "cp-fill cp-high" if share.raises else "cp-fill cp-low",
                    style=f"width:{share.part:.0%}",
                ),
            ),
            span("cp-muted", f"{'▲' if share.raises else '▼'} {share.part:.0%}"),
        )
    ]
    show(tag("h2", "cp-question", "What moved the estimate?"), div("cp-shares", *cells))


def draw_reasoning(locus: Locus) -> None:
    if not (steps := locus.reasoning):
        return
    show(tag("h2", "cp-question", "How might a clinician reason?"), div("cp-muted", locus.reasoner))
    with st.container(gap=None):
        for index, (step, quoted) in enumerate(steps):
            text = join(step.text, span("cp-muted", f" {quoted}"))
            opens = partial(open_source, locus.chart, step.text, step.sources)
            row(f"step-{index}", text, opens, sign="▲" if step.weight > 0 else "▼")


def _node(similar: Similar) -> Node:
    tip = f"{_decided(similar)}; {similar.likeness} alike. {similar.shared}"
    colour, shape = (ALERT, "triangle") if similar.admitted else (INK, "dot")
    return Node(similar.name, similar.name, tip, colour, shape)


def _decided(similar: Similar) -> str:
    return "▲ Admitted" if similar.admitted else "● Not admitted"


def _marked(note: MarkedNote) -> Html:
    pieces, position = [], 0
    for (start, end), weight in sorted(note.weights.items()):
        words = note.text[max(start, position) : end]
        pieces += [
            note.text[position:start],
            tag("mark", "cp-raises" if weight > 0 else "cp-lowers", words),
        ]
        position = end
    return join(*pieces, note.text[position:])
