"""The baseline that every model is shown beside: logistic regression on the same features."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from engine.assessment import Assessment, Examples
from engine.evaluation.folds import Floats, TrainingTable, folds_of, to_matrix
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.features import features
from store.tables import Status

PENALTIES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)  # scikit-learn's C, strongest first.
FURTHEST = 4  # Standard deviations.


@dataclass(frozen=True)
class _Scaling:
    """A feature becomes its standardised value and a mark that it is there, so gaps stay sparse."""

    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, matrix: sparse.csr_array) -> "_Scaling":
        columns, values, width = matrix.indices, matrix.data.astype(float), matrix.shape[1]
        counts = np.maximum(np.bincount(columns, minlength=width), 1)
        mean = np.bincount(columns, values, width) / counts
        spread = np.sqrt(np.bincount(columns, (values - mean[columns]) ** 2, width) / counts)
        return cls(mean, np.where(spread > 0, spread, 1))

    def apply(self, matrix: sparse.csr_array) -> sparse.csr_array:
        scaled = (matrix.data - self.mean[matrix.indices]) / self.spread[matrix.indices]
        blocks = [
            sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, copy=True)
            for values in (scaled.clip(-FURTHEST, FURTHEST), np.ones(matrix.nnz))
        ]
        return sparse.hstack(blocks, format="csr")


@dataclass(frozen=True)
class _Pipeline:
    names: list[str]
    scaling: _Scaling
    regression: LogisticRegression

    @classmethod
    def fit(cls, table: TrainingTable) -> "_Pipeline":
        scaling = _Scaling.fit(table.matrix)
        inputs = scaling.apply(table.matrix)
        regression = _regression(_best_penalty(inputs, table))
        return cls(table.names, scaling, regression.fit(inputs, table.labels))


@dataclass(frozen=True)
class Baseline:
    pipelines: list[_Pipeline]

    @classmethod
    def fit(cls, examples: Iterable[Examples], advance: Advance) -> "Baseline":
        with threadpool_limits(1):  # The folds are the parallel work.
            return cls(TrainingTable.gather(examples).cross_fit(_Pipeline.fit, advance))

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        values, folds = features(record), folds_of(record.cases)
        scores = np.zeros(len(folds))
        for fold in np.unique(folds):
            pipeline = self.pipelines[fold]
            matrix = to_matrix(values, len(folds), pipeline.names)[folds == fold]
            scores[folds == fold] = pipeline.regression.decision_function(
                pipeline.scaling.apply(matrix)
            )
        return [Assessment(Status.ANSWERED, probability=p, flagged=False) for p in expit(scores)]


def _regression(penalty: float) -> LogisticRegression:
    return LogisticRegression(C=penalty, solver="newton-cg", tol=1e-3, warm_start=True)


def _best_penalty(inputs: sparse.csr_array, table: TrainingTable) -> float:
    """Weaken the penalty for as long as validation improves. Each fit goes on from the last."""
    best, least_loss = PENALTIES[0], np.inf
    folds = [(_regression(best), fitted, held) for fitted, held in table.inner_folds()]
    for penalty in PENALTIES:
        probabilities = np.zeros(len(table.labels))
        for regression, fitted, held in folds:
            regression.set_params(C=penalty).fit(inputs[fitted], table.labels[fitted])
            probabilities[held] = regression.predict_proba(inputs[held])[:, 1]
        loss = log_loss(table.labels, probabilities)
        if loss >= least_loss:
            break
        best, least_loss = penalty, loss
    return best
