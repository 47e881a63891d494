"""The provenance graph for programs: its edges, and a summary that holds only counts."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from engine.chart.patients import Chart
from engine.chart.provenance import provenance
from engine.timeline.edges import ORDER_TYPES, Judgement
from store import edges
from store.tables import EdgeType
from store.view import View


def edge_list(chart: Chart) -> Iterator[dict[str, Any]]:
    """The edges that the notes give, and those that reviewers have closed."""
    for link in provenance(chart).links.values():
        if not (link.present or link.closure):
            continue
        claim, closure = link.claim, link.closure
        said = claim.content if isinstance(claim.content, Judgement) else None
        yield {
            "id": link.id,
            "patient_id": chart.patient_id,
            "type": claim.type,
            "open": closure is None,
            "valid_until": closure
            and closure.valid_until
            and closure.valid_until.date().isoformat(),
            "rests_on_closed": bool(link.undermined),
            "source": chart.source_name,
            "statement": link.statement,
            "concepts": [name for name in claim.ends if name],
            "model": claim.model,
            "confidence": said and said.confidence,
            "reason": link.reason or None,
            "diagnostics": said.diagnostics if said else {},
            "mentions": [{"note": m.note_id, "span": m.span} for m in claim.mentions],
        }


def site_summary(view: View) -> dict[str, Any]:
    """Safe to share between sites: no id, concept, date or text."""
    counts = edges.edge_counts(view)

    def tally(column: str, rows: pl.DataFrame = counts) -> dict[str, int]:
        return dict(
            sorted(rows.drop_nulls(column).group_by(column).agg(pl.col("edges").sum()).rows())
        )

    by_type = tally("type")
    return {
        "patients": len(edges.subjects_with_edges(view)),
        "edges": by_type,
        "closed": tally("type", counts.filter("closed")),
        "orders_judged": sum(by_type.get(each, 0) for each in (*ORDER_TYPES, EdgeType.ABSTAINED)),
        "abstentions": tally("reason"),
        "models": tally("model"),
    }
