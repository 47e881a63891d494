"""Judges a task's live model on the workspace's labelled cases."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from engine.assessment import Assessor
from engine.evaluation.baseline import Baseline
from engine.evaluation.by_time import TimeSplit, judge_by_time
from engine.evaluation.folds import FOLDS, Floats, patient_hashes
from engine.evaluation.leaks import LeakCheck, leak_trial
from engine.evaluation.metrics import Figures, figures, interval, resampled_areas
from engine.hooks import hook
from engine.methods import load_model, too_few, why_unsound
from engine.progress import Progress, silent
from engine.records.as_of import AsOf
from engine.records.cohorts import IS_LABELLED, Counts, cohort
from engine.records.examples import examples
from engine.records.tasks import Task, choose_tasks
from engine.site import Site
from store.errors import BadInput
from store.tables import Model
from store.view import View

BASELINE = "Logistic baseline"

Scorer = Callable[[AsOf], Sequence[float | None]]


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

    @property
    def comparison(self) -> str:
        low, high = self.lead
        verdict = "beats" if low > 0 else "LOSES to" if high < 0 else "cannot be told from"
        return f"The model {verdict} the baseline: AUROC difference {low:+.3f} to {high:+.3f}."

    def summary(self) -> dict[str, Any]:
        own = asdict(self)
        counts, model = own.pop("counts"), own.pop("model")
        return {**counts, **(model or {"auroc": None, "auprc": None}), **own}


def evaluate(
    view: View, name: str, leaks: bool = False, progress: Progress = silent, ablate: bool = False
) -> Evaluation:
    (task,) = choose_tasks(view, [name])
    model = view.live_models.get(name)
    if model is None or model.facts["task"] != task.digest:
        raise BadInput(f"{name} has no model yet. Run `chartproof train --task {name}`.")
    rows = cohort(view, task)
    evaluation = Evaluation(name, model.version, Counts.of(rows))
    cases = rows.filter(IS_LABELLED)
    if not model.sound or cases["label"].n_unique() < 2:
        cause = too_few(evaluation.counts) if model.sound else why_unsound(model)
        return replace(evaluation, no_figures=cause, abstained=cases.height)

    site = Site.of(view)
    live, baselines = (
        load_model(view, model, task, site),
        _baselines(view, task, site, model, ablate, progress),
    )
    ablations = hook(task.method, "judging", "ablations") if ablate else None
    scorers = {name: _scorer(each) for name, each in baselines.items()}
    scorers |= ablations(live, task, site) if ablations else {}
    answers, scores = _scores(view, cases, live, scorers, progress)
    own, baseline_name = answers["probability"].to_numpy(writable=True), next(iter(baselines))
    baseline, extra = scores.pop(baseline_name), hook(task.method, "judging", "extra_figures")
    abstained = np.isnan(own)
    labels, patients = cases["label"].to_numpy(), patient_hashes(cases)
    own[abstained] = labels.mean()
    own_draws, baseline_draws = (resampled_areas(p, labels, patients) for p in (own, baseline))
    splits = {}
    for split in cases["split"].drop_nulls().unique().sort():
        part = cases["split"].eq_missing(split).to_numpy()
        if len(set(labels[part])) == 2:
            draws = resampled_areas(own[part], labels[part], patients[part])
            splits[split] = figures(own[part], labels[part], draws)
    return replace(
        evaluation,
        abstained=int(abstained.sum()),
        model=figures(own, labels, own_draws),
        baseline=figures(baseline, labels, baseline_draws),
        baseline_name=baseline_name,
        others={
            name: figures(each, labels, resampled_areas(each, labels, patients), name in baselines)
            for name, each in scores.items()
        },
        extra=extra(live, cases.hstack(answers)) if extra else {},
        remarks=remarks(live) if (remarks := hook(task.method, "judging", "remarks")) else [],
        lead=interval(own_draws[:, 0] - baseline_draws[:, 0]),
        splits=splits,
        by_time=_by_time(view, task, site, cases),
        leak_checks=leak_trial(view, site, task, cases).run() if leaks else [],
    )


def _by_time(view: View, task: Task, site: Site, cases: pl.DataFrame) -> TimeSplit | None:
    fit = hook(task.method, "judging", "fit_whole")
    return fit and judge_by_time(view, cases, lambda earlier: fit(earlier, task, site))


def _baselines(
    view: View, task: Task, site: Site, model: Model, ablate: bool, progress: Progress
) -> dict[str, Assessor]:
    """Fitted on the workspace as the model saw it, so that neither has more to learn from."""
    then = View(view.workspace, model.seen_seq)
    cases = cohort(then, task).filter(IS_LABELLED)
    own = hook(task.method, "judging", "baselines")
    fits = own(task, site) if own else {BASELINE: Baseline.fit}
    if ablate and (retrainings := hook(task.method, "judging", "retrainings")):
        fits |= retrainings(task, site)
    return {name: fit(examples(then, cases), progress(name, FOLDS)) for name, fit in fits.items()}


def _scorer(assessor: Assessor) -> Scorer:
    return lambda record: [each.probability for each in assessor.assess(record)]


def _scores(
    view: View, cases: pl.DataFrame, model: Assessor, scorers: dict[str, Scorer], progress: Progress
) -> tuple[pl.DataFrame, dict[str, Floats]]:
    """The model's answers, and each scorer's scores with their mean where it gave none."""
    advance = progress("Scoring", cases.height)
    answers = []
    found: dict[str, list[float | None]] = {name: [] for name in scorers}
    for batch in examples(view, cases):
        answers += [(each.probability, each.flagged) for each in model.assess(batch.record)]
        for name, scorer in scorers.items():
            found[name] += scorer(batch.record)
        advance(batch.labels.len())
    schema = {"probability": pl.Float64, "flagged": pl.Boolean}
    return pl.DataFrame(answers, schema, orient="row"), {
        name: pl.Series(row, dtype=pl.Float64).fill_null(strategy="mean").fill_null(0).to_numpy()
        for name, row in found.items()
    }
