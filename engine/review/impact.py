"""Which assessments have a claim among their inputs, and who has seen them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from engine.chart import events, published, wording
from engine.chart.answers import Answer, State
from engine.chart.brief import case_label
from engine.chart.patients import Chart
from engine.records.as_of import CASE_COLUMNS, DROPPED, Records
from engine.records.tasks import load_tasks
from engine.records.terminology import MEASURED
from engine.review.actions import closure_of
from engine.review.people import Person, Right
from engine.review.targets import Matter, Target, require_matter
from engine.staleness import Staleness, case_inputs
from store import access, results
from store.access import Access, AccessQuery, Use
from store.reviews import Action
from store.shards import TIME
from store.suspension import SUSPENDED
from store.tables import Assessment, Status
from store.view import View

WORKLIST = "worklist"  # The detail of a view that showed each patient's current case.
Key = tuple[str, str]  # Task and case.


@dataclass(frozen=True)
class Affected:
    question: str
    case: str
    said: Answer
    now: Answer | None  # None: the change has not been made.
    viewers: list[str]


def preview(person: Person, chart: Chart, matter: Matter, since: date | None) -> list[Affected]:
    """What closing it would make stale, whether it was cited or not."""
    view = chart.view
    person.require(view.workspace, Right.REVIEW)
    others = [each for each in view.closures([chart.subject]) if each.target != matter.target.id]
    closures = [*others, closure_of(chart, matter, since)]
    changed = _reached(chart, matter, view, view.supposing(closures))
    return _describe(chart, view, changed, is_made=False)


def aftermath(person: Person, chart: Chart, action: Action) -> list[Affected]:
    """What a closure or a reopening made stale, and what has become of it."""
    person.require(chart.view.workspace, Right.REVIEW)
    before, after = (replace(chart.view, seq=seq) for seq in (action.seq - 1, action.seq))
    matter = require_matter(chart, Target(action.target_kind, action.target))
    return _describe(chart, before, _reached(chart, matter, before, after), is_made=True)


def _reached(chart: Chart, matter: Matter, one: View, other: View) -> set[Key]:
    """Closing words or a result moves no case's moment, which spares working out the cohorts."""
    if not matter.entries and not matter.passages:
        return set()
    closed = events.versions(chart).filter(
        pl.col("event_id").is_in([entry.event_id for entry in matter.entries])
    )
    if not closed["kind"].is_in(MEASURED).all():
        return changed_cases(chart, one, other)
    tasks, then = load_tasks(chart.view), replace(chart, view=one)
    cases = pl.DataFrame(
        [
            (name, row.case_id, row.prediction_time, list(task.dropped))
            for name, task in tasks.items()
            for row in published.assessments(then, name).values()
            if row.status is not Status.NOT_APPLICABLE
        ],
        {
            "task": pl.String,
            "case_id": pl.String,
            "prediction_time": TIME,
            DROPPED: pl.List(pl.String),
        },
        orient="row",
    )
    unread = dict.fromkeys({*CASE_COLUMNS} - {*cases.columns})
    cases = cases.with_columns(**unread).with_columns(subject_id=pl.lit(chart.subject, pl.Int64))
    records = [Records.load(view.whole, [chart.subject]) for view in (one, other)]
    changed = set()
    for alike in cases.partition_by(DROPPED):
        seen = ([f for cut in each.as_of(alike) for f in cut.fingerprints] for each in records)
        keys = alike.select("task", "case_id").rows()
        changed |= {key for key, first, second in zip(keys, *seen, strict=True) if first != second}
    return changed


def changed_cases(chart: Chart, one: View, other: View) -> set[Key]:
    first, second = _inputs(chart, one), _inputs(chart, other)
    return {key for key in first.keys() | second.keys() if first.get(key) != second.get(key)}


def _inputs(chart: Chart, view: View) -> dict[Key, str]:
    records = Records.load(view.whole, [chart.subject])
    return {
        (task.name, case): fingerprint
        for task in load_tasks(chart.view).values()
        for (_, case), fingerprint in case_inputs(
            view.whole, task, [chart.subject], records
        ).items()
    }


def _describe(chart: Chart, before: View, changed: set[Key], is_made: bool) -> list[Affected]:
    """Those with an estimate first."""
    if not changed:
        return []
    then, now = (
        {(row.task, row.case_id): row for row in results.assessment_history(view, chart.subject)}
        for view in (before, chart.view)
    )
    seen = access.search(before.workspace, AccessQuery(subjects=[chart.subject]))
    tasks = load_tasks(chart.view)
    return [
        Affected(
            tasks[old.task].title,
            case_label(chart, old.case_id, old.prediction_time),
            _answer(chart.view, old),
            _answer(chart.view, now[key], Staleness.RECORD if now[key].id == old.id else None)
            if is_made
            else None,
            _viewers(before, old, seen),
        )
        for key, old in sorted(then.items(), key=lambda x: (x[1].probability is None, x[0]))
        if key in changed
    ]


def _answer(view: View, row: Assessment, staleness: Staleness | None = None) -> Answer:
    """The row may have been read as of a moment before its version was suspended."""
    if (row.task, row.version) in view.withdrawn and row.status is not Status.NOT_APPLICABLE:
        return Answer(State.SUSPENDED, SUSPENDED)
    return Answer.of(row.status, row.reason, row.probability, row.flagged, staleness)


def _viewers(before: View, row: Assessment, seen: Sequence[Access]) -> list[str]:
    """Each person who saw or exported it, with the last time that they did."""
    published = before.seal_of(row.batch_id).seq
    last: dict[str, str] = {}
    for entry in seen:
        if (
            entry.actor not in last
            and published <= entry.seen_seq <= before.seq
            and _showed(before, entry, row)
        ):
            last[entry.actor] = entry.recorded_at
    return [f"{actor} ({wording.recorded(when)})" for actor, when in last.items()]


def _showed(view: View, entry: Access, row: Assessment) -> bool:
    if entry.use == Use.VIEW and (entry.what, entry.detail) == (row.task, row.case_id):
        return True
    if entry.what == access.ALL_ASSESSMENTS:
        return not entry.detail or row.task in entry.detail.split()
    is_list = entry.use == Use.VIEW and (entry.what, entry.detail) == (row.task, WORKLIST)
    if not is_list and (entry.use != Use.EXPORT or entry.what == access.COHORT):
        return False
    standing = results.standings(replace(view, seq=entry.seen_seq), row.task, [row.subject_id])
    return any(each.case_id == row.case_id for each in standing.values())
