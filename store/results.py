"""Reads of what the runs published: assessments, each patient's standing, and the worklist."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from store.shards import TIME
from store.suspension import shown_assessments, shown_standings
from store.tables import Assessment, Standing, Status
from store.view import AMONG, SEALED, View, current

_PATIENT = current("patient", "subject_id", alias="p")
_MAY_SEE = "(NOT :restricted OR task NOT IN (SELECT task FROM model WHERE sensitive))"
_ASSESSMENT = f"{current('assessment', 'subject_id', 'task', 'case_id', alias='a')} AND {_MAY_SEE}"
_LATEST_STANDING = f"""s ON s.id = (SELECT max(id) FROM standing
    WHERE task = :task AND subject_id = p.subject_id AND +batch_id IN {SEALED} AND {_MAY_SEE})"""
_STANDING = f"standing {_LATEST_STANDING}"
_SINCE_SEEN = (
    "(SELECT seq FROM ledger WHERE batch_id = {}.batch_id) BETWEEN s.seen_seq + 1 AND :seq"
)
# Whether anything that the patient's results rest on may have changed since a run looked.
_TOUCHED = f"""(s.recipe != :recipe OR {_SINCE_SEEN.format("p")} OR EXISTS (
    SELECT 1 FROM closure c WHERE c.subject_id = p.subject_id AND {_SINCE_SEEN.format("c")}))"""
# How far each source's data reach, and when the way in which its follow-up ends last changed.
_REACH = """SELECT name, max(data_end) AS data_end, max(seq * is_turn) AS turned FROM (
    SELECT name, data_end, seq, (follow_up, data_end IS NULL)
        IS NOT (lag(follow_up) OVER own, lag(data_end IS NULL) OVER own) AS is_turn
    FROM source JOIN ledger USING (batch_id) WHERE seq <= :seq
    WINDOW own AS (PARTITION BY name ORDER BY id)) GROUP BY name"""

_ANSWER = {
    "case_id": pl.String,
    "prediction_time": TIME,
    "status": pl.String,
    "reason": pl.String,
    "probability": pl.Float64,
    "flagged": pl.Boolean,
    "red_flags": pl.String,
}


class Show(StrEnum):
    ALL = "Everyone"
    RED_FLAGS = "Red flags"
    FLAGGED = "Flagged"
    UNDECIDED = "Outcome still open"
    UNANSWERED = "No estimate"


class Order(StrEnum):
    PRIORITY = "Priority"
    RISK = "Highest estimate"
    RECENT = "Most recent"
    PATIENT = "Patient id"


_CHANGED = "(s.change IS NOT NULL AND s.batch_id = :last_run)"
_SHOW = {
    Show.ALL: "1",
    Show.RED_FLAGS: "s.red_flags IS NOT NULL",
    Show.FLAGGED: "s.flagged",
    Show.UNDECIDED: "s.undecided",
    Show.UNANSWERED: "s.probability IS NULL",
}
_ORDER = {
    Order.PRIORITY: (
        "p.deceased, coalesce(s.red_flags, s.probability) IS NULL, s.undecided DESC, "
        f"s.red_flags IS NULL, s.flagged DESC, {_CHANGED} DESC, s.probability DESC, s.status"
    ),
    Order.RISK: "s.probability DESC",
    Order.RECENT: "s.prediction_time DESC",
    Order.PATIENT: "length(p.patient_id), p.patient_id",
}


@dataclass(frozen=True)
class WorklistQuery:
    task: str
    search: str = ""
    show: Show = Show.ALL
    order: Order = Order.PRIORITY
    page: int = 0
    page_size: int = 25

    def pages_for(self, patients: int) -> int:
        return -(-patients // self.page_size)


def has_run(view: View, task: str) -> bool:
    sql = f"SELECT 1 FROM standing WHERE task = :task AND +batch_id IN {SEALED} LIMIT 1"
    return not view.frame(sql, {"found": pl.Int64}, task=task).is_empty()


def subjects_due(view: View, task: str, recipe: str) -> list[int]:
    """The patients whom a run has to look at again."""
    failed = f"""(s.subject_id, s.batch_id) IN (SELECT subject_id, batch_id FROM assessment
        WHERE task = :task AND status = '{Status.FAILED}')"""
    due = view.frame(
        f"""WITH reach AS MATERIALIZED ({_REACH})
        SELECT p.subject_id FROM patient p LEFT JOIN reach ON reach.name = p.source
        LEFT JOIN {_STANDING} WHERE {_PATIENT} AND (
            s.id IS NULL OR s.status = '{Status.FAILED}' OR {failed} OR {_TOUCHED}
            OR s.waits_until <= reach.data_end OR s.seen_seq < reach.turned)""",
        {"subject_id": pl.Int64},
        task=task,
        recipe=recipe,
    )
    return due["subject_id"].to_list()


def touched_subjects(
    view: View, task: str, recipe: str | None, subjects: Collection[int]
) -> list[int]:
    """Those of the patients whose standing may be stale."""
    touched = view.frame(
        f"SELECT p.subject_id FROM patient p JOIN {_STANDING} "
        f"WHERE p.subject_id {AMONG} AND {_PATIENT} AND {_TOUCHED}",
        {"subject_id": pl.Int64},
        task=task,
        recipe=recipe,
        among=json.dumps(list(subjects)),
    )
    return touched["subject_id"].to_list()


def standings(view: View, task: str, subjects: Collection[int]) -> dict[int, Standing]:
    where = f"task = :task AND subject_id {AMONG} AND {current('standing', 'task', 'subject_id')}"
    found = view.rows(
        Standing,
        f"{where} AND {_MAY_SEE}",
        shown_standings(view),
        task=task,
        among=json.dumps(list(subjects)),
    )
    return {standing.subject_id: standing for standing in found}


def assessments(view: View, task: str, subjects: Collection[int]) -> pl.DataFrame:
    """The latest assessment of each of these patients' cases, without its detail."""
    schema = {"subject_id": pl.Int64, **_ANSWER, "version": pl.Int64}
    schema |= {"recipe": pl.String, "fingerprint": pl.String}
    return view.frame(
        f"SELECT {', '.join(schema)}, detail IS NOT NULL FROM {shown_assessments(view)} a "
        f"WHERE subject_id {AMONG} AND task = :task AND {_ASSESSMENT}",
        {**schema, "detailed": pl.Boolean},
        task=task,
        among=json.dumps(list(subjects)),
    )


