"""The tables of results as they may be shown: a suspended model's rows give no number or flag.

Nothing is rewritten, so a suspension holds from its own place in the ledger, and a replay of an
earlier moment is as it was.
"""

from itertools import pairwise

from store.tables import Assessment, BatchRow, EdgeType, ReleaseAct, Standing, Status
from store.view import View, current

SUSPENDED = "An admin has suspended the model. The Models page says why."
GATE_SUSPENDED = (
    "An admin has suspended the temporal gate, so no order of events is given. "
    "The Models page says why."
)

_WITHHELD = {
    "status": f"'{Status.ABSTAINED}'",
    "reason": f"'{SUSPENDED}'",
    **dict.fromkeys(("probability", "flagged", "change"), "NULL"),
    # Red flags come from rules, and stand.
    "detail": "iif(probability IS NULL, detail, json_remove(detail, '$.evidence', '$.trail'))",
}
_ORDERS = (EdgeType.BEFORE, EdgeType.AFTER, EdgeType.OVERLAP, EdgeType.DISAGREES)
_GATE_SUSPENSIONS = f"""SELECT version FROM release
    WHERE task = 'temporal' AND act = '{ReleaseAct.SUSPEND}'"""
# No order while the gate is suspended, and afterwards none that a suspended version gave.
EDGE_IS_SHOWN = f"""NOT (edge.type IN {tuple(map(str, _ORDERS))} AND (
    EXISTS ({_GATE_SUSPENSIONS} AND {current("release", "task")})
    OR EXISTS (SELECT 1 FROM model gate WHERE gate.task = 'temporal'
        AND gate.version IN ({_GATE_SUSPENSIONS} AND {current("release", "task", "version")})
        AND instr(edge.model, gate.facts ->> '$.gate.version'))))"""


def shown_assessments(view: View) -> str:
    made_by = [f"task = '{task}' AND version = {number}" for task, number in view.withdrawn]
    return _withholding(Assessment, made_by)


def shown_standings(view: View) -> str:
    """A standing names no version, but its run saw the one that was live."""
    made_by = []
    for task in {task for task, _ in view.withdrawn}:
        own = [(view.seal_of(r.batch_id).seq, r.version) for r in view.releases if r.task == task]
        made_by += [
            f"task = '{task}' AND seen_seq >= {start} AND seen_seq < {end}"
            for (start, number), (end, _) in pairwise([*own, (view.seq + 1, 0)])
            if (task, number) in view.withdrawn
        ]
    return _withholding(Standing, made_by)


def _withholding(table: type[BatchRow], conditions: list[str]) -> str:
    name = table.__name__.lower()
    if not conditions:
        return name
    is_withheld = f"status != '{Status.NOT_APPLICABLE}' AND ({' OR '.join(conditions)})"
    columns = (
        f"iif({is_withheld}, {_WITHHELD[column]}, {column}) AS {column}"
        if column in _WITHHELD
        else column
        for column in table.model_fields
    )
    return f"(SELECT {', '.join(columns)} FROM {name})"
