"""EHRSHOT's own protocol, as the paper runs it: supplied labels and splits, latest label only.

Knowing which label is a patient's latest needs the future, and patients lost to follow-up count as
negative. So it serves to compare with published figures, and no model from it is ever stored.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit
from threadpoolctl import threadpool_limits

from engine.evaluation.folds import Floats, patient_hashes
from engine.evaluation.metrics import Figures, figures, resampled_areas
from engine.hardware import tree_device
from engine.progress import Progress, silent
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.examples import examples
from engine.records.tasks import Task, choose_tasks
from engine.routing.abstaining import non_answer
from engine.routing.counts import code_counts
from engine.routing.final_summary import Variant
from engine.routing.guidance import Guidance
from engine.routing.judging import count_models, gather_counts
from engine.routing.loop import Loop
from engine.routing.method import gather, inputs_of
from engine.routing.readout import Readout
from engine.site import Site
from store.errors import BadInput
from store.view import View

TRAINING, TEST = "train", "held_out"
OURS, PAPERS = "Model", "Readout of summary alone"


@dataclass(frozen=True)
class Comparison:
    task: str
    trained_on: int
    cases: int
    positives: int
    abstained: int
    figures: dict[str, Figures]


def compare_all(
    view: View, names: Collection[str], progress: Progress = silent
) -> list[Comparison]:
    """The named tasks, or every new diagnosis that a source supplies labels for."""
    supplied = {name for source in view.sources.values() for name in source.supplies.split()}
    tasks = [t for t in choose_tasks(view, names) if t.method == "routing" and t.name in supplied]
    if not tasks or len(tasks) < len(set(names)):
        raise BadInput(
            "The protocol needs a new-diagnosis task with supplied labels. Ingest EHRSHOT's "
            "folder, with its labels and splits."
        )
    return [_compare(view, task, progress) for task in tasks]


def _compare(view: View, task: Task, progress: Progress) -> Comparison:
    latest = cohort(view, task).filter(IS_LABELLED).filter(pl.col("subject_id").is_last_distinct())
    training, test = latest.filter(split=TRAINING), latest.filter(split=TEST)
    if min(training["label"].n_unique(), test["label"].n_unique()) < 2:
        raise BadInput(
            f"The train and test splits of {task.name} do not each hold both outcomes. "
            "Ingest the file of splits, and all of the labels."
        )
    site = Site.of(view)
    loop = Loop.of(Guidance.of(task, site.terminology.measurements), site)
    advance = progress(task.name, 1 + test.height)
    gathered, counted = (
        gather(loop, examples(view, training)),
        gather_counts(examples(view, training)),
    )
    with threadpool_limits(1):
        readout = Readout.fit(*gathered, tree_device(site.settings))
        baselines = {name: fit(*counted) for name, fit in count_models(site).items()}
    advance(1)

    readouts = {OURS: readout, PAPERS: readout.as_in_paper()}
    found: dict[str, list[Floats]] = {name: [] for name in (*readouts, *baselines)}
    abstained = 0
    for batch in examples(view, test):
        briefings = loop.run(batch.record)
        stand = [case for case, briefing in enumerate(briefings) if not non_answer(briefing)]
        abstained += len(briefings) - len(stand)
        variants = [Variant(case) for case in stand]
        inputs = inputs_of(loop, batch.record, briefings, variants) if stand else None
        for name, each in readouts.items():
            found[name].append(np.full(len(briefings), gathered[1].mean()))
            if inputs:
                found[name][-1][stand] = expit(each.log_odds(inputs))
        counts = code_counts(batch.record)
        for name, baseline in baselines.items():
            found[name].append(expit(baseline(counts)))
        advance(len(briefings))

    labels, patients = test["label"].to_numpy(), patient_hashes(test)
    scores = {name: np.concatenate(parts) for name, parts in found.items()}
    judged = {
        n: figures(s, labels, resampled_areas(s, labels, patients)) for n, s in scores.items()
    }
    return Comparison(task.name, training.height, test.height, int(labels.sum()), abstained, judged)
