"""Compares the inputs, scores and abstentions of recent cases with those that came before."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from engine.chart import wording
from engine.evaluation.folds import Flags, Floats
from engine.evaluation.groups import limit_for
from engine.evaluation.inputs import column_of
from engine.evaluation.stored import FEEDS, Input, Shift

FALSE_ALARMS = 0.001
NOTABLE_SHIFT = 0.25  # Standard deviations.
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
    """For each series, the window that differs most surely from the older cases outside it.

    Numbers are compared by rank, so that neither skew nor an outlier is a drift.
    """
    table = rows.select(each.values.alias(str(n)) for n, each in enumerate(series))
    values = table.select(pl.all().rank().cast(pl.Float32) / table.height).to_numpy()
    _, person = np.unique(rows["subject_id"].to_numpy(), return_inverse=True)
    owners = sparse.csr_array((np.ones(len(person), np.float32), (person, np.arange(len(person)))))
    older = ~rows["is_new"].to_numpy()
    fewest = max(smallest, FEWEST_PATIENTS)
    tests = [_compare(values, owners, each, older & ~each, fewest) for each in windows.values()]
    if not tests:
        return []
    errors, sizes = np.transpose(tests, (1, 0, 2))
    is_drift = (errors > limit_for(errors.size, FALSE_ALARMS)) & (sizes >= NOTABLE_SHIFT)
    chosen = np.argmax(errors + is_drift * errors.max(), axis=0)
    found = []
    for column, (each, row) in enumerate(zip(series, chosen, strict=True)):
        if errors[row, column]:
            since, inside = list(windows.items())[row]
            own = table.to_series(column)
            found.append(
                Shift(
                    name=each.name,
                    since=since,
                    before=_typical(own.filter(older & ~inside), each.unit),
                    after=_typical(own.filter(inside), each.unit),
                    size=round(float(sizes[row, column]), 2),
                    is_drift=bool(is_drift[row, column]),
                )
            )
    return sorted(found, key=lambda shift: (not shift.is_drift, -shift.size))


def _compare(
    values: Floats, owners: sparse.csr_array, inside: Flags, outside: Flags, fewest: int
) -> tuple[Floats, Floats]:
    """The difference of two means in standard errors, and in standard deviations.

    The error is the larger of the one between patients and the one between independent cases.
    """
    means, counts, spreads, pulls, is_enough = [], [], [], [], np.ones(values.shape[1], bool)
    for side in (inside, outside):
        own, theirs = values[side], owners[:, side]
        known = ~np.isnan(own)
        count = np.maximum(known.sum(axis=0), 1)
        mean = np.nansum(own, axis=0, dtype=float) / count
        residuals = np.where(known, own - mean, 0)
        is_enough &= np.count_nonzero(theirs @ known, axis=0) >= fewest
        means.append(mean)
        counts.append(count)
        spreads.append(np.sum(residuals**2, axis=0) / count)
        pulls.append(theirs @ residuals / count)
    gap = np.abs(means[0] - means[1]) * is_enough
    between_patients = np.sum((pulls[0] - pulls[1]) ** 2, axis=0)
    independent = spreads[0] / counts[1] + spreads[1] / counts[0] + gap**2 / np.add(*counts)
    error = np.sqrt(np.maximum(between_patients, independent))
    deviation = np.sqrt(np.add(*spreads) / 2)
    gap[gap < 1e-6] = 0  # Rounding, in a series that never varies.
    return gap / np.maximum(error, 1e-6), gap / np.maximum(deviation, gap / 10 + 1e-6)


def _typical(values: pl.Series, unit: str | None) -> str:
    known = values.drop_nulls().to_numpy()
    if unit is None:
        return f"{known.mean():.0%} of cases"
    return f"median {wording.number(float(np.median(known)), 3)} {unit}".rstrip()
