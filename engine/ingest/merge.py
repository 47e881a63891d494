"""Merges one source's staged events into the workspace, a group of patients at a time."""

from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from engine.ahead import one_ahead
from engine.ingest.ordering import place_in_order, too_late
from engine.ingest.report import IngestReport
from engine.ingest.staging import Staging
from engine.ingest.versions import EVENT, Decision, decide, retraction
from engine.progress import Progress
from store.errors import BadInput
from store.ledger import Batch
from store.purge import purged_notes
from store.shards import (
    OUTCOME_KINDS,
    Kind,
    latest_versions,
    patient_groups,
    read_versions,
    scanning,
    write_shard,
)
from store.tables import Clock, Family, Note, Shard
from store.view import View

EVENTS_PER_SHARD = 180_000  # Two are in memory while they are merged, each several times over.
SHARDS_PER_JOIN = 16  # Of the new ones, which are in memory while the held ones pass by.
ARRIVE_LATE = (Kind.LAB, Kind.VITAL, Kind.OBSERVATION, Kind.NOTE)


@dataclass
class Merge:
    view: View
    batch: Batch
    staging: Staging
    report: IngestReport
    clock: Clock
    revised_at: datetime
    written: list[Shard] = field(default_factory=list)
    changed: set[int] = field(default_factory=set)
    notes_written: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.held = [
            shard
            for shard in self.view.shards
            if shard.source == self.staging.source and shard.family is not Family.QUARANTINE
        ]

    def run(self, progress: Progress) -> None:
        staged = self.staging.scan()
        if staged is None:
            if self.staging.options.snapshot:
                self.report.warnings.append("--snapshot retracted nothing, since it has no rows.")
            return
        patients, gone, late = self._patients(), self._gone(), self._late()
        advance = progress("Comparing with the workspace", patients.height)
        groups = [group["subject_id"] for group in patient_groups(patients, EVENTS_PER_SHARD)]
        decisions = one_ahead(self._decide(staged, subjects, gone, late) for subjects in groups)
        for decision, subjects in zip(decisions, groups, strict=True):
            self._carry_out(decision)
            advance(subjects.len())
        self._retract_moved(staged)

    def _patients(self) -> pl.DataFrame:
        """Everyone to look at, weighed by all the events that will be in memory for them."""
        incoming = self.staging.patients.select("subject_id", "events")
        subjects = None if self.staging.options.snapshot else incoming["subject_id"].to_list()
        known = self.view.patients(subjects).filter(source=self.staging.source)
        both = pl.concat([incoming, known.select(incoming.columns)])
        return both.group_by("subject_id").agg(pl.col("events").sum())

    def _gone(self) -> pl.Expr:
        staging, before = self.staging, self.view.sources.get(self.staging.source)
        if not staging.options.snapshot:
            return pl.lit(False)
        extracted_at = staging.options.extracted_at
        if before and before.data_end and extracted_at and extracted_at < before.data_end:
            raise BadInput(
                f"This snapshot is older than what {staging.source} already holds, so it would "
                "retract newer rows. Leave out --snapshot, or mend --extracted-at."
            )
        if staging.doubtful_files:
            self.report.warnings.append(
                f"--snapshot retracted nothing, since {min(staging.doubtful_files)} has rows "
                "that cannot be read. Mend them and ingest again."
            )
            return pl.lit(False)
        if staging.doubtful_subjects:
            self.report.warnings.append(
                f"--snapshot retracted nothing for the {len(staging.doubtful_subjects):,} "
                "patients who have a quarantined row."
            )
        is_doubtful = pl.col("subject_id").is_in(staging.doubtful_subjects)
        return pl.col("table").is_in(staging.tables) & ~is_doubtful

    def _late(self) -> pl.Expr:
        """Results that do not say when they arrived, and that the last extract lacked.

        Only a dated extract can tell them from a backlog that is being loaded in parts.
        """
        before = self.view.sources.get(self.staging.source)
        extracted_at = self.staging.options.extracted_at
        if not (before and before.data_end and extracted_at and before.data_end < extracted_at):
            return pl.lit(False)
        with scanning(self.view.workspace, self.held) as held:
            tables = held.select("table").unique().collect().to_series().to_list()
        return (
            pl.col("table").is_in(tables)
            & pl.col("kind").is_in(ARRIVE_LATE)
            & pl.col("recorded_at").is_null()
            & (pl.col("available_at") <= before.data_end)
        )

    def _decide(
        self, everyone: pl.LazyFrame, subjects: pl.Series, gone: pl.Expr, late: pl.Expr
    ) -> Decision:
        """It writes nothing, since it runs while the group before is written."""
        is_theirs = pl.col("subject_id").is_between(subjects[0], subjects[-1])
        staged = everyone.filter(is_theirs).collect()
        stored = read_versions(self.view.workspace, self.held, subjects.to_list())
        if self.clock is not Clock.ORDERED:
            return decide(staged, stored, self.revised_at, gone, late)
        refused = too_late(staged, stored)
        staged = place_in_order(staged.join(refused, "line", how="anti"), stored)
        decision = decide(staged, stored, self.revised_at, gone, late)
        set_aside = refused.select("file", "row", "reason", verdict=pl.lit("quarantined"))
        return Decision(decision.versions, pl.concat([set_aside, decision.verdicts]))

    def _carry_out(self, decision: Decision) -> None:
        self.staging.set_aside(decision.verdicts.filter(verdict="quarantined"))
        kept = decision.verdicts.filter(pl.col("verdict") != "quarantined")
        for file, verdict, count in kept.group_by("file", "verdict").len().iter_rows():
            counts = self.report.files[file]
            setattr(counts, verdict, getattr(counts, verdict) + count)
        self._write_notes(decision.versions)
        self._write(decision.versions)

    def _write(self, versions: pl.DataFrame) -> None:
        versions = versions.with_columns(ingest=pl.lit(self.batch.id, pl.Int64))
        is_outcome = pl.col("kind").is_in(OUTCOME_KINDS)
        for family, belongs in ((Family.EVENTS, ~is_outcome), (Family.OUTCOMES, is_outcome)):
            rows = versions.filter(belongs)
            if rows.height:
                self.written.append(write_shard(self.batch, family, self.staging.source, rows))
        self.changed.update(versions["subject_id"].unique())
        taken_back = pl.col("retracted") & pl.col("revised_at").is_not_null()
        self.report.retracted += versions.select(taken_back.sum()).item()
        labels = versions.filter(kind=Kind.LABEL, retracted=False)["code"]
        self.report.labels.update(dict(labels.value_counts().iter_rows()))

    def _write_notes(self, versions: pl.DataFrame) -> None:
        notes = versions.drop_nulls("note_text")
        if notes.is_empty():
            return
        purged = purged_notes(self.view, notes["subject_id"].unique().to_list())
        notes = notes.join(purged, EVENT, how="anti")
        texts = dict(notes.select("text_value", "note_text").iter_rows())
        unseen = texts.keys() - self.notes_written
        # A text that was purged from one chart may still come for the right one.
        unseen -= {digest for digest, text in self.view.note_texts(unseen).items() if text}
        self.batch.add(Note, [{"sha256": key, "text": texts[key]} for key in sorted(unseen)])
        self.notes_written |= unseen

    def _retract_moved(self, staged: pl.LazyFrame) -> None:
        """A misfiled row that comes again under the right patient leaves the wrong one."""
        if not self.held or not self.written:
            return
        workspace, starts = self.view.workspace, range(0, len(self.written), SHARDS_PER_JOIN)
        moved = pl.concat(self._moved(self.written[n : n + SHARDS_PER_JOIN]) for n in starts)
        if moved.is_empty():
            return
        subjects = moved["subject_id"].unique().to_list()
        repeated = staged.filter(pl.col("subject_id").is_in(subjects)).select(
            "subject_id", "version"
        )
        misfiled = (
            latest_versions(read_versions(workspace, [*self.held, *self.written], subjects))
            .filter(~pl.col("retracted"))
            .join(moved, EVENT, how="semi")
            .join(repeated.collect(), ["subject_id", "version"], how="anti")
        )
        self._write(retraction(misfiled, pl.lit(self.revised_at)))

    def _moved(self, shards: list[Shard]) -> pl.DataFrame:
        """The held events that these shards have under another patient."""
        same_row, workspace = ["event_id", "code", "time"], self.view.workspace
        with scanning(workspace, self.held) as held, scanning(workspace, shards) as written:
            arrived = written.filter(~pl.col("retracted")).select(*same_row, owner="subject_id")
            ids = arrived.select("event_id").collect().to_series().implode()
            same_id = held.filter(pl.col("event_id").is_in(ids)).select("subject_id", *same_row)
            matches = same_id.join(arrived, same_row, nulls_equal=True)
            return matches.filter(pl.col("subject_id") != pl.col("owner")).select(EVENT).collect()
