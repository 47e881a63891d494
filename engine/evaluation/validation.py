"""Judges one model version, beside its baseline, on patients whom neither learnt from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from engine.assessment import Assessor, Examples
from engine.evaluation import groups
from engine.evaluation.baseline import Baseline
from engine.evaluation.folds import FOLDS, MOST_CASES, patient_hashes
from engine.evaluation.inputs import common_inputs, described, with_groups, with_origin
from engine.evaluation.performance import Cases, performance
from engine.evaluation.pooling import with_periods
from engine.evaluation.stored import FEEDS, Input, Validation
from engine.hooks import hook
from engine.methods import load_model
from engine.progress import Advance, Progress
from engine.records.as_of import AsOf
from engine.records.cohorts import IS_LABELLED, Counts, cohort
from engine.records.examples import examples
from engine.records.tasks import Task
from engine.site import Site
from engine.staleness import recipe
from store import results
from store.sensitivity import is_sensitive
from store.shards import Kind
from store.tables import BatchKind, Model
from store.view import View

BASELINE = "Logistic baseline"
FEWEST_FOR_OWN_FEEDS = 20  # Cases of a source. One with fewer is held to the shares of all.
PROTECTED_WORDS = (
    r"(?i)\b(race|ethnic\w*|religio\w+|language|marital|insurance|payer|disabilit\w+|pregnan\w+"
    r"|gender|sexual orientation|nationality|veteran)\b"
)

Scorer = Callable[[AsOf], Sequence[float | None]]
Fit = Callable[[Iterable[Examples], Advance], Assessor]


@dataclass(frozen=True)
class Judge:
    view: View
    task: Task
    model: Model
    progress: Progress

    @cached_property
    def site(self) -> Site:
        return Site.of(self.view)

    @cached_property
    def cohort(self) -> pl.DataFrame:
        return cohort(self.view, self.task)

    @cached_property
    def cases(self) -> pl.DataFrame:
        """A cohort is in the order of a hash, so its head is a random sample."""
        return self.cohort.filter(IS_LABELLED).head(MOST_CASES)

    @cached_property
    def assessor(self) -> Assessor:
        return load_model(self.view, self.model, self.task, self.site)

    @cached_property
    def baselines(self) -> dict[str, Fit]:
        """The model's lead is measured over the first."""
        own = hook(self.task.method, "judging", "baselines")
        return dict(own(self.task, self.site)) if own else {BASELINE: Baseline.fit}

    def fitted(self, name: str, fit: Fit) -> Scorer:
        """On the workspace as the model saw it, so that neither has more to learn from."""
        then, change = self.view, self.view.last_seal(BatchKind.INGEST, BatchKind.REVIEW)
        if change and change.seq > self.model.seen_seq:
            then = View(self.view.workspace, self.model.seen_seq)
        cases = (self.cohort if then is self.view else cohort(then, self.task)).filter(IS_LABELLED)
        assessor = fit(examples(then, cases), self.progress(f"{name} for {self.task.name}", FOLDS))
        return lambda record: [each.probability for each in assessor.assess(record)]

    def validate(self, others: Mapping[str, Scorer] = {}) -> tuple[Validation, Cases]:
        """The cases also have a column for each of the `others`."""
        smallest = self.site.settings.smallest_group
        name, fit = next(iter(self.baselines.items()))
        rows, inputs, protected = self._scored({"baseline": self.fitted(name, fit), **others})
        rows = with_periods(with_groups(with_origin(self.view, rows)), smallest, by_outcomes=True)
        rows = rows.with_columns(Period="period", patient=patient_hashes(rows))
        cases = Cases(rows, float(rows["label"].to_numpy().mean()))
        overall = performance(cases, smallest)
        by_group, findings = groups.judge_groups(cases, overall, smallest)
        dates = rows["date"].drop_nulls().dt.truncate("1mo").sort()
        validation = Validation(
            counts=Counts.of(self.cohort),
            smallest_group=smallest,
            baseline_name=name,
            overall=overall,
            breakdowns=by_group,
            findings=findings,
            sources=sorted(rows["source"].unique()),
            span=(dates[0], dates[-1]) if dates.len() else None,
            inputs=inputs,
            protected_inputs=protected,
            feeds=_feed_shares(rows),
        )
        return validation, cases

    def _scored(self, scorers: Mapping[str, Scorer]) -> tuple[pl.DataFrame, list[Input], list[str]]:
        """A scorer's mean stands in where it gave no score."""
        advance = self.progress(f"Judging {self.task.name}", self.cases.height)
        parts: list[pl.DataFrame] = []
        inputs, observed = [], []
        for batch in examples(self.view, self.cases):
            record, smallest = batch.record, self.site.settings.smallest_group
            if not parts:
                inputs = common_inputs(self.view, record, smallest, self.model.sensitive)
            observed.append(_protected_observations(record))
            scores = [pl.Series(name, each(record), pl.Float64) for name, each in scorers.items()]
            parts.append(described(record).hstack(self._answers(record)).hstack(scores))
            advance(record.cases.height)
        filled = pl.col(list(scorers)).fill_null(strategy="mean").fill_null(0)
        protected = self._nameable(pl.concat(observed))
        return self.cases.hstack(pl.concat(parts)).with_columns(filled), inputs, protected

    def _nameable(self, observed: pl.DataFrame) -> list[str]:
        """Anyone may read the report, so a name must be neither rare nor of addiction care."""
        found = observed.group_by("name").agg(
            pl.col("code").unique(), pl.col("subject_id").n_unique()
        )
        hidden = self.view.sensitive_codes(set(observed["code"]))
        return sorted(
            name
            for name, codes, patients in found.iter_rows()
            if patients >= self.site.settings.smallest_group
            and (self.model.sensitive or not (hidden & {*codes} or is_sensitive(name)))
        )

    @cached_property
    def _recipe(self) -> str | None:
        live = self.view.live_models.get(self.task.name)
        speaks = live and live.id == self.model.id and self.task.name not in self.view.suspended
        return recipe(self.view, self.task) if speaks else None

    def _answers(self, record: AsOf) -> pl.DataFrame:
        """What was published, where this version said it of this record. The rest is assessed."""
        held = results.assessments(self.view, self.task.name, set(record.cases["subject_id"]))
        columns = ("subject_id", "case_id", "fingerprint", "probability", "flagged")
        fresh = held.filter(pl.col("recipe").eq_missing(self._recipe)).select(columns)
        known = {row[:3]: row[3:] for row in fresh.iter_rows()}
        cases = record.cases
        keys = list(zip(cases["subject_id"], cases["case_id"], record.fingerprints, strict=True))
        if due := [number for number, key in enumerate(keys) if key not in known]:
            for number, each in zip(due, self.assessor.assess(record.only(due)), strict=True):
                known[keys[number]] = each.probability, each.flagged
        schema = {"probability": pl.Float64, "flagged": pl.Boolean}
        return pl.DataFrame([known[key] for key in keys], schema, orient="row")


def _protected_observations(record: AsOf) -> pl.DataFrame:
    """What a source records as an observation, any method may read."""
    observed = record.events.filter(kind=Kind.OBSERVATION)
    names = observed["name"].unique()
    protected = names.filter(names.str.contains(PROTECTED_WORDS))
    found = observed.filter(pl.col("name").is_in(protected.implode())).select(
        "case", "name", "code"
    )
    return found.join(record.cases, "case").select("name", "code", "subject_id").unique()


def _feed_shares(rows: pl.DataFrame) -> dict[str, dict[str, float]]:
    parts = {"": rows} | {
        str(source): theirs
        for (source,), theirs in sorted(rows.partition_by("source", as_dict=True).items())
        if theirs.height >= FEWEST_FOR_OWN_FEEDS
    }
    shares = pl.col(list(FEEDS)).mean().round(2)
    return {name: theirs.select(shares).row(0, named=True) for name, theirs in parts.items()}
