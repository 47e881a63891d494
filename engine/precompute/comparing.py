"""Works out whose flag would change if a waiting version replaced the live one."""

from dataclasses import asdict
from typing import NamedTuple

import polars as pl

from engine.chart.versions import NO_VERSION, FlagChange, compared_with
from engine.methods import load_model
from engine.progress import Progress
from engine.records.cohorts import IS_CASE, cohort
from engine.records.examples import examples
from engine.records.tasks import task_of
from engine.site import Site
from engine.staleness import IS_CURRENT
from store.ledger import Batch
from store.tables import BatchKind, Comparison, Model
from store.view import View


class _Said(NamedTuple):
    """Of a patient's current case."""

    is_open: bool = False
    probability: float | None = None
    flagged: bool = False


def compare(view: View, waiting: Model, progress: Progress) -> None:
    """Both versions assess today's current cases, each under the definition that it learnt.

    A suspended version is not run. It flags nobody, so the changes are the new version's flags.
    """
    against, live = compared_with(view, waiting.task), view.live_models[waiting.task]
    is_running = against != NO_VERSION and live.sound
    present = _said_by(view, live, progress) if is_running else {}
    proposed = _said_by(view, waiting, progress)
    patients = sorted(present.keys() | proposed.keys())
    changes = []
    for subject in patients:
        now, new = present.get(subject, _Said()), proposed.get(subject, _Said())
        if now.flagged != new.flagged:
            is_open = now.is_open or new.is_open
            changes.append(
                FlagChange(subject, is_open, now.probability, new.probability, new.flagged)
            )
    changes.sort(key=lambda each: (not each.is_open, -abs((each.new or 0) - (each.now or 0))))
    row = {"task": waiting.task, "version": waiting.version, "against": against}
    with Batch.take_over(view.workspace, BatchKind.TRAINING).discarded_unless_sealed() as batch:
        batch.add(
            Comparison, [row | {"patients": len(patients), "changes": list(map(asdict, changes))}]
        )
        batch.seal(row)


def _said_by(view: View, model: Model, progress: Progress) -> dict[int, _Said]:
    task = task_of(view, model)
    assessor = load_model(view, model, task, Site.of(view))
    cases = cohort(view, task).filter(IS_CURRENT & IS_CASE)
    advance = progress(f"Trying {model.task} version {model.version}", cases.height)
    still_open = set(cases.filter(pl.col("undecided"))["subject_id"])
    said = {}
    for group in examples(view, cases):
        subjects = group.record.cases["subject_id"]
        for subject, each in zip(subjects, assessor.assess(group.record), strict=True):
            said[subject] = _Said(subject in still_open, each.probability, bool(each.flagged))
        advance(len(subjects))
    return said
