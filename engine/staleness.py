"""What a result rests on, and so when it has to be redone or shown as stale."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

import polars as pl

from engine.hashing import digest
from engine.hooks import hook
from engine.records.as_of import Records
from engine.records.cohorts import IS_CASE, cohort
from engine.records.tasks import TEMPORAL, Task, load_tasks
from engine.records.terminology import Terminology
from engine.settings import load_settings
from engine.site import Site
from engine.timeline.gates.recipe import chat_wording, default_recipe
from engine.timeline.graph.extraction import EXTRACTION_VERSION
from store import results, sensitivity, versions
from store.tables import Status
from store.view import View

WITHDRAWN = "No longer in the record as a case of its own"
IS_CURRENT = pl.col("subject_id").is_last_distinct()  # Of a cohort's rows, which are in order.


class Staleness(StrEnum):
    RECORD = "The record has changed since this was worked out."
    RECIPE = "The model or its settings have changed since this was worked out."


def recipe(view: View, task: Task) -> str:
    """A digest of all that a task's results rest on, other than the patient's own record."""
    model = view.live_models.get(task.name)
    suppliers = sorted(s.name for s in view.sources.values() if task.name in s.supplies.split())
    shared = model and model.version, task.digest, Terminology.of(view).digest
    suspension = ["suspended"] if task.name in view.suspended else []
    return digest(*shared, *suspension, *suppliers, *_ingredients(view, task))


def _ingredients(view: View, task: Task) -> Iterator[object]:
    """A file counts by its content, so that moving the workspace makes nothing stale."""
    if own := hook(task.method, "ingredients", "ingredients"):
        for each in own(task, Site.of(view)):
            yield (each.is_file() and each.read_bytes()) if isinstance(each, Path) else each


def stale_subjects(view: View, task: Task, subjects: Collection[int]) -> dict[int, Staleness]:
    """Those of the patients whose current case a run would now assess anew."""
    stale = stale_cases(view, task, subjects)
    standings = results.standings(view, task.name, {s for s, _ in stale}) if stale else {}
    return {s: stale[s, now.case_id] for s, now in standings.items() if (s, now.case_id) in stale}


def stale_cases(
    view: View, task: Task, subjects: Collection[int]
) -> dict[tuple[int, str | None], Staleness]:
    """The published cases whose input has changed, or that a newer case has overtaken."""
    view = view.whole
    # A replay shows what was published, whatever the site's files say today.
    current_recipe = None if view.known_at else recipe(view, task)
    touched = results.touched_subjects(view, task.name, current_recipe, subjects)
    stale = _of_replaced_versions(view, task.name, subjects) if view.known_at else {}
    if not touched:
        return stale
    now = _inputs_now(view, task.name, tuple(touched), task.digest, Terminology.of(view).digest)

    for row in results.assessments(view, task.name, touched).iter_rows(named=True):
        key = row["subject_id"], row["case_id"]
        if now.get(key, WITHDRAWN) != row["fingerprint"]:
            stale[key] = Staleness.RECORD
        elif current_recipe not in (None, row["recipe"]) and row["status"] != Status.NOT_APPLICABLE:
            stale[key] = Staleness.RECIPE
    latest = dict(now.keys())
    for subject, standing in results.standings(view, task.name, touched).items():
        if latest.get(subject) != standing.case_id:
            stale[subject, standing.case_id] = Staleness.RECORD
    return stale


def _of_replaced_versions(
    view: View, task: str, subjects: Collection[int]
) -> dict[tuple[int, str | None], Staleness]:
    """Between an approval and the next run. The question shown is then the new version's."""
    live = view.live_models.get(task)
    rows = results.assessments(view, task, subjects).filter(
        pl.col("version") != (live.version if live else 0),
        pl.col("status") != Status.NOT_APPLICABLE,
    )
    return dict.fromkeys(rows.select("subject_id", "case_id").rows(), Staleness.RECIPE)


@lru_cache(maxsize=64)
def _inputs_now(
    view: View, task: str, subjects: tuple[int, ...], *_site_files: str
) -> dict[tuple[int, str], str]:
    """Kept, or each of a patient's pages would read their whole record again for each question."""
    return case_inputs(view, load_tasks(view)[task], subjects, Records.load(view, subjects))


def case_inputs(
    view: View, task: Task, subjects: Collection[int], records: Records
) -> dict[tuple[int, str], str]:
    """What each case rests on, in time order: its record's fingerprint, or why it is left out."""
    rows = cohort(view, task, subjects)
    found = {
        (s, case): why for s, case, why in rows.select("subject_id", "case_id", "left_out").rows()
    }
    for record in records.as_of(rows.filter(IS_CASE)):
        found |= zip(
            record.cases.select("subject_id", "case_id").rows(), record.fingerprints, strict=True
        )
    return found


def graph_recipe(view: View) -> str:
    """A digest of what reads the notes and tags their edges. It loads no gate."""
    threshold = gate_threshold(view)
    decided = ["suspended"] if TEMPORAL in view.suspended else [threshold] if threshold else []
    return digest(EXTRACTION_VERSION, sensitivity.LISTS, *_gate_parts(view), *decided)


def gate_key(view: View) -> str:
    """Stands for the live temporal gate, whatever its threshold."""
    return digest(*_gate_parts(view))


def gate_threshold(view: View) -> float | None:
    thresholds = (bound.threshold for bound in versions.bounds(view, gate_key(view)))
    return next((each for each in thresholds if each is not None), None)


def _gate_parts(view: View) -> tuple[object, ...]:
    settings, adapted = load_settings(view.workspace.folder), view.live_models.get(TEMPORAL)
    if settings.temporal_gate == "chat":
        return settings.temporal_gate, settings.chat_model, chat_wording()
    made_by = adapted.version if adapted else default_recipe()
    return settings.temporal_gate, settings.encoder, made_by
