"""The reports on each model, and the reads that they are made from."""

import json
from collections.abc import Collection
from datetime import datetime

import polars as pl

from store.ledger import Batch
from store.shards import TIME
from store.suspension import SUSPENDED
from store.tables import BatchKind, Model, Report, ReportKind, Source, Status
from store.view import AMONG, PERMITTED, SEALED, View

_LATEST = f"""id = (SELECT max(id) FROM report WHERE task = :task AND version = :version
    AND kind = :kind AND +batch_id IN {SEALED} AND {PERMITTED})"""
_SINCE = "(SELECT batch_id FROM ledger WHERE seq > :since AND seq <= :seq)"


def latest(view: View, model: Model, kind: ReportKind) -> Report | None:
    found = view.rows(Report, _LATEST, task=model.task, version=model.version, kind=kind)
    return next(iter(found), None)


def publish(view: View, model: Model, kind: ReportKind, body: str, again: bool = False) -> None:
    """Seal what was worked out from this view. Only `again` repeats what the latest report says."""
    before = latest(view, model, kind)
    if again or before is None or before.body != body:
        subject = {"task": model.task, "version": model.version, "kind": kind}
        row = {**subject, "seen_seq": view.seq, "sensitive": model.sensitive, "body": body}
        with Batch.alone(view.workspace, BatchKind.REPORT) as batch:
            batch.add(Report, [row])
            batch.seal(subject)


def first_published(
    view: View, task: str, subjects: Collection[int], version: int | None = None
) -> pl.DataFrame:
    """What a sound model first said of each case. A failure or a suspension gives way to that."""
    schema = {
        "subject_id": pl.Int64,
        "case_id": pl.String,
        "probability": pl.Float64,
        "flagged": pl.Boolean,
    }
    said = view.frame(
        f"""SELECT {", ".join(schema)} FROM assessment
        WHERE subject_id {AMONG} AND task = :task AND status != '{Status.NOT_APPLICABLE}'
        AND +batch_id IN {SEALED} AND (:version IS NULL OR version = :version)
        AND version IN (SELECT version FROM model WHERE task = :task AND sound AND {PERMITTED})
        ORDER BY status = '{Status.FAILED}' OR reason IS :suspended, id""",
        schema,
        suspended=SUSPENDED,
        version=version,
        task=task,
        among=json.dumps(list(subjects)),
    )
    return said.unique(["subject_id", "case_id"], keep="first")


def changed_subjects(view: View, task: str, since: int) -> set[int]:
    """The patients with records, closures or assessments sealed after that place in the ledger."""
    found = view.frame(
        f"""SELECT subject_id FROM patient WHERE batch_id IN {_SINCE}
        UNION SELECT subject_id FROM closure WHERE batch_id IN {_SINCE}
        UNION SELECT subject_id FROM assessment WHERE batch_id IN {_SINCE} AND +task = :task""",
        {"subject_id": pl.Int64},
        task=task,
        since=since,
    )
    return set(found["subject_id"])


def first_loads(view: View, subjects: Collection[int]) -> pl.DataFrame:
    """Each patient's `source`, and which ingest first brought them: its `load` counts from 1."""
    return view.frame(
        f"""SELECT subject_id, source, min(load), min(seq) FROM patient JOIN (
            SELECT batch_id, seq, row_number() OVER (ORDER BY seq) AS load FROM ledger
            WHERE kind = '{BatchKind.INGEST}' AND seq <= :seq
        ) USING (batch_id) WHERE subject_id {AMONG} GROUP BY subject_id""",
        {"subject_id": pl.Int64, "source": pl.String, "load": pl.Int64, "load_seq": pl.Int64},
        among=json.dumps(list(subjects)),
    )


def deliveries(view: View, source: Source) -> list[datetime]:
    """How far the source's records reached after each of its ingests."""
    found = view.frame(
        f"SELECT DISTINCT data_end FROM source WHERE name = :name AND batch_id IN {SEALED} "
        "AND data_end IS NOT NULL ORDER BY data_end",
        {"data_end": TIME},
        name=source.name,
    )
    return found["data_end"].to_list()
