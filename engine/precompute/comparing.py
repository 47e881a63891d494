"""Works out whose flag would change if a waiting version replaced the live one."""

from dataclasses import asdict

import polars as pl

from engine.chart.versions import NO_VERSION, FlagChange, compared_with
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
    """Both versions assess today's current cases, so that only the model differs.

    A suspended version is not run. It flags nobody, so the changes are the new version's flags.
    """
    live, site = view.live_models[task.name], Site.of(view)
    against = compared_with(view, task.name)
    if against != NO_VERSION and live.facts["task"] != task.digest:
        return
    present = None if against == NO_VERSION else load_model(view, live, task, site)
    proposed = load_model(view, waiting, task, site)
    cases = cohort(view, task).filter(IS_CURRENT & IS_CASE)
    advance = progress(f"Comparing the versions of {task.name}", cases.height)
    still_open = set(cases.filter(pl.col("undecided"))["subject_id"])
    changes = []
    for group in examples(view, cases):
        subjects = group.record.cases["subject_id"]
        said: list[tuple[float | None, bool]] = [(None, False)] * len(subjects)
        if present:
            said = [(each.probability, bool(each.flagged)) for each in present.assess(group.record)]
        changes += [
            FlagChange(subject, subject in still_open, now, new.probability, bool(new.flagged))
            for subject, (now, is_flagged), new in zip(
                subjects, said, proposed.assess(group.record), strict=True
            )
            if is_flagged != bool(new.flagged)
        ]
        advance(len(subjects))
    changes.sort(key=lambda each: (not each.is_open, -abs((each.new or 0) - (each.now or 0))))
    row = {"task": task.name, "version": waiting.version, "against": against}
    with Batch.take_over(view.workspace, BatchKind.TRAINING).discarded_unless_sealed() as batch:
        batch.add(
            Comparison, [row | {"patients": cases.height, "changes": list(map(asdict, changes))}]
        )
        batch.seal(row)
