"""After a run: judges each new model version once, and follows the live ones over time."""

from collections.abc import Collection, Iterator

from engine.evaluation.stored import read_monitoring, read_validation
from engine.progress import Progress, silent
from engine.records.tasks import Task, choose_tasks
from store import reports
from store.errors import ChartproofError
from store.tables import BatchKind, Model, ReportKind
from store.view import View
from store.workspace import Workspace

CHANGES = [kind for kind in BatchKind if kind is not BatchKind.REPORT]


def report_on(
    workspace: Workspace, names: Collection[str], progress: Progress = silent
) -> list[str]:
    """Bring the reports up to date, and give what somebody should look into."""
    warnings = []
    for task in choose_tasks(View.of(workspace), names):
        try:
            validate_new_versions(View.of(workspace), task, progress)
            warnings += [f"{task.name}: {each}" for each in _follow(View.of(workspace), task)]
        except ChartproofError as error:
            warnings.append(f"{task.name}: FAULT. The model could not be judged. {error}")
    return warnings


def validate_new_versions(view: View, task: Task, progress: Progress) -> None:
    for model in view.models:
        if _answers(model, task) and read_validation(view, model) is None:
            from engine.evaluation.validation import Judge  # It loads scikit-learn.

            judge = Judge(view, task, model, progress)
            if judge.cases["label"].n_unique() == 2:
                validation, _ = judge.validate()
                reports.publish(view, model, ReportKind.VALIDATION, validation.model_dump_json())


def _answers(model: Model, task: Task) -> bool:
    return model.task == task.name and model.sound and model.facts["task"] == task.digest


def _follow(view: View, task: Task) -> Iterator[str]:
    """What still stands is said every night, and what is over only once."""
    model = view.live_models.get(task.name)
    validation = model and _answers(model, task) and read_validation(view, model)
    if not model or not validation:
        return
    before = now = read_monitoring(view, model)
    stored, change = reports.latest(view, model, ReportKind.MONITORING), view.last_seal(*CHANGES)
    if not (before and stored and change and change.seq <= stored.seen_seq):
        from engine.evaluation.monitoring import monitor

        if now := monitor(view, task, model, validation):
            reports.publish(view, model, ReportKind.MONITORING, now.model_dump_json())
    if now:
        known = before.faults if before else []
        yield from (f"FAULT. {f.message}" for f in now.faults if f.is_ongoing or f not in known)
        yield from (*validation.findings, *now.findings)
