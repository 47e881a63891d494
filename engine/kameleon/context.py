"""The patient context: conditions, procedures, medications, results and notes in plain language."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from engine.kameleon.notes import Sentence, note_terms, summaries
from engine.kameleon.options import Options
from engine.kameleon.terms import AGED, NOTE, PHRASES, RESULT, form_of, is_demographic, phrases
from engine.records.as_of import AsOf
from engine.records.features import Feature, features
from engine.records.terminology import MEASURED
from engine.site import Site

MOST_CODED_LINES = 80
OLDEST_BAND = 90  # Older ages could identify someone.
LAST_RESULT = "measured|last|"
_FEATURE, _VALUE = pl.col("feature"), pl.col("value")


class Line(NamedTuple):
    """One statement of a prompt. It rests on a term, or on a sentence of a note."""

    text: str
    basis: str | Sentence


@dataclass(frozen=True)
class Contexts:
    record: AsOf
    site: Site
    options: Options

    @cached_property
    def values(self) -> pl.DataFrame:
        """The structured features."""
        found = features(self.record)
        if self.options.demographics:
            return found
        barred = [name for name in found["feature"].unique() if is_demographic(name)]
        return found.filter(~_FEATURE.is_in(barred))

    @cached_property
    def last_results(self) -> pl.DataFrame:
        return self.values.filter(_FEATURE.str.starts_with(LAST_RESULT))

    @cached_property
    def notes(self) -> tuple[dict[int, list[Sentence]], dict[int, str]]:
        """Summaries and failures, by case."""
        return summaries(self.record, self.site.chat if self.options.summariser == "chat" else None)

    @cached_property
    def coded_terms(self) -> pl.DataFrame:
        """`case` and `term`, with the `feature` and `value` that it stands for and its `unit`."""
        plain = tuple(f"{form}|" for form in PHRASES if not form.startswith((RESULT, AGED)))
        as_they_are = self.values.filter(pl.any_horizontal(map(_FEATURE.str.starts_with, plain)))
        decade = (_VALUE // 10 * 10).cast(pl.Int32)
        band = (
            pl.when(decade >= OLDEST_BAND)
            .then(pl.lit(f"{OLDEST_BAND} or over"))
            .otherwise(pl.format("{} to {}", decade, decade + 9))
        )
        ages = self.values.filter(_FEATURE.str.starts_with("age|"))
        parts = [
            as_they_are.with_columns(term=_FEATURE),
            ages.with_columns(term=f"{AGED}|band|" + band),
            self._results(),
        ]
        return pl.concat(parts, how="diagonal")

    @cached_property
    def terms(self) -> pl.DataFrame:
        """All of each case's terms, in the shape of features."""
        said = [
            (case, f"{NOTE}|said|{words}")
            for case, summary in self.notes[0].items()
            for words in frozenset().union(*(note_terms(sentence.text) for sentence in summary))
        ]
        coded = self.coded_terms.select("case", feature="term")
        found = pl.concat([coded, pl.DataFrame(said, coded.schema, orient="row")])
        return found.with_columns(value=pl.lit(1, pl.Float32))

    @cached_property
    def lines(self) -> list[list[Line]]:
        """Each case's context as a language model reads it."""
        wording = phrases(set(self.coded_terms["term"]), self.site.terminology)
        place = {term: list(PHRASES).index(form_of(Feature.parse(term))) for term in wording}
        rows = self.coded_terms.select("case", "term", "value", "unit").rows()
        coded: dict[int, list[Line]] = defaultdict(list)
        for case, term, value, unit in sorted(rows, key=lambda row: (place[row[1]], row[1])):
            has_amount = term.startswith(RESULT) and not term.startswith(f"{RESULT}|zero")
            amount = f" {value:.4g} {unit or ''}".rstrip() if has_amount else ""
            coded[case].append(Line(wording[term] + amount, term))
        return [
            coded[case][:MOST_CODED_LINES]
            + [Line(f"Note: {each.text}", each) for each in self.notes[0].get(case, ())]
            for case in range(self.record.cases.height)
        ]

    def _results(self) -> pl.DataFrame:
        low, high = pl.col("value_low"), pl.col("value_high")
        ranges = (
            self.record.events.lazy()
            .filter(pl.col("kind").is_in(MEASURED), _VALUE.is_not_null())
            .group_by("case", "concept")
            .agg(
                low.last().cast(pl.Float32),
                high.last().cast(pl.Float32),
                unit=pl.last("value_unit"),
            )
            .with_columns(feature=LAST_RESULT + pl.col("concept"))
            .collect()
        )
        level = pl.coalesce(
            pl.when(holds).then(pl.lit(name))
            for name, holds in {
                "high": high < _VALUE,
                "low": low > _VALUE,
                "normal": low.is_not_null() | high.is_not_null(),
                "zero": _VALUE == 0,
                "recorded": pl.lit(True),
            }.items()
        )
        return self.last_results.join(ranges, ["case", "feature"]).select(
            *self.values.columns, "unit", term=pl.format(RESULT + "|{}|{}", level, "concept")
        )
