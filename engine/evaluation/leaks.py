"""The four leak checks. They see a method only through its protocol, so they serve them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from engine.assessment import FEWEST_PATIENTS, Assessment, Assessor, Examples
from engine.evaluation.folds import folds_of
from engine.evaluation.metrics import Ranking
from engine.hashing import row_hash
from engine.methods import method_named
from engine.records.as_of import AsOf, Records
from engine.records.examples import with_labels
from engine.records.tasks import Task
from engine.site import Site
from store.shards import Kind
from store.tables import Family, Status
from store.view import View

EVENTS_IN_LEAK_CHECKS = 2_000_000
PROBED_CASES, PROBED_ALONE = 12, 3
CHANCE_DEVIATIONS = 3.5  # A sound method falls outside this about once in 2,000 checks.
# Each fold's model learnt from the other folds, so their errors agree and the variance doubles.
CROSS_FITTING_SPREAD = 2**0.5
ROUNDING = 1e-5  # The last bits of a product depend on the size of its batch.
UNREPEATABLE = 0.05  # What a probability may move by where no two fits are the same, as on a GPU.
# Stored versions and cases in; the cases' as-of records out, in order.
Door = Callable[[pl.DataFrame, pl.DataFrame], Iterator[AsOf]]


@dataclass(frozen=True)
class LeakCheck:
    name: str
    holds: bool
    finding: str


def leak_trial(view: View, site: Site, task: Task, cases: pl.DataFrame) -> "Trial":
    """The task's method and the real door, on as many patients as fit in memory at once."""
    patients = view.patients(cases["subject_id"].unique().to_list())
    before = pl.col("events").cum_sum() - pl.col("events")
    subjects = patients.filter(before < EVENTS_IN_LEAK_CHECKS)["subject_id"].to_list()
    closures, method = view.closures(subjects), method_named(task.method)
    return Trial(
        lambda labelled: method.fit(labelled, task, site, lambda _done: None),
        view.versions(Family.EVENTS, subjects),
        cases.filter(pl.col("subject_id").is_in(subjects)),
        lambda versions, wanted: Records.of(
            versions, closures, site.terminology, view.note_texts
        ).as_of(wanted),
    )


