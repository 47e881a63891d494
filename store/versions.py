"""Reads of what was decided about model versions, and of the samples behind an error bound."""

import polars as pl

from store.tables import Bound, Comparison, SpotCheck
from store.view import SEALED, View, current


def decisions(view: View, task: str) -> pl.DataFrame:
    """Releases, rulings on inputs and bounds, the newest first. A `deed` is a person's."""
    return view.frame(
        """SELECT recorded_at, actor, payload ->> '$.summary.deed', version, reason
        FROM (SELECT batch_id, version, reason FROM release
            UNION ALL SELECT batch_id, NULL, reason FROM ruling
            UNION ALL SELECT batch_id, NULL, reason FROM bound)
        JOIN ledger USING (batch_id)
        WHERE seq <= :seq AND payload ->> '$.summary.task' = :task ORDER BY seq DESC""",
        dict.fromkeys(("recorded_at", "actor", "deed"), pl.String)
        | {"version": pl.Int64, "reason": pl.String},
        task=task,
    )


def comparison(view: View, task: str, version: int) -> Comparison | None:
    where = f"task = :task AND version = :version AND {current('comparison', 'task', 'version')}"
    return next(iter(view.rows(Comparison, where, task=task, version=version)), None)


def bounds(view: View, gate: str) -> list[Bound]:
    """The newest first."""
    return view.rows(Bound, f"gate = :gate AND batch_id IN {SEALED} ORDER BY id DESC", gate=gate)


def spot_checks(view: View, gate: str) -> list[SpotCheck]:
    return view.rows(SpotCheck, f"gate = :gate AND +batch_id IN {SEALED} ORDER BY id", gate=gate)
