"""The logistic regression candidate. Its SHAP values are exact: w (x - mean of x)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.evaluation.folds import Floats
from engine.kameleon.m2.inputs import BLOCKS, Inputs, Lesson
from engine.kameleon.regression import choose_penalty, log_odds, regress
from engine.kameleon.storage import Array


@dataclass(frozen=True)
class Logistic:
    weights: Array
    kind: Literal["logistic"] = "logistic"

    @staticmethod
    def validate(lesson: Lesson) -> tuple[Floats, Floats]:
        penalty, _, scores = choose_penalty(lesson.inputs.design, lesson.labels, lesson.splits)
        return penalty, scores

    @classmethod
    def fit(cls, lesson: Lesson, penalty: Floats) -> "Logistic":
        return cls(regress(lesson.inputs.design, lesson.labels, penalty))

    def scores(self, inputs: Inputs) -> Floats:
        return log_odds(inputs.design, self.weights)

    def shap(self, inputs: Inputs) -> tuple[Floats, float]:
        weights, mean = self.weights[:-1], inputs.normaliser.mean
        values = (inputs.design.toarray() - mean) * weights
        by_input = np.asarray(values.reshape(len(values), BLOCKS, -1).sum(axis=1))
        return by_input, float(mean @ weights + self.weights[-1])
