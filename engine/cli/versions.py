"""`chartproof models`: the versions, and an admin's decisions about them."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import open_view, open_workspace, print_row, progress_bars, say
from store.errors import ChartproofError

if TYPE_CHECKING:
    from store.tables import Model
    from store.view import View

app = typer.Typer(help="Manage model versions, and pretrained models.", no_args_is_help=True)

Reason = Annotated[
    str, typer.Option(metavar="TEXT", help="Kept in the ledger.", show_default=False)
]
Input = Annotated[
    str, typer.Argument(metavar="INPUT", help="Its name or column, as a check gave it.")
]
PUBLISH = "Run `chartproof precompute` to publish its results."


@app.command("list")
def list_versions(context: typer.Context) -> None:
    """Every model version, and which are live."""
    _, view = open_view(context)
    for model in view.models:
        print(describe_model(view, model))
    if not view.models:
        say("There are no models yet. Run `chartproof precompute`.")


@app.command()
def show(context: typer.Context, task: str) -> None:
    """A task's versions with their checks, and who decided what and why."""
    from engine.chart.versions import decisions, how_to_train, versions_of
    from engine.records.tasks import choose_tasks

    _, view = open_view(context)
    choose_tasks(view, [task])
    for model in versions_of(view, task):
        print(describe_model(view, model))
        for check in model.facts.get("checks", ()):
            print_row(
                f"  {check['name']}: {'holds' if check['holds'] else 'FAILS'}. {check['finding']}"
            )
    for each in decisions(view, task):
        print_row(f"{each.when}, {each.by}: {each.what}. {each.why}")
    if not versions_of(view, task):
        say(how_to_train(task))


@app.command()
def compare(context: typer.Context, task: str) -> None:
    """Write the patients whose flag the waiting version would change, as CSV."""
    import sys

    import polars as pl

    from engine.chart.versions import FLAG_CHANGES, FlagChanges, waiting_version
    from engine.precompute.training import compare_again
    from engine.review.exports.tables import write_csv
    from store import access

    def stored() -> FlagChanges | None:
        _, view = open_view(context)
        waiting = waiting_version(view, task)
        return FlagChanges.of(view, waiting) if waiting else None

    if (found := stored()) is None or found.is_outdated:
        with progress_bars() as progress:
            compare_again(open_workspace(context), task, progress)
    if (found := stored()) is None:
        raise ChartproofError("That version has stopped waiting. See `chartproof models list`.")
    rows = [
        (chart.patient_id, chart.source_name, each.is_open, each.now, each.new, each.flagged)
        for chart, each in found.with_charts(slice(None))
    ]
    workspace, subjects = found.view.workspace, [each.subject for each in found.changes]
    access.log(workspace, workspace.operator, access.Use.EXPORT, task, FLAG_CHANGES, subjects)
    columns = ["patient_id", "source", "outcome_open", "live", "waiting", "flagged_by_waiting"]
    write_csv(pl.DataFrame(rows, columns, orient="row", infer_schema_length=None), sys.stdout)
    say(found.summary)


@app.command()
def approve(context: typer.Context, task: str, version: int, reason: Reason) -> None:
    """Make a version the live one. The next precompute uses it."""
    from engine.review import releases

    person, view = open_view(context)
    releases.approve(person, view.workspace, task, version, reason)
    print(f"{task} version {version} is live. {PUBLISH}")


@app.command()
def rollback(context: typer.Context, task: str, reason: Reason) -> None:
    """Return to the version that was live before."""
    from engine.review import releases

    person, view = open_view(context)
    version = releases.roll_back(person, view.workspace, task, reason)
    print(f"{task} version {version} is live again. {PUBLISH}")


@app.command()
def suspend(context: typer.Context, task: str, reason: Reason) -> None:
    """Withhold the live model's numbers and flags at once, on every page and export."""
    from engine.review import releases

    person, view = open_view(context)
    releases.suspend(person, view.workspace, task, reason)
    print(f"{task} is suspended until you resume it, roll it back or approve another version.")


@app.command()
def resume(context: typer.Context, task: str, reason: Reason) -> None:
    """End a suspension."""
    from engine.review import releases

    person, view = open_view(context)
    releases.resume(person, view.workspace, task, reason)
    print(f"{task} is no longer suspended. {PUBLISH}")


@app.command()
def drop(context: typer.Context, task: str, name: Input, reason: Reason) -> None:
    """Keep an input that a check named out of a task's cases."""
    _rule(context, task, name, True, reason)


@app.command()
def accept(context: typer.Context, task: str, name: Input, reason: Reason) -> None:
    """Put on record that an input which a check named is legitimate."""
    _rule(context, task, name, False, reason)


@app.command()
def bound(
    context: typer.Context,
    error_rate: Annotated[
        float, typer.Option(metavar="R", help="Such as 0.1.", show_default=False)
    ],
    reason: Reason,
    annotations: Annotated[
        Path | None, typer.Option(metavar="DIR", help="brat files. Otherwise reviewers' verdicts.")
    ] = None,
) -> None:
    """Set the temporal gate's threshold, so that its answers keep to an error rate."""
    from engine.chart.bound import HEADINGS, BoundNote
    from engine.precompute.gate_training import bound_by_annotations
    from engine.review.bounding import bound_by_verdicts
    from engine.review.people import operator
    from store.view import View
    from store.workspace import Workspace

    if annotations:
        with Workspace.tentative(context.obj) as workspace, progress_bars() as progress:
            bound_by_annotations(
                operator(workspace), workspace, annotations, error_rate, reason, progress
            )
    else:
        workspace = open_workspace(context)
        bound_by_verdicts(operator(workspace), workspace, error_rate, reason)
    note = BoundNote.of(View.of(workspace))
    for row in [HEADINGS, *note.steps] if note.steps else ():
        print("".join(f"{cell:<22}" for cell in row).rstrip())
    if note.latest is None or note.latest.threshold is None:
        raise ChartproofError(note.sentences[0])
    print(f"{note.sentences[0]} The pages keep to it from the next precompute.")


def describe_model(view: "View", model: "Model") -> str:
    from engine.chart.definitions import what_approval_changes
    from engine.chart.versions import FlagChanges, Stage, learnt_from, stage_of

    stage = stage_of(view, model)
    line = f"{model.task} version {model.version}: {learnt_from(model)}; {stage}"
    if stage is Stage.WAITING:
        changes = FlagChanges.of(view, model)
        line += f" (`chartproof models approve {model.task} {model.version}`)"
        line += f". {changes.summary}" if changes else ""
        line += f" {redefined}" if (redefined := what_approval_changes(view, model)) else ""
    return line


def fail_if_refused(models: Collection["Model | None"]) -> None:
    def refusals() -> Iterator[str]:
        for model in models:
            if model and (refusal := model.facts.get("refusal")):
                yield f"{model.task} version {model.version} was not published. {refusal}"

    if message := "\n".join(refusals()):
        raise ChartproofError(message)


def _rule(context: typer.Context, task: str, name: str, dropped: bool, reason: str) -> None:
    from engine.review import releases

    person, view = open_view(context)
    releases.rule_on_input(person, view.workspace, task, name, dropped, reason)
    print(f"It is {'dropped' if dropped else 'accepted'}. Run `chartproof train --task {task}`.")
    if dropped and (live := view.live_models.get(task)) and live.sound:
        say(f"Version {live.version} reads it until you approve the next, or suspend the task.")
