"""The caution on an estimate that was worked out while records were not arriving."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

from engine.chart.blocks import Text, Tone
from engine.chart.wording import in_sentence
from engine.evaluation.stored import FEEDS, Fault, Monitoring
from store import reports
from store.tables import ReportKind
from store.view import View

STOPPED = "The source has stopped"
MAY_BE_LOW = "so the risk may be higher than it looks."


def cautions(
    view: View, task: str, cases: Mapping[int, tuple[datetime | None, bool]]
) -> dict[int, str]:
    """For those of the patients whose case a fault touches. A case is its moment, and if open."""
    faults = _faults(view, task)
    if not faults:
        return {}
    found = {}
    for subject, source, load, _ in reports.first_loads(view, cases).iter_rows():
        touching = [f for f in faults if f.source == source and _touches(f, load, *cases[subject])]
        if feeds := [in_sentence(FEEDS[fault.feed]) for fault in touching if fault.feed]:
            found[subject] = f"No feed of {' or '.join(dict.fromkeys(feeds))}"
        elif touching:
            found[subject] = STOPPED
    return found


def ongoing(view: View, task: str) -> list[Text]:
    advice = "Estimates marked ⚠ may be too low."
    faults = (fault for fault in _faults(view, task) if fault.is_ongoing)
    return [Text(f"{fault.message} {advice}", Tone.WARNING) for fault in faults]


@lru_cache(maxsize=64)
def _faults(view: View, task: str) -> list[Fault]:
    model = view.live_models.get(task)
    stored = model and reports.latest(view, model, ReportKind.MONITORING)
    return Monitoring.model_validate_json(stored.body).faults if stored else []


def _touches(fault: Fault, load: int, moment: datetime | None, is_open: bool) -> bool:
    if fault.feed is None:
        return is_open
    if fault.loads:
        return fault.loads[0] <= load and (fault.is_ongoing or load <= fault.loads[1])
    return bool(fault.times and moment and fault.times[0] <= moment <= fault.times[1])
