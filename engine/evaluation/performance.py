"""Every figure and curve for one set of cases, for the model and for the baseline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit, logit

from engine.evaluation.folds import Flags, Floats, Integers
from engine.evaluation.metrics import Resamples
from engine.evaluation.pooling import pooled
from engine.evaluation.stored import Bin, Cut, Estimate, Outcomes, Performance, Score

FEWEST_TO_RANK = 10  # Patients with the outcome, and without it.
MOST_CUTS, MOST_BINS, FEWEST_BINS = 100, 10, 3
THRESHOLDS = np.r_[0:20:1, 20:100:5, 100:1000:10] / 1000
TAIL = 0.025
NEWTON_STEPS = 25
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Cases:
    """Rows of `patient`, `label`, `probability` (null: it abstained), `flagged` and `baseline`."""

    rows: pl.DataFrame
    usual: float  # An abstention is ranked and scored as this rate.

    @cached_property
    def labels(self) -> Flags:
        return self.rows["label"].to_numpy()

    @cached_property
    def patients(self) -> Integers:
        return self.rows["patient"].to_numpy()

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples(self.patients)

    @cached_property
    def size(self) -> Floats:
        return self.resamples.totals(np.ones(len(self.labels)))

    @cached_property
    def positives(self) -> Floats:
        return self.resamples.totals(self.labels)

    @cached_property
    def can_be_ranked(self) -> bool:
        sides = self.patients[self.labels], self.patients[~self.labels]
        return min(len(np.unique(side)) for side in sides) >= FEWEST_TO_RANK

    def given(self, column: str) -> Floats:
        """NaN where there is no estimate."""
        return self.rows[column].to_numpy()

    def filled(self, column: str) -> Floats:
        return np.nan_to_num(self.given(column), nan=self.usual)

    def areas(self, column: str) -> Floats | None:
        if not self.can_be_ranked:
            return None
        return self.resamples.areas(self.filled(column), self.labels)


def performance(cases: Cases, smallest: int, most_cuts: int = MOST_CUTS) -> Performance:
    """No step of any curve rests on fewer than `smallest` patients."""
    own, baseline = cases.areas("probability"), cases.areas("baseline")
    flags, totals = cases.rows["flagged"].fill_null(False).to_numpy(), cases.resamples.totals
    return Performance(
        cases=cases.rows.height,
        patients=cases.rows["patient"].n_unique(),
        positives=int(cases.labels.sum()),
        abstained=cases.rows["probability"].null_count(),
        rate=_share(cases.positives, cases.size),
        model=_score(cases, "probability", own, smallest, most_cuts),
        baseline=_score(cases, "baseline", baseline, smallest, most_cuts),
        lead=None if own is None or baseline is None else _estimate(own[0] - baseline[0]),
        flag=_cuts(cases, [None], totals(flags)[None], totals(flags & cases.labels)[None])[0],
    )


def outcomes(cases: Cases) -> Outcomes:
    areas = cases.areas("probability")
    return Outcomes(
        cases=cases.rows.height,
        positives=int(cases.labels.sum()),
        observed=_share(cases.positives, cases.size),
        expected=float(cases.filled("probability").mean()),
        ratio=_ratio(cases, cases.given("probability")),
        auroc=None if areas is None else _estimate(areas[0]),
    )


def _score(cases: Cases, column: str, areas: Floats | None, smallest: int, most: int) -> Score:
    given, totals = cases.given(column), cases.resamples.totals
    answered = ~np.isnan(given)
    cuts, bins = [], []
    if len(np.unique(cases.patients[answered])) >= smallest:
        reached = THRESHOLDS.searchsorted(given[answered], "right") - 1
        pools = pooled(reached, cases.patients[answered], smallest, len(reached) // most)
        steps = np.zeros(len(given), int)  # Highest first. An abstention counts as nothing in any.
        lowest, steps[answered] = np.unique(-pools, return_inverse=True)
        sizes, found = totals(answered, steps), totals(answered & cases.labels, steps)
        thresholds = THRESHOLDS[-lowest].tolist()
        cuts = _cuts(cases, thresholds, sizes.cumsum(axis=0), found.cumsum(axis=0))
        bins = _bins(sizes, found, np.bincount(steps, np.nan_to_num(given)).astype(float))
    return Score(
        auroc=None if areas is None else _estimate(areas[0]),
        auprc=None if areas is None else _estimate(areas[1]),
        brier=_estimate(totals((cases.filled(column) - cases.labels) ** 2) / cases.size),
        ratio=_ratio(cases, given),
        slope=_slope(cases, given) if cases.can_be_ranked else None,
        cuts=cuts,
        bins=bins,
    )


def _cuts(
    cases: Cases, thresholds: list[float | None], flagged: Floats, found: Floats
) -> list[Cut]:
    """Net benefit is (found - mistaken * t / (1 - t)) / cases (Vickers and Elkin 2006)."""
    mistaken, negatives = flagged - found, cases.size - cases.positives
    odds = np.array([[t / (1 - t) if t else 0] for t in thresholds])
    benefits = _estimates((found - mistaken * odds) / cases.size)
    shares = {
        "flagged": _shares(flagged, cases.size),
        "precision": _shares(found, flagged),
        "sensitivity": _shares(found, cases.positives),
        "specificity": _shares(negatives - mistaken, negatives),
        "negative_value": _shares(negatives - mistaken, cases.size - flagged),
    }
    return [
        Cut.model_validate(
            {name: column[row] for name, column in shares.items()}
            | {"threshold": threshold, "benefit": None if threshold is None else benefits[row]}
            | {"flagged_cases": int(flagged[row, 0]), "found_cases": int(found[row, 0])}
        )
        for row, threshold in enumerate(thresholds)
    ]


def _bins(sizes: Floats, found: Floats, expected: Floats) -> list[Bin]:
    """Whole steps of the other curves, so that no difference between curves is a small group."""
    count = np.clip(found[:, 0].sum() // FEWEST_TO_RANK, FEWEST_BINS, MOST_BINS)
    before = sizes[:, 0].cumsum() - sizes[:, 0]
    _, starts = np.unique(before * count // sizes[:, 0].sum(), return_index=True)
    sizes, found, expected = (np.add.reduceat(each, starts) for each in (sizes, found, expected))
    return [
        Bin(cases=int(size[0]), expected=total / size[0], observed=_share(had, size))
        for size, had, total in zip(sizes, found, expected, strict=True)
    ]


def _ratio(cases: Cases, given: Floats) -> Estimate | None:
    observed = cases.resamples.totals(cases.labels & ~np.isnan(given))
    expected = cases.resamples.totals(np.nan_to_num(given))
    if not expected[0]:
        return None
    if not observed[0]:  # Every resample would agree on none, so the Poisson limit stands in.
        return Estimate(0, 0, -np.log(TAIL) / expected[0])
    return _estimate(observed / np.where(expected > 0, expected, np.nan))


def _slope(cases: Cases, given: Floats) -> Estimate | None:
    """Of the outcome's log-odds on the estimate's. A resample takes one Newton step from it."""
    odds = logit(np.nan_to_num(given).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    inputs = np.array([odds, np.ones(len(odds))]) * ~np.isnan(given)
    weights = np.zeros(2)
    for _ in range(NEWTON_STEPS):
        fitted = expit(weights @ inputs)
        curvature = inputs * fitted * (1 - fitted) @ inputs.T
        if np.linalg.matrix_rank(curvature) < 2:
            return None
        pulls = np.linalg.solve(curvature, inputs * (cases.labels - fitted))
        if np.abs(pulls.sum(axis=1)).max() < 1e-8:
            return _estimate(weights[0] + cases.resamples.totals(pulls[0]))
        weights += pulls.sum(axis=1)
    return None  # The estimates separate the outcomes, and the slope is infinite.


def _estimates(draws: Floats) -> list[Estimate]:
    """One for each row. A resample in which the figure is undefined counts as the sample."""
    values = draws[:, :1]
    resampled = np.where(np.isnan(draws[:, 1:]), values, draws[:, 1:])
    limits = np.quantile(resampled, [TAIL, 1 - TAIL], axis=1).round(5)
    return [Estimate(*row) for row in np.column_stack([values, *limits]).tolist()]


def _estimate(draws: Floats) -> Estimate:
    return _estimates(draws[None])[0]


def _shares(parts: Floats, wholes: Floats) -> list[Estimate | None]:
    """At none or all, every resample would agree, so the exact binomial limit stands in."""
    wholes = np.broadcast_to(wholes, parts.shape)
    found = _estimates(parts / np.where(wholes > 0, wholes, np.nan))
    shares: list[Estimate | None] = []
    for (value, low, high), size in zip(found, wholes[:, 0].tolist(), strict=True):
        limit = TAIL ** (1 / max(size, 1))
        low, high = limit if value == 1 else low, 1 - limit if value == 0 else high
        shares.append(Estimate(round(value, 5), low, high) if size else None)
    return shares


def _share(part: Floats, whole: Floats) -> Estimate:
    (share,) = _shares(part[None], whole)
    assert share is not None
    return share
