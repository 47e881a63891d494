"""One ingest, from paths to a sealed batch. Until the seal, nobody sees any of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import polars as pl
import pyarrow as pa

from engine.ingest.files import find_files
from engine.ingest.indexes import check_source, describe_source, index_codes, index_patients
from engine.ingest.merge import Merge
from engine.ingest.options import IngestOptions, check_encoding
from engine.ingest.reader import Claim
from engine.ingest.recognition import recognise
from engine.ingest.report import FileCounts, IngestReport
from engine.ingest.staging import Staging
from engine.ingest.times import SiteClock
from engine.progress import Progress, silent
from engine.records.measurements import load_measurements
from engine.records.terminology import Terminology
from store.compaction import compact
from store.errors import BadInput
from store.ledger import Batch
from store.shards import ALWAYS, write_shard
from store.tables import BatchKind, Clock, Family, FollowUp, Source
from store.view import View
from store.workspace import Workspace


def ingest(
    workspace: Workspace,
    paths: Sequence[Path],
    options: IngestOptions = IngestOptions(),  # noqa: B008
    progress: Progress = silent,
) -> IngestReport:
    _check(options)
    with (
        workspace.lock("ingest"),
        Batch.take_over(workspace, BatchKind.INGEST).discarded_unless_sealed() as batch,
        workspace.scratch("ingest") as scratch,  # Freed first: discarding needs room on the disk.
    ):
        claims, not_read = recognise(find_files(paths, scratch), options)
        report = IngestReport(not_read=not_read)
        by_source: dict[str, list[Claim]] = {}
        for name, claim in claims.items():
            report.formats[name] = options.source or claim.source.name
            by_source.setdefault(report.formats[name], []).append(claim)
        view = View.of(workspace)
        job = _Ingest(view, batch, options, report, progress, view.codes())
        for number, (source, its_claims) in enumerate(by_source.items()):
            job.take(source, its_claims, scratch / f"source-{number}")
        _refuse_if_unreadable(report)
        if job.changed_anything and not options.dry_run:
            batch.seal(report.summary())
            compact(workspace)
    return report


@dataclass
class _Ingest:
    view: View
    batch: Batch
    options: IngestOptions
    report: IngestReport
    progress: Progress
    codes: pl.DataFrame
    changed_anything: bool = False

    def take(self, source: str, claims: Sequence[Claim], folder: Path) -> None:
        kind, before = claims[0].source, self.view.sources.get(source)
        if any(claim.source.clock is not kind.clock for claim in claims):
            raise BadInput("Files with dates and files without cannot share a --source.")
        check_source(self.view, source, kind, self.options.synthetic)
        staging = self._stage(source, claims, folder, before)

        zone = ZoneInfo(staging.clock.zone) if staging.clock.zone else None
        today = self.view.workspace.clock().astimezone(zone).replace(tzinfo=None)
        # Without dates, a change cannot be placed in time, so it replaces what it changes.
        revised_at = (
            (self.options.extracted_at or today) if kind.clock is Clock.CALENDAR else ALWAYS
        )
        merge = Merge(self.view, self.batch, staging, self.report, kind.clock, revised_at)
        merge.run(self.progress)
        self._quarantine(staging)
        self._index(merge)
        self._describe(describe_source(staging, kind, before, today), before)

    def _stage(
        self, source: str, claims: Sequence[Claim], folder: Path, before: Source | None
    ) -> Staging:
        zone = self.options.timezone or (before.timezone if before else None)
        files = {
            file for claim in claims for file in (*claim.files, *(t.file for t in claim.tables))
        }
        advance = self.progress(f"Reading {source}", sum(file.size for file in files))
        stored_codes = set(self.codes["code"])
        staging = Staging(source, folder, self.options, SiteClock(zone), advance, stored_codes)
        for claim in claims:
            claim.read(staging)
        pa.default_memory_pool().release_unused()  # Or the parser's buffers would lie idle.
        self.report.files |= {file: FileCounts(read) for file, read in staging.read.items()}
        self.report.patients += staging.patients.height
        self.report.dictionaries += staging.dictionaries
        self.report.not_read += staging.passed_over
        self.report.warnings += staging.warnings
        return staging

    def _quarantine(self, staging: Staging) -> None:
        rows = staging.quarantine
        if rows.is_empty():
            return
        reasons = rows.group_by("file", "reason", maintain_order=True).len()
        for file, reason, count in reasons.iter_rows():
            self.report.reasons[file, reason] += count
            self.report.files[file].quarantined += count
        write_shard(self.batch, Family.QUARANTINE, staging.source, rows)
        self.changed_anything |= not rows.join(
            self.view.quarantine(), rows.columns, how="anti"
        ).is_empty()

    def _index(self, merge: Merge) -> None:
        known = self.codes
        self.codes = codes = index_codes(self.batch, known, merge.staging.meanings)
        self.changed_anything |= bool(merge.written) or not codes.sort("code").equals(
            known.sort("code")
        )
        terminology = Terminology(
            load_measurements(self.view.workspace.folder),
            lambda wanted: codes.filter(pl.col("code").is_in(set(wanted))),
        )
        shards = [*merge.held, *merge.written]
        self.report.flagged += index_patients(
            self.view, self.batch, merge.staging, shards, merge.changed, terminology, self.progress
        )

    def _describe(self, source: dict[str, object], before: Source | None) -> None:
        if before is None or source != before.model_dump(include=set(source)):
            self.batch.add(Source, [source])
            self.changed_anything = True


def _check(options: IngestOptions) -> None:
    if options.timezone and options.timezone not in available_timezones():
        raise BadInput(f"There is no time zone {options.timezone}. Use a name like Europe/Paris.")
    if options.follow_up and options.follow_up not in set(FollowUp):
        raise BadInput(f"--follow-up is one of: {', '.join(FollowUp)}.")
    check_encoding(options.encoding)


def _refuse_if_unreadable(report: IngestReport) -> None:
    if report.total("read") and report.total("read") == report.total("quarantined"):
        (file, reason), count = report.reasons.most_common(1)[0]
        raise BadInput(
            f"No row could be read. In {file}, {count:,} of them: {reason}. "
            "Mend the file, or its mapping."
        )
