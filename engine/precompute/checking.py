"""The checks that a new model must pass on the site's own data, within a time budget."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from engine.assessment import FEWEST_PATIENTS, Assessor, Examples
from engine.evaluation.folds import patient_hashes
from engine.evaluation.leaks import LeakCheck, Trial, leak_trial
from engine.evaluation.suspects import WORDS, Strength, Suspect, strengths, traced
from engine.hashing import digest, row_hash
from engine.hooks import hook
from engine.methods import method_named
from engine.records.as_of import AsOf, Records
from engine.records.features import Feature, features
from engine.records.tasks import Task
from engine.site import Site
from store.tables import Family
from store.view import View

SINGLE_INPUT, IN_TIME = "Single input", "Time budget"
MOST_RARER, MOST_COMMONER = 250, 750  # Cases of each outcome, for judging single inputs.
MOST_EVENTS = 1_000_000
FEWEST_CASES, MOST_REFITTED = 80, 160
INPUTS_SHARE = 0.4  # Of the budget.
FITS_OF_WORK = 4  # Two refits, and as much again for assessing and to spare.
MOST_NAMED = 3


class OutOfTime(Exception):
    """The budget is spent."""


def conditions(view: View, site: Site, task: Task) -> str:
    """A digest of what, besides the data and the task, could turn a refusal into a pass."""
    return digest(site.settings.check_seconds, *sorted(_accepted(view, task)))


@dataclass
class Checks:
    """A check that did not finish has not passed."""

    view: View
    site: Site
    task: Task
    labelled: pl.DataFrame
    clock: Callable[[], float] = time.monotonic
    results: list[LeakCheck] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    seconds: float = 0
    _began: float = 0

    def of_inputs(self) -> None:
        """This needs no model, so it goes first and may save the fitting of one."""
        with self._on_the_clock():
            self.results.append(self._single_input())

    def of_model(self, model: Assessor, seconds_per_case: float) -> None:
        """The model itself is tried for what it sees. Small refits are for what it learns."""
        left = self.site.settings.check_seconds - self.seconds
        affordable = int(left / (FITS_OF_WORK * max(seconds_per_case, 1e-9)))
        size = min(max(affordable, FEWEST_CASES), MOST_REFITTED)
        with self._on_the_clock():
            trial = self._trial(model, size)
            while not trial.is_telling and size < self._sample.height:
                size *= 2
                trial = self._trial(model, size)
            for check in trial.checks:
                self._look_at_the_clock()
                self.results.append(check())

    @property
    def refusal(self) -> str | None:
        """The cause and the remedy."""
        if self.suspects:
            findings = " ".join(each.finding for each in self.suspects[:MOST_NAMED])
            more = len(self.suspects) - MOST_NAMED
            ruling = f'{self.task.name} "{self.suspects[0].name}" --reason TEXT'
            return (
                f"{findings}{f' So do {more} more inputs.' * (more > 0)} If it holds the outcome "
                f"or is known only afterwards, correct the mapping or run `chartproof models drop "
                f"{ruling}`. If it is legitimate, run `chartproof models accept {ruling}`."
            )
        failed = [check for check in self.results if not check.holds]
        if not failed:
            return None
        findings = " ".join(f"{check.name} check: {check.finding}" for check in failed)
        if failed[0].name == IN_TIME:
            return f"{failed[0].finding} Raise the setting check_seconds."
        return f"{findings} The method leaks with these options: change them, or report the fault."

    @property
    def facts(self) -> dict[str, Any]:
        refused = {"refusal": self.refusal} if self.refusal else {}
        return refused | {
            "checks": [asdict(check) for check in self.results],
            "suspects": [asdict(suspect) for suspect in self.suspects],
            "checked_under": conditions(self.view, self.site, self.task),
        }

    @contextmanager
    def _on_the_clock(self) -> Iterator[None]:
        self._began = self.clock()
        try:
            yield
        except OutOfTime:
            late = f"The checks did not finish in {self.site.settings.check_seconds:g} seconds."
            self.results.append(LeakCheck(IN_TIME, False, late))
        self.seconds += self.clock() - self._began

    def _look_at_the_clock(self, _done: int = 0) -> None:
        if self.seconds + self.clock() - self._began > self.site.settings.check_seconds:
            raise OutOfTime

    @cached_property
    def _sample(self) -> pl.DataFrame:
        """Random cases of both outcomes, in an order in which any start has enough of each."""
        rarer = pl.col("label") == (2 * self.labelled["label"].sum() <= self.labelled.height)
        place = pl.int_range(pl.len()).over("label")
        is_needed = pl.col("place") < FEWEST_PATIENTS
        drawn = (
            self.labelled.sort(row_hash("patient_id", "case_id"), "subject_id")
            .filter(place < pl.when(rarer).then(MOST_RARER).otherwise(MOST_COMMONER))
            .with_columns(place=place)
            .sort(~is_needed, pl.col("place") / pl.len().over("label"), "label")
        )
        sizes = self.view.patients(drawn["subject_id"].to_list()).select("subject_id", "events")
        return (
            drawn.join(sizes, "subject_id", maintain_order="left")
            .filter((pl.col("events").cum_sum() <= MOST_EVENTS) | is_needed)
            .select(self.labelled.columns)
        )

    def _inputs(self) -> Iterator[tuple[AsOf, pl.DataFrame]]:
        """Of the first few cases, and then of as many as their pace allows."""
        read = hook(self.task.method, "checking", "inputs")
        records = Records.load(self.view, self._sample["subject_id"].unique().to_list())

        def of(cases: pl.DataFrame) -> Iterator[tuple[AsOf, pl.DataFrame]]:
            for record in records.as_of(cases):
                self._look_at_the_clock()
                yield record, read(record, self.task, self.site) if read else features(record)

        yield from of(self._sample.head(FEWEST_CASES))
        spent = max(self.clock() - self._began, 1e-9)
        turns = INPUTS_SHARE * self.site.settings.check_seconds / spent - 1
        yield from of(self._sample.slice(FEWEST_CASES, max(int(turns * FEWEST_CASES), 0)))

    def _single_input(self) -> LeakCheck:
        records, values, done = [], [], 0
        for record, own in self._inputs():
            records.append(record)
            values.append(own.select(pl.col("case") + done, "feature", "value"))
            done += record.cases.height
        cases = self._sample.head(done)
        found = strengths(pl.concat(values), cases["label"].to_numpy(), patient_hashes(cases))

        suspects = self._traced([each for each in found if each.implausible], records[0])
        accepted = _accepted(self.view, self.task)
        self.suspects = [each for each in suspects if each.concept not in accepted]
        findings = [
            f"{each.finding}{' An admin accepted it.' * (each.concept in accepted)}"
            for each in suspects
        ]
        strongest = max((each.auroc for each in found), default=0.5)
        usual = f"The strongest input has AUROC {strongest:.2f} alone, on {cases.height:,} cases."
        return LeakCheck(SINGLE_INPUT, not self.suspects, " ".join(findings) or usual)

    def _traced(self, implausible: list[Strength], record: AsOf) -> list[Suspect]:
        """One for each source, by its strongest feature."""
        if not implausible:
            return []
        versions = self.view.versions(Family.EVENTS, record.cases["subject_id"].to_list())
        by_concept: dict[str, Suspect] = {}
        for strength in implausible:
            feature = Feature.parse(strength.feature)
            if feature.family == WORDS or feature.concept not in by_concept:
                suspect = traced(strength, record, versions, self.site.terminology)
                by_concept.setdefault(suspect.concept, suspect)
        return list(by_concept.values())

    def _trial(self, model: Assessor, size: int) -> Trial:
        """The refits learn only shuffled outcomes, and even halves make those most telling."""
        again = pl.int_range(pl.len()).over("subject_id")
        some = self._sample.sort(again, maintain_order=True).head(size)
        cases = some.with_columns(label=pl.int_range(pl.len()) % 2 == 0)
        quickest = hook(self.task.method, "checking", "quickest")
        options = self.task.options | (quickest(self.task) if quickest else {})
        task, method = (
            self.task.model_copy(update={"options": options}),
            method_named(self.task.method),
        )

        def refit(examples: Iterable[Examples]) -> Assessor:
            self._look_at_the_clock()
            return method.fit(examples, task, self.site, self._look_at_the_clock)

        trial = leak_trial(self.view, self.site, task, cases)
        return replace(trial, fit=refit, model=model)


def _accepted(view: View, task: Task) -> set[str]:
    return {each.concept for each in view.rulings if each.task == task.name and not each.dropped}
