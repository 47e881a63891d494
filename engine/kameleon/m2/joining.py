"""Joins the structured features, M1's probability and the reduced reasoning, where they help."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine.evaluation.folds import Floats, TrainingTable
from engine.evaluation.metrics import Ranking
from engine.hardware import Device
from engine.kameleon.embedding import Reduction
from engine.kameleon.m1.reading import Reading
from engine.kameleon.m2.inputs import Inputs, Lesson, Normaliser
from engine.kameleon.m2.selection import Classifier, Contest, calibrated_losses
from engine.kameleon.options import Candidate, Joined, Options
from engine.kameleon.regression import log_odds, regress, total_loss
from engine.kameleon.trail import Verdict

COMPONENTS = 8
EMPHASIS = 4.0  # Of M1's probability, which sums up many terms.
PROBE_PENALTY = 10.0
LEAST_GAIN = 3.0  # Nats: the held-out outcomes must be 20 times likelier with the part.


@dataclass(frozen=True)
class M2:
    """Its inputs are `names`, then M1's log-odds, then the reasoning's components."""

    names: list[str]
    reduction: Reduction
    classifier: Classifier
    verdict: Verdict
    fewest_known: int  # A case with fewer features than this is unlike those it learnt from.

    @classmethod
    def fit(
        cls, table: TrainingTable, reading: Reading, options: Options, device: Device = "cpu"
    ) -> "M2":
        reduction = Reduction.fit(reading.vectors, COMPONENTS)

        def contest(joined: Joined, barred: Collection[Candidate] = ()) -> Contest:
            matrix = _joined(table.matrix, reading, reduction, joined)
            emphasis = np.ones(matrix.shape[1])
            emphasis[len(table.names) :][:1] = EMPHASIS
            inputs = Inputs(matrix, Normaliser.fit(matrix, emphasis))
            lesson = Lesson(inputs, table.labels, [*table.inner_folds()], device)
            return Contest.hold(lesson, options.m2, barred)

        joined = Joined.NOTHING if options.joined == "auto" else options.joined
        held = contest(joined)
        if options.joined == "auto":
            promising = _probe(held, reading.scores, reduction.apply(reading.vectors))
            if promising is not Joined.NOTHING:
                again = contest(promising, set(Candidate) - set(held.entries))
                new, old = (calibrated_losses(c.scores, table.labels).sum() for c in (again, held))
                joined, held = (promising, again) if new < old else (joined, held)
        m1_auroc = Ranking(reading.scores, table.labels).areas()[0]
        known = np.diff(table.matrix.indptr)
        return cls(
            table.names,
            reduction,
            held.winner(options),
            Verdict(weights=held.weights, joined=joined, aurocs={**held.aurocs, "m1": m1_auroc}),
            int(min(np.percentile(known, 1), np.median(known) / 4)),
        )

    def inputs(self, matrix: sparse.csr_array, reading: Reading | None) -> Inputs:
        joined = _joined(matrix, reading, self.reduction, self.verdict.joined)
        return Inputs(joined, self.classifier.normaliser)


def _joined(
    matrix: sparse.csr_array, reading: Reading | None, reduction: Reduction, joined: Joined
) -> sparse.csr_array:
    if joined is Joined.NOTHING or reading is None:
        return matrix
    reasoning = [reduction.apply(reading.vectors)] if joined is Joined.REASONING else []
    added = sparse.csr_array(np.column_stack([reading.scores, *reasoning]).astype(np.float32))
    return sparse.hstack([matrix, added], format="csr")


def _probe(contest: Contest, m1: Floats, reasoning: Floats) -> Joined:
    """The most of M1 that clearly adds to the structured score.

    It takes three tiny regressions, where a second contest would double the training.
    """
    labels = contest.lesson.labels
    spread = np.maximum(reasoning.std(axis=0), 1e-9)
    # Scaled up, the two scores are hardly penalised.
    columns = np.column_stack([10 * contest.scores, 10 * m1, reasoning / spread / 3])

    def held_out(width: int) -> float:
        design, odds = sparse.csr_array(columns[:, :width]), np.zeros(len(labels))
        for fitted, held in contest.lesson.splits:
            weights = regress(design[fitted], labels[fitted], PROBE_PENALTY)
            odds[held] = log_odds(design[held], weights)
        return total_loss(odds, labels)

    best, least = Joined.NOTHING, held_out(1)
    for joined, width in ((Joined.PROBABILITY, 2), (Joined.REASONING, columns.shape[1])):
        if (own := held_out(width)) < least - LEAST_GAIN:
            best, least = joined, own
    return best
