"""Joins neighbouring steps of a curve, or periods, until each has enough patients to be shown."""

from itertools import pairwise

import numpy as np
import polars as pl

from engine.evaluation.folds import Integers

MOST_PERIODS = 12  # Earlier ones are shown as one.
CASES_PER_PERIOD, OUTCOMES_PER_PERIOD = 100, 15
UNITS = {"1w": "week of %-d %b %Y", "1mo": "%b %Y", "1q": "Q%q %Y", "1y": "%Y"}


def pooled(keys: Integers, patients: Integers, smallest: int, fewest_cases: int = 0) -> Integers:
    """For each case, the lowest key of its pool. Pools fill from the highest key down.

    >>> pooled(np.array([5, 4, 4, 3, 2, 1]), np.array([1, 1, 2, 3, 4, 5]), 2).tolist()
    [4, 4, 4, 1, 1, 1]
    """
    order = np.argsort(keys, kind="stable")
    ordered, people = keys[order], patients[order].tolist()
    edges = [*np.unique(ordered, return_index=True)[1].tolist(), len(keys)]
    starts, held, cases = [], set[int](), 0
    for end, start in pairwise(reversed(edges)):
        held.update(people[start:end])
        cases += end - start
        if len(held) >= smallest and cases >= fewest_cases:
            starts.append(start)
            held, cases = set(), 0
    lowest = ordered[[0, *reversed(starts[:-1])]]  # What is left over joins the last pool.
    return lowest[lowest.searchsorted(keys, "right") - 1]


def with_periods(cases: pl.DataFrame, smallest: int, by_outcomes: bool = False) -> pl.DataFrame:
    """Add `period`, an enum in time order, long enough for its cases or its outcomes to count.

    Where most cases have no real date, the load that brought the patient stands in for one.
    Otherwise an undated case has no period.
    """
    if is_dated(cases):
        weight = pl.col("label") / OUTCOMES_PER_PERIOD if by_outcomes else 1 / CASES_PER_PERIOD
        unit = _unit(cases.select("date", weight=weight).drop_nulls())
        key = pl.col("date").dt.truncate(unit)
        name = key.dt.to_string(UNITS[unit])
    else:
        key, name = pl.col("load"), pl.format("load {}", "load")
    steps = cases.select("subject_id", step=key.rank("dense"), name=name).with_row_index()
    steps = steps.drop_nulls().sort("step")
    recent = steps["step"].clip(max(steps["step"][-1] - MOST_PERIODS + 1, 1))
    pools = pl.Series(pooled(recent.to_numpy(), steps["subject_id"].to_numpy(), smallest))
    ends = pl.concat_list(pl.first("name"), pl.last("name")).list.unique(maintain_order=True)
    names = steps.with_columns(pool=pools).select(ends.list.join(" to ").over("pool")).to_series()
    period = pl.repeat(None, cases.height, dtype=pl.String, eager=True).scatter(
        steps["index"].sort(), names.gather(steps["index"].arg_sort())
    )
    return cases.with_columns(period=period.cast(pl.Enum(names.unique(maintain_order=True))))


def is_dated(cases: pl.DataFrame) -> bool:
    return 2 * cases["date"].count() >= cases.height


def _unit(cases: pl.DataFrame) -> str:
    """The shortest in which the recent periods weigh 1 on average."""
    for unit in UNITS:
        periods = cases.group_by(pl.col("date").dt.truncate(unit)).sum().sort("date")
        if periods["weight"].tail(MOST_PERIODS).to_numpy().mean() >= 1:
            break
    return unit
