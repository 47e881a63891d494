"""Finds records that did not arrive: one kind of them, or all of a source's."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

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
FEWEST_FOR_A_SITE = 30  # Cases before training, to tell what is usual there.
FEWEST_FOR_A_RHYTHM = 50  # Cases in the year before a silence.
SHORTEST_SILENCE, SHORTEST_LAG = timedelta(days=2), timedelta(days=3)
YEAR = timedelta(days=365)


class Run(NamedTuple):
    """Consecutive cases, each with its `place` among the source's and its `evidence`."""

    cases: pl.DataFrame
    usual: float
    is_ongoing: bool
    site: str | None


def outages(
    rows: pl.DataFrame, source: Source, usual: Mapping[str, float], smallest: int
) -> Iterator[Fault]:
    """Runs of a source's cases, or of one site's, that lack a feed which such cases usually have.

    This is Page's CUSUM of the log-likelihood ratio. Its limit allows for every place where a run
    could start, so looking again each night adds no false alarms.
    """
    is_dated = has_real_dates(source)
    moment = "date" if is_dated else "load"
    rows = rows.unique(["subject_id", moment], maintain_order=True).sort(moment, "subject_id")
    rows = rows.select("subject_id", "Site", "is_new", "start", "date", "load", *FEEDS)
    rows = rows.with_row_index("place")
    sites = [
        theirs
        for theirs in rows.partition_by("Site")
        if theirs.height < rows.height and theirs["subject_id"].n_unique() >= smallest
    ]
    starts = rows.height + sum(theirs.height for theirs in sites)
    limit = np.log(starts * len(FEEDS) / FALSE_ALARMS)
    for feed, share in usual.items():
        local = [
            run
            for theirs in sites
            for run in _lacking(theirs, feed, _usual(theirs, feed, share), limit, theirs["Site"][0])
        ]
        general = [
            r for r in _lacking(rows, feed, share, limit) if _is_general(r, local, rows, limit)
        ]
        covered = [place for run in general for place in run.cases["place"]]
        apart = [r for r in local if _evidence(r, ~pl.col("place").is_in(covered)) > limit]
        for run in general + apart:
            yield _outage(run, source.name, feed, is_dated)


def _usual(site: pl.DataFrame, feed: str, of_source: float) -> float:
    """A new site is held to its source's share. One that is little known is not watched alone."""
    earlier = site.filter(~pl.col("is_new"))[feed]
    if earlier.is_empty():
        return of_source
    return float(earlier.to_numpy().mean()) if earlier.len() >= FEWEST_FOR_A_SITE else 0


def _lacking(
    rows: pl.DataFrame, feed: str, usual: float, limit: float, site: str | None = None
) -> Iterator[Run]:
    if usual < LEAST_SHARE:
        return
    normal = min(usual, MOST_SHARE)
    lacking = np.log((1 - normal * LEFT_IN_AN_OUTAGE) / (1 - normal))
    evidence = np.array([lacking, np.log(LEFT_IN_AN_OUTAGE)])[rows[feed].cast(int)]
    for start, end in _runs(evidence, 0, rows.height, limit):
        is_ongoing = bool(evidence[end:].sum() > -limit / 2)
        cases = rows.with_columns(evidence=evidence)[start : None if is_ongoing else end]
        yield Run(cases, usual, is_ongoing, site)


def _is_general(run: Run, local: Sequence[Run], rows: pl.DataFrame, limit: float) -> bool:
    """One site's outage also shows as short runs of the source, where its cases come together."""
    places = run.cases["place"]
    hit = {each.site for each in local if each.cases["place"].is_in(places.implode()).any()}
    is_everywhere = len(hit) > 1 and hit >= set(rows["Site"][places[0] :])
    return is_everywhere or _evidence(run, ~pl.col("Site").is_in(list(hit))) > limit / 2


def _evidence(run: Run, where: pl.Expr) -> float:
    return float(run.cases.filter(where)["evidence"].sum())


def _runs(evidence: Floats, start: int, end: int, limit: float) -> Iterator[tuple[int, int]]:
    total = np.r_[0, evidence[start:end].cumsum()]
    last = int(np.argmax(total - np.minimum.accumulate(total)))
    first = int(np.argmin(total[: last + 1]))
    if total[last] - total[first] > limit:
        yield from _runs(evidence, start, start + first, limit)
        yield start + first, start + last
        yield from _runs(evidence, start + last, end, limit)


def _outage(found: Run, source: str, feed: str, is_dated: bool) -> Fault:
    run, usual, is_ongoing, site = found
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
    origin = f"{source} at {site}" if site else source
    message = (
        f"{FEEDS[feed]} from {origin} {'are' if is_ongoing else 'were'} missing {when}: "
        f"{run[feed].sum():,} of {run.height:,} cases have any, where {usual:.0%} usually do."
    )
    return Fault(
        source=source,
        feed=feed,
        site=site,
        message=message,
        is_ongoing=is_ongoing,
        times=times,
        loads=loads,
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
