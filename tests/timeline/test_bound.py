"""The bound holds at its stated rate, and is not so timid that it never certifies."""

import numpy as np
import pytest

from engine.timeline.bound import DOUBT, Answered, ErrorBound, fewest_documents

RATE = 0.1


def chosen(wrong, confidences):
    """From a row of answers for each document, and the document's one confidence."""
    sample = [
        [Answered(confidence, each) for each in row]
        for row, confidence in zip(wrong.tolist(), confidences.tolist(), strict=True)
    ]
    return ErrorBound.fit(sample, RATE).threshold


@pytest.fixture
def quickly(monkeypatch):
    """Without the figures that only the page needs."""
    monkeypatch.setattr("engine.timeline.bound.CURVE_POINTS", 0)
    monkeypatch.setattr("engine.timeline.bound._upper_bound", lambda _: None)
    monkeypatch.setattr("engine.timeline.bound._needed", lambda *_: None)


def test_the_fewest_documents_agree_with_a_sum_by_hand():
    def wealth(documents):
        return sum((1 + stake / 90) ** documents for stake in range(1, 11)) / 10

    fewest = fewest_documents(RATE)
    assert wealth(fewest - 1) < 6 / 0.05 <= wealth(fewest)


@pytest.mark.parametrize("together", [False, True], ids=["pairs err apart", "pairs err together"])
def test_a_rate_just_over_the_target_is_seldom_certified(together, quickly):
    """The hardest case: every threshold is barely too lax, and the sample is tried as it grows."""
    random, wrongly = np.random.default_rng(0), 0
    for _ in range(100):
        wrong = random.random((400, 1 if together else 20)) < 0.101
        confidences = random.uniform(0.5, 1, 400)
        looks = (chosen(wrong[:n], confidences[:n]) for n in (100, 200, 400))
        wrongly += any(threshold is not None for threshold in looks)
    assert wrongly / 100 <= DOUBT


def test_the_chosen_threshold_keeps_to_the_rate_and_answers_much(quickly):
    """Errors fall with confidence, so that the true risk above t is (1 - t) / 2."""
    random, thresholds = np.random.default_rng(1), []
    for _ in range(60):
        confidences = random.uniform(0.5, 1, 3000)
        thresholds.append(chosen((random.random(3000) > confidences)[:, None], confidences))
    found = [t for t in thresholds if t is not None]
    assert sum((1 - max(t, 0.5)) / 2 > RATE for t in found) / 60 <= DOUBT
    assert sum(t <= 0.9 for t in found) / 60 > 0.5


def test_many_pairs_from_few_documents_certify_nothing():
    bound = ErrorBound.fit([[Answered(0.99, False)] * 1000] * 10, RATE)
    assert (bound.threshold, bound.needed) == (None, fewest_documents(RATE))
    enough = ErrorBound.fit([[Answered(0.99, False)]] * bound.needed, RATE)
    assert (enough.threshold, enough.steps[0].at_most) == (0, RATE)


def test_the_curve_and_the_threshold_of_a_sample_worked_by_hand():
    document = [Answered(0.96, False), Answered(0.96, False), Answered(0.85, True)]
    bound = ErrorBound.fit([document] * 100 + [[]], RATE)
    assert (bound.documents, bound.answers, bound.threshold) == (100, 300, 0.9)
    assert [
        (p.threshold, round(p.coverage, 2), round(p.risk, 2))
        for p in bound.curve[:: len(bound.curve) - 1]
    ] == [
        (0.85, 1, 0.33),
        (0.96, 0.67, 0),
    ]


def test_a_gate_that_is_too_often_wrong_is_not_told_to_collect_more():
    bound = ErrorBound.fit([[Answered(0.99, n % 4 == 0)] for n in range(200)], RATE)
    assert (bound.threshold, bound.needed) == (None, None)
