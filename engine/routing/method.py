"""The method's `fit` and `load`: the loop for every case, and a readout blind to each fold."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from engine.assessment import FEWEST_PATIENTS, Assessment, Examples
from engine.evaluation.folds import (
    FOLDS,
    Flags,
    Floats,
    Integers,
    each_fold,
    folds_of,
    patient_hashes,
)
from engine.hardware import tree_device
from engine.llm.exchange import check_failures
from engine.progress import Advance
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.routing.abstaining import TOP_EVIDENCE, WithoutReadout, explain, non_answer
from engine.routing.counts import code_counts
from engine.routing.final_summary import Inputs, Variant
from engine.routing.guidance import Guidance
from engine.routing.ingredients import fitted_with
from engine.routing.loop import Loop
from engine.routing.messages import Briefing
from engine.routing.readout import Readout
from engine.site import Site
from store.errors import BadInput
from store.tables import Status

MOST_CASES = 50_000
SETTINGS_FILE = "fitted-with.json"

Model = TypeVar("Model")


def fit(examples: Iterable[Examples], task: Task, site: Site, advance: Advance) -> "Routing":
    loop = Loop.of(Guidance.of(task, site.terminology.measurements), site)
    inputs, labels, patients = gather(loop, examples)
    device = tree_device(site.settings)
    readouts = cross_fit(
        lambda rows: Readout.fit(inputs.rows(rows), labels[rows], patients[rows], device),
        patients,
        advance,
    )
    return Routing(loop, readouts, fitted_with(site))


def load(folder: Path, task: Task, site: Site) -> "Routing":
    return Routing(
        Loop.of(Guidance.of(task, site.terminology.measurements), site),
        [Readout.load(folder / f"fold-{fold}") for fold in range(FOLDS)],
        json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8")),
    )


def gather(loop: Loop, examples: Iterable[Examples]) -> tuple[Inputs, Flags, Integers]:
    """The inputs, labels and patients of the cases whose assessment stands, up to the cap."""
    parts, labels, patients = [], np.zeros(0, bool), np.zeros(0, int)
    read, failures = 0, []
    for batch in examples:
        briefings = loop.run(batch.record)
        faults = [non_answer(briefing) for briefing in briefings]
        read += len(faults)
        failures += [reason for status, reason in filter(None, faults) if status is Status.FAILED]
        if cases := [case for case, fault in enumerate(faults) if not fault]:
            parts.append(inputs_of(loop, batch.record, briefings, [Variant(c) for c in cases]))
            labels = np.concatenate([labels, batch.labels.to_numpy()[cases]])
            patients = np.concatenate([patients, patient_hashes(batch.record.cases)[cases]])
        if read >= MOST_CASES:
            break
    check_failures(failures, read)
    fewest = min(len(set(patients[labels])), len(set(patients[~labels])))
    if len(labels) < read and fewest < FEWEST_PATIENTS:
        raise BadInput(
            "Too few assessments stood up to review for a readout to learn from. Raise "
            'routing_rounds, choose another chat model, or set routing_roles = "built_in".'
        )
    return Inputs.joined(parts), labels, patients


def inputs_of(
    loop: Loop, record: AsOf, briefings: Sequence[Briefing], variants: Sequence[Variant]
) -> Inputs:
    return Inputs.of(loop.guidance, loop.site, briefings, code_counts(record), variants)


def cross_fit(
    fit_on: Callable[[Integers], Model], patients: Integers, advance: Advance
) -> list[Model]:
    """One model for each fold, fitted on the rows of the others, side by side."""
    with threadpool_limits(1):
        return each_fold(lambda fold: fit_on(np.flatnonzero(patients % FOLDS != fold)), advance)


@dataclass(frozen=True)
class Routing:
    loop: Loop
    readouts: list[Readout]
    fitted_with: list[str]

    def save(self, folder: Path) -> None:
        (folder / SETTINGS_FILE).write_text(json.dumps(self.fitted_with), encoding="utf-8")
        for fold, readout in enumerate(self.readouts):
            readout.save(folder / f"fold-{fold}")

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        if self.fitted_with != fitted_with(self.loop.site):
            reason = (
                f"The readout was fitted with the {' and the '.join(self.fitted_with)}, and the "
                "settings have changed. Run `chartproof train`, and approve the new version."
            )
            return WithoutReadout(self.loop, reason).assess(record, explained)

        briefings, folds = self.loop.run(record), folds_of(record.cases)
        faults = [non_answer(briefing) for briefing in briefings]
        variants = []
        for case, briefing in enumerate(briefings):
            if not faults[case]:
                tested = briefing.draft.claims[:TOP_EVIDENCE] if case in explained else ()
                variants += [Variant(case, without) for without in (None, *tested)]
        scores: list[list[float]] = [[] for _ in briefings]
        for variant, score in zip(
            variants, self._log_odds(record, briefings, variants), strict=True
        ):
            scores[variant.case].append(float(score))

        assessments = []
        for case, (briefing, fault) in enumerate(zip(briefings, faults, strict=True)):
            whole, *without = scores[case] or [0.0]
            effects = {place: round(whole - score, 3) for place, score in enumerate(without)}
            explanation = explain(self.loop, briefing, effects) if case in explained else None
            if fault:
                assessments.append(Assessment(*fault, explanation=explanation))
            else:
                probability = round(float(expit(whole)), 6)
                flagged = probability >= self.readouts[folds[case]].calibration.threshold
                assessments.append(
                    Assessment(Status.ANSWERED, None, probability, flagged, explanation)
                )
        return assessments

    def _log_odds(self, record: AsOf, briefings: list[Briefing], variants: list[Variant]) -> Floats:
        scores = np.zeros(len(variants))
        if variants:
            inputs = inputs_of(self.loop, record, briefings, variants)
            folds = folds_of(record.cases)[[variant.case for variant in variants]]
            with threadpool_limits(1):
                for fold in np.unique(folds):
                    rows = np.flatnonzero(folds == fold)
                    scores[rows] = self.readouts[fold].log_odds(inputs.rows(rows))
        return scores
