"""Reads of the provenance graph."""

import json
from collections.abc import Collection

import polars as pl

from store.suspension import EDGE_IS_SHOWN
from store.tables import Edge
from store.view import AMONG, PERMITTED, SEALED, View, current

LATEST = f"{current('edge', 'edge_id')} AND {PERMITTED} AND {EDGE_IS_SHOWN}"
IS_CLOSED = f"""EXISTS (SELECT 1 FROM closure WHERE closure.subject_id = edge.subject_id
    AND target = edge_id AND closed AND {current("closure", "subject_id", "target")})"""


def edges(view: View, subjects: Collection[int]) -> list[Edge]:
    """The latest row of each of these patients' edges, also of those no longer produced."""
    where = f"subject_id {AMONG} AND {LATEST} ORDER BY id"
    return view.rows(Edge, where, among=json.dumps(list(subjects)))


def edges_to_resolve(view: View, subjects: Collection[int]) -> list[Edge]:
    """Also a suspended gate's edges that are closed, so that a closure binds the next gate."""
    where = (
        f"subject_id {AMONG} AND {current('edge', 'edge_id')} "
        f"AND ({EDGE_IS_SHOWN} OR {IS_CLOSED}) ORDER BY id"
    )
    return view.rows(Edge, where, among=json.dumps(list(subjects)))


def edge_rows(view: View, edge_id: str) -> list[Edge]:
    """Every row of one edge, oldest first. There are none if the latest may not be seen."""
    rows = view.rows(Edge, f"edge_id = :edge AND +batch_id IN {SEALED} ORDER BY id", edge=edge_id)
    permitted = [row for row in rows if not (view.restricted and row.sensitive)]
    return permitted if permitted[-1:] == rows[-1:] else []


def subjects_with_edges(view: View) -> list[int]:
    sql = f"SELECT DISTINCT subject_id FROM edge WHERE +batch_id IN {SEALED} AND {PERMITTED}"
    return view.frame(sql, {"subject_id": pl.Int64})["subject_id"].to_list()


def edge_counts(view: View) -> pl.DataFrame:
    """`type`, `model`, `reason` for an abstention, and how many `edges` stand or were closed."""
    return view.frame(
        f"SELECT type, model, detail ->> 'reason', {IS_CLOSED}, count(*) FROM edge "
        f"WHERE present AND {LATEST} GROUP BY 1, 2, 3, 4",
        {
            "type": pl.String,
            "model": pl.String,
            "reason": pl.String,
            "closed": pl.Boolean,
            "edges": pl.Int64,
        },
    )
