"""Fits model versions and decides which go live without anyone's approval."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from engine.chart.versions import versions_of, waiting_version
from engine.evaluation.folds import FOLDS
from engine.methods import is_enough, method_named
from engine.model_versions import live_version
from engine.precompute.checking import Checks, conditions
from engine.precompute.comparing import compare
from engine.precompute.memory import give_back_memory
from engine.progress import Progress, silent
from engine.records.cohorts import IS_LABELLED, Counts, cohort
from engine.records.examples import examples
from engine.records.tasks import Task, choose_tasks, written_tasks
from engine.site import Site
from store.errors import BadInput
from store.ledger import Batch
from store.models import folder_digests
from store.tables import BatchKind, Model, Release, ReleaseAct
from store.view import View
from store.workspace import JOB, MODELS, Workspace


def train(
    workspace: Workspace, names: Collection[str] = (), progress: Progress = silent
) -> list[Model]:
    with workspace.lock(JOB):
        view = with_patients(workspace)
        site = Site.of(view)
        return [
            _new_model(view, site, task, cohort(view, task), progress)
            for task in _as_written(view, choose_tasks(view, names))
        ]


def compare_again(workspace: Workspace, name: str, progress: Progress = silent) -> None:
    """For when records were loaded, or another version went live, while one was waiting."""
    with workspace.lock(JOB):
        view = View.of(workspace)
        tasks, waiting = choose_tasks(view, [name]), waiting_version(view, name)
        if not tasks or waiting is None:
            raise BadInput(
                f"{name} has no waiting version with flags. See `chartproof models list`."
            )
        compare(view, waiting, progress)


def train_where_needed(
    view: View, site: Site, tasks: Collection[Task], progress: Progress
) -> list[Model]:
    due = due_for_training(view, site, tasks)
    return [_new_model(view, site, task, rows, progress) for task, rows in due]


def due_for_training(
    view: View, site: Site, tasks: Collection[Task]
) -> Iterator[tuple[Task, pl.DataFrame]]:
    """Definitions with no sound model, where another try could go otherwise, and their cohorts."""
    for task in _as_written(view, tasks):
        tries = _tries(view, task)
        if task.name in view.suspended or any(model.sound for model in tries):
            continue
        last = tries[0] if tries else None
        if last and not _has_moved_on(view, site, task, last):
            continue
        rows = cohort(view, task)
        counts = Counts.of(rows)
        had = last.facts["counts"]["patients_with_outcome"] if last else None
        if is_enough(counts) or counts.patients_with_outcome != had:
            yield task, rows


def new_version(
    view: View,
    task: str,
    fit: Callable[[Path], Mapping[str, Any]],
    why_live: Callable[[Model], str | None],
) -> Model:
    """Seal a model version. `fit` fills its folder, and gives its facts and other columns.

    `why_live` gives the ledger's reason for making it live without approval, or None.
    """
    version = 1 + sum(model.task == task for model in view.models)
    with Batch.take_over(view.workspace, BatchKind.TRAINING).discarded_unless_sealed() as batch:
        folder = batch.path(MODELS, task)
        entry: dict[str, Any] = {
            **fit(folder),
            "task": task,
            "version": version,
            "seen_seq": view.seq,
            "path": f"{MODELS}/{folder.name}",
            "files": folder_digests(folder),
        }
        batch.add(Model, [entry])
        model = Model(batch_id=batch.id, **entry)
        # Read afresh, since an admin may have decided something while the model was fitted.
        now = View.of(view.workspace)
        is_undecided = live_version(now, task) == live_version(view, task)
        if (reason := why_live(model)) and is_undecided and task not in now.suspended:
            row = {"act": ReleaseAct.AUTOMATIC, "reason": reason}
            batch.add(Release, [{"task": task, "version": version, **row}])
        batch.seal({"task": task, "version": version})
    return model


def with_patients(workspace: Workspace) -> View:
    view = View.of(workspace)
    if not view.sources:
        raise BadInput(f"{workspace.folder} holds no patients. Run `chartproof ingest PATH`.")
    return view


def _as_written(view: View, tasks: Collection[Task]) -> list[Task]:
    written = written_tasks(view)
    return [written[task.name] for task in tasks]


def _tries(view: View, task: Task) -> list[Model]:
    """The newest first. None count while pages explain a failure under another definition."""
    live = view.live_models.get(task.name)
    if live is None or not (live.sound or task.is_learnt_by(live)):
        return []
    return [model for model in versions_of(view, task.name) if task.is_learnt_by(model)]


def _has_moved_on(view: View, site: Site, task: Task, last: Model) -> bool:
    if "refusal" in last.facts and last.facts["checked_under"] != conditions(view, site, task):
        return True
    change = view.last_seal(BatchKind.INGEST, BatchKind.REVIEW)
    return change is not None and change.seq > last.seen_seq


def _new_model(view: View, site: Site, task: Task, rows: pl.DataFrame, progress: Progress) -> Model:
    counts, live = Counts.of(rows), view.live_models.get(task.name)

    def fit(folder: Path) -> dict[str, Any]:
        facts: dict[str, Any] = task.as_facts | {"counts": asdict(counts)}
        if is_enough(counts):
            facts |= _fit_and_check(view, site, task, rows.filter(IS_LABELLED), folder, progress)
        sound = is_enough(counts) and "refusal" not in facts
        return {"method": task.method, "sound": sound, "sensitive": task.sensitive, "facts": facts}

    def why_live(new: Model) -> str | None:
        """An unsound one only says why there is no number, which need not be said anew."""
        if live and live.sound:
            return None
        if live and task.is_learnt_by(live) and "refusal" in live.facts and "refusal" in new.facts:
            return None
        return "The task had no sound model."

    model = new_version(view, task.name, fit, why_live)
    if model.sound:
        give_back_memory()
    now = View.of(view.workspace)
    if model.sound and now.live_models[task.name].version != model.version:
        compare(now, model, progress)
    return model


def _fit_and_check(
    view: View, site: Site, task: Task, labelled: pl.DataFrame, folder: Path, progress: Progress
) -> dict[str, Any]:
    """Only a model that passes is saved. This gives the facts of the checks either way."""
    advance = progress(f"Training and checking {task.name}", FOLDS + 2)
    checks = Checks(view, site, task, labelled)
    checks.of_inputs()
    advance(1)
    if checks.refusal is None:
        began = time.monotonic()
        fitted = method_named(task.method).fit(examples(view, labelled), task, site, advance)
        checks.of_model(fitted, (time.monotonic() - began) / labelled.height)
        advance(1)
        if not checks.refusal:
            folder.mkdir()
            fitted.save(folder)
    return checks.facts
