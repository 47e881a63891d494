"""One precompute: its results are written as they come, and one seal publishes them all."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field

from engine.hashing import digest
from engine.llm.roles import asks_chat
from engine.precompute.cluster import cluster
from engine.precompute.executors import Elsewhere, Here, Pool, default_workers, processes
from engine.precompute.gate_training import gate_for_cluster
from engine.precompute.graphing import Rows
from engine.precompute.reporting import report_on
from engine.precompute.training import train_where_needed, with_patients
from engine.precompute.work import Scope, Work, patients_of, portions, weighed
from engine.progress import Progress, silent
from engine.records.tasks import TEMPORAL, choose_tasks
from engine.site import Site
from store import runs
from store.errors import BadInput
from store.ledger import Batch
from store.new_names import NOTES_SEEN
from store.tables import BatchKind, Model, Standing
from store.view import View
from store.workspace import JOB, Workspace

MOST_PATIENTS_FULLY_EXPLAINED = 5_000
STANDINGS_PER_TRANSACTION = 200


@dataclass
class RunReport:
    trained: list[Model]
    assessed: dict[str, Counter[str]] = field(default_factory=dict)  # By task and status.
    edges: int | None = None  # New or changed.
    unread: Counter[str] = field(default_factory=Counter)  # Patients, by why their notes failed.
    resumed: int = 0
    published: bool = False
    warnings: list[str] = field(default_factory=list)  # Missing feeds, drift and weak groups.


def precompute(
    workspace: Workspace,
    names: Collection[str] = (),
    patient_ids: Collection[str] = (),
    progress: Progress = silent,
    workers: int | None = 1,
    scheduler: str | None = None,
) -> RunReport:
    """`workers` are processes on this machine, and None leaves their number to the run's size."""
    with workspace.lock(JOB), cluster(scheduler) if scheduler else nullcontext() as pool:
        view = with_patients(workspace)
        tasks, only = choose_tasks(view, names), subjects_named(view, patient_ids)
        report = RunReport(train_where_needed(view, Site.of(view), tasks, progress))

        # Records may have come meanwhile, or an admin may have approved another definition.
        view = View.of(workspace)
        site, tasks = Site.of(view), tasks and choose_tasks(view, [task.name for task in tasks])
        reads_notes = view.has_notes and (TEMPORAL in names or not names)
        is_small = view.patient_count <= MOST_PATIENTS_FULLY_EXPLAINED
        work = Work(view, site, Scope.of(view, tasks, reads_notes, is_small), progress)
        key = digest(view.seq, *work.recipes.values(), *sorted(only))
        batch = Batch.take_over(workspace, BatchKind.RUN, key)
        due, finished = {}, set()
        for name in work.recipes:
            done = runs.finished_subjects(batch, name)
            subjects = work.due(name) - done
            due[name] = subjects & only if only else subjects
            finished |= done
        report.resumed = len(finished)

        # One process keeps to an endpoint's limits, and stores each reply as it comes.
        chatting = {task.name for task in tasks if asks_chat(task, site.settings)}
        chatting |= {TEMPORAL} if site.settings.temporal_gate == "chat" else set()
        _work_through(work, batch, {n: due[n] for n in due if n not in chatting}, workers, pool)
        _work_through(work, batch, {n: due[n] for n in due if n in chatting}, 1, None)
        if finished or any(due.values()):
            report.assessed = {task.name: runs.statuses(batch, task.name) for task in tasks}
            if reads_notes:
                report.edges, report.unread = runs.graph_totals(batch, TEMPORAL)
            seen = {NOTES_SEEN: view.seq} if reads_notes and not only else {}
            batch.seal({"assessed": report.assessed, "edges": report.edges, **seen})
            report.published = True
        else:
            batch.discard()
        if not only:
            report.warnings = report_on(workspace, tasks, progress)
    return report


def subjects_named(view: View, patient_ids: Collection[str]) -> set[int]:
    subjects = set()
    for patient_id in patient_ids:
        found = view.find_patients(patient_id)
        if not found:
            raise BadInput("No patient has the id given with --patient. Check the id.")
        subjects |= {patient.subject_id for patient in found}
    return subjects


def _work_through(
    work: Work, batch: Batch, due: dict[str, set[int]], workers: int | None, pool: Pool | None
) -> None:
    if not any(due.values()):
        return
    stages = {
        "Assessing patients": {name: theirs for name, theirs in due.items() if name != TEMPORAL},
        "Reading notes": {name: theirs for name, theirs in due.items() if name == TEMPORAL},
    }
    patients = {
        title: weighed(work.view, its) for title, its in stages.items() if any(its.values())
    }
    usual = min(int(each["events"].sum()) // each.height for each in patients.values())
    workers = workers or default_workers(usual * sum(map(len, due.values())))
    with _executor(work, due, workers, pool) as executor:
        for title, theirs in patients.items():
            advance = work.progress(title, theirs.height)
            for portion, rows in executor.results(portions(theirs, stages[title], executor.size())):
                _write(batch, rows)
                advance(len(patients_of(portion)))


@contextmanager
def _executor(
    work: Work, due: dict[str, set[int]], workers: int, pool: Pool | None
) -> Iterator[Here | Elsewhere]:
    if pool is None and workers == 1:
        yield Here(work)
        return
    gate = gate_for_cluster(work.view, work.progress) if pool and due.get(TEMPORAL) else None
    with ExitStack() as stack:
        pool = pool or stack.enter_context(processes(workers))
        yield stack.enter_context(Elsewhere.of(work, pool, patients_of(due), gate))


def _write(batch: Batch, rows: Rows) -> None:
    """A patient's standing goes in with their results, and so marks them as finished."""
    standings = sorted(rows[Standing], key=lambda standing: standing["subject_id"])
    part_of = {s["subject_id"]: n // STANDINGS_PER_TRANSACTION for n, s in enumerate(standings)}
    parts: dict[int, Rows] = defaultdict(lambda: defaultdict(list))
    for table, theirs in rows.items():
        for row in theirs:
            parts[part_of[row["subject_id"]]][table].append(row)
    for number in sorted(parts):
        batch.add_together(parts[number])
