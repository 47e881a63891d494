"""Reads the training cases once, up to the caps, into what M1 and M2 learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from engine.assessment import Examples
from engine.evaluation.folds import FOLDS, Integers, TrainingTable
from engine.kameleon.context import Contexts, Line
from engine.kameleon.options import Options
from engine.kameleon.terms import NOTE, phrases
from engine.llm.exchange import check_failures
from engine.records.as_of import AsOf
from engine.site import Site
from store.shards import Kind

EVERYONE = FOLDS  # The fold that no patient is in. The pipeline blind to it serves new patients.
MOST_TERMS = 6_000
VALUES_PER_CASE = 100  # Richer records reach the cap on memory with fewer cases.
_TERM = "term:"
_CODED = [Kind.DIAGNOSIS, Kind.PROCEDURE, Kind.MEDICATION]


@dataclass(frozen=True)
class Gathered:
    features: TrainingTable
    terms: TrainingTable  # Of the same cases.
    lines: list[list[Line]]  # Only a language model needs them.
    phrases: dict[str, str]
    kinds: dict[str, str]  # Of each coded concept.

    @classmethod
    def of(cls, examples: Iterable[Examples], site: Site, options: Options) -> "Gathered":
        lines: list[list[Line]] = []
        kinds: dict[str, str] = {}
        failures: dict[int, str] = {}

        def extract(record: AsOf) -> pl.DataFrame:
            wanted = range(min(record.cases.height, options.most_cases - len(lines)))
            contexts = Contexts(record.only(wanted), site, options)
            failures.update({len(lines) + case: why for case, why in contexts.notes[1].items()})
            lines.extend([[]] * len(wanted) if options.m1 == "built_in" else contexts.lines)
            coded = record.events.filter(pl.col("kind").is_in(_CODED)).select("concept", "kind")
            kinds.update(coded.unique().sort("kind").iter_rows())
            terms = contexts.terms.with_columns(feature=_TERM + pl.col("feature"))
            return pl.concat([contexts.values, terms])

        most_values = VALUES_PER_CASE * max(options.most_cases, Options().most_cases)
        both = TrainingTable.gather(examples, extract, options.most_cases, most_values)
        rows = answered(len(lines), failures)
        both = both if len(rows) == len(both.labels) else both.of_rows(rows)
        terms = both.of_features(lambda name: name.startswith(_TERM)).blind_to(EVERYONE, MOST_TERMS)
        terms = replace(terms, names=[name.removeprefix(_TERM) for name in terms.names])
        return cls(
            both.of_features(lambda name: not name.startswith(_TERM)),
            terms,
            [lines[row] for row in rows],
            phrases(terms.names, site.terminology),
            dict(sorted(kinds.items())),
        )

    def of_rows(self, rows: Integers) -> "Gathered":
        return replace(
            self,
            features=self.features.of_rows(rows),
            terms=self.terms.of_rows(rows),
            lines=[self.lines[row] for row in rows],
        )

    @property
    def folds(self) -> Integers:
        return self.features.patients % FOLDS

    @property
    def patients_with_notes(self) -> int:
        said = self.terms.of_features(lambda name: name.startswith(NOTE)).matrix
        return len(np.unique(self.terms.patients[np.diff(said.indptr) > 0]))


def answered(count: int, failures: Mapping[int, str]) -> Integers:
    """The rows that a language model did not fail on. Training goes on without a few."""
    check_failures(failures.values(), count)
    return np.setdiff1d(np.arange(count), list(failures))
