"""The supervised readout of one fold: XGBoost on the embedded summary, then calibration.

Beyond the paper, the slices' numbers and the code counts join in where validation shows a gain.
"""

import json
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xgboost
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from engine.evaluation.calibration import Calibration
from engine.evaluation.folds import Flags, Floats, Integers, inner_folds
from engine.hardware import Device, or_on_cpu
from engine.routing.counts import Linear, log_loss
from engine.routing.final_summary import Inputs

PARAMETERS = {
    "objective": "binary:logistic",
    "learning_rate": 0.05,
    "max_depth": 3,
    "min_child_weight": 3,
    "reg_lambda": 10,
    "colsample_bytree": 0.5,
    "max_bin": 32,
    "seed": 0,
    "nthread": 1,  # Folds run side by side instead.
}
ROUNDS = (10, 25, 50, 100, 200)
COMPONENTS = 16  # Of the embedding. Outcomes are too few for trees on all of its dimensions.
FURTHEST = 4  # Standard deviations.
# In validation log-likelihood. One more weight gains this much by chance one time in twenty.
LEAST_GAIN = 2
SUMMARY, NUMBERS, COUNTS = "summary", "numbers", "counts"


@dataclass(frozen=True)
class Scaling:
    axes: list[list[float]]  # The embedding's principal components.
    mean: list[float]
    spread: list[float]

    @classmethod
    def fit(cls, inputs: Inputs) -> "Scaling":
        _, vectors = np.linalg.eigh(np.cov(inputs.summary, rowvar=False))
        numbers = np.ma.masked_invalid(inputs.numbers)
        spread = numbers.std(axis=0).filled(0)
        return cls(
            vectors[:, -COMPONENTS:].T.tolist(),
            numbers.mean(axis=0).filled(0).tolist(),
            np.where(spread > 0, spread, 1).tolist(),
        )

    def summary(self, inputs: Inputs) -> Floats:
        # Rounded, because the last bits of a product depend on the size of its batch.
        return np.column_stack([inputs.score, (inputs.summary @ np.array(self.axes).T).round(5)])

    def numbers(self, inputs: Inputs) -> sparse.csr_array:
        scaled = (inputs.numbers - self.mean) / self.spread
        return sparse.csr_array(np.nan_to_num(scaled).clip(-FURTHEST, FURTHEST))


@dataclass(frozen=True)
class Readout:
    scaling: Scaling
    start: Calibration  # The predictor's score as log-odds. The trees learn what it misses.
    booster: xgboost.Booster
    linear: dict[str, Linear]
    shares: dict[str, float]  # The weight of each part that validation kept.
    calibration: Calibration

    @classmethod
    def fit(cls, inputs: Inputs, labels: Flags, patients: Integers, device: Device) -> "Readout":
        scaling, start = Scaling.fit(inputs), Calibration.fit(inputs.score, labels)
        matrix = _matrix(scaling, start, inputs)
        booster, validated = fit_trees(matrix, labels, patients, device)
        scores, linear = {SUMMARY: validated}, {}
        for part, columns in ((NUMBERS, scaling.numbers(inputs)), (COUNTS, inputs.counts)):
            linear[part], scores[part] = Linear.fit(columns, labels, patients)
        shares = _shares(scores, labels)
        blended = np.sum([share * scores[part] for part, share in shares.items()], axis=0)
        kept = {part: each for part, each in linear.items() if part in shares}
        return cls(scaling, start, booster, kept, shares, Calibration.fit(blended, labels))

    @classmethod
    def load(cls, stem: Path) -> "Readout":
        saved = json.loads(stem.with_suffix(".json").read_text(encoding="utf-8"))
        return cls(
            Scaling(**saved["scaling"]),
            Calibration(**saved["start"]),
            xgboost.Booster({"nthread": 1}, model_file=stem.with_suffix(".ubj")),
            {part: Linear(**each) for part, each in saved["linear"].items()},
            saved["shares"],
            Calibration(**saved["calibration"]),
        )

    def save(self, stem: Path) -> None:
        self.booster.save_model(stem.with_suffix(".ubj"))
        fitted = {name: value for name, value in vars(self).items() if name != "booster"}
        stem.with_suffix(".json").write_text(json.dumps(fitted, default=asdict), encoding="utf-8")

    def as_in_paper(self) -> "Readout":
        """The embedded summary alone. It ranks cases, and is not calibrated."""
        return replace(self, linear={}, shares={SUMMARY: 1}, calibration=Calibration(1, 0, 1))

    def log_odds(self, inputs: Inputs) -> Floats:
        matrix = _matrix(self.scaling, self.start, inputs)
        total = self.shares[SUMMARY] * self.booster.predict(matrix, output_margin=True).astype(
            float
        )
        for part, linear in self.linear.items():
            columns = inputs.counts if part == COUNTS else self.scaling.numbers(inputs)
            total += self.shares[part] * linear.scores(columns)
        return np.asarray(self.calibration.slope * total + self.calibration.intercept)


