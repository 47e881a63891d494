"""What the runs published about one patient, read once for all of their questions."""

from functools import lru_cache

from engine.chart.events import CHARTS_IN_MEMORY
from engine.chart.patients import Chart
from engine.records.tasks import load_tasks
from store import results
from store.tables import Assessment, Standing


def standing(chart: Chart, task: str) -> Standing | None:
    return _standings(chart, tuple(load_tasks(chart.view))).get(task)


def assessments(chart: Chart, task: str) -> dict[str, Assessment]:
    """By case."""
    return {row.case_id: row for row in _assessments(chart) if row.task == task}


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _standings(chart: Chart, tasks: tuple[str, ...]) -> dict[str, Standing]:
    return {row.task: row for row in results.standings_of(chart.view, chart.subject, tasks)}


@lru_cache(maxsize=CHARTS_IN_MEMORY)
def _assessments(chart: Chart) -> list[Assessment]:
    return results.assessments_of(chart.view, chart.subject)
