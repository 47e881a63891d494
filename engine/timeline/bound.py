"""The confidence that a gate's answers need, so that no more than a chosen share are wrong.

This is Learn then Test: each of a fixed list of thresholds is a hypothesis, and Bonferroni's
correction covers choosing among them. The unit is a document, since its pairs err together.
The test is a bet against the error rate, which stays valid however often a growing sample is tried.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

THRESHOLDS = (0.0, 0.65, 0.8, 0.9, 0.95, 0.99)
DOUBT = 0.05  # The chance that a sample certifies what is not so.
STAKES = np.linspace(0.1, 1, 10)
RATES = np.arange(1, 1000) / 1000  # To which a bound is rounded up.
CURVE_POINTS = 40
MOST_WORTH_ASKING = 20_000  # Documents.
ANNOTATIONS, VERDICTS = "annotations", "reviewers' verdicts"  # Where a sample comes from.


class Answered(NamedTuple):
    confidence: float
    is_wrong: bool


Sample = Sequence[Sequence[Answered]]  # By document.


@dataclass(frozen=True)
class Point:
    threshold: float
    coverage: float  # The share of the gate's answers that are kept.
    risk: float  # The share of a document's kept answers that are wrong, averaged over documents.
    at_most: float | None = None  # Only at the fixed thresholds.


@dataclass(frozen=True)
class ErrorBound:
    error_rate: float
    documents: int
    answers: int
    threshold: float | None  # The lowest that is certified.
    needed: int | None  # Documents, where none is. None: no number like these would do.
    steps: list[Point]
    curve: list[Point]

    @classmethod
    def fit(cls, sample: Sample, error_rate: float) -> "ErrorBound":
        sample = [answers for answers in sample if answers]
        confidences = [each.confidence for answers in sample for each in answers]
        errors = {threshold: _errors(sample, threshold) for threshold in THRESHOLDS}
        certified = [t for t, own in errors.items() if certifies(own, error_rate)]

        def point(threshold: float, at_most: float | None = None) -> Point:
            coverage = float(np.mean(np.array(confidences) >= threshold))
            return Point(threshold, coverage, float(_errors(sample, threshold).mean()), at_most)

        cuts = np.linspace(0, 0.98, CURVE_POINTS)
        return cls(
            error_rate,
            len(sample),
            len(confidences),
            min(certified, default=None),
            None if certified else _needed(list(errors.values()), len(sample), error_rate),
            [point(t, _upper_bound(own)) for t, own in errors.items() if len(own)],
            [point(float(t)) for t in np.unique(np.quantile(confidences, cuts))] if sample else [],
        )

    def refutes(self, earlier: "ErrorBound") -> bool:
        """Whether more is wrong here than that bound promised. A small sample needs more still."""
        rate = earlier.error_rate
        allowed = rate * max(self.documents, fewest_documents(rate))
        at_threshold = (step for step in self.steps if step.threshold == earlier.threshold)
        return any(step.risk * self.documents > allowed for step in at_threshold)


def certifies(errors: NDArray[np.float64], rate: float, repeats: float = 1) -> bool:
    """Whether the documents' shares of errors rule out a mean above `rate`.

    A stake s grows by 1 - s + s (1 - error) / (1 - rate) on each document. Were the mean `rate` or
    more, the average over stakes would ever reach 1 / d with chance at most d (Ville's inequality).
    """
    with np.errstate(divide="ignore", over="ignore"):
        growth = np.log(1 - STAKES + np.outer(1 - errors, STAKES) / (1 - rate)).sum(axis=0)
        return bool(np.exp(repeats * growth).mean() >= len(THRESHOLDS) / DOUBT)


def fewest_documents(rate: float) -> int:
    """If not one answer in them is wrong."""
    return next(n for n in range(1, 10**6) if certifies(np.zeros(1), rate, n))


def _errors(sample: Sample, threshold: float) -> NDArray[np.float64]:
    kept = ([a.is_wrong for a in answers if a.confidence >= threshold] for answers in sample)
    return np.array([sum(own) / len(own) for own in kept if own], float)


def _upper_bound(errors: NDArray[np.float64]) -> float:
    place = bisect_left(RATES, True, key=lambda rate: certifies(errors, rate))
    return float(RATES[place]) if place < len(RATES) else 1.0


def _needed(errors: list[NDArray[np.float64]], documents: int, rate: float) -> int | None:
    """How many would do if the rest were like these. A few say too little about the rest."""
    fewest = fewest_documents(rate)
    sizes = range(max(fewest, documents + 1), MOST_WORTH_ASKING)
    place = bisect_left(
        sizes,
        True,
        key=lambda n: any(certifies(own, rate, n / max(documents, 1)) for own in errors),
    )
    return sizes[place] if place < len(sizes) else fewest if documents < fewest else None
