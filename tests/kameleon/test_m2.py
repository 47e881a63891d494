"""The candidates, their SHAP values, and what validation picks."""

import itertools
import math

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from engine.evaluation.calibration import youden_threshold
from engine.evaluation.folds import TrainingTable
from engine.kameleon.m1.reading import Reading
from engine.kameleon.m2.forest import VOTE_IN_LOG_ODDS, Forest
from engine.kameleon.m2.inputs import Inputs, Lesson, Normaliser
from engine.kameleon.m2.joining import M2
from engine.kameleon.m2.network import Network
from engine.kameleon.options import Candidate, Joined, Options
from engine.kameleon.regression import leniency, regress
from engine.kameleon.storage import load_fitted, save_fitted

CASES = 900
RANDOM = np.random.default_rng(0)
VALUES = np.column_stack([RANDOM.normal(size=(CASES, 3)), np.ones(CASES)]).astype(np.float32)
HIDDEN = RANDOM.normal(size=CASES)
LABELS = RANDOM.random(CASES) < expit(-1.5 + 1.6 * VALUES[:, 0] - 0.8 * VALUES[:, 1] + HIDDEN)
TABLE = TrainingTable(sparse.csr_array(VALUES), [*"abcd"], LABELS, np.arange(CASES))
NOISE = Reading(RANDOM.normal(size=CASES), RANDOM.normal(size=(CASES, 12)))


def lesson():
    inputs = Inputs(TABLE.matrix, Normaliser.fit(TABLE.matrix, np.ones(4)))
    return Lesson(inputs, LABELS, list(TABLE.inner_folds()))


@pytest.mark.parametrize("wanted", [*Candidate, "blend"])
def test_shap_adds_up_ranks_the_planted_drivers_and_gives_the_unused_zero(wanted, tmp_path):
    save_fitted(M2.fit(TABLE, NOISE, Options(m2=wanted, joined="nothing")), tmp_path / "m2")
    m2 = load_fitted(M2, tmp_path / "m2")
    inputs = m2.inputs(TABLE.matrix[:200], None)
    values, base = m2.classifier.shap(inputs)
    assert base + values.sum(axis=1) == pytest.approx(m2.classifier.log_odds(inputs), abs=1e-4)
    sizes = np.abs(values).mean(axis=0)
    assert sizes[0] > sizes[1] > sizes[2]
    assert sizes[3] == pytest.approx(0, abs=1e-9)
    assert np.corrcoef(values[:, 0], VALUES[:200, 0])[0, 1] > 0.8
    assert np.corrcoef(values[:, 1], VALUES[:200, 1])[0, 1] < -0.8
    assert wanted == "blend" or set(m2.verdict.weights) == {wanted}
    expected = expit(m2.classifier.log_odds(m2.inputs(TABLE.matrix, None))).mean()
    assert expected == pytest.approx(LABELS.mean(), abs=0.025)  # Though the forest is balanced.


def test_the_stored_forest_scores_as_the_library_does():
    own, rows = lesson(), np.arange(CASES)
    votes = Forest.trial(own, rows, rows)
    assert Forest.fit(own).scores(own.inputs) == pytest.approx(votes, abs=1e-5)
    assert votes.mean() / VOTE_IN_LOG_ODDS > LABELS.mean() + 0.1


def test_sampled_shap_is_near_the_shapley_values_of_every_coalition():
    own = lesson()
    network, case = Network.fit(own), Inputs(TABLE.matrix[:1], own.inputs.normaliser)

    def worth(coalition):
        design = np.where(np.tile(np.isin(range(4), coalition), 3), case.design.toarray()[0], mean)
        return np.maximum(design @ network.first + network.first_bias, 0) @ network.second

    mean, exact = own.inputs.normaliser.mean, np.zeros(4)
    for order in itertools.permutations(range(4)):
        for place, player in enumerate(order):
            exact[player] += (worth(order[: place + 1]) - worth(order[:place])) / math.factorial(4)
    assert network.shap(case)[0][0] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("reading", "joined"),
    [
        (NOISE, Joined.NOTHING),
        (Reading(HIDDEN, NOISE.vectors), Joined.PROBABILITY),
        (Reading(NOISE.scores, NOISE.vectors + 3 * HIDDEN[:, None]), Joined.REASONING),
    ],
)
def test_a_part_of_m1_is_joined_only_where_it_helps(reading, joined):
    assert M2.fit(TABLE, reading, Options(m2="logistic")).verdict.joined is joined


def test_validation_picks_trees_where_only_an_interaction_matters():
    labels = (VALUES[:, 0] > 0) ^ (VALUES[:, 1] > 0.5)
    table = TrainingTable(TABLE.matrix, TABLE.names, labels, TABLE.patients)
    verdict = M2.fit(table, NOISE, Options(joined="nothing")).verdict
    assert max(verdict.weights, key=verdict.weights.get) is not Candidate.LOGISTIC
    assert max(verdict.aurocs.values()) > verdict.aurocs["logistic"] + 0.15


def test_a_flag_budget_is_kept():
    m2 = M2.fit(TABLE, NOISE, Options(m2="logistic", joined="nothing", flag_budget=0.1))
    flagged = (
        expit(m2.classifier.log_odds(m2.inputs(TABLE.matrix, None))) >= m2.classifier.threshold
    )
    assert flagged.mean() == pytest.approx(0.1, abs=0.02)


def test_youdens_index_peaks_at_the_threshold():
    random = np.random.default_rng(1)
    risks = expit(random.normal(-2.5, 1.3, 200_000))
    labels = random.random(len(risks)) < risks
    false, true, cuts = roc_curve(labels, risks)
    assert youden_threshold(labels) == pytest.approx(cuts[np.argmax(true - false)], abs=0.012)


def test_a_column_is_held_back_less_the_more_it_tells_alone():
    z = [np.corrcoef(column, LABELS)[0, 1] * len(LABELS) ** 0.5 for column in VALUES[:, :3].T]
    eased = np.hypot(z, 2)
    assert leniency(TABLE.matrix[:, :3], LABELS) == pytest.approx(eased / eased.mean(), rel=1e-3)


def test_a_penalty_for_each_column_is_a_rescaling_of_the_columns():
    scales = np.array([0.1, 1, 3])
    peer = LogisticRegression(C=1 / 30, tol=1e-8).fit(VALUES[:, :3] * scales, LABELS)
    weights = regress(TABLE.matrix[:, :3], LABELS, 30 / scales**2)
    assert weights == pytest.approx([*peer.coef_[0] * scales, *peer.intercept_], abs=0.01)


def test_the_regression_agrees_with_scikit_learn():
    peer = LogisticRegression(C=1 / 30, tol=1e-8).fit(VALUES[:, :3], LABELS)
    weights = regress(TABLE.matrix[:, :3], LABELS, 30)
    assert weights == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=0.01)
