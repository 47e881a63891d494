"""`evaluate`: a version's validation, with what is too costly to work out for every version."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from engine.chart.trust import chosen_model
from engine.evaluation.by_time import TimeSplit, judge_by_time
from engine.evaluation.leaks import LeakCheck, leak_trial
from engine.evaluation.metrics import Figures, figures
from engine.evaluation.performance import Cases
from engine.evaluation.stored import Monitoring, Score, Validation, read_monitoring
from engine.evaluation.validation import BASELINE, Judge, Scorer
from engine.hooks import hook
from engine.methods import too_few, why_unsound
from engine.progress import Progress, silent
from engine.records.cohorts import Counts
from engine.records.tasks import Task, task_of
from engine.site import Site
from store.view import View


@dataclass(frozen=True)
class Evaluation:
    task: str
    version: int
    counts: Counts
    no_figures: str | None = None  # Why there are none.
    abstained: int = 0
    model: Figures | None = None
    baseline: Figures | None = None
    baseline_name: str = BASELINE
    others: dict[str, Figures] = field(default_factory=dict)  # Further baselines, and ablations.
    extra: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    lead: tuple[float, float] = (0.0, 0.0)  # Interval of the model's AUROC less the baseline's.
    splits: dict[str, Figures] = field(default_factory=dict)
    by_time: TimeSplit | None = None
    leak_checks: list[LeakCheck] = field(default_factory=list)
    validation: Validation | None = None
    monitoring: Monitoring | None = None

    def summary(self) -> dict[str, Any]:
        own = TypeAdapter(Evaluation).dump_python(self, mode="json")
        counts, model = own.pop("counts"), own.pop("model")
        return {**counts, **(model or {"auroc": None, "auprc": None}), **own}


def evaluate(
    view: View,
    name: str,
    leaks: bool = False,
    progress: Progress = silent,
    ablate: bool = False,
    version: int | None = None,
) -> Evaluation:
    model = chosen_model(view, name, version)
    assert model is not None
    task = task_of(view, model)
    judge = Judge(view, task, model, progress)
    evaluation = Evaluation(name, model.version, Counts.of(judge.cohort))
    if not model.sound or judge.cases["label"].n_unique() < 2:
        cause = too_few(evaluation.counts) if model.sound else why_unsound(model)
        return replace(evaluation, no_figures=cause, abstained=judge.cases.height)

    refitted, ablations = _rivals(judge, ablate)
    validation, cases = judge.validate(refitted | ablations)
    overall, extra = validation.overall, hook(task.method, "judging", "extra_figures")
    remarks = hook(task.method, "judging", "remarks")
    by_split = (
        cases.rows.drop_nulls("split").sort("split", maintain_order=True).partition_by("split")
    )
    return replace(
        evaluation,
        abstained=overall.abstained,
        model=_known(overall.model) or _figures(cases, "probability"),
        baseline=_known(overall.baseline) or _figures(cases, "baseline"),
        baseline_name=validation.baseline_name,
        others={name: _figures(cases, name, name in refitted) for name in refitted | ablations},
        extra=extra(judge.assessor, cases.rows) if extra else {},
        remarks=remarks(judge.assessor) if remarks else [],
        lead=(overall.lead.low, overall.lead.high) if overall.lead else evaluation.lead,
        splits={
            rows["split"][0]: _figures(Cases(rows, cases.usual), "probability")
            for rows in by_split
            if rows["label"].n_unique() == 2
        },
        by_time=_by_time(view, task, judge.site, judge.cases),
        leak_checks=leak_trial(view, judge.site, task, judge.cases).run() if leaks else [],
        validation=validation,
        monitoring=read_monitoring(view, model),
    )


def _rivals(judge: Judge, ablate: bool) -> tuple[dict[str, Scorer], dict[str, Scorer]]:
    """Those that are fitted anew and give probabilities, and those that only rank."""
    task, site = judge.task, judge.site
    fits = dict(list(judge.baselines.items())[1:])
    retrainings, ablations = (
        hook(task.method, "judging", each) for each in ("retrainings", "ablations")
    )
    if ablate and retrainings:
        fits |= retrainings(task, site)
    refitted = {name: judge.fitted(name, fit) for name, fit in fits.items()}
    return refitted, ablations(judge.assessor, task, site) if ablate and ablations else {}


def _known(score: Score) -> Figures | None:
    """A validation holds no areas where the outcomes are few."""
    auroc, auprc = score.auroc, score.auprc
    if auroc is None or auprc is None:
        return None
    return Figures(auroc.value, auprc.value, score.brier.value, auroc[1:], auprc[1:])


def _figures(cases: Cases, column: str, calibrated: bool = True) -> Figures:
    scores = cases.filled(column)
    draws = cases.resamples.areas(scores, cases.labels)[:, 1:].T
    return figures(scores, cases.labels, draws, calibrated)


def _by_time(view: View, task: Task, site: Site, cases: pl.DataFrame) -> TimeSplit | None:
    fit = hook(task.method, "judging", "fit_whole")
    return fit and judge_by_time(view, cases, lambda earlier: fit(earlier, task, site))
