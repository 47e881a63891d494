"""Assesses one task for one group of patients, and gives the rows that have to be written."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from engine.assessment import Assessment, Assessor
from engine.methods import load_model, stand_in
from engine.records.as_of import AsOf, Records
from engine.records.cohorts import IS_CASE, cohort
from engine.records.tasks import Task
from engine.site import Site
from engine.staleness import IS_CURRENT, WITHDRAWN, recipe
from store import results
from store.chain import detail_hash
from store.errors import ChartproofError
from store.suspension import SUSPENDED
from store.tables import Change, Standing, Status
from store.view import View

NOTABLE_CHANGE = 0.02
NO_CASE = "No stay or visit of the kind that this question is about"

Row = dict[str, Any]
Key = tuple[int, str]


@dataclass(frozen=True)
class TaskRun:
    view: View
    site: Site
    task: Task
    explain_all: bool  # Otherwise only current cases get their evidence.
    is_first: bool  # Then nothing counts as a change.

    @cached_property
    def recipe(self) -> str:
        return recipe(self.view, self.task)

    @cached_property
    def model(self) -> Assessor:
        if self.task.name in self.view.suspended:
            return stand_in(self.task, self.site, SUSPENDED)
        return load_model(self.view, self.view.live_models[self.task.name], self.task, self.site)

    def assess(
        self, view: View, records: Records, subjects: Collection[int]
    ) -> tuple[list[Row], list[Row]]:
        """The assessments that differ from those published, and every patient's standing."""
        rows = cohort(view, self.task, subjects).with_columns(current=IS_CURRENT)
        cases = _by_case(rows)
        held = _by_case(results.assessments(self.view, self.task.name, subjects))
        fresh = [*self._not_applicable(cases, held)]
        for record in records.as_of(rows.filter(IS_CASE)):
            fresh += self._changed(record, cases, held)

        latest = held | {(row["subject_id"], row["case_id"]): row for row in fresh}
        current = {key[0]: latest[key] | case for key, case in cases.items() if case["current"]}
        before = results.standings(self.view, self.task.name, subjects)
        return fresh, [self._standing(s, current.get(s), before.get(s)) for s in subjects]

    def _not_applicable(self, cases: dict[Key, Row], held: dict[Key, Row]) -> Iterator[Row]:
        """Such a row rests on nothing but its reason, which therefore is its fingerprint."""
        gone = {key: row | {"left_out": WITHDRAWN} for key, row in held.items() if key not in cases}
        for key, case in (cases | gone).items():
            reason, before = case["left_out"], held.get(key, {})
            is_held = (before.get("fingerprint"), before.get("prediction_time")) == (
                reason,
                case["prediction_time"],
            )
            if reason and not is_held:
                yield self._row(case, Assessment(Status.NOT_APPLICABLE, reason), reason)

    def _changed(self, record: AsOf, cases: dict[Key, Row], held: dict[Key, Row]) -> Iterator[Row]:
        keys: list[Any] = record.cases.select("subject_id", "case_id").rows()
        explained = {n for n, key in enumerate(keys) if self.explain_all or cases[key]["current"]}

        def stands(number: int) -> bool:
            before = held.get(keys[number])
            return (
                before is not None
                and (before["recipe"], before["fingerprint"])
                == (self.recipe, record.fingerprints[number])
                and before["status"] != Status.FAILED
                and (before["detailed"] or number not in explained)
            )

        due = [number for number in range(len(keys)) if not stands(number)]
        for number, assessment in zip(due, self._isolated(record, due, explained), strict=True):
            yield self._row(cases[keys[number]], assessment, record.fingerprints[number])

    def _isolated(self, record: AsOf, due: list[int], explained: set[int]) -> list[Assessment]:
        """Halve a batch that fails until the failure is one case's own."""
        if not due:
            return []
        model = self.model
        try:
            return model.assess(
                record.only(due), {n for n, case in enumerate(due) if case in explained}
            )
        except (ChartproofError, MemoryError):
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            if len(due) == 1:  # Only the type is kept: a message may quote the record.
                reason = f"The model could not process this record ({type(error).__name__})."
                return [Assessment(Status.FAILED, reason)]
        middle = len(due) // 2
        return [
            a
            for half in (due[:middle], due[middle:])
            for a in self._isolated(record, half, explained)
        ]

    def _row(self, case: Row, assessment: Assessment, fingerprint: str) -> Row:
        explanation = assessment.explanation
        red_flags = [each.label for each in explanation.red_flags] if explanation else []
        detail = explanation.model_dump_json() if explanation else None
        return {
            **{name: case[name] for name in ("subject_id", "case_id", "prediction_time")},
            "task": self.task.name,
            "status": assessment.status,
            "reason": assessment.reason,
            "probability": assessment.probability,
            "flagged": assessment.flagged,
            "red_flags": ", ".join(red_flags) or None,
            "version": self.view.live_models[self.task.name].version,
            "recipe": self.recipe,
            "fingerprint": fingerprint,
            "detail_sha256": detail_hash(detail),
            "detail": detail,
        }

    def _standing(self, subject: int, case: Row | None, before: Standing | None) -> Row:
        nothing = dict.fromkeys(
            ("case_id", "prediction_time", "probability", "flagged", "red_flags", "waits_until")
        )
        row = case or nothing | {
            "status": Status.NOT_APPLICABLE,
            "reason": NO_CASE,
            "undecided": False,
        }
        return row | {
            "subject_id": subject,
            "task": self.task.name,
            "seen_seq": self.view.seq,
            "recipe": self.recipe,
            "change": None if self.is_first else _change(row, before),
        }


def _by_case(rows: pl.DataFrame) -> dict[Key, Row]:
    return {(row["subject_id"], row["case_id"]): row for row in rows.iter_rows(named=True)}


def _change(now: Row, before: Standing | None) -> Change | None:
    if now["probability"] is None:
        return None
    if before is None or before.probability is None or before.case_id != now["case_id"]:
        return Change.NEW
    shift = now["probability"] - before.probability
    if abs(shift) < NOTABLE_CHANGE and now["flagged"] == before.flagged:
        return None
    return Change.HIGHER if shift > 0 else Change.LOWER
