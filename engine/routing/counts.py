"""Age and whole-history code counts, and the logistic regression that learns from such columns."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from engine.evaluation.folds import (
    FEWEST_PATIENTS_WITH_FEATURE,
    MOST_FEATURES,
    Flags,
    Floats,
    Integers,
    inner_folds,
)
from engine.hashing import row_hash
from engine.records import codes
from engine.records.as_of import AsOf
from engine.records.demographics import STATES_AGE, age_at

COLUMNS = 2**20  # A code's column is a hash of it, so no list of codes has to be kept.
PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)  # scikit-learn's C, strongest first.
MIDDLE_AGE, AGE_UNIT = 60, 10


def code_counts(record: AsOf) -> sparse.csr_array:
    """log(1 + the days on which each code was recorded), with age in decades from 60."""
    code, age = pl.col("code"), age_at(pl.col("prediction_time"))
    key = (
        pl.when(STATES_AGE)
        .then(pl.lit(codes.AGE))
        .when(code == codes.SEX)
        .then(pl.concat_str(code, "text_value", ignore_nulls=True))
        .otherwise(code)
    )
    counted = (
        record.events.lazy()
        .filter(~code.is_in([codes.RACE, codes.ETHNICITY, codes.SITE]))
        .with_columns(age=(age - MIDDLE_AGE) / AGE_UNIT, day=pl.col("time").dt.date())
        .group_by("case", code=key)
        .agg(pl.col("age").max(), pl.col("day").n_unique())
        .select("case", "code", value=pl.coalesce("age", pl.col("day").log1p()))
        .sort("case", "code")
        .collect()
    )
    place = counted["case"].to_numpy(), columns_of(counted["code"])
    return sparse.csr_array((counted["value"].to_numpy(), place), (record.cases.height, COLUMNS))


def columns_of(wanted: Collection[str] | pl.Series) -> Integers:
    frame = pl.DataFrame({"code": pl.Series(wanted, dtype=pl.String)})
    return frame.select(row_hash("code") % COLUMNS).to_series().to_numpy()


def common_columns(matrix: sparse.csr_array, patients: Integers) -> list[int]:
    """Those that enough different patients have."""
    entries = matrix.tocoo()
    _, person = np.unique(patients, return_inverse=True)
    pairs = np.unique(person[entries.row].astype(np.int64) * COLUMNS + entries.col)
    columns, holders = np.unique(pairs % COLUMNS, return_counts=True)
    commonest = np.argsort(-holders, kind="stable")[:MOST_FEATURES]
    return sorted(columns[commonest[holders[commonest] >= FEWEST_PATIENTS_WITH_FEATURE]].tolist())


def log_loss(scores: Floats, labels: Flags) -> float:
    return float(np.mean(np.logaddexp(0, scores) - labels * scores))


@dataclass(frozen=True)
class Linear:
    columns: list[int]
    weights: list[float]
    intercept: float

    @classmethod
    def fit(
        cls, matrix: sparse.csr_array, labels: Flags, patients: Integers
    ) -> tuple["Linear", Floats]:
        """With its validation scores. The penalty is weakened for as long as those improve."""
        columns = common_columns(matrix, patients)
        inputs = matrix[:, columns]
        folds = [(inputs[a], labels[a], inputs[b], b) for a, b in inner_folds(patients)]
        best, least_loss, best_scores = PENALTIES[0], np.inf, np.zeros(len(labels))
        for penalty in PENALTIES:
            scores = np.zeros(len(labels))
            for fitted, outcomes, validated, held in folds:
                weights, intercept = _regression(fitted, outcomes, penalty)
                scores[held] = validated @ weights + intercept
            if (loss := log_loss(scores, labels)) >= least_loss:
                break
            best, least_loss, best_scores = penalty, loss, scores
        weights, intercept = _regression(inputs, labels, best)
        return cls(columns, weights.tolist(), intercept), best_scores

    def scores(self, matrix: sparse.csr_array) -> Floats:
        return np.asarray(matrix[:, self.columns] @ np.array(self.weights) + self.intercept)


def _regression(inputs: sparse.csr_array, labels: Flags, penalty: float) -> tuple[Floats, float]:
    if not inputs.shape[1] or labels.all() or not labels.any():
        return np.zeros(inputs.shape[1]), float(np.log((labels.sum() + 1) / ((~labels).sum() + 1)))
    fitted = LogisticRegression(C=penalty, solver="newton-cg", tol=1e-4).fit(inputs, labels)
    return fitted.coef_[0], float(fitted.intercept_[0])
