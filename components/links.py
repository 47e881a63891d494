"""Lists of the graph's edges, and of what people did about the record."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from components import quotes
from components.markup import div, join, show, span, with_commands
from components.rows import one_page, row
from components.sources import open_matter
from engine.chart.links import Link
from engine.chart.patients import Chart
from engine.chart.provenance import Provenance
from engine.review.history import Review
from engine.review.targets import Target, require_matter
from store.tables import TargetKind

LINKS_PER_PAGE = 12
MAY_BE_PARTIAL = (
    "For any patient, your role leaves out notes that mention addiction care, and every claim "
    "that cites one. A diagnosis, a drug or its stopping may therefore be missing here."
)


def draw_links(
    graph: Provenance, links: Sequence[tuple[Link, str]], key: str, quoted: bool = False
) -> list[Link]:
    """Each link comes with a remark, which may be empty. Gives those on the page that is open."""
    rows = st.container(gap=None)
    shown = links[one_page(len(links), LINKS_PER_PAGE, f"page-{key}-{len(links)}")]
    said = graph.first_quotes([link for link, _ in shown]) if quoted else {}
    with rows:
        for link, remark in shown:
            state = graph.state(link)
            text = join(
                span("cp-closed" if state else "", link.statement),
                span("cp-muted", f" {remark or link.reason}"),
                div("", quotes.sentence(said[link.id])) if link.id in said else None,
            )
            detail = " · ".join(filter(None, (state, graph.day(link))))
            row(f"{key}-{link.id}", text, partial(_open_link, graph.chart, link), detail)
    return [link for link, _ in shown]


def _open_link(chart: Chart, link: Link) -> None:
    open_matter(chart, require_matter(chart, Target(TargetKind.EDGE, link.id)))


def draw_caveat(graph: Provenance) -> None:
    if caveat := graph.caveat:
        show(div("cp-caution", with_commands(caveat)))
    # Said of every patient, so that it tells on none.
    if graph.chart.view.restricted:
        show(div("cp-small", MAY_BE_PARTIAL))


def draw_reviews(
    reviews: Sequence[tuple[Chart, Review]], heading: str, name_patients: bool = False
) -> None:
    if not reviews:
        return
    rows = st.container(gap=None)
    shown = reviews[one_page(len(reviews), LINKS_PER_PAGE, "page-reviews")]
    with rows:
        show(div("cp-heading", heading))
        for index, (chart, review) in enumerate(shown):
            patient = f"Patient {chart.patient_id}: " if name_patients else None
            text = join(patient, review.matter.title, div("cp-muted", review.outcome))
            row(f"review-{index}", text, partial(open_matter, chart, review.matter), button="Open")
