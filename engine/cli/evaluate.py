"""Commands that judge the models."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import (
    Json,
    KnownAt,
    Tasks,
    one_line,
    open_view,
    open_workspace,
    progress_bars,
)
from store.errors import BadInput

if TYPE_CHECKING:
    from engine.chart.blocks import Block
    from engine.chart.trust import Dossier
    from engine.evaluation.metrics import Figures
    from engine.evaluation.report import Evaluation

HEADINGS = f"{'':<26}{'AUROC':<24}{'AUPRC':<24}Brier"

OneTask = Annotated[str, typer.Option(metavar="T", show_default=False)]
Version = Annotated[int | None, typer.Option(metavar="N", help="By default the live one.")]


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
    task: OneTask,
    as_json: Json = False,
    leaks: Annotated[bool, typer.Option("--leaks", help="Also run the four leak checks.")] = False,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also score the method with each part removed.")
    ] = False,
    version: Version = None,
) -> None:
    """Out-of-sample figures beside the baseline's: overall, by group and over time."""
    from engine.chart.trust import Dossier, chosen_model
    from engine.evaluation.report import evaluate as judge
    from engine.records.tasks import TEMPORAL
    from store import reports
    from store.tables import ReportKind
    from store.view import View

    if task == TEMPORAL:
        if version is not None:
            raise BadInput("The temporal gate is judged as it is live. Leave out --version.")
        _evaluate_temporal(context.obj, as_json)
        return
    view = View.of(open_workspace(context))
    with progress_bars() as progress:
        evaluation = judge(view, task, leaks, progress, ablations, version)
    model = chosen_model(view, task, version)
    assert model is not None
    if evaluation.validation:  # So that the Models page shows the same.
        reports.publish(view, model, ReportKind.VALIDATION, evaluation.validation.model_dump_json())
    dossier = Dossier(view, model, evaluation.validation, evaluation.monitoring)
    if as_json:
        print(json.dumps(evaluation.summary()))
    else:  # Names of groups and inputs come from the records.
        print(*map(one_line, "\n".join(_describe(evaluation, dossier)).split("\n")), sep="\n")
    if not all(check.holds for check in evaluation.leak_checks):
        raise typer.Exit(1)


def facts(
    context: typer.Context, task: OneTask, version: Version = None, known_at: KnownAt = None
) -> None:
    """A model version's facts and figures, as one HTML file."""
    from engine.chart.trust import chosen_model
    from engine.review.exports.facts import export_facts

    person, view = open_view(context, known_at)
    written = export_facts(person, view, task, chosen_model(view, task, version))
    sys.stdout.buffer.write(written.encode())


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


def _describe(evaluation: "Evaluation", dossier: "Dossier") -> Iterator[str]:
    from engine.chart import over_time, performance

    yield f"{evaluation.task}, model version {evaluation.version}."
    yield from _lines(dossier.verdict)
    sections = [performance.population(evaluation.counts)]
    sections += performance.sections(dossier.validation) if dossier.validation else []
    sections += over_time.sections(dossier.monitoring) if dossier.monitoring else []
    for section in sections:
        yield f"\n{section.title}"
        yield from _lines(section.blocks)
    if evaluation.no_figures:
        yield f"\nNo figures. {evaluation.no_figures}"
    splits = {f"Model, split {name}": each for name, each in evaluation.splits.items()}
    if others := evaluation.others | splits:
        yield f"\n{HEADINGS}"
        yield from (_row(name, each) for name, each in others.items())
    if evaluation.extra or evaluation.remarks:
        yield ""
    yield from (f"{name}: {value:.3f}" for name, value in evaluation.extra.items())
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


def _lines(blocks: "list[Block]") -> Iterator[str]:
    """A terminal gets no plots. Their points are in the JSON."""
    from engine.chart.blocks import Table, Text, Tone

    for block in blocks:
        if isinstance(block, Text):
            yield f"! {block.words}" if block.tone is Tone.WARNING else block.words
        elif isinstance(block, Table):
            rows = [block.headings, *block.rows]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            yield from ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(name: str, figures: "Figures") -> str:
    auroc = "{:.3f} ({:.3f}-{:.3f})".format(figures.auroc, *figures.auroc_interval)
    auprc = "{:.3f} ({:.3f}-{:.3f})".format(figures.auprc, *figures.auprc_interval)
    brier = "" if figures.brier is None else f"{figures.brier:.3f}"
    return f"{name:<26}{auroc:<24}{auprc:<24}{brier}".rstrip()
