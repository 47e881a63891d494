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
_IS_GATE_SUSPENSION = f"task = 'temporal' AND act = '{ReleaseAct.SUSPEND}'"
_WITHDRAWN_GATES = (
    f"release WHERE {_IS_GATE_SUSPENSION} AND {current('release', 'task', 'version')}"
)
_ADAPTED_GATE = """SELECT 1 FROM model gate
    WHERE gate.task = 'temporal' AND instr(edge.model, gate.facts ->> '$.gate.version')"""
# The default gate has no model row. Its orders are those of no adapted gate, from before the
# decision that ended its suspension: later ones are a chat gate's, under another version.
_DEFAULT_GATE_ENDED = f"""SELECT min(batch_id) FROM release ending WHERE task = 'temporal'
    AND id > (SELECT id FROM {_WITHDRAWN_GATES} AND version = 0)"""
# No order while the gate is suspended, and afterwards none that a suspended version gave.
EDGE_IS_SHOWN = f"""NOT (edge.type IN {tuple(map(str, _ORDERS))} AND (
    EXISTS (SELECT 1 FROM release WHERE {_IS_GATE_SUSPENSION} AND {current("release", "task")})
    OR EXISTS ({_ADAPTED_GATE} AND gate.version IN (SELECT version FROM {_WITHDRAWN_GATES}))
    OR edge.batch_id < coalesce(({_DEFAULT_GATE_ENDED}), 0) AND NOT EXISTS ({_ADAPTED_GATE})))"""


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
