"""Works out whose flag would change if a waiting version replaced the live one."""

from dataclasses import asdict

import polars as pl

from engine.chart.versions import FlagChange
from engine.methods import load_model
from engine.progress import Progress
from engine.records.cohorts import IS_CASE, cohort
from engine.records.examples import examples
from engine.records.tasks import Task
from engine.site import Site
from engine.staleness import IS_CURRENT
from store.ledger import Batch
from store.tables import BatchKind, Comparison, Model
from store.view import View


def compare(view: View, task: Task, waiting: Model, progress: Progress) -> None:
    """Both versions assess today's current cases, so that only the model differs."""
    live, site = view.live_models[task.name], Site.of(view)
    if live.facts["task"] != task.digest:
        return
    models = [load_model(view, each, task, site) for each in (live, waiting)]
    cases = cohort(view, task).filter(IS_CURRENT & IS_CASE)
    advance = progress(f"Comparing the versions of {task.name}", cases.height)
    still_open = set(cases.filter(pl.col("undecided"))["subject_id"])
    changes = []
    for group in examples(view, cases):
        subjects = group.record.cases["subject_id"]
        changes += [
            FlagChange(
                subject, subject in still_open, now.probability, new.probability, bool(new.flagged)
            )
            for subject, now, new in zip(
                subjects, *(m.assess(group.record) for m in models), strict=True
            )
            if bool(now.flagged) != bool(new.flagged)
        ]
        advance(len(subjects))
    changes.sort(key=lambda each: (not each.is_open, -abs((each.new or 0) - (each.now or 0))))
    row = {"task": task.name, "version": waiting.version, "against": live.version}
    with Batch.take_over(view.workspace, BatchKind.TRAINING).discarded_unless_sealed() as batch:
        batch.add(
            Comparison, [row | {"patients": cases.height, "changes": list(map(asdict, changes))}]
        )
        batch.seal(row)
