"""Commands that train and run the models."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import Tasks, open_workspace, progress_bars, say
from engine.cli.versions import describe_model, fail_if_refused
from store.errors import BadInput

if TYPE_CHECKING:
    from engine.precompute.run import RunReport
    from store.view import View


def train(
    context: typer.Context,
    tasks: Tasks = None,
    annotations: Annotated[
        Path | None, typer.Option(metavar="DIR", help="brat files to adapt the temporal gate to.")
    ] = None,
) -> None:
    """Fit a new model version. A task's first sound one goes live; later ones wait."""
    from engine.precompute import gate_training, reporting, training
    from engine.records.tasks import TEMPORAL
    from store.view import View
    from store.workspace import Workspace

    if annotations and tasks and TEMPORAL not in tasks:
        raise BadInput("--annotations is for the temporal gate. Add --task temporal.")
    models = []
    with progress_bars(logged=True) as progress:
        if annotations:
            with Workspace.tentative(context.obj) as workspace:
                models.append(gate_training.adapt(workspace, annotations, progress))
        elif TEMPORAL in (tasks or ()):
            gate = gate_training.gate_for(context.obj, progress).identity
            print(f"The temporal gate is ready: {gate.name} {gate.version}.")
        if set(tasks) - {TEMPORAL} if tasks else not annotations:
            models += training.train(open_workspace(context), tasks or (), progress)
            reporting.validate_waiting(open_workspace(context), models, progress)
    for model in models:
        print(describe_model(View.of(open_workspace(context)), model))
    fail_if_refused(models)


def precompute(
    context: typer.Context,
    tasks: Tasks = None,
    patients: Annotated[
        list[str] | None, typer.Option("--patient", metavar="P", help="Only this patient.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, metavar="N", help="Processes on this machine. By default up to 2."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use the workers of this Dask scheduler.")
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say how many chat calls and tokens to expect.")
    ] = False,
) -> None:
    """Train where a task has no model, assess what changed, and publish it all at once."""
    from engine.chart.versions import standing_refusal
    from engine.precompute.run import precompute as run
    from engine.records.tasks import choose_tasks
    from engine.settings import load_settings
    from store.view import View

    if workers and scheduler:
        raise BadInput("A scheduler brings its own workers. Leave out --workers.")
    workspace = open_workspace(context)
    if estimate or load_settings(workspace.folder).chat_url:
        from engine.precompute.forecast import forecast

        (print if estimate else say)(str(forecast(workspace, tasks or (), patients or ())))
    if estimate:
        return
    with progress_bars(logged=True) as progress:
        report = run(workspace, tasks or (), patients or (), progress, workers, scheduler)
    view = View.of(workspace)
    print("\n".join(describe_run(view, report)))
    refused = {model.task: model for model in report.trained if "refusal" in model.facts}
    names = [task.name for task in choose_tasks(view, tasks or ())]
    fail_if_refused([refused.get(name) or standing_refusal(view, name) for name in names])


def describe_run(view: "View", report: "RunReport") -> Iterator[str]:
    for model in report.trained:
        yield f"Trained {describe_model(view, model)}"
    if report.resumed:
        yield f"Resumed an interrupted run, which had finished {report.resumed:,} patients."
    for task, statuses in report.assessed.items():
        counts = [f"{n:,} {status.replace('_', ' ')}" for status, n in statuses.most_common()]
        yield f"{task}: {', '.join(counts) or 'no assessment changed'}"
    if report.edges is not None:
        yield f"temporal: {report.edges:,} edges new or changed"
    for reason, patients in report.unread.items():
        yield f"temporal: failed for {patients:,} patients. {reason}"
    yield "Published." if report.published else "Nothing has changed since the last run."
    yield from report.warnings