def fit_trees(
    matrix: xgboost.DMatrix, labels: Flags, patients: Integers, device: Device
) -> tuple[xgboost.Booster, Floats]:
    """With their validation scores. Rounds are added for as long as those improve."""
    matrix.set_label(labels)
    booster, scores = or_on_cpu(device, partial(_grow, matrix, labels, patients))
    booster.set_param("device", "cpu")
    return booster, scores


def _grow(
    matrix: xgboost.DMatrix, labels: Flags, patients: Integers, device: Device
) -> tuple[xgboost.Booster, Floats]:
    parameters, folds = PARAMETERS | {"device": device}, []
    for fitted, held in inner_folds(patients):
        training, validation = matrix.slice(fitted), matrix.slice(held)
        folds.append(
            (xgboost.Booster(parameters, [training, validation]), training, validation, held)
        )
    best, least_loss, best_scores = 0, np.inf, np.zeros(len(labels))
    for rounds in ROUNDS:
        scores = np.zeros(len(labels))
        for booster, training, validation, held in folds:
            for number in range(best, rounds):
                booster.update(training, number)
            scores[held] = booster.predict(validation, output_margin=True)
        if (loss := log_loss(scores, labels)) >= least_loss:
            break
        best, least_loss, best_scores = rounds, loss, scores
    return xgboost.train(parameters, matrix, best), best_scores


def _matrix(scaling: Scaling, start: Calibration, inputs: Inputs) -> xgboost.DMatrix:
    margin = start.slope * inputs.score + start.intercept
    return xgboost.DMatrix(scaling.summary(inputs), base_margin=margin, nthread=1)


def _shares(scores: dict[str, Floats], labels: Flags) -> dict[str, float]:
    """The summary, and each further part that lowers the validation loss of the blend."""
    least_loss, shares = _blend({SUMMARY: scores[SUMMARY]}, labels)
    for part in (NUMBERS, COUNTS):
        loss, trial = _blend({name: scores[name] for name in (*shares, part)}, labels)
        if (least_loss - loss) * len(labels) > LEAST_GAIN:
            least_loss, shares = loss, trial
    return shares


def _blend(scores: dict[str, Floats], labels: Flags) -> tuple[float, dict[str, float]]:
    """Logistic regression on the parts' scores, with no part turned upside down."""
    columns = np.column_stack([*(s - s.mean() for s in scores.values()), np.ones(len(labels))])

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = columns @ weights
        return log_loss(odds, labels), columns.T @ (expit(odds) - labels) / len(labels)

    start = [*[1 / len(scores)] * len(scores), scores[SUMMARY].mean()]
    bounds = [*[(0.05, 3)] * len(scores), (None, None)]
    found = minimize(loss, start, jac=True, bounds=bounds, tol=1e-10)
    return float(found.fun), dict(zip(scores, found.x[:-1].tolist(), strict=True))
