"""Patient-grouped folds over a sparse table of features."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from engine.assessment import Examples
from engine.hashing import row_hash
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.features import features

FOLDS = 5
INNER_FOLDS = 3
MOST_CASES = 100_000
MOST_VALUES = 10_000_000
FEWEST_PATIENTS_WITH_FEATURE = 5
MOST_FEATURES = 2_000

Fitted = TypeVar("Fitted")
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Split = tuple[Integers, Integers]  # Rows to fit on, and rows to validate on.


def patient_hashes(cases: pl.DataFrame) -> Integers:
    """From the id alone, so that a person has one fold in every source and every workspace."""
    return cases.select(row_hash("patient_id") % 2**62).to_series().to_numpy()


def folds_of(cases: pl.DataFrame) -> Integers:
    return patient_hashes(cases) % FOLDS


def inner_folds(patients: Integers) -> list[Split]:
    inner = patients // FOLDS % INNER_FOLDS
    return [(np.flatnonzero(inner != n), np.flatnonzero(inner == n)) for n in np.unique(inner)]


def each_fold(fit_blind: Callable[[int], Fitted], advance: Advance, first: int = 0) -> list[Fitted]:
    """One pipeline for each fold from the `first` on, side by side."""

    def fit(fold: int) -> Fitted:
        fitted = fit_blind(fold)
        advance(1)
        return fitted

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(fit, range(first, FOLDS)))


def to_matrix(values: pl.DataFrame, cases: int, names: Sequence[str]) -> sparse.csr_array:
    """Rows of `case`, `feature` and `value` as a matrix. A stored zero is a value, a gap is not."""
    column = pl.col("feature").cast(pl.String).cast(pl.Enum(names), strict=False).to_physical()
    kept = values.with_columns(column=column).drop_nulls("column").sort("case", "column")
    starts = np.searchsorted(kept["case"].to_numpy(), np.arange(cases + 1)).astype(np.int32)
    entries = (
        kept["value"].to_numpy(writable=True),
        kept["column"].to_numpy().astype(np.int32),
        starts,
    )
    return sparse.csr_array(entries, shape=(cases, len(names)))


@dataclass(frozen=True)
class TrainingTable:
    matrix: sparse.csr_array
    names: list[str]
    labels: Flags
    patients: Integers  # Their hashes.

    @classmethod
    def gather(
        cls,
        examples: Iterable[Examples],
        extract: Callable[[AsOf], pl.DataFrame] = features,
        most_cases: int = MOST_CASES,
        most_values: int = MOST_VALUES,
    ) -> "TrainingTable":
        """Read examples up to the caps. They come in hash order, which is a random sample."""
        values, labels, patients = [], [], []
        cases = entries = 0
        for batch in examples:
            found = extract(batch.record)
            values.append(
                found.with_columns(pl.col("case") + cases, pl.col("feature").cast(pl.Categorical))
            )
            labels.append(batch.labels.to_numpy())
            patients.append(patient_hashes(batch.record.cases))
            cases, entries = cases + batch.labels.len(), entries + found.height
            if cases >= most_cases or entries >= most_values:
                break
        everything = pl.concat(values)
        names = sorted(everything["feature"].unique())
        matrix = to_matrix(everything, cases, names)
        return cls(matrix, names, np.concatenate(labels), np.concatenate(patients))

    def cross_fit(self, fit: Callable[["TrainingTable"], Fitted], advance: Advance) -> list[Fitted]:
        return each_fold(lambda fold: fit(self.blind_to(fold)), advance)

    def blind_to(self, fold: int, most_features: int = MOST_FEATURES) -> "TrainingTable":
        """The other folds' cases, with only the features that enough of those patients have."""
        rows = np.flatnonzero(self.patients % FOLDS != fold)
        matrix = self.matrix[rows]
        _, patient = np.unique(self.patients[rows], return_inverse=True)
        has = sparse.csr_array(
            (np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), matrix.shape
        )
        owns = sparse.csr_array((np.ones(len(rows), bool), (patient, np.arange(len(rows)))))
        holders = np.bincount((owns @ has).indices, minlength=len(self.names))
        commonest = np.argsort(-holders, kind="stable")[:most_features]
        kept = np.sort(commonest[holders[commonest] >= FEWEST_PATIENTS_WITH_FEATURE])
        names = [self.names[column] for column in kept]
        return TrainingTable(matrix[:, kept], names, self.labels[rows], self.patients[rows])

    def of_rows(self, rows: Integers) -> "TrainingTable":
        return TrainingTable(self.matrix[rows], self.names, self.labels[rows], self.patients[rows])

    def of_features(self, is_wanted: Callable[[str], bool]) -> "TrainingTable":
        kept = [column for column, name in enumerate(self.names) if is_wanted(name)]
        names = [self.names[column] for column in kept]
        return TrainingTable(self.matrix[:, kept], names, self.labels, self.patients)

    def inner_folds(self) -> list[Split]:
        return inner_folds(self.patients)