@dataclass(frozen=True)
class Trial:
    """Two refits serve all four: one on shuffled outcomes, and one with a patient flipped."""

    fit: Callable[[Iterable[Examples]], Assessor]
    versions: pl.DataFrame
    cases: pl.DataFrame  # With `label`.
    door: Door
    model: Assessor | None = None  # One that is fitted already. Otherwise the first refit is tried.
    seed: int = 0

    @property
    def checks(self) -> list[Callable[[], LeakCheck]]:
        return [self.future_append, self.label_blind, self.noise_label, self.alone_or_in_batch]

    def run(self) -> list[LeakCheck]:
        return [check() for check in self.checks]

    @property
    def is_telling(self) -> bool:
        """Whether a refit on these cases gives enough estimates to show a leak."""
        positives = int(self._answered["label"].sum())
        return min(positives, self._answered.height - positives) >= FEWEST_PATIENTS

    def future_append(self) -> LeakCheck:
        """Later events, late results, amendments and a death change no assessment."""
        probes = self._probes.unique("subject_id", keep="first", maintain_order=True)
        own = self._versions_of(probes)
        after = self._assess(self._frozen, probes, pl.concat([own, _future(own, probes)]))
        return _sameness("Future-append", self._assess(self._frozen, probes), after)

    def label_blind(self) -> LeakCheck:
        """Flipping a patient's own outcomes and refitting changes nothing about them."""
        among = self._answered if self._answered.height else self._shuffled
        is_own = pl.col("subject_id") == among["subject_id"][0]
        own = self.cases.filter(is_own)
        flipped = self._fit(self._shuffled.with_columns(pl.col("label").xor(is_own)))
        before, after = self._assess(self._noisy, own), self._assess(flipped, own)
        is_repeatable = before == after or before == self._assess(self._fit(self._shuffled), own)
        return _sameness("Label-blind", before, after, None if is_repeatable else UNREPEATABLE)

    def noise_label(self) -> LeakCheck:
        """With outcomes shuffled, held-out AUROC is at chance."""
        cases = self._answered
        scores, labels, folds = (
            cases["score"].to_numpy(),
            cases["label"].to_numpy(),
            folds_of(cases),
        )
        # Within folds: pooling them would mix in their differing base rates.
        mixed = [folds == fold for fold in set(folds) if len(set(labels[folds == fold])) == 2]
        if not mixed:
            return LeakCheck("Noise-label", True, "It gives no estimate on shuffled outcomes.")
        auroc = np.mean([Ranking(scores[fold], labels[fold]).areas()[0] for fold in mixed])
        deviation = np.sqrt((len(labels) + 1) / (12 * labels.sum() * (~labels).sum()))
        margin = CHANCE_DEVIATIONS * CROSS_FITTING_SPREAD * deviation
        finding = (
            f"AUROC {auroc:.2f} on {len(labels):,} shuffled outcomes; "
            f"chance is 0.5 give or take {margin:.2f}."
        )
        return LeakCheck("Noise-label", bool(abs(auroc - 0.5) <= margin), finding)

    def alone_or_in_batch(self) -> LeakCheck:
        """A case's score is the same alone, in a batch and in the reverse order."""
        probes = self._probes
        together = self._assess(self._frozen, probes, explain=False)
        apart = self._assess(self._frozen, probes.reverse(), explain=False)[::-1]
        for case in probes.head(PROBED_ALONE).iter_slices(1):
            apart += self._assess(self._frozen, case, explain=False)
        return _sameness("Alone-or-in-batch", together + together[:PROBED_ALONE], apart, ROUNDING)

    @cached_property
    def _shuffled(self) -> pl.DataFrame:
        return self.cases.with_columns(pl.col("label").shuffle(self.seed))

    @cached_property
    def _noisy(self) -> Assessor:
        return self._fit(self._shuffled)

    @cached_property
    def _answered(self) -> pl.DataFrame:
        """The shuffled cases that got a `score`."""
        assessments = self._assess(self._noisy, self._shuffled, explain=False)
        scores = pl.Series([each.probability for each in assessments], dtype=pl.Float64)
        return self._shuffled.with_columns(score=scores).drop_nulls("score")

    @property
    def _frozen(self) -> Assessor:
        return self.model or self._noisy

    @cached_property
    def _probes(self) -> pl.DataFrame:
        among = self._answered if self._answered.height else self.cases
        return among.sample(min(PROBED_CASES, among.height), seed=self.seed, shuffle=True)

    def _fit(self, cases: pl.DataFrame) -> Assessor:
        return self.fit(with_labels(self.door(self.versions, cases), cases))

    def _versions_of(self, cases: pl.DataFrame) -> pl.DataFrame:
        return self.versions.filter(pl.col("subject_id").is_in(cases["subject_id"].implode()))

    def _assess(
        self,
        model: Assessor,
        cases: pl.DataFrame,
        versions: pl.DataFrame | None = None,
        explain: bool = True,
    ) -> list[Assessment]:
        return [
            assessment
            for record in self.door(
                self._versions_of(cases) if versions is None else versions, cases
            )
            for assessment in model.assess(record, range(record.cases.height if explain else 0))
        ]


def _sameness(
    name: str, before: list[Assessment], after: list[Assessment], within: float | None = None
) -> LeakCheck:
    """Whole assessments are compared, or else their scores. A failed request shows nothing."""

    def differs(one: Assessment, other: Assessment) -> bool:
        if within is None or one.probability is None or other.probability is None:
            return one != other
        return abs(one.probability - other.probability) > within

    pairs = zip(before, after, strict=True)
    compared = [differs(a, b) for a, b in pairs if Status.FAILED not in (a.status, b.status)]
    finding = f"Assessments that changed: {sum(compared)} of {len(compared)}."
    return LeakCheck(name, bool(compared) and not any(compared), finding)


def _future(versions: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """Versions that all became available one microsecond after their case's moment."""
    later = pl.col("prediction_time") + timedelta(microseconds=1)
    own = versions.join(cases.select("subject_id", "prediction_time"), "subject_id").with_columns(
        pl.col("numeric_value") * 1.1, ingest=versions["ingest"].max(), available_at=later
    )
    findings = own.filter(~pl.col("kind").is_in([Kind.ARRIVAL, Kind.DEPARTURE]))
    added = [
        own.with_columns(time=later, encounter_id=pl.lit("a later encounter")),
        findings,  # Late results: they happened before the moment.
        own.unique("subject_id").with_columns(
            time=later, kind=pl.lit("death"), code=pl.lit("MEDS_DEATH")
        ),
    ]
    new_events = [
        events.with_columns(event_id=row_hash("event_id", pl.lit(number)))
        for number, events in enumerate(added)
    ]
    amendments = findings.with_columns(pl.col("ingest") + 1, revised_at=later, available_at="time")
    return pl.concat(
        part.select(versions.columns).cast(versions.schema) for part in (*new_events, amendments)
    )
