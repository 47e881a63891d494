"""The unit of a run: some patients in, their rows out. It writes nothing, so it runs anywhere."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from engine.precompute.assessing import TaskRun
from engine.precompute.graphing import GraphRun, Rows
from engine.progress import Progress, silent
from engine.records.as_of import EVENTS_PER_GROUP, Records
from engine.records.tasks import TEMPORAL, Task
from engine.site import Site
from engine.staleness import graph_recipe
from store import results
from store.shards import patient_groups
from store.tables import Assessment, Standing
from store.view import View

EVENTS_PER_PATIENT_AT_LEAST = 100  # So that a portion of tiny records is not all of them.
EVENTS_PER_READER_AT_LEAST = 2_500  # Reading one patient's notes costs about as much.
PORTIONS_PER_WORKER = 4  # So that none waits long for the last.
LARGEST_SHARED_PORTION = 250_000  # Events. With twice that, two workers took more than 4 GB.
SMALLEST_PORTION = 5_000  # Events.

Portion = dict[str, list[int]]  # The patients who are due, by task.


@dataclass(frozen=True)
class Scope:
    """What the driver decides about the whole workspace, which a worker sees only a part of."""

    tasks: tuple[Task, ...]
    reads_notes: bool
    explain_all: bool
    first: frozenset[str]  # The tasks that have never been run.

    @classmethod
    def of(cls, view: View, tasks: Sequence[Task], reads_notes: bool, explain_all: bool) -> "Scope":
        first = frozenset(task.name for task in tasks if not results.has_run(view, task.name))
        return cls(tuple(tasks), reads_notes, explain_all, first)


@dataclass(frozen=True)
class Work:
    view: View
    site: Site
    scope: Scope
    progress: Progress = silent

    @cached_property
    def runs(self) -> list[TaskRun]:
        scope = self.scope
        return [
            TaskRun(self.view, self.site, task, scope.explain_all, task.name in scope.first)
            for task in scope.tasks
        ]

    @cached_property
    def graph(self) -> GraphRun:
        return GraphRun(self.view, graph_recipe(self.view), self.progress)

    @cached_property
    def recipes(self) -> dict[str, str]:
        notes = {TEMPORAL: self.graph.recipe} if self.scope.reads_notes else {}
        return {run.task.name: run.recipe for run in self.runs} | notes

    def due(self, name: str) -> set[int]:
        subjects = set(results.subjects_due(self.view, name, self.recipes[name]))
        return subjects | self.graph.reached_by_new_names() if name == TEMPORAL else subjects

    def results(self, portion: Portion) -> Rows:
        if TEMPORAL in portion:
            return self._edges(portion[TEMPORAL])
        rows: Rows = defaultdict(list)
        subjects = patients_of(portion)
        view = self.view.holding(subjects)
        records = Records.load(view, subjects, self.site.terminology)
        for run in self.runs:
            if theirs := portion.get(run.task.name):
                assessments, standings = run.assess(view, records, theirs)
                rows[Assessment] += assessments
                rows[Standing] += standings
        return rows

    def _edges(self, subjects: list[int]) -> Rows:
        """One patient has too few pairs to keep a chat endpoint busy, so many go side by side."""
        graph, settings = self.graph, self.site.settings
        if settings.temporal_gate != "chat":
            return graph.results(subjects)
        rows: Rows = defaultdict(list)
        graph.ready_for_threads()
        with ThreadPoolExecutor(2 * settings.chat_concurrency) as pool:
            for own in pool.map(graph.results, ([subject] for subject in subjects)):
                for table, theirs in own.items():
                    rows[table] += theirs
        return rows


def patients_of(due: Mapping[str, Collection[int]]) -> set[int]:
    return set().union(*due.values())


def weighed(view: View, due: Mapping[str, Collection[int]]) -> pl.DataFrame:
    """The patients who are due, with `events` standing for the memory and time that each takes."""
    least = EVENTS_PER_READER_AT_LEAST if TEMPORAL in due else EVENTS_PER_PATIENT_AT_LEAST
    return view.patients(patients_of(due)).with_columns(pl.col("events").clip(least))


def portions(patients: pl.DataFrame, due: Mapping[str, set[int]], workers: int) -> list[Portion]:
    """Runs of patients in the order of the shards, so that each reads a file or two."""
    shared_out = int(patients["events"].sum()) // (PORTIONS_PER_WORKER * workers)
    size = min(max(shared_out, SMALLEST_PORTION), LARGEST_SHARED_PORTION)
    groups = patient_groups(patients, EVENTS_PER_GROUP if workers == 1 else size)
    return [
        {task: [s for s in group["subject_id"] if s in theirs] for task, theirs in due.items()}
        for group in groups
    ]
