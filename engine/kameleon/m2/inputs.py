"""M2's inputs, as trees take them and as the smooth models do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from engine.evaluation.folds import Flags, Floats, Integers
from engine.hardware import Device
from engine.kameleon.storage import Array

KNOTS = 33
FURTHEST = 2.6  # Standard deviations.
USUAL_DISTANCE = 0.8  # The mean of |z| for a normal z.
BLOCKS = 3


@dataclass(frozen=True)
class Normaliser:
    """A value becomes its normal score z, its distance |z|, and a mark that it was measured.

    The distance lets a linear model see harm at both ends of a range. A gap stays zero in all
    three, which imputes the median and keeps the matrix sparse.
    """

    knots: Array  # A row of quantiles for each column.
    scores: Array  # The normal score at each knot.
    emphasis: Array  # A larger column is held back less by a penalty.
    mean: Array  # Of the design, which is SHAP's reference.

    @classmethod
    def fit(cls, matrix: sparse.csr_array, emphasis: Floats) -> "Normaliser":
        columns, width = matrix.tocsc(), matrix.shape[1]
        knots, scores = np.zeros((width, KNOTS)), np.zeros((width, KNOTS))
        for column in range(width):
            values = np.sort(columns.data[columns.indptr[column] : columns.indptr[column + 1]])
            if len(values) and values[0] < values[-1]:
                places = (1 - np.cos(np.linspace(0, np.pi, KNOTS))) / 2  # Closer in the tails.
                at = knots[column] = values[np.round(places * (len(values) - 1)).astype(int)]
                ranks = np.searchsorted(values, at) + np.searchsorted(values, at, "right") + 1
                scores[column] = ndtri(ranks / 2 / (len(values) + 1)).clip(-FURTHEST, FURTHEST)
        design = cls(knots, scores, emphasis, np.zeros(0)).design(matrix)
        return cls(knots, scores, emphasis, design.sum(axis=0, dtype=float) / matrix.shape[0])

    def design(self, matrix: sparse.csr_array) -> sparse.csr_array:
        columns = matrix.tocsc()
        varies = self.knots[:, 0] < self.knots[:, -1]
        z = np.zeros(columns.nnz, np.float32)
        for column in np.flatnonzero(varies):
            span = slice(columns.indptr[column], columns.indptr[column + 1])
            z[span] = np.interp(columns.data[span], self.knots[column], self.scores[column])
        held = np.diff(columns.indptr)
        is_value, emphasis = np.repeat(varies, held), np.repeat(self.emphasis, held)
        blocks = (z * emphasis, (np.abs(z) - USUAL_DISTANCE) * is_value, np.ones(columns.nnz))
        parts = [
            sparse.csc_array((b.astype(np.float32), columns.indices, columns.indptr), matrix.shape)
            for b in blocks
        ]
        design = sparse.hstack(parts, format="csc").tocsr()
        design.eliminate_zeros()
        return design


@dataclass(frozen=True)
class Inputs:
    matrix: sparse.csr_array  # A gap is a value that was never measured.
    normaliser: Normaliser

    @cached_property
    def design(self) -> sparse.csr_array:
        return self.normaliser.design(self.matrix)


@dataclass(frozen=True)
class Lesson:
    """What a candidate learns from, with the patient-grouped splits that judge it."""

    inputs: Inputs
    labels: Flags
    splits: list[tuple[Integers, Integers]]
    device: Device = "cpu"  # For XGBoost.
