"""Immutable Parquet shards. Each holds a range of patients, sorted by patient and time."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import uuid4

import polars as pl

from store.errors import DamagedWorkspace
from store.ledger import Batch
from store.tables import Family, Shard
from store.workspace import Workspace, file_digest


class Kind(StrEnum):
    DEMOGRAPHIC = "demographic"
    BIRTH = "birth"
    DEATH = "death"
    ARRIVAL = "arrival"  # An encounter begins. Its end is another event, since that comes later.
    DEPARTURE = "departure"
    DIAGNOSIS = "diagnosis"
    PROCEDURE = "procedure"
    MEDICATION = "medication"
    LAB = "lab"
    VITAL = "vital"
    OBSERVATION = "observation"
    NOTE = "note"
    # What a source says about its own outcomes. These never lie among the events.
    CASE = "case"
    LABEL = "label"
    SPLIT = "split"
    OBSERVED = "observed"  # A period in which the source watched the patient.


class Anchor(StrEnum):
    """The point of its encounter that an event waits for. It dates an event without a time."""

    ARRIVAL = "arrival"
    DEPARTURE = "departure"  # Billing codes and discharge summaries.


OUTCOME_KINDS = (Kind.CASE, Kind.LABEL, Kind.SPLIT, Kind.OBSERVED)
TIME = pl.Datetime("us")
ALWAYS = datetime(1, 1, 1)  # When a static fact became available.
EPOCH = datetime(1000, 1, 1)  # Zero on a clock without dates. It is never shown.

# What a reader says about an event. A change to any of it makes a new version.
CONTENT: dict[str, Any] = {
    "subject_id": pl.Int64,
    "time": TIME,
    "code": pl.String,
    "numeric_value": pl.Float64,
    "text_value": pl.String,  # For a note, the SHA-256 of its text.
    "kind": pl.String,
    "available_at": TIME,  # Null: not known, so no model sees it.
    "anchor": pl.String,
    "precision": pl.String,  # "day", "month" or "year" when the source gave no time of day.
    "end_time": TIME,
    "encounter_id": pl.String,
    "unit": pl.String,
    "low": pl.Float64,
    "high": pl.Float64,
}
SCHEMA = pl.Schema(
    CONTENT
    | {
        "event_id": pl.Int64,
        "part": pl.String,  # Which of its row's events this is.
        "version": pl.Int64,  # Hash of the content.
        "revised_at": TIME,  # When an amendment or a retraction took effect.
        "retracted": pl.Boolean,
        "ingest": pl.Int64,
        "table": pl.String,
        "file": pl.String,
        "row": pl.Int64,
        "order": pl.Float64,  # Where a source without dates numbers its encounters.
    }
)
QUARANTINE_SCHEMA = pl.Schema({"file": pl.String, "row": pl.Int64, "reason": pl.String})
ROWS_PER_GROUP = 32_768  # What reading one patient has to decode.


def write_shard(
    batch: Batch, family: Family, source: str, rows: pl.DataFrame, replaces: Sequence[int] = ()
) -> Shard:
    first_subject, last_subject = 0, 0
    if family is not Family.QUARANTINE:
        rows = rows.select(SCHEMA.names()).sort("subject_id", "time", "event_id")
        first_subject, last_subject = rows["subject_id"][0], rows["subject_id"][-1]
    path = batch.path(family, f"{uuid4().hex[:12]}.parquet")
    rows.write_parquet(path, row_group_size=ROWS_PER_GROUP, compression_level=1)
    entry: dict[str, Any] = {
        "family": family,
        "source": source,
        "path": f"{family}/{path.name}",
        "sha256": file_digest(path),
        "rows": rows.height,
        "first_subject": first_subject,
        "last_subject": last_subject,
        "replaces": list(replaces),
    }
    batch.add(Shard, [entry])
    return Shard(batch_id=batch.id, **entry)


@contextmanager
def scanning(
    workspace: Workspace, shards: Sequence[Shard], schema: pl.Schema = SCHEMA
) -> Iterator[pl.LazyFrame]:
    """A query over these shards. If it fails on a changed shard, the error names that shard."""
    paths = [workspace.folder / shard.path for shard in shards]
    try:
        yield pl.scan_parquet(paths, glob=False) if paths else pl.LazyFrame(schema=schema)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        for shard, path in zip(shards, paths, strict=True):
            if not path.is_file() or file_digest(path) != shard.sha256:
                raise DamagedWorkspace(
                    f"{path} is missing or damaged. Restore it from a backup."
                ) from None
        raise


@contextmanager
def scanning_patients(
    workspace: Workspace, shards: Iterable[Shard], subjects: Collection[int]
) -> Iterator[pl.LazyFrame]:
    wanted, subject = sorted(subjects), pl.col("subject_id")
    with scanning(workspace, [shard for shard in shards if _has(shard, wanted)]) as scan:
        is_near = subject.is_between(wanted[0], wanted[-1]) if wanted else pl.lit(False)
        yield scan.filter(is_near, subject.is_in(wanted))


def read_versions(
    workspace: Workspace, shards: Iterable[Shard], subjects: Collection[int]
) -> pl.DataFrame:
    """Every version that the shards hold for these patients."""
    with scanning_patients(workspace, shards, subjects) as scan:
        # In one piece, or each later step that adds a column would first copy all the others.
        return scan.collect().rechunk()


def _has(shard: Shard, sorted_subjects: Sequence[int]) -> bool:
    index = bisect_left(sorted_subjects, shard.first_subject)
    return index < len(sorted_subjects) and sorted_subjects[index] <= shard.last_subject


def patient_groups(patients: pl.DataFrame, events_per_group: int) -> list[pl.DataFrame]:
    """Cut a frame of `subject_id` and `events` into runs of patients that fit in memory."""
    before = pl.col("events").cum_sum() - pl.col("events")
    grouped = patients.sort("subject_id").with_columns(group=before // events_per_group)
    return grouped.partition_by("group", include_key=False)


def latest_versions(versions: pl.DataFrame) -> pl.DataFrame:
    """Each event as it stands now, retractions included."""
    revised = versions.filter(pl.col("revised_at").is_not_null())
    if revised.is_empty():
        return versions
    newest = revised.group_by("subject_id", "event_id").agg(newest=pl.col("ingest").max())
    joined = versions.join(newest, on=["subject_id", "event_id"], how="left", maintain_order="left")
    return joined.filter(pl.col("ingest") == pl.coalesce("newest", "ingest")).drop("newest")
