"""The XGBoost candidate. Its SHAP values are exact."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import xgboost
from scipy import sparse

from engine.evaluation.folds import Floats
from engine.hardware import Device, or_on_cpu
from engine.kameleon.m2.inputs import Inputs, Lesson
from engine.kameleon.regression import total_loss
from engine.kameleon.storage import Array

PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "min_child_weight": 2,
    "reg_lambda": 5,
    "subsample": 0.7,
    "max_bin": 64,
    "seed": 0,
    # Folds run side by side instead. Threads within one stall badly on a busy machine.
    "nthread": 1,
}
SMALL_STEPS_BELOW = 10_000  # Cases. Small steps average out more noise, and few cases afford them.
VALUES_PER_TREE = 20  # Of a usual case's. More would be near copies of each other.
STRIDE, MOST_ROUNDS, PATIENCE = 10, 700, 40
MORE_ROUNDS = 1.25  # The last fit has half as many cases again as those that chose the rounds.


@dataclass(frozen=True)
class Boosting:
    ubj: Array
    kind: Literal["xgboost"] = "xgboost"

    @staticmethod
    def validate(lesson: Lesson) -> tuple[int, Floats]:
        return or_on_cpu(lesson.device, partial(Boosting._validate, lesson))

    @staticmethod
    def _validate(lesson: Lesson, device: Device) -> tuple[int, Floats]:
        """The number of rounds with the least validation loss, and the validation scores there.

        The splits stop together: each choosing its own round would flatter its scores.
        """
        everyone, parameters = _labelled(lesson), _parameters(lesson, device)
        parts = [(everyone.slice(fitted), everyone.slice(held)) for fitted, held in lesson.splits]
        boosters = [xgboost.Booster(parameters, part) for part in parts]
        scores = np.zeros(len(lesson.labels))
        least_loss, best_rounds, best_scores = np.inf, 0, scores
        for rounds in range(STRIDE, MOST_ROUNDS + 1, STRIDE):
            for booster, part, (_, held) in zip(boosters, parts, lesson.splits, strict=True):
                for number in range(rounds - STRIDE, rounds):
                    booster.update(part[0], number)
                scores[held] = booster.predict(part[1], output_margin=True)
            if (loss := total_loss(scores, lesson.labels)) < least_loss:
                least_loss, best_rounds, best_scores = loss, rounds, scores.copy()
            elif rounds >= best_rounds + PATIENCE:
                break
        return best_rounds, best_scores

    @classmethod
    def fit(cls, lesson: Lesson, rounds: int) -> "Boosting":
        matrix, rounds = _labelled(lesson), int(rounds * MORE_ROUNDS)
        booster = or_on_cpu(
            lesson.device, lambda on: xgboost.train(_parameters(lesson, on), matrix, rounds)
        )
        return cls(np.frombuffer(booster.save_raw("ubj"), np.uint8))

    def scores(self, inputs: Inputs) -> Floats:
        return self._booster.predict(_matrix(inputs), output_margin=True).astype(float)

    def shap(self, inputs: Inputs) -> tuple[Floats, float]:
        values = self._booster.predict(_matrix(inputs), pred_contribs=True)
        return values[:, :-1].astype(float), float(values[0, -1])

    @cached_property
    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.ubj))


def _parameters(lesson: Lesson, device: Device) -> dict[str, Any]:
    usual_values = lesson.inputs.matrix.nnz / len(lesson.labels)
    return PARAMETERS | {
        "device": device,
        "colsample_bytree": float(np.clip(VALUES_PER_TREE / max(usual_values, 1), 0.1, 0.3)),
        "learning_rate": 0.035 if len(lesson.labels) < SMALL_STEPS_BELOW else 0.07,
    }


def _matrix(inputs: Inputs) -> xgboost.DMatrix:
    return xgboost.DMatrix(sparse.csr_matrix(inputs.matrix), nthread=1)


def _labelled(lesson: Lesson) -> xgboost.DMatrix:
    matrix = _matrix(lesson.inputs)
    matrix.set_info(label=lesson.labels, feature_weights=lesson.inputs.normaliser.emphasis)
    return matrix
