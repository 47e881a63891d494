"""The Models page's figures, against scikit-learn and against values worked out on paper."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from engine.evaluation.groups import shown_groups
from engine.evaluation.metrics import RESAMPLES, Resamples
from engine.evaluation.performance import Cases, performance


def cases_of(probability, label, patient=None, usual=0.2):
    probability = pl.Series(probability, dtype=pl.Float64)
    rows = {"probability": probability, "flagged": probability >= 0.5, "label": label}
    rows |= {"baseline": probability.fill_null(0.1) ** 2}
    rows["patient"] = np.arange(len(label)) if patient is None else patient
    return Cases(pl.DataFrame(rows), usual)


@pytest.fixture(scope="module")
def sample():
    random = np.random.default_rng(0)
    odds = random.normal(-1.5, 1.2, 1500)
    labels = random.random(1500) < expit(0.7 * odds - 0.3)
    given = expit(odds).round(2).clip(0.01)
    return given, labels, performance(cases_of(given, labels, random.integers(0, 900, 1500)), 11)


def test_the_figures_agree_with_scikit_learn(sample):
    given, labels, found = sample
    for score, scores in ((found.model, given), (found.baseline, given**2)):
        assert score.auroc.value == pytest.approx(metrics.roc_auc_score(labels, scores))
        assert score.auprc.value == pytest.approx(metrics.average_precision_score(labels, scores))
        assert score.brier.value == pytest.approx(metrics.brier_score_loss(labels, scores))
        fitted = LogisticRegression(C=1e12, tol=1e-10).fit(logit(scores)[:, None], labels)
        assert score.slope.value == pytest.approx(fitted.coef_[0, 0], abs=1e-4)


def test_every_point_of_the_curves_agrees_with_scikit_learn(sample):
    given, labels, found = sample
    assert len(found.model.cuts) > 30
    for cut in found.model.cuts[:-1]:
        flags = given >= cut.threshold
        expected = [
            metrics.precision_score(labels, flags),
            metrics.recall_score(labels, flags),
            metrics.recall_score(~labels, ~flags),
            metrics.precision_score(~labels, ~flags),
        ]
        shares = cut.precision, cut.sensitivity, cut.specificity, cut.negative_value
        assert [each.value for each in shares] == pytest.approx(expected, abs=1e-5)


def test_a_resample_is_scikit_learn_under_whole_patients_weights(sample):
    given, labels, _ = sample
    resamples = Resamples(np.arange(1500) // 3)
    weights = resamples.totals(np.ones(1500), np.arange(1500))[:, RESAMPLES]
    assert (weights.sum(), np.ptp(weights.reshape(-1, 3), axis=1).max()) == (1500, 0)
    areas = metrics.roc_auc_score, metrics.average_precision_score
    expected = [area(labels, given, sample_weight=weights) for area in areas]
    assert resamples.areas(given, labels)[:, RESAMPLES] == pytest.approx(expected)


def test_ten_cases_worked_out_on_paper_keep_their_abstentions():
    given = [0.8, 0.8, 0.6, 0.6, 0.2, 0.2, 0.1, 0.1, None, None]
    labels = [bool(each) for each in (1, 1, 1, 0, 1, 0, 0, 0, 1, 0)]
    found = performance(cases_of(given, labels), smallest=2)
    cut = next(each for each in found.model.cuts if each.threshold == 0.6)
    assert (found.cases, found.abstained, cut.flagged_cases, cut.found_cases) == (10, 2, 4, 3)
    assert (cut.flagged.value, cut.sensitivity.value, cut.specificity.value) == (0.4, 0.6, 0.8)
    assert cut.benefit.value == pytest.approx(3 / 10 - 1 / 10 * 0.6 / 0.4)
    squares = 2 * 0.04 + 0.16 + 0.36 + 0.64 + 0.04 + 2 * 0.01 + 0.64 + 0.04
    assert found.model.brier.value == pytest.approx(squares / 10)
    assert found.model.ratio.value == pytest.approx(4 / 3.4)
    bins = [(each.cases, round(each.expected, 3), each.observed.value) for each in found.model.bins]
    assert bins == [(4, 0.7, 0.75), (2, 0.2, 0.5), (2, 0.1, 0)]
    assert found.model.bins[-1].observed.high == pytest.approx(1 - 0.025**0.5)
    assert found.model.auroc is None


def test_the_intervals_cover_the_truth_when_patients_repeat():
    covered = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        given = expit(random.normal(-1, 1, 300))
        own = given, random.random(300) < given, np.arange(300)
        score = performance(cases_of(*(np.repeat(each, 3) for each in own)), 11, 3).model
        covered.append([each.low < 1 < each.high for each in (score.ratio, score.slope)])
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_no_step_of_a_curve_is_a_few_patients(sample):
    given, labels, _ = sample
    patients = np.where(given > 0.5, -1, np.arange(1500))  # One patient has all the highest.
    found = performance(cases_of(given, labels, patients), 25).model
    above = np.inf
    for cut in found.cuts:
        assert len(set(patients[(given >= cut.threshold) & (given < above)])) >= 25
        above = cut.threshold
    edges = set(np.cumsum([each.cases for each in found.bins]))
    assert edges <= {cut.flagged_cases for cut in found.cuts}


@pytest.mark.parametrize(
    ("sizes", "shown", "cover"),
    [
        ({"a": 50, "b": 20, "c": 3}, ["a"], "b"),
        ({"a": 50, "b": 20, "c": 6, "d": 6}, ["a", "b"], None),
        ({"a": 50, None: 2}, [], "a"),
        ({"a": 50, None: 11}, ["a", "not recorded"], None),
    ],
)
def test_a_hidden_group_cannot_be_found_by_subtraction(sizes, shown, cover):
    races = [name for name, size in sizes.items() for _ in range(size)]
    rows = pl.DataFrame({"Race": races, "patient": range(len(races))})
    found, hidden_too = shown_groups(pl.concat([rows] * 5), "Race", 11)
    assert (list(found), hidden_too) == (shown, cover)
