"""The cases that monitoring follows, each with its inputs, its published score and its outcome.

They are kept in a scratch file, so that a night reads only the patients who changed. Losing the
file loses only time.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from engine.evaluation.inputs import described, with_origin
from engine.evaluation.stored import Input
from engine.hashing import digest
from engine.records.cohorts import IS_CASE, cohort
from engine.records.examples import examples
from engine.records.tasks import Task
from engine.records.terminology import Terminology
from store import reports
from store.tables import Ledger
from store.view import View
from store.workspace import WORK

LAYOUT = 2  # Of the file. Another number makes it anew.
MOST_WATCHED = 30_000  # Cases. Beyond that, those of a random sample of patients.
EVERYONE = 2**63 - 1


class Watched(NamedTuple):
    rows: pl.DataFrame
    last_subject: int  # Patient numbers are hashes, so those up to this one are a random sample.


@dataclass(frozen=True)
class Watch:
    view: View
    task: Task
    version: int  # Its first score of each case is the column `own`.
    inputs: list[Input]

    def update(self) -> Watched:
        view, subject = self.view, pl.col("subject_id")
        if kept := self._read():
            (rows, last), since = kept
            due = reports.changed_subjects(view, self.task.name, since) | self._matured(rows, since)
            due = {each for each in due if each <= last}
            parts = [rows.filter(~subject.is_in(due))]
            cases = cohort(view, self.task, due).filter(IS_CASE) if due else rows.clear()
        else:
            parts, last, cases = [], EVERYONE, cohort(view, self.task).filter(IS_CASE)
        subjects = pl.concat(each["subject_id"] for each in (*parts, cases)).sort()
        if subjects.len() > MOST_WATCHED:
            last = subjects[MOST_WATCHED - 1]
        if (cases := cases.filter(subject <= last)).height:
            parts.append(self._described(cases))
        if not parts:
            return Watched(cases, last)
        rows = pl.concat(parts).filter(subject <= last).sort("subject_id", "case_id")
        self._write(Watched(rows, last))
        return Watched(rows, last)

    def _described(self, cases: pl.DataFrame) -> pl.DataFrame:
        found = pl.concat(
            described(each.record, self.inputs) for each in examples(self.view, cases)
        )
        key, subjects = ["subject_id", "case_id"], set(cases["subject_id"])
        own = reports.first_published(self.view, self.task.name, subjects, self.version)
        said = reports.first_published(self.view, self.task.name, subjects).join(
            own.select(*key, own="probability"), key, how="left"
        )
        kept = cases.select(
            "subject_id", "case_id", "prediction_time", "start", "label", "undecided"
        )
        return with_origin(self.view, kept.hstack(found)).join(said, key)

    def _matured(self, rows: pl.DataFrame, since: int) -> set[int]:
        """Patients whose follow-up has run out since, though nothing of theirs has changed."""
        then, due = View(self.view.workspace, since).sources, set[int]()
        deadline = pl.col("prediction_time") + horizon(self.task)
        for name, source in self.view.sources.items():
            if before := then.get(name):
                is_due = deadline.is_between(before.data_end, source.data_end, closed="right")
                is_due |= pl.lit(
                    (before.follow_up, before.supplies) != (source.follow_up, source.supplies)
                )
                due.update(rows.filter(is_due, source=name)["subject_id"])
        return due

    @property
    def _file(self) -> Path:
        return self.view.workspace.folder / WORK / f"watched-{self.task.name}.parquet"

    def _key(self, head: Ledger | None) -> str:
        """With the ledger's hash, so that the file of a history that was restored away is void."""
        meaning = Terminology.of(self.view).digest, [each.concept for each in self.inputs]
        return digest(LAYOUT, self.task.digest, self.version, *meaning, head and head.hash)

    def _read(self) -> tuple[Watched, int] | None:
        with suppress(OSError, pl.exceptions.PolarsError):
            notes = pl.read_parquet_metadata(self._file)
            since = int(notes["seq"])
            if notes["key"] == self._key(View(self.view.workspace, since).head):
                return Watched(pl.read_parquet(self._file, glob=False), int(notes["last"])), since
        return None

    def _write(self, watched: Watched) -> None:
        notes = {
            "key": self._key(self.view.head),
            "seq": self.view.seq,
            "last": watched.last_subject,
        }
        draft = self._file.with_suffix(".draft")
        watched.rows.write_parquet(draft, metadata={key: str(each) for key, each in notes.items()})
        draft.replace(self._file)


def horizon(task: Task) -> timedelta:
    """How long after its moment a case's outcome can still happen, where that is fixed."""
    if task.decision:
        return timedelta(hours=task.decision.admitted_within_hours)
    return timedelta(days=(task.outcome and task.outcome.within_days) or 0)
