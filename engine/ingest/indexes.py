"""What an ingest writes beside the events: code meanings, the patient index and the source."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import polars as pl

from engine.ahead import one_ahead
from engine.ingest.reader import SourceKind
from engine.ingest.staging import Staging
from engine.progress import Progress
from engine.records import icd
from engine.records.demographics import describe_patients
from engine.records.plausibility import with_problems
from engine.records.terminology import Terminology
from engine.records.timing import current_events
from store.errors import BadInput
from store.ledger import Batch
from store.shards import OUTCOME_KINDS, Kind, patient_groups, read_versions
from store.tables import Clock, Code, Family, FollowUp, Patient, Shard, Source
from store.view import CODE_SCHEMA, View

EVENTS_PER_GROUP = 200_000


def index_codes(batch: Batch, known: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """Store what is newly known about codes, and give the whole table. A first name stays."""
    fields = [name for name in CODE_SCHEMA if name != "code"]
    merged = _first_words(known, said)
    changed = merged.join(known, list(CODE_SCHEMA), how="anti", nulls_equal=True)
    standard = dict(changed.select("code", pl.coalesce("standard", "code").alias("as")).iter_rows())
    titles = icd.titles(set(standard.values()))
    group_of, group_names = icd.groups(set(standard.values()))
    derived = [
        {"code": code, "name": titles.get(alias), "category": group_of.get(alias)}
        for code, alias in standard.items()
    ]
    derived += [{"code": group, "name": name} for group, name in group_names.items()]
    merged = _first_words(merged, pl.DataFrame(derived, CODE_SCHEMA))
    changed = merged.join(known, list(CODE_SCHEMA), how="anti", nulls_equal=True).sort("code")
    was_known = pl.col("code").is_in(known["code"].implode())
    batch.add(Code, changed.select("code", *fields, revises=was_known).to_dicts())
    return merged


def _first_words(*tables: pl.DataFrame) -> pl.DataFrame:
    said = pl.concat(tables, how="diagonal")
    return said.group_by("code").agg(pl.all().drop_nulls().first()).select(list(CODE_SCHEMA))


def index_patients(
    view: View,
    batch: Batch,
    staging: Staging,
    shards: Sequence[Shard],
    changed: Collection[int],
    terminology: Terminology,
    progress: Progress,
) -> Counter[str]:
    """Describe each changed patient anew, and count the new events that cannot be right."""
    known = view.patients(changed).drop("source")
    indexed = known["subject_id"].implode()
    incoming = staging.patients.filter(pl.col("subject_id").is_in(set(changed)))
    patients = pl.concat([known, incoming]).group_by("subject_id")
    weighed = patients.agg(pl.col("patient_id").first(), pl.col("events").sum())
    event_shards = [shard for shard in shards if shard.family is Family.EVENTS]
    flagged: Counter[str] = Counter()
    advance = progress("Indexing patients", weighed.height)
    groups = patient_groups(weighed, EVENTS_PER_GROUP)
    records = one_ahead(
        current_events(read_versions(view.workspace, event_shards, group["subject_id"].to_list()))
        for group in groups
    )
    for current, group in zip(records, groups, strict=True):
        events = with_problems(terminology.interpret(current))
        problems = events["problem"].filter(events["ingest"] == batch.id).drop_nulls()
        flagged.update(dict(problems.value_counts().iter_rows()))
        described = group.drop("events").join(describe_patients(events), "subject_id", how="left")
        # An outcome or a retraction alone makes no patient. It is kept until a record comes.
        has_record = pl.col("events").is_not_null() | pl.col("subject_id").is_in(indexed)
        described = (
            described.filter(has_record)
            .sort("subject_id")
            .with_columns(
                pl.col("events").fill_null(0),
                pl.col("deceased").fill_null(False),
                source=pl.lit(staging.source),
            )
        )
        batch.add(Patient, described.to_dicts())
        advance(group.height)
    return flagged


def check_source(view: View, name: str, kind: SourceKind, synthetic: bool) -> None:
    before = view.sources.get(name)
    if before is not None and before.clock is not kind.clock:
        raise BadInput(
            f"Source {name} keeps {before.clock} time, and these files keep {kind.clock} time. "
            "Give them their own --source."
        )
    if before is None and any(source.synthetic != synthetic for source in view.sources.values()):
        raise BadInput(
            f"Synthetic demo patients and real ones cannot share {view.workspace.folder}, since "
            "one model would learn from both. Pass another --workspace."
        )


def describe_source(
    staging: Staging, kind: SourceKind, before: Source | None, today: datetime
) -> dict[str, Any]:
    """How far the source's data reach, and so how its follow-up ends."""
    options = staging.options
    latest, is_shifted = _reach(staging, today) if kind.clock is Clock.CALENDAR else (None, True)
    reached = options.extracted_at or latest
    ends = [time for time in (reached, before.data_end if before else None) if time]
    inferred = FollowUp.COMPLETE if is_shifted else FollowUp.EXTRACT
    declared = before.follow_up if before else kind.follow_up
    return {
        "name": staging.source,
        "clock": kind.clock,
        "follow_up": FollowUp(options.follow_up or declared or inferred),
        "data_end": max(ends, default=None),
        "timezone": staging.clock.zone,
        "synthetic": before.synthetic if before else options.synthetic,
        "supplies": " ".join(
            sorted({*staging.tasks, *(before.supplies.split() if before else ())})
        ),
    }


def _reach(staging: Staging, today: datetime) -> tuple[datetime | None, bool]:
    """The last encounter (or event) up to today, and whether most of the dates lie beyond it."""
    staged = staging.scan()
    if staged is None:
        return None, False
    time, kind = pl.col("time"), pl.col("kind")
    is_past = time <= today
    is_encounter = kind.is_in([Kind.ARRIVAL, Kind.DEPARTURE])
    reach = staged.filter(~kind.is_in([Kind.BIRTH, *OUTCOME_KINDS])).select(
        latest=pl.coalesce(time.filter(is_past & is_encounter).max(), time.filter(is_past).max()),
        is_shifted=(is_past.mean() < 0.5).fill_null(False),
    )
    latest, is_shifted = reach.collect().row(0)
    return None if is_shifted else latest, is_shifted
