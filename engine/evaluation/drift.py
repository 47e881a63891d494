"""Compares the inputs, scores and abstentions of recent cases with those that came before."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from engine.chart import wording
from engine.evaluation.folds import Flags, Floats, Integers
from engine.evaluation.groups import limit_for
from engine.evaluation.inputs import column_of
from engine.evaluation.stored import FEEDS, Input, Shift

FALSE_ALARMS = 0.001
NOTABLE_SHIFT, LARGEST_SHIFT = 0.25, 10  # Standard deviations.
MOST_SHIFTS = 8  # Listed, unless more are drifts.
FEWEST_PATIENTS = 20  # On each side.


class Series(NamedTuple):
    name: str
    values: pl.Expr  # A flag, or a number. Null where it does not apply.
    unit: str | None = None  # None for a flag.


def series_of(inputs: Sequence[Input], missing: Collection[str | None]) -> Iterator[Series]:
    """A feed that is `missing` is one fault, and not a drift of each of its inputs."""
    yield Series("The estimate", 100 * pl.col("probability"), "in 100")
    yield Series("Abstention", pl.col("probability").is_null())
    yield Series("Age", pl.col("years"), "years")
    yield Series("Female patients", pl.col("Sex") == "female")
    for feed, name in FEEDS.items():
        if feed not in missing:
            yield Series(f"{name} on record", pl.col(feed))
    for each in inputs:
        values = pl.col(column_of(each))
        yield Series(f"{each.name} on record", pl.when(each.feed).then(values.is_not_null()))
        if each.median is not None:
            yield Series(each.name, values.fill_nan(None), each.unit or "")


def shifts(
    rows: pl.DataFrame, series: Sequence[Series], windows: Mapping[str, Flags], smallest: int
) -> list[Shift]:
    """The drifts, and the largest of the other shifts.

    For each series, that is the window which differs most surely from the older cases outside it.
    Numbers are compared by rank, so that neither skew nor an outlier is a drift.
    """
    if not windows:
        return []
    table = rows.select(each.values.alias(str(n)) for n, each in enumerate(series))
    ranks = pl.selectors.float().rank() / pl.selectors.float().count()
    values = table.with_columns(ranks).cast(pl.Float64).to_numpy()
    names, inside = list(windows), np.array(list(windows.values()))
    outside, fewest = ~inside & ~rows["is_new"].to_numpy(), max(smallest, FEWEST_PATIENTS)
    errors, sizes = _compare(values, inside, outside, fewest)
    limit = limit_for(errors.size, FALSE_ALARMS)
    is_suspect = (errors > limit) & (sizes >= NOTABLE_SHIFT)
    chosen = np.argmax(errors + is_suspect * errors.max(), axis=0)
    places = sorted(zip(chosen, range(len(series)), strict=True), key=lambda at: -errors[at])

    _, person = np.unique(rows["subject_id"].to_numpy(), return_inverse=True)
    found: list[Shift] = []
    for window, column in places:
        if not errors[window, column] or (
            len(found) >= MOST_SHIFTS and not is_suspect[window, column]
        ):
            continue
        own, unit = values[:, column], series[column].unit
        after, before = (side[window] & ~np.isnan(own) for side in (inside, outside))
        if min(len(np.unique(person[side])) for side in (after, before)) >= fewest:
            is_drift = is_suspect[window, column] and _holds(own, person, after, before, limit)
            found.append(
                Shift(
                    name=series[column].name,
                    since=names[window],
                    before=_typical(table.to_series(column).filter(before), unit),
                    after=_typical(table.to_series(column).filter(after), unit),
                    size=round(float(sizes[window, column]), 2),
                    is_drift=bool(is_drift),
                )
            )
    return sorted(found, key=lambda shift: (not shift.is_drift, -shift.size))


def _compare(values: Floats, inside: Flags, outside: Flags, fewest: int) -> tuple[Floats, Floats]:
    """By window and series: the gap between the means, in standard errors and in deviations."""
    sides, filled = np.vstack([inside, outside]).astype(float), np.nan_to_num(values)
    counts = np.maximum(sides @ ~np.isnan(values), 1)
    means = sides @ filled / counts
    spreads = np.maximum(sides @ filled**2 / counts - means**2, 0)
    (count, other_count), (spread, other_spread) = np.split(counts, 2), np.split(spreads, 2)
    gap = np.abs(np.subtract(*np.split(means, 2))).round(9)
    gap *= np.minimum(count, other_count) >= fewest
    pooled = spread / other_count + other_spread / count + gap**2 / (count + other_count)
    deviation = np.maximum(np.sqrt((spread + other_spread) / 2), gap / LARGEST_SHIFT)
    return gap / (np.sqrt(pooled) + 1e-12), gap / (deviation + 1e-12)


def _holds(values: Floats, person: Integers, after: Flags, before: Flags, limit: float) -> bool:
    """Whether a gap also exceeds its error between patients, whose cases are not independent."""
    pulls = np.zeros(len(values))
    for side, sign in ((after, 1), (before, -1)):
        pulls[side] = sign * (values[side] - values[side].mean()) / side.sum()
    error = np.linalg.norm(np.bincount(person, pulls))
    return bool(abs(values[after].mean() - values[before].mean()) > limit * error)


def _typical(values: pl.Series, unit: str | None) -> str:
    known = values.to_numpy()
    if unit is None:
        return f"{known.mean():.0%} of cases"
    return f"median {wording.number(float(np.median(known)), 3)} {unit}".rstrip()
