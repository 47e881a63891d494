"""Commands that judge the models."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import Json, Tasks, open_workspace, progress_bars

if TYPE_CHECKING:
    from engine.evaluation.metrics import Figures
    from engine.evaluation.report import Evaluation

HEADINGS = f"{'':<26}{'AUROC':<24}{'AUPRC':<24}Brier"


def ehrshot(context: typer.Context, tasks: Tasks = None, as_json: Json = False) -> None:
    """Score new diagnoses by EHRSHOT's own protocol, on its supplied labels and splits."""
    from engine.routing.ehrshot import compare_all
    from store.view import View

    view = View.of(open_workspace(context))
    with progress_bars() as progress:
        comparisons = compare_all(view, tasks or (), progress)
    if as_json:
        print(json.dumps([asdict(each) for each in comparisons]))
        return
    for each in comparisons:
        print(
            f"{each.task}: fitted on {each.trained_on:,} patients, tested on {each.cases:,}, "
            f"{each.positives:,} with the outcome, {each.abstained:,} abstained.\n{HEADINGS}"
        )
        print(*(_row(name, figures) for name, figures in each.figures.items()), "", sep="\n")


def evaluate(
    context: typer.Context,
    task: Annotated[str, typer.Option(metavar="T", show_default=False)],
    as_json: Json = False,
    leaks: Annotated[bool, typer.Option("--leaks", help="Also run the four leak checks.")] = False,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also score the method with each part removed.")
    ] = False,
) -> None:
    """Out-of-sample figures for the live model, beside the baseline's."""
    from engine.evaluation.report import evaluate as judge
    from engine.records.tasks import TEMPORAL
    from store.view import View

    if task == TEMPORAL:
        _evaluate_temporal(context.obj, as_json)
        return
    view = View.of(open_workspace(context))
    with progress_bars() as progress:
        evaluation = judge(view, task, leaks, progress, ablations)
    print(json.dumps(evaluation.summary()) if as_json else "\n".join(_describe(evaluation)))
    if not all(check.holds for check in evaluation.leak_checks):
        raise typer.Exit(1)


def _evaluate_temporal(folder: Path, as_json: bool) -> None:
    from engine.chart.provenance import some_graphs
    from engine.precompute.gate_training import gate_for
    from engine.timeline.evaluation import TemporalEvaluation
    from store.view import View
    from store.workspace import DATABASE, Workspace

    graphs = some_graphs(View.of(Workspace(folder))) if (folder / DATABASE).exists() else []
    with progress_bars(logged=True) as progress:
        evaluation = TemporalEvaluation.run(gate_for(folder, progress), graphs, progress)
    print(json.dumps(evaluation.summary()) if as_json else "\n".join(evaluation.lines()))


def _describe(evaluation: "Evaluation") -> Iterator[str]:
    counts = evaluation.counts
    yield (
        f"{evaluation.task}, model version {evaluation.version}: {counts.cases:,} cases of "
        f"{counts.patients:,} patients, {counts.positives:,} with the outcome."
    )
    if counts.merged:
        yield f"  {counts.merged:,} encounters merged into a stay that they touch"
    for heading, reasons in (("left out", counts.left_out), ("without a label", counts.censored)):
        yield from (f"  {count:,} {heading}: {reason}" for reason, count in reasons.items())
    if evaluation.model is None or evaluation.baseline is None:
        yield f"No figures. {evaluation.no_figures}"
    else:
        yield f"  {evaluation.abstained:,} abstained, and scored at the usual rate"
        yield f"\n{HEADINGS}"
        yield _row("Model", evaluation.model)
        yield _row(evaluation.baseline_name, evaluation.baseline)
        yield from (_row(name, each) for name, each in evaluation.others.items())
        yield from (_row(f"Model, split {name}", each) for name, each in evaluation.splits.items())
        yield from (f"{name}: {value:.3f}" for name, value in evaluation.extra.items())
        yield f"\nIntervals are 95%, from resampling patients. {evaluation.comparison}"
        yield from evaluation.remarks
    if split := evaluation.by_time:
        yield (
            f"\nSplit by time: refitted on {split.earlier:,} cases before {split.first_day}, "
            f"and judged on {split.later:,} of patients first seen since."
        )
        yield from (_row(name, each) for name, each in split.figures.items())
    for check in evaluation.leak_checks:
        yield "{name}: {verdict}. {finding}".format(
            verdict="holds" if check.holds else "FAILS", **asdict(check)
        )


def _row(name: str, figures: "Figures") -> str:
    auroc = "{:.3f} ({:.3f}-{:.3f})".format(figures.auroc, *figures.auroc_interval)
    auprc = "{:.3f} ({:.3f}-{:.3f})".format(figures.auprc, *figures.auprc_interval)
    brier = "" if figures.brier is None else f"{figures.brier:.3f}"
    return f"{name:<26}{auroc:<24}{auprc:<24}{brier}".rstrip()