def assessment(view: View, task: str, subject: int, case_id: str) -> Assessment:
    latest = current("assessment", "subject_id", "task", "case_id")
    where = f"subject_id = :subject AND task = :task AND case_id = :case AND {latest}"
    return view.rows(
        Assessment,
        f"{where} AND {_MAY_SEE}",
        shown_assessments(view),
        subject=subject,
        task=task,
        case=case_id,
    )[0]


def standings_of(view: View, subject: int, tasks: Collection[str]) -> list[Standing]:
    latest = current("standing", "task", "subject_id")
    where = f"task {AMONG} AND subject_id = :subject AND {latest}"
    among = json.dumps(list(tasks))
    return view.rows(
        Standing, f"{where} AND {_MAY_SEE}", shown_standings(view), subject=subject, among=among
    )


def assessments_of(view: View, subject: int) -> list[Assessment]:
    """The latest assessment of each of one patient's cases, in every task."""
    latest = current("assessment", "subject_id", "task", "case_id")
    where = f"subject_id = :subject AND {latest} AND {_MAY_SEE}"
    return view.rows(Assessment, where, shown_assessments(view), subject=subject)


def assessment_history(view: View, subject: int) -> list[Assessment]:
    """Everything that was ever published about one patient, oldest first."""
    where = f"subject_id = :subject AND +batch_id IN {SEALED} AND {_MAY_SEE} ORDER BY id"
    return view.rows(Assessment, where, shown_assessments(view), subject=subject)


def all_assessments(view: View, tasks: Collection[str]) -> pl.DataFrame:
    patient = {"subject_id": pl.Int64, "source": pl.String, "patient_id": pl.String}
    schema = {**patient, "task": pl.String, **_ANSWER}
    return view.frame(
        f"SELECT {', '.join(schema)} FROM {shown_assessments(view)} a "
        "JOIN patient p USING (subject_id) "
        f"WHERE (:everything OR task {AMONG}) AND {_ASSESSMENT} AND {_PATIENT} "
        "ORDER BY task, source, patient_id, prediction_time, case_id",
        schema,
        among=json.dumps(list(tasks)),
        everything=not tasks,
    )


def worklist_counts(view: View, task: str, search: str) -> dict[Show, int]:
    counts = view.frame(
        f"SELECT {', '.join(f'total({condition})' for condition in _SHOW.values())} "
        f"FROM patient p LEFT JOIN {shown_standings(view)} {_LATEST_STANDING} "
        f"WHERE instr(lower(p.patient_id), lower(:search)) AND {_PATIENT}",
        dict.fromkeys(_SHOW, pl.Float64),
        task=task,
        search=search,
    )
    return {show: int(counts[show].item()) for show in _SHOW}


def open_red_flags(view: View) -> dict[str, int]:
    """By task: how many living patients have a red flag on a case that is still to be decided.

    The plus sign keeps SQLite on the small index of red flags.
    """
    found = view.frame(
        f"""SELECT task, count(*) FROM standing s CROSS JOIN patient p USING (subject_id)
        WHERE red_flags IS NOT NULL AND undecided AND NOT p.deceased AND {_PATIENT}
        AND {current("standing", "task", "subject_id", alias="s")} AND {_MAY_SEE} GROUP BY +task""",
        {"task": pl.String, "patients": pl.Int64},
    )
    return dict(found.iter_rows())


def worklist_page(view: View, query: WorklistQuery, last_run: int | None) -> pl.DataFrame:
    patient = {
        "subject_id": pl.Int64,
        "source": pl.String,
        "patient_id": pl.String,
        "sex": pl.String,
        "age": pl.Float64,
        "stated_age": pl.String,
        "deceased": pl.Boolean,
    }
    standing = {**_ANSWER, "undecided": pl.Boolean}
    columns = [f"p.{name}" for name in patient] + [f"s.{name}" for name in standing]
    return view.frame(
        f"""SELECT {", ".join(columns)}, iif({_CHANGED}, s.change, NULL)
        FROM patient p LEFT JOIN {shown_standings(view)} {_LATEST_STANDING}
        WHERE instr(lower(p.patient_id), lower(:search)) AND {_SHOW[query.show]} AND {_PATIENT}
        ORDER BY p.patient_id != :search, {_ORDER[query.order]}, p.subject_id
        LIMIT :size OFFSET :skip""",
        {**patient, **standing, "change": pl.String},
        task=query.task,
        search=query.search,
        last_run=last_run or 0,
        size=query.page_size,
        skip=query.page * query.page_size,
    )
