"""Finds records that did not arrive: one kind of them, or all of a source's."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from engine.chart import wording
from engine.evaluation.folds import Floats
from engine.evaluation.inputs import has_real_dates
from engine.evaluation.stored import FEEDS, Fault
from store.tables import Clock, Source

FALSE_ALARMS = 0.001
LEAST_SHARE, MOST_SHARE = 0.25, 0.98  # A rarer feed is not watched, and none is taken as certain.
LEFT_IN_AN_OUTAGE = 0.1  # Of the usual share, since stays straddle its start.
FEWEST_FOR_A_RHYTHM = 50  # Cases in the year before a silence.
SHORTEST_SILENCE, SHORTEST_LAG = timedelta(days=2), timedelta(days=3)
YEAR = timedelta(days=365)


def outages(rows: pl.DataFrame, source: Source, usual: Mapping[str, float]) -> Iterator[Fault]:
    """Runs of a source's cases that lack a feed which such cases usually have.

    This is Page's CUSUM of the log-likelihood ratio. Its limit allows for every place where a run
    could start, so looking again each night adds no false alarms.
    """
    is_dated = has_real_dates(source)
    moment = "date" if is_dated else "load"
    rows = rows.unique(["subject_id", moment], maintain_order=True).sort(moment, "subject_id")
    limit = np.log(rows.height * len(FEEDS) / FALSE_ALARMS)
    for feed, share in usual.items():
        if share < LEAST_SHARE:
            continue
        normal = min(share, MOST_SHARE)
        lacking = np.log((1 - normal * LEFT_IN_AN_OUTAGE) / (1 - normal))
        evidence = np.array([lacking, np.log(LEFT_IN_AN_OUTAGE)])[rows[feed].cast(int)]
        for start, end in _runs(evidence, 0, rows.height, limit):
            is_ongoing = bool(evidence[end:].sum() > -limit / 2)
            run = rows[start:] if is_ongoing else rows[start:end]
            yield _outage(run, source.name, feed, share, is_ongoing, is_dated)


def _runs(evidence: Floats, start: int, end: int, limit: float) -> Iterator[tuple[int, int]]:
    total = np.r_[0, evidence[start:end].cumsum()]
    last = int(np.argmax(total - np.minimum.accumulate(total)))
    first = int(np.argmin(total[: last + 1]))
    if total[last] - total[first] > limit:
        yield from _runs(evidence, start, start + first, limit)
        yield start + first, start + last
        yield from _runs(evidence, start + last, end, limit)


def _outage(
    run: pl.DataFrame, source: str, feed: str, usual: float, is_ongoing: bool, is_dated: bool
) -> Fault:
    lacking = run.filter(~pl.col(feed))
    times = loads = None
    if is_dated:
        # The feed had stopped when those stays began, so cases since then lack part of it too.
        first = datetime.combine(
            lacking.select(pl.min_horizontal("start", "date").min()).item(), time.min
        )
        last = datetime.combine(run["date"][-1], time.max)
        times = first, datetime.max if is_ongoing else last
        when = f"since {_day(first)}" if is_ongoing else f"from {_day(first)} to {_day(last)}"
    else:
        loads = run["load"][0], run["load"][-1]
        when = "in load " + " to ".join(map(str, dict.fromkeys(loads)))
    message = (
        f"{FEEDS[feed]} from {source} {'are' if is_ongoing else 'were'} missing {when}: "
        f"{run[feed].sum():,} of {run.height:,} cases have any, where {usual:.0%} usually do."
    )
    return Fault(
        source=source, feed=feed, message=message, is_ongoing=is_ongoing, times=times, loads=loads
    )


def silence(dates: pl.Series, source: Source) -> Fault | None:
    """The source's extracts go on, but bring no new cases. Its outcomes then all look good."""
    dates = dates.drop_nulls().sort()
    if dates.is_empty() or source.data_end is None:
        return None
    last: datetime = dates[-1]
    gaps = dates.filter(dates > last - YEAR).diff().drop_nulls().sort()
    if gaps.len() < FEWEST_FOR_A_RHYTHM:
        return None
    if source.data_end - last <= max(3 * gaps[-1], SHORTEST_SILENCE):
        return None
    message = (
        f"No new case has come from {source.name} since {_day(last)}, though its extracts run to "
        f"{_day(source.data_end)}."
    )
    return _stopped(source, message, last)


def lag(source: Source, deliveries: Mapping[str, Sequence[datetime]]) -> Fault | None:
    """The source kept pace with another, which has gone on without it."""
    own = deliveries.get(source.name)
    if not own:
        return None
    patience = max(
        [SHORTEST_LAG, *(2 * (later - earlier) for earlier, later in pairwise(own[-8:]))]
    )
    for name, theirs in deliveries.items():
        was_level = any(abs(each - own[-1]) <= SHORTEST_LAG for each in theirs)
        if was_level and theirs[-1] - own[-1] > patience:
            message = (
                f"Nothing has come from {source.name} since {_day(own[-1])}, though {name} "
                f"runs to {_day(theirs[-1])}."
            )
            return _stopped(source, message, own[-1])
    return None


def _stopped(source: Source, message: str, since: datetime) -> Fault:
    times = datetime.combine(since, time.min), datetime.max
    return Fault(source=source.name, feed=None, message=message, is_ongoing=True, times=times)


def _day(moment: datetime) -> str:
    return wording.day(moment, Clock.CALENDAR)
