"""Searching the access log."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from engine.chart import wording
from engine.records.tasks import load_tasks
from engine.review.people import Person, Right
from store import access
from store.access import AccessQuery, Use
from store.sensitivity import is_sensitive
from store.view import View


@dataclass(frozen=True)
class AuditQuery:
    person: str = ""
    patient_id: str = ""
    use: Use | None = None
    first_day: date | None = None
    last_day: date | None = None
    limit: int = -1


@dataclass(frozen=True)
class AuditLine:
    recorded_at: str
    person: str
    use: str
    what: str
    detail: str
    patients: str

    @property
    def when(self) -> str:
        return wording.recorded(self.recorded_at, seconds=True)


def search_log(person: Person, view: View, query: AuditQuery) -> list[AuditLine]:
    """The newest first. Days are in UTC."""
    person.require(view.workspace, Right.AUDIT)
    asked = AccessQuery(query.person, query.use, limit=query.limit)
    if query.patient_id:
        asked = replace(
            asked, subjects=[p.subject_id for p in view.find_patients(query.patient_id)]
        )
    if query.first_day:
        asked = replace(asked, since=query.first_day.isoformat())
    if query.last_day and query.last_day < date.max:
        asked = replace(asked, until=(query.last_day + timedelta(days=1)).isoformat())
    tasks = load_tasks(view.whole)
    hidden = [name for name, task in tasks.items() if task.sensitive and view.restricted]
    entries = access.search(view.workspace, replace(asked, without=hidden))
    subjects = {subject for entry in entries for subject in entry.patients}
    names = dict(view.patients(subjects).select("subject_id", "patient_id").iter_rows())
    return [
        AuditLine(
            entry.recorded_at,
            entry.actor,
            entry.use,
            f"{tasks[entry.what].title} {'model' if entry.use == Use.CHANGE else 'result'}"
            if entry.what in tasks
            else wording.as_sentence(entry.what),
            entry.detail,
            ", ".join(sorted(names[subject] for subject in entry.patients if subject in names)),
        )
        for entry in entries
        # Even with its words withheld, such a line would tell on its patient.
        if not (view.restricted and is_sensitive(entry.detail))
    ]
