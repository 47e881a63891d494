"""Logistic regression whose penalty is chosen by validation. M1 and M2 both use it."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from engine.evaluation.folds import Flags, Floats, Integers

PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0)  # Strongest first.
CHANCE_Z = 2.0  # Columns whose z lies within this are held back about equally.


def losses(log_odds: Floats, labels: Flags) -> Floats:
    """Each case's negative log-likelihood, in nats.

    >>> losses(np.array([0.0, np.log(3)]), np.array([False, True])).round(4)  # ln 2, ln 4/3
    array([0.6931, 0.2877])
    """
    return np.asarray(np.logaddexp(0, log_odds) - labels * log_odds, float)


def total_loss(log_odds: Floats, labels: Flags) -> float:
    return float(losses(log_odds, labels).sum())


def leniency(design: sparse.csr_array, labels: Flags) -> Floats:
    """How far each column's penalty is eased: the more it tells alone, the further. They average 1.

    This is the adaptive ridge, with sqrt(z^2 + 4) for a column whose correlation has score z.
    """
    rows, rate = len(labels), labels.mean()
    totals = design.sum(axis=0, dtype=float)
    squares = np.bincount(design.indices, design.data**2, design.shape[1]) - totals**2 / rows
    covariances = (labels - rate) @ design
    eased = np.sqrt(covariances**2 / np.maximum(squares * rate * (1 - rate), 1e-6) + CHANCE_Z**2)
    return np.asarray(eased / (eased.sum() / max(len(eased), 1)))


def regress(
    design: sparse.csr_array, labels: Flags, penalty: float | Floats, start: Floats | None = None
) -> Floats:
    """The weights that minimise the loss + the sum of penalty w^2 / 2, with the intercept last."""
    penalty = np.broadcast_to(penalty, design.shape[1])
    counts = np.bincount(design.indices, design.data**2, design.shape[1])
    rate = (labels.sum() + 0.5) / (len(labels) + 1)
    # Steps in units of each weight's own curvature, since rare and common columns differ widely.
    step = 1 / np.sqrt(np.append(counts, len(labels)) * rate * (1 - rate) + np.append(penalty, 0))
    mean = design.sum(axis=0, dtype=float) / len(labels)
    if start is None:
        start = np.append(np.zeros(design.shape[1]), logit(rate))

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights, level = (scaled * step)[:-1], (scaled * step)[-1]
        odds = design @ weights.astype(design.dtype) + (level - mean @ weights)
        errors = expit(odds) - labels
        slope = errors.astype(design.dtype) @ design - mean * errors.sum() + penalty * weights
        value = total_loss(odds, labels) + float(penalty @ weights**2) / 2
        return value, np.append(slope, errors.sum()) * step

    centred = np.append(start[:-1], start[-1] + mean @ start[:-1])
    found = minimize(loss, centred / step, jac=True, method="L-BFGS-B", tol=1e-5).x * step
    return np.append(found[:-1], found[-1] - mean @ found[:-1])


def log_odds(design: sparse.csr_array, weights: Floats) -> Floats:
    return np.asarray(design @ weights[:-1] + weights[-1])


def choose_penalty(
    design: sparse.csr_array, labels: Flags, splits: Sequence[tuple[Integers, Integers]]
) -> tuple[Floats, list[Floats], Floats]:
    """Each column's penalty, weakened while validation improves; each split's weights; scores."""
    parts = [(design[fitted], labels[fitted]) for fitted, _ in splits]
    leniencies = [leniency(*part) for part in parts]
    starts: Sequence[Floats | None] = [None] * len(splits)
    least_loss = np.inf
    for penalty in PENALTIES:
        scores = np.zeros(len(labels))
        tried = [
            regress(*part, penalty / eased, start)
            for part, eased, start in zip(parts, leniencies, starts, strict=True)
        ]
        for (_, held), weights in zip(splits, tried, strict=True):
            scores[held] = log_odds(design[held], weights)
        if (loss := total_loss(scores, labels)) >= least_loss:
            break
        least_loss, starts, best = loss, tried, (penalty, tried, scores)
    return best[0] / leniency(design, labels), *best[1:]
