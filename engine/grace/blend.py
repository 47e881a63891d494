"""The two simpler models beside the graph network, and how much validation trusts each of three."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from engine.evaluation.folds import Flags, Floats, Split

NODE_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # scikit-learn's C, strongest first.
WORDING_PENALTIES = (0.3, 1.0, 3.0, 10.0)
PULL_TO_EVEN = 2.0  # In cases' worth of log-loss: a few outcomes should not silence a member.

Matrix: TypeAlias = Floats | sparse.csr_array


class Member(StrEnum):
    GRAPH = "graph network"
    NODE = "node features without the graph"
    WORDING = "TF-IDF"


@dataclass(frozen=True)
class Linear:
    coefficients: Floats
    intercept: float

    def score(self, matrix: Matrix) -> Floats:
        return np.asarray(matrix @ self.coefficients + self.intercept)


def fit_linear(
    matrices: Sequence[Matrix], labels: Flags, splits: Sequence[Split], penalties: Sequence[float]
) -> tuple[Linear, Floats]:
    """The mean of one logistic regression for each split, and the scores of the validation rows.

    The penalty is weakened for as long as validation improves.
    """
    held_labels = np.concatenate([labels[held] for _, held in splits])
    tried = []
    for penalty in penalties:
        models, scores = [], []
        for matrix, (fitted, held) in zip(matrices, splits, strict=True):
            models.append(_regression(matrix[fitted], labels[fitted], penalty))
            scores.append(models[-1].score(matrix[held]))
        loss = log_loss(held_labels, expit(np.concatenate(scores)), labels=[False, True])
        tried.append((loss, models, np.concatenate(scores)))
        if loss > tried[max(0, len(tried) - 2)][0]:
            break
    _, models, held_scores = min(tried, key=lambda each: each[0])
    coefficients = np.mean([model.coefficients for model in models], axis=0)
    return Linear(coefficients, float(np.mean([model.intercept for model in models]))), held_scores


def _regression(matrix: Matrix, labels: Flags, penalty: float) -> Linear:
    if labels.all() or not labels.any() or not matrix.shape[1]:
        return Linear(np.zeros(matrix.shape[1]), 0.0)
    fitted = LogisticRegression(C=penalty, solver="newton-cg", tol=1e-3).fit(matrix, labels)
    return Linear(fitted.coef_[0].astype(float), float(fitted.intercept_[0]))


def blend_weights(scores: Floats, labels: Flags) -> Floats:
    """Logistic stacking of the members' validation scores, with no weight below zero."""
    centred, even = scores - scores.mean(axis=0), 1 / scores.shape[1]

    def loss(parameters: Floats) -> float:
        weights, odds = parameters[:-1], centred @ parameters[:-1] + parameters[-1]
        pull = PULL_TO_EVEN * ((weights - even) ** 2).sum()
        return float((np.logaddexp(0, odds) - labels * odds).sum() + pull)

    start = [*[even] * scores.shape[1], logit((labels.sum() + 1) / (len(labels) + 2))]
    bounds = [*[(0, None)] * scores.shape[1], (None, None)]
    return np.asarray(minimize(loss, start, bounds=bounds).x[:-1])
