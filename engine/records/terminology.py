"""Gives stored events their meaning: a readable name, a concept, and a value in one unit."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from engine.hashing import digest
from engine.records import codes, icd
from engine.records.measurements import Measurements, load_measurements
from store.shards import Kind
from store.view import View

UNIT_MARK = " // in "  # Joins a code to a unit that cannot be converted.
MEASURED = (Kind.LAB, Kind.VITAL, Kind.OBSERVATION)
_MEANING: dict[str, Any] = {
    "key": pl.UInt64,
    "name": pl.String,
    "concept": pl.String,
    "meant_kind": pl.String,
    "value_unit": pl.String,
    **dict.fromkeys(("factor", "offset", "least", "most", "usual_low", "usual_high"), pl.Float64),
}
# Never stored. To match on one number is four times as fast as on three texts.
_KEY = pl.col("code").hash(1) ^ pl.col("unit").hash(2) ^ pl.col("kind").hash(3)


@dataclass(frozen=True)
class Terminology:
    """Applied when events are read, so that a site can add a mapping without ingesting again."""

    measurements: Measurements
    look_up: Callable[[Collection[str]], pl.DataFrame]
    revision: int = 0
    _meant: list[pl.DataFrame] = field(default_factory=list, compare=False, repr=False)

    @classmethod
    def of(cls, view: View) -> "Terminology":
        return cls(load_measurements(view.workspace.folder), view.codes, view.code_revision)

    @property
    def digest(self) -> str:
        return digest(self.measurements.digest, self.revision)

    def names(self, wanted: Collection[str]) -> dict[str, str]:
        """A name for each code or concept. One that nobody named is shown as its code."""
        code_of = {concept: concept.partition(UNIT_MARK)[0] for concept in wanted}
        stored = dict(self.look_up(set(code_of.values())).select("code", "name").iter_rows())
        return {concept: self._name(code, stored.get(code)) for concept, code in code_of.items()}

    def interpret(self, events: pl.DataFrame) -> pl.DataFrame:
        """Add `name`, `concept`, `value`, `impossible`, and the range and unit of that value."""
        keyed = events.with_columns(key=_KEY)
        meanings = self._meanings(keyed.select("key", "code", "unit", "kind"))

        def converted(column: str) -> pl.Expr:
            return pl.col(column) * pl.col("factor") + pl.col("offset")

        value = converted("numeric_value")
        impossible = (~value.is_between("least", "most")).fill_null(False)
        has_own_range = pl.col("low").is_not_null() | pl.col("high").is_not_null()
        meant = (
            keyed.lazy()
            .join(meanings.lazy(), "key", "left", maintain_order="left")
            .select(
                "name",
                "concept",
                kind="meant_kind",
                value=pl.when(~impossible).then(value),
                value_unit="value_unit",
                value_low=pl.when(has_own_range).then(converted("low")).otherwise("usual_low"),
                value_high=pl.when(has_own_range).then(converted("high")).otherwise("usual_high"),
                impossible=impossible,
            )
            .collect(engine="in-memory")
        )
        return events.with_columns(meant)  # Through the join, every column would be copied.

    def _meanings(self, keyed: pl.DataFrame) -> pl.DataFrame:
        """Each is worked out once, since every group of patients has much the same codes."""
        known = pl.concat([pl.DataFrame(schema=_MEANING), *self._meant]).unique("key")
        new = keyed[keyed["key"].arg_unique()].join(known, "key", "anti")
        if new.is_empty():
            return known
        found = self.look_up(new["code"].unique().to_list())
        stored = {row["code"]: row for row in found.iter_rows(named=True)}
        rows = [
            self._meaning(code, unit, kind, stored.get(code, {})) | {"key": key}
            for key, code, unit, kind in new.iter_rows()
        ]
        self._meant.append(added := pl.DataFrame(rows, _MEANING))
        return pl.concat([known, added], rechunk=True)

    def _meaning(
        self, code: str, unit: str | None, kind: str, stored: dict[str, Any]
    ) -> dict[str, Any]:
        concept_of = self.measurements.concept_of
        standard = stored.get("standard")
        meaning = {
            "meant_kind": kind,
            "value_unit": unit,
            "name": self._name(code, stored.get("name")),
            "concept": stored.get("category") or code,
            "factor": 1.0,
            "offset": 0.0,
        }
        concept = concept_of.get(code) or concept_of.get(standard or "")
        if concept is None:
            return meaning
        measurement = self.measurements.by_concept[concept]
        conversion = measurement.conversion(code, unit)
        if conversion is None:  # Kept apart, or its values would pass for the usual unit.
            return meaning | {"concept": f"{code}{UNIT_MARK}{unit}"}
        least, most = measurement.possible or (None, None)
        low, high = measurement.normal or (None, None)
        return meaning | {
            "name": measurement.name,
            "concept": concept,
            "meant_kind": measurement.kind if kind in MEASURED else kind,
            "value_unit": measurement.unit,
            "factor": conversion[0],
            "offset": conversion[1],
            "least": least,
            "most": most,
            "usual_low": low if low != -math.inf else None,
            "usual_high": high if high != math.inf else None,
        }

    def _name(self, code: str, stored: str | None) -> str:
        if measurement := self.measurements.by_concept.get(code):
            return measurement.name
        name = stored or codes.NAMES.get(code) or icd.category_title(code)
        return name or f"Unnamed code {code.replace('/', ' ', 1)}"
