"""Reads of what was decided about model versions, and of the samples behind an error bound."""

from collections.abc import Iterator

import polars as pl

from store.edges import LATEST
from store.tables import Bound, Comparison, EdgeType, SpotCheck
from store.view import SEALED, View, current

PATIENTS_PER_READ = 10
_ANSWERS = (EdgeType.BEFORE, EdgeType.AFTER, EdgeType.OVERLAP)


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


def subjects_to_check(view: View, gate: str, recipe: str) -> Iterator[int]:
    """The patients with an answer of this gate and no verdict yet, in the order of their hashes."""
    after = -(2**63)
    while found := view.frame(
        f"""SELECT DISTINCT subject_id FROM edge INDEXED BY edge_by_subject
        WHERE subject_id > :after AND (type IN {tuple(map(str, _ANSWERS))}
            OR type = '{EdgeType.ABSTAINED}' AND detail ->> 'reason' = 'below_bound')
        AND subject_id NOT IN (SELECT subject_id FROM spotcheck
            WHERE gate = :gate AND +batch_id IN {SEALED})
        AND present AND {LATEST} AND :recipe = (SELECT recipe FROM standing
            WHERE task = 'temporal' AND subject_id = edge.subject_id AND +batch_id IN {SEALED}
            ORDER BY id DESC)
        ORDER BY subject_id LIMIT {PATIENTS_PER_READ}""",
        {"subject_id": pl.Int64},
        after=after,
        gate=gate,
        recipe=recipe,
    )["subject_id"].to_list():
        yield from found
        after = found[-1]
