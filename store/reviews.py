"""Reads of what people did: closures, disputes, and the queue that is left."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from store.edges import LATEST
from store.sensitivity import is_sensitive
from store.shards import TIME
from store.tables import Act, EdgeType, TargetKind
from store.view import AMONG, PERMITTED, SEALED, View, current

WITHHELD = "(withheld)"
# An edge may have come to rest on addiction care after someone acted on it.
_EDGE_PERMITTED = f"""NOT (:restricted AND EXISTS (SELECT 1 FROM edge
    WHERE edge_id = target AND edge.sensitive AND +edge.batch_id IN {SEALED}))"""


@dataclass(frozen=True)
class Action:
    subject_id: int
    target_kind: TargetKind
    target: str
    act: Act
    reason: str
    valid_until: datetime | None
    actor: str
    recorded_at: str
    seq: int


def actions(view: View, subject: int) -> list[Action]:
    """All that people did about one patient's record, oldest first."""
    found = view.frame(
        f"""SELECT subject_id, target_kind, target, act, reason, valid_until,
            actor, recorded_at, seq
        FROM (SELECT batch_id, subject_id, target_kind, target, reason, valid_until, sensitive,
                iif(closed, '{Act.CLOSE}', '{Act.REOPEN}') AS act FROM closure
            UNION ALL SELECT batch_id, subject_id, target_kind, target, reason, NULL, sensitive, act
                FROM remark)
        JOIN ledger USING (batch_id)
        WHERE subject_id = :subject AND seq <= :seq AND {PERMITTED} ORDER BY seq""",
        {
            "subject_id": pl.Int64,
            **dict.fromkeys(("target_kind", "target", "act", "reason"), pl.String),
            "valid_until": TIME,
            **dict.fromkeys(("actor", "recorded_at"), pl.String),
            "seq": pl.Int64,
        },
        subject=subject,
    )
    return [
        Action(who, TargetKind(kind), target, Act(act), _permitted(view, reason), *rest)
        for who, kind, target, act, reason, *rest in found.rows()
    ]


def _permitted(view: View, reason: str) -> str:
    return WITHHELD if view.restricted and is_sensitive(reason) else reason


def _answered(row: str, target: str, since: str) -> str:
    """SQL for whether a reviewer has dealt with the row's target since that batch."""
    same = f"answer.subject_id = {row}.subject_id AND answer.target = {row}.{target}"
    later = f"{same} AND answer.batch_id > {since} AND +answer.batch_id IN {SEALED}"
    return (
        f"(EXISTS (SELECT 1 FROM closure answer WHERE {later}) OR "
        f"EXISTS (SELECT 1 FROM remark answer WHERE {later} AND answer.act = '{Act.DISMISS}'))"
    )


_ITEM = {"subject_id": pl.Int64, "target_kind": pl.String, "target": pl.String}


def open_disputes(view: View) -> pl.DataFrame:
    """The targets of disputes that await a reviewer, the longest waiting first."""
    return view.frame(
        f"SELECT {', '.join(_ITEM)} FROM remark WHERE act = '{Act.DISPUTE}' AND {PERMITTED} "
        f"AND {_EDGE_PERMITTED} "
        f"AND +batch_id IN {SEALED} AND NOT {_answered('remark', 'target', 'remark.batch_id')} "
        "GROUP BY 1, 2, 3 ORDER BY min(id)",
        _ITEM,
    )


def closed(view: View) -> pl.DataFrame:
    """The targets of the closures in force, the latest first."""
    in_force = current("closure", "subject_id", "target_kind", "target")
    where = f"closed AND {PERMITTED} AND {_EDGE_PERMITTED} AND {in_force}"
    return view.frame(
        f"SELECT {', '.join(_ITEM)} FROM closure WHERE {where} ORDER BY id DESC", _ITEM
    )


def closed_with_new_quotes(view: View) -> pl.DataFrame:
    """The closed facts that have gained a sentence since."""
    in_force = current("closure", "subject_id", "target_kind", "target")
    return view.frame(
        f"""SELECT {", ".join(_ITEM)} FROM closure WHERE closed AND {in_force} AND EXISTS (
            SELECT 1 FROM edge, json_each(detail, '$.mentions') WHERE edge_id = target
            AND present AND {LATEST} AND NOT instr(passages, value ->> 'quote_digest'))""",
        _ITEM,
    )


def disputed_by(view: View, actor: str) -> pl.DataFrame:
    return view.frame(
        f"SELECT {', '.join(_ITEM)} FROM remark JOIN ledger USING (batch_id) "
        f"WHERE act = '{Act.DISPUTE}' AND actor = :actor AND seq <= :seq AND {PERMITTED} "
        "GROUP BY 1, 2, 3 ORDER BY max(seq) DESC LIMIT 100",
        _ITEM,
        actor=actor,
    )


def standing_edges(view: View, types: Collection[EdgeType]) -> pl.DataFrame:
    """Edges of these types that the notes still give, those of the latest run first."""
    return view.frame(
        f"""SELECT subject_id, '{TargetKind.EDGE}', edge_id FROM edge
        WHERE type {AMONG} AND present AND {LATEST} ORDER BY batch_id DESC, id""",
        _ITEM,
        among=json.dumps(list(types)),
    )


def settled_edges(view: View, types: Collection[EdgeType]) -> pl.DataFrame:
    """The `subject_id` and `target` of what was dismissed, and of such edges as were closed.

    Closing a sentence or a note that one rests on, which its detail names, settles it too. So
    does closing as never true a fact that shares a mention with it.
    """
    place = """'"note_id":' || (value -> 'note_id') || ',"span":' || (value -> 'span')"""
    untrue_fact = f"""valid_until IS NULL AND EXISTS (
        SELECT 1 FROM edge fact, json_each(fact.detail, '$.mentions')
        WHERE fact.edge_id = target AND instr(edge.detail, {place}))"""
    return view.frame(
        f"""SELECT subject_id, edge_id FROM closure CROSS JOIN edge USING (subject_id)
        WHERE closed AND {current("closure", "subject_id", "target")}
        AND +type {AMONG} AND {current("edge", "edge_id")}
        AND (target = edge_id OR instr(edge.detail, target) OR ({untrue_fact}))
        UNION SELECT subject_id, target FROM remark
        WHERE act = '{Act.DISMISS}' AND +batch_id IN {SEALED}""",
        {"subject_id": pl.Int64, "target": pl.String},
        among=json.dumps(list(types)),
    )


def seals_about(view: View, subject: int) -> pl.DataFrame:
    """`seq`, `kind`, `actor` and `recorded_at` of each entry that changed a patient's pages."""
    tables = ("patient", "closure", "remark", "assessment", "edge")
    own = " UNION ".join(f"SELECT batch_id FROM {t} WHERE subject_id = :subject" for t in tables)
    return view.frame(
        f"SELECT seq, kind, actor, recorded_at FROM ledger WHERE seq <= :seq "
        f"AND batch_id IN ({own} UNION SELECT batch_id FROM release) ORDER BY seq",
        {"seq": pl.Int64, **dict.fromkeys(("kind", "actor", "recorded_at"), pl.String)},
        subject=subject,
    )
