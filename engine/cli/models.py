"""Commands that train and run the models."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import Tasks, open_workspace, progress_bars, say
from store.errors import BadInput

if TYPE_CHECKING:
    from engine.precompute.run import RunReport
    from store.tables import Model

versions = typer.Typer(help="List and approve model versions.", no_args_is_help=True)


def train(
    context: typer.Context,
    tasks: Tasks = None,
    annotations: Annotated[
        Path | None, typer.Option(metavar="DIR", help="brat files to adapt the temporal gate to.")
    ] = None,
) -> None:
    """Fit a new model version. A task's first sound one goes live; later ones wait."""
    from engine.precompute import gate_training, training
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
    live = View.of(open_workspace(context)).live_models if models else {}
    for model in models:
        print(_describe_model(model, live))


def precompute(
    context: typer.Context,
    tasks: Tasks = None,
    patients: Annotated[
        list[str] | None, typer.Option("--patient", metavar="P", help="Only this patient.")
    ] = None,
) -> None:
    """Train where a task has no model, assess what changed, and publish it all at once."""
    from engine.precompute.run import precompute as run

    workspace = open_workspace(context)
    with progress_bars(logged=True) as progress:
        report = run(workspace, tasks or (), patients or (), progress)
    print("\n".join(describe_run(report)))


@versions.command("list")
def list_versions(context: typer.Context) -> None:
    """Every model version, and which are live."""
    from store.view import View

    view = View.of(open_workspace(context))
    for model in view.models:
        print(_describe_model(model, view.live_models))
    if not view.models:
        say("There are no models yet. Run `chartproof precompute`.")


@versions.command()
def approve(
    context: typer.Context,
    task: str,
    version: int,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Kept in the ledger.")],
) -> None:
    """Make a version the live one. The next precompute uses it."""
    from engine.precompute.releases import approve as release

    release(open_workspace(context), task, version, reason)
    print(f"{task} version {version} is live. Run `chartproof precompute` to publish its results.")


def describe_run(report: "RunReport") -> Iterator[str]:
    for model in report.trained:
        yield f"Trained {_describe_model(model, {model.task: model})}"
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


def _describe_model(model: "Model", live: dict[str, "Model"]) -> str:
    is_live = model.task in live and live[model.task].version == model.version
    state = (
        "live"
        if is_live
        else f"not live (`chartproof models approve {model.task} {model.version}`)"
    )
    if counts := model.facts.get("counts"):
        size = "{cases:,} cases, {patients_with_outcome:,} patients with the outcome".format(
            **counts
        )
    else:
        size = "{links:,} links in {documents:,} documents".format(**model.facts)
    verdict = state if model.sound else "too few, so it abstains"
    return f"{model.task} version {model.version}: {size}; {verdict}"
