"""After a run: judges each new model version once, and follows the live ones over time."""

from collections.abc import Collection, Iterator

import polars as pl

from engine.chart.definitions import edit_not_in_force
from engine.chart.versions import waiting_version
from engine.evaluation.stored import read_monitoring, read_validation
from engine.model_versions import live_version
from engine.precompute.memory import give_back_memory
from engine.progress import Progress
from engine.records.tasks import TEMPORAL, Task, task_of
from store import reports
from store.errors import ChartproofError
from store.tables import BatchKind, Model, ReportKind
from store.view import View
from store.workspace import Workspace


def report_on(workspace: Workspace, tasks: Collection[Task], progress: Progress) -> list[str]:
    """Bring the reports up to date, and give what somebody should look into."""
    warnings, view = [], View.of(workspace)
    for task in tasks:
        if edit := edit_not_in_force(view, task.name):
            warnings.append(f"{task.name}: {edit}")
        for model in (view.live_models.get(task.name), waiting_version(view, task.name)):
            if model:
                warnings += [f"{task.name}: {each}" for each in _judge(view, model, progress)]
    return warnings


def _judge(view: View, model: Model, progress: Progress) -> Iterator[str]:
    try:
        _validate_once(view, model, progress)
        if model.version == live_version(view, model.task):
            yield from _follow(model.task, View.of(view.workspace))
    except (Exception, pl.exceptions.PanicException) as error:
        # The run is published, and other models need watching. A message may quote a record.
        cause = error if isinstance(error, ChartproofError) else f"({type(error).__name__})"
        yield f"FAULT. Version {model.version} could not be judged. {cause}"


def validate_waiting(workspace: Workspace, models: Collection[Model], progress: Progress) -> None:
    """Whoever approves a version needs its figures. A live one is judged on what it publishes."""
    view = View.of(workspace)
    for model in models:
        if model.task != TEMPORAL and model.version != live_version(view, model.task):
            _validate_once(view, model, progress)


def _validate_once(view: View, model: Model, progress: Progress) -> None:
    if model.sound and read_validation(view, model) is None:
        from engine.evaluation.validation import Judge  # It loads scikit-learn.

        judge = Judge(view, task_of(view, model), model, progress)
        if judge.cases["label"].n_unique() == 2:
            validation, _ = judge.validate()
            reports.publish(view, model, ReportKind.VALIDATION, validation.model_dump_json())
            give_back_memory()


def _follow(task: str, view: View) -> Iterator[str]:
    """What still stands is said every night, and what is over only once."""
    model = view.live_models.get(task)
    validation = model and model.sound and read_validation(view, model)
    if not model or not validation:
        return
    before = now = read_monitoring(view, model)
    stored = reports.latest(view, model, ReportKind.MONITORING)
    change = view.last_seal(BatchKind.INGEST, BatchKind.RUN)
    if change and not (before and stored and change.seq <= stored.seen_seq):
        from engine.evaluation.monitoring import monitor

        if now := monitor(view, task_of(view, model), model, validation):
            # After a run it is sealed even if it says the same, so that quiet nights skip all this.
            has_run = change.kind == BatchKind.RUN
            reports.publish(view, model, ReportKind.MONITORING, now.model_dump_json(), has_run)
    if now:
        known = before.faults if before else []
        yield from (f"FAULT. {f.message}" for f in now.faults if f.is_ongoing or f not in known)
        yield from (*validation.findings, *now.findings)
