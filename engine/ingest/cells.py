"""Reads the cells of a batch of source rows as text, ids, numbers and times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from engine.ingest.numbers import COMPARATOR, NumberReader
from engine.ingest.tables import STORED
from engine.ingest.times import TimeReader
from engine.records.measurements import BUILT_IN, Measurement
from engine.records.timing import last_instant
from engine.toml_files import read_toml
from store.shards import TIME

NO_TEXT = pl.lit(None, pl.String)
# How databases, spreadsheets and data frames write an empty cell.
NULLS = ["", "NULL", "null", "Null", "\\N", "#N/A", "NaN", "nan", "NaT", "<NA>"]
# These are empty too, except in a name or a finding: NA is sodium, and None a result.
BLANKS = [*NULLS, "NA", "N/A", "n/a", "None", "-", "\u2013", "\u2014", "."]
FORMATTED_NUMBER = r"^-?(?:\d[.,]\d+[eE]\+\d+|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3})+)$"
WITH_UNIT = r"^(?<amount>[<>\u2264\u2265=\s]*[+\u2212-]?[\d.,]*\d)\s*(?<unit>[^\d\s.,].*)$"


@dataclass(frozen=True)
class Moment:
    at: pl.Expr
    precision: pl.Expr = NO_TEXT

    @property
    def given(self) -> pl.Expr:
        return self.at.is_not_null()

    @property
    def last(self) -> pl.Expr:
        """A date without a time lasts until the end of that day."""
        return self.at if self.precision is NO_TEXT else last_instant(self.at, self.precision)

    def otherwise(self, other: "Moment") -> "Moment":
        precision = pl.when(self.given).then(self.precision).otherwise(other.precision)
        return Moment(pl.coalesce(self.at, other.at), precision)

    def midnight_as_date(self) -> "Moment":
        """For sources that write a date as midnight."""
        is_midnight = self.at == self.at.dt.truncate("1d")
        return Moment(
            self.at, pl.coalesce(self.precision, pl.when(is_midnight).then(pl.lit("day")))
        )


UNDATED = Moment(pl.lit(None, TIME))


class Cells:
    """A cell that cannot be read as asked gives its row a problem, never a silent null."""

    def __init__(self, frame: pl.DataFrame, times: TimeReader, numbers: NumberReader) -> None:
        self.frame = frame
        self.aliases: Mapping[str, str] = {}  # The source's column for a name that is asked for.
        self._source = frame
        self._times = times
        self._numbers = numbers
        self._problems: list[pl.Expr] = []

    def has(self, column: str) -> bool:
        return bool(self._present(column))

    def text(self, *columns: str) -> pl.Expr:
        """The first of the cells that is not empty. A column that is absent is empty."""
        return pl.coalesce(*map(self._as_text, self._present(*columns)), NO_TEXT)

    def term(self, *columns: str) -> pl.Expr:
        """A code, a unit or a category, where the likes of N/A say that there is none."""
        return _without(self.text(*columns), BLANKS)

    def identifier(self, *columns: str) -> pl.Expr:
        """Exactly as written: never through a number, so zeros and 64 bits are safe."""
        if not self._present(*columns):
            return NO_TEXT
        name = self._named(columns)
        text = pl.col(f"id:{name}")
        if f"id:{name}" in self.frame:
            return text
        written = self._source.select(self.text(*columns).alias(name))
        cells = written.select(_without(pl.col(name), BLANKS)).to_series()
        if cells.str.contains_any(list(".,\u00a0\u202f")).any():
            cells = cells.str.replace(r"^(-?\d+)\.0$", "$1")
            reason = f"{name} was formatted as a number (an exponent or thousands marks)"
            self.reject(text.str.contains(FORMATTED_NUMBER), reason)
        return self._keep(f"id:{name}", cells)

    def required(self, *columns: str) -> pl.Expr:
        value = self.identifier(*columns)
        self.reject(value.is_null(), f"{self._named(columns)} is empty")
        return value

    def number(self, column: str, strict: bool = True) -> pl.Expr:
        if not self.has(column):
            return pl.lit(None, pl.Float64)
        (column,) = self._present(column)
        number = self._keep(f"number:{column}", self._numbers.read(self._source, column))
        if strict and self._source.schema[column] == pl.String:
            self.reject(number.is_null() & self._filled(column), f"{column} is not a number")
        return number

    def result(self, column: str) -> dict[str, Any]:
        """`value` and `text` of a cell that holds a number, a bound like `<0.01`, or words."""
        number, text = self.number(column, strict=False), self.text(column)
        sign = text.str.extract(f"({COMPARATOR})").str.strip_chars()
        # Spelt from the number, so that <0,01 and < 0.01 are one result.
        bound = pl.concat_str(sign, number.cast(pl.String).str.strip_suffix(".0"))
        return {"value": number, "text": pl.when(number.is_null()).then(text).otherwise(bound)}

    def quantity(self, column: str, unit: pl.Expr) -> dict[str, Any]:
        """A result with its `unit`: the one typed beside the number, if any, else the one given."""
        if not self.has(column):
            return {"unit": unit}
        (column,) = self._present(column)
        cell = self.text(column)
        if not self._source.select(cell.unique().str.contains(WITH_UNIT).any()).item():
            return self.result(column) | {"unit": unit}
        parts = cell.str.extract_groups(WITH_UNIT)
        typed = parts.struct["unit"].str.to_lowercase()
        # Not every suffix is a unit: 2B is a stage.
        is_unit = typed.is_in(known_units()) | (typed == unit.str.to_lowercase())
        split = self._source.select(
            amount=pl.when(is_unit).then(parts.struct["amount"]).otherwise(cell),
            unit=pl.when(is_unit).then(parts.struct["unit"]),
        )
        amounts = f"{column} without its unit"
        self._source = self._source.with_columns(split["amount"].alias(amounts))
        if STORED + column in self._source:
            self._source = self._source.with_columns(
                pl.col(STORED + column).alias(STORED + amounts)
            )
        self._keep(amounts, split["amount"])
        own_unit = self._keep(f"unit:{column}", split["unit"])
        return self.result(amounts) | {"unit": pl.coalesce(own_unit, unit)}

    def time(self, *columns: str, required: bool = False, partial: bool = False) -> Moment:
        """The first of the times that is given. `partial` admits a bare month or year."""
        moment = UNDATED
        for column in reversed(self._present(*columns)):
            read = self._times.read(self._source, column, partial)
            at = self._keep(f"at:{column}", read["at"])
            precision = NO_TEXT
            if read["precision"].is_not_null().any():
                precision = self._keep(f"precision:{column}", read["precision"])
            if not self._source.schema[column].is_temporal():
                self.reject(at.is_null() & self._filled(column), f"{column} is not a date or time")
            this = Moment(at, precision)
            moment = this if moment is UNDATED else this.otherwise(moment)
        if required:
            self.reject(~moment.given, f"{self._named(columns)} is empty")
        return moment

    def each_distinct(self, text: pl.Expr, change: Callable[[pl.Series], pl.Series]) -> pl.Expr:
        """For a costly change to text that repeats: it is made once for each wording."""
        cells = self.frame.with_columns(text.alias("cells"))["cells"]
        distinct = cells.drop_nulls().unique()
        changed = cells.replace_strict(distinct, change(distinct), return_dtype=pl.String)
        return self._keep(f"changed:{self.frame.width}", changed)

    def reject(self, when: pl.Expr, reason: str) -> None:
        self._problems.append(pl.when(when).then(pl.lit(reason)))

    def _present(self, *columns: str) -> list[str]:
        names = (self.aliases.get(column, column) for column in columns)
        return [name for name in names if name in self._source.schema]

    def _named(self, columns: tuple[str, ...]) -> str:
        return " or ".join(self.aliases.get(column, column) for column in columns)

    def _as_text(self, column: str) -> pl.Expr:
        return as_text(column, self._source.schema[column])

    def _filled(self, column: str) -> pl.Expr:
        return self.term(column).is_not_null()

    def _keep(self, name: str, values: pl.Series) -> pl.Expr:
        self.frame = self.frame.with_columns(values.alias(name))
        return pl.col(name)


@cache
def known_units() -> list[str]:
    """Those of the built-in measurements. A single letter could be anything."""
    entries = read_toml(BUILT_IN, dict[str, Measurement]).values()
    spellings = {unit.lower() for entry in entries for unit in (entry.unit, *entry.units)}
    return sorted(unit for unit in spellings if len(unit) > 1 or unit == "%")


def as_text(column: str, dtype: pl.DataType) -> pl.Expr:
    cells = pl.col(column)
    if dtype.is_float():  # Whole numbers become floats in a column that has gaps.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype.is_nested() or dtype == pl.Binary:
        return pl.repeat(None, pl.len(), dtype=pl.String)
    text = cells.cast(pl.String)
    return text if dtype.is_integer() else _without(text, NULLS)


def _without(text: pl.Expr, empty: list[str]) -> pl.Expr:
    """With `when` and `then`, Polars would copy a lone long cell into every empty one."""
    return text.replace(empty, None)
