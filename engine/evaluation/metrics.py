"""Discrimination and accuracy, with intervals from resampling patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from engine.evaluation.folds import Flags, Floats, Integers

RESAMPLES = 500
RESAMPLES_PER_BLOCK = 50


@dataclass(frozen=True)
class Figures:
    auroc: float
    auprc: float
    brier: float | None  # None for scores that are not probabilities.
    auroc_interval: tuple[float, float]
    auprc_interval: tuple[float, float]


class Ranking:
    """Cases ranked once by score, so that any weighting of them is a pass over the ranks."""

    def __init__(self, scores: Floats, labels: Flags) -> None:
        _, self._ranks = np.unique(-scores, return_inverse=True)
        self._labels = labels

    def areas(self, weights: Floats | Integers | float = 1.0) -> tuple[float, float]:
        """AUROC, with ties as halves, and average precision. NaN without both outcomes."""
        positives = np.bincount(self._ranks, self._labels * weights)
        negatives = np.bincount(self._ranks, ~self._labels * weights)
        auroc, auprc = _areas(positives, negatives)
        return float(auroc), float(auprc)


class Resamples:
    """How often each patient is drawn. One seed draws the same patients for any scores.

    The last axis of a result begins with the sample itself, and the resamples follow.
    """

    def __init__(self, patients: Integers, seed: int = 0) -> None:
        people, self._person = np.unique(patients, return_inverse=True)
        size, random = len(people), np.random.default_rng(seed)
        self._blocks: list[Floats] = [np.ones((size, 1))]
        for _ in range(RESAMPLES // RESAMPLES_PER_BLOCK):
            drawn = random.integers(size, size=(RESAMPLES_PER_BLOCK, size))
            cells = drawn * RESAMPLES_PER_BLOCK + np.arange(RESAMPLES_PER_BLOCK)[:, None]
            counts = np.bincount(cells.ravel(), minlength=cells.size)
            self._blocks.append(counts.reshape(size, -1).astype(np.float32))

    def totals(self, values: NDArray[Any], bins: Integers | None = None) -> Floats:
        """The sum of the cases' values: of all, or in a row for each bin."""
        if bins is None:
            return np.asarray(self.totals(values, np.zeros(len(values), int))[0])
        return np.hstack(list(self._totals(values, bins)))

    def areas(self, scores: Floats, labels: Flags) -> Floats:
        """A row of AUROC and a row of average precision."""
        # Only a positive's score is a step of either curve, so the ranks between two are one.
        steps = np.unique(-scores[labels])
        ranks = steps.searchsorted(-scores, "left") + steps.searchsorted(-scores, "right")
        tallies = zip(self._totals(labels, ranks), self._totals(~labels, ranks), strict=True)
        return np.hstack([_areas(positives, negatives) for positives, negatives in tallies])

    def _totals(self, values: NDArray[Any], bins: Integers) -> Iterator[Floats]:
        exact = sparse.csr_array((values.astype(float), (bins, self._person)))
        single = exact.astype(np.float32)
        yield exact @ self._blocks[0]
        yield from ((single @ block).astype(float) for block in self._blocks[1:])


def _areas(positives: NDArray[Any], negatives: NDArray[Any]) -> Floats:
    """From the cases at each rank, highest score first."""
    found, mistaken = np.cumsum(positives, axis=0), np.cumsum(negatives, axis=0)
    pairs = found[-1] * mistaken[-1]
    ordered = np.sum(negatives * (found - positives / 2), axis=0)
    precision = np.sum(positives * found / np.maximum(found + mistaken, 1), axis=0)
    return np.asarray([ordered, precision * mistaken[-1]] / np.where(pairs > 0, pairs, np.nan))


def resampled_areas(scores: Floats, labels: Flags, patients: Integers, seed: int = 0) -> Floats:
    """AUROC and AUPRC of each resample."""
    return Resamples(patients, seed).areas(scores, labels)[:, 1:].T


def interval(samples: Floats) -> tuple[float, float]:
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    return float(low), float(high)


def figures(
    probabilities: Floats, labels: Flags, resampled: Floats, calibrated: bool = True
) -> Figures:
    return Figures(
        *Ranking(probabilities, labels).areas(),
        brier=float(np.mean((probabilities - labels) ** 2)) if calibrated else None,
        auroc_interval=interval(resampled[:, 0]),
        auprc_interval=interval(resampled[:, 1]),
    )
