"""One page of patients, in the order in which to look at them."""

from dataclasses import dataclass
from functools import lru_cache

from engine.chart import wording
from engine.chart.answers import Answer
from engine.chart.faults import Scored, cautions
from engine.chart.models import ModelNote
from engine.chart.patients import before_reviews, describe
from engine.records.tasks import Task, load_tasks
from engine.staleness import stale_subjects
from store import results
from store.results import Show, WorklistQuery
from store.tables import BatchKind, Change
from store.view import View

_CHANGES = {Change.NEW: "New", Change.HIGHER: "Risen", Change.LOWER: "Fallen", None: ""}
# Each of these reads every patient, and everyone asks the same few questions.
_counts = lru_cache(256)(results.worklist_counts)
_page = lru_cache(256)(results.worklist_page)
_red_flags = lru_cache(8)(results.open_red_flags)


@dataclass(frozen=True)
class Line:
    subject: int
    patient_id: str
    source: str
    description: str
    answer: Answer
    moment: str
    is_open: bool
    change: str
    red_flags: str


def questions(view: View) -> dict[str, Task]:
    """The tasks, with those that have estimates first."""
    sound = {name for name, model in view.live_models.items() if model.sound}
    return dict(sorted(load_tasks(view).items(), key=lambda item: item[0] not in sound))


def model_note(view: View, task: Task) -> ModelNote | None:
    model = view.live_models.get(task.name)
    return ModelNote.of(model) if model else None


def counts(view: View, task: Task, search: str) -> dict[Show, int]:
    return _counts(before_reviews(view), task.name, search)


def red_flags_elsewhere(view: View, task: Task) -> dict[str, str]:
    """For each other question that has open red flags, a sentence that says so."""
    tasks = load_tasks(view)
    return {
        name: f"{tasks[name].title}: red flags for {wording.counted(count, 'patient')} "
        "with no decision yet."
        for name, count in _red_flags(before_reviews(view)).items()
        if name != task.name and name in tasks
    }


def summary(found: dict[Show, int]) -> str:
    red = f"{found[Show.RED_FLAGS]:,} with red flags, " if found[Show.RED_FLAGS] else ""
    return (
        f"{wording.counted(found[Show.ALL], 'patient')}: {red}{found[Show.FLAGGED]:,} flagged, "
        f"{found[Show.UNANSWERED]:,} without an estimate."
    )


def flags_cross(shown: list[Line]) -> bool:
    """Whether an estimate without a flag reads as high as one that was flagged for its height."""
    estimates: dict[bool, list[float]] = {False: [], True: []}
    for line in shown:
        if line.answer.probability is not None and not line.red_flags:
            estimates[line.answer.flagged].append(round(line.answer.probability, 2))
    return max(estimates[False], default=-1) >= min(estimates[True], default=2)


def lines(view: View, task: Task, query: WorklistQuery) -> list[Line]:
    last_run = view.last_seal(BatchKind.RUN)
    page = _page(before_reviews(view), query, last_run.batch_id if last_run else None)
    stale = stale_subjects(view, task, page["subject_id"].to_list())
    cases = page.select("subject_id", "prediction_time", "undecided").iter_rows()
    touched = cautions(view, task.name, [Scored(*case) for case in cases])
    faults = {case.subject: words for case, words in touched.items()}
    found = []
    for row in page.iter_rows(named=True):
        staleness, moment = stale.get(row["subject_id"]), row["prediction_time"]
        found.append(
            Line(
                row["subject_id"],
                row["patient_id"],
                row["source"],
                describe(row["age"], row["stated_age"], row["sex"], row["deceased"]),
                Answer.of(
                    row["status"],
                    row["reason"],
                    row["probability"],
                    row["flagged"],
                    staleness,
                    faults.get(row["subject_id"], ""),
                ),
                wording.day(moment, view.sources[row["source"]].clock) if moment else "",
                bool(row["undecided"]),
                "" if staleness else _CHANGES[row["change"]],
                row["red_flags"] or "",
            )
        )
    return found
