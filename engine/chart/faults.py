"""The caution on an estimate that was worked out while records were not arriving."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from engine.chart.blocks import Text, Tone
from engine.chart.wording import in_sentence
from engine.evaluation.stored import FEEDS, Fault, Monitoring
from engine.records import codes
from engine.records.as_of import CASE_COLUMNS, Records
from engine.records.terminology import Terminology
from store import reports
from store.shards import TIME
from store.tables import Family, ReportKind
from store.view import View

STOPPED = "The source has stopped"
MAY_BE_LOW = "so the risk may be higher than it looks."


class Scored(NamedTuple):
    subject: int
    moment: datetime | None
    is_open: bool


def cautions(view: View, task: str, cases: Sequence[Scored]) -> dict[Scored, str]:
    """For those of the cases that a fault touches."""
    faults = _faults(view, task)
    if not faults:
        return {}
    loads = reports.first_loads(view, {case.subject for case in cases})
    origins = {subject: (source, load) for subject, source, load, _ in loads.iter_rows()}
    near = {}
    for case in cases:
        source, load = origins[case.subject]
        near[case] = [f for f in faults if f.source == source and _touches(f, load, case)]
    sites = _sites(view, [case for case in cases if any(fault.site for fault in near[case])])
    found = {}
    for case, own in near.items():
        touching = [
            f for f in own if not f.site or f.site.lower() == sites.get(case, f.source).lower()
        ]
        if feeds := [in_sentence(FEEDS[fault.feed]) for fault in touching if fault.feed]:
            found[case] = f"No feed of {' or '.join(dict.fromkeys(feeds))}"
        elif touching:
            found[case] = STOPPED
    return found


def has_faults(view: View, task: str) -> bool:
    return bool(_faults(view, task))


def ongoing(view: View, task: str) -> list[Text]:
    advice = "Estimates marked ⚠ may be too low."
    faults = (fault for fault in _faults(view, task) if fault.is_ongoing)
    return [Text(f"{fault.message} {advice}", Tone.WARNING) for fault in faults]


@lru_cache(maxsize=64)
def _faults(view: View, task: str) -> list[Fault]:
    model = view.live_models.get(task)
    stored = model and reports.latest(view, model, ReportKind.MONITORING)
    return Monitoring.model_validate_json(stored.body).faults if stored else []


def _touches(fault: Fault, load: int, case: Scored) -> bool:
    if fault.feed is None:
        return case.is_open
    if fault.loads:
        return fault.loads[0] <= load and (fault.is_ongoing or load <= fault.loads[1])
    return bool(fault.times and case.moment and fault.times[0] <= case.moment <= fault.times[1])


def _sites(view: View, cases: Sequence[Scored]) -> dict[Scored, str]:
    """As they were on record at each case's moment."""
    if not cases:
        return {}
    subjects = {case.subject for case in cases}
    stated = view.versions(Family.EVENTS, subjects, pl.col("code") == codes.SITE)
    records = Records.of(stated, view.closures(subjects), Terminology.of(view), view.note_texts)
    schema: dict[str, pl.DataType] = {"subject_id": pl.Int64(), "prediction_time": TIME}
    rows = pl.DataFrame([case[:2] for case in cases], schema, orient="row")
    rows = rows.with_columns(**dict.fromkeys({*CASE_COLUMNS} - {*schema}))
    names: list[str | None] = []
    for record in records.as_of(rows):
        latest = dict(record.events.select("case", "text_value").iter_rows())
        names += map(latest.get, record.cases["case"])
    return {case: name for case, name in zip(cases, names, strict=True) if name}
