"""Searching the access log."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from engine.chart import wording
from engine.chart.versions import FLAG_CHANGES
from engine.records.tasks import load_tasks
from engine.review.impact import WORKLIST
from engine.review.people import Person, Right
from store import access
from store.access import AccessQuery, Use
from store.sensitivity import is_sensitive
from store.view import View

_ITEMS = {
    "event": "A record",
    "sentence": "A sentence of a note",
    "evidence": "The absence of a record",
    None: "A claim from the notes",
}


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

    @property
    def item(self) -> str | None:
        """The kind of thing that the detail names by its id, if it does."""
        if not (self.use == Use.CHANGE or self.what == "A source"):
            return None
        found = re.fullmatch(r"(event|sentence|evidence):-?\d+:.+|[0-9a-f]{16}", self.detail)
        return _ITEMS[found[1]] if found else None

    @property
    def detail_in_words(self) -> str:
        is_case = self.what.endswith(" result") and self.detail not in (WORKLIST, FLAG_CHANGES)
        return self.item or (f"Case {self.detail}" if is_case else self.detail)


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
