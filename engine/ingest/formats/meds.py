"""MEDS: event shards, with their code names, splits and task labels."""

import re
from functools import cache
from pathlib import Path
from typing import Any, Literal

import polars as pl

from engine.ingest.formats import supplied
from engine.ingest.formats.mimic import REDACTED
from engine.ingest.reader import Claim, Layout, Offer, SourceKind, claim_tables
from engine.ingest.rows import Moment, Rows
from engine.records import codes
from engine.records.codes import Setting
from engine.toml_files import Strict, read_toml
from store.shards import Anchor, Kind

SOURCE = SourceKind("meds")
UNKNOWN = "UNK"
STANDARD = r"^(?:ICD\w+|LOINC|SNOMED|RxNorm)/"
SHORTEST_NOTE = 200  # Characters. A longer text value is a note.
# What the OMOP ETL's `table` column says of a code that no rule knows.
TABLE_KINDS = {"^condition": Kind.DIAGNOSIS, "^procedure": Kind.PROCEDURE, "^drug": Kind.MEDICATION}
TABLE_COLUMNS = ("table", "omop_table", "table_name")
_MEANING = {
    **dict.fromkeys(
        ("as:source", "as:kind", "as:code", "as:name", "as:text", "as:unit"), pl.String
    ),
    "as:billed": pl.Boolean,
}


class Rule(Strict):
    pattern: re.Pattern[str]
    kind: Kind | Literal["visit"]
    code: str = r"\g<0>"
    name: str = ""
    text: str = ""
    unit: str = ""
    billed: bool = False


def claim(offer: Offer) -> Claim | None:
    return claim_tables(offer, SOURCE, LAYOUTS)


@cache
def _rules() -> list[Rule]:
    return read_toml(Path(__file__).with_name("meds_codes.toml"), dict[str, list[Rule]])["rule"]


@cache
def _meaning(code: str) -> tuple[str | bool | None, ...]:
    for rule in _rules():
        if match := rule.pattern.fullmatch(code):
            parts = [match.expand(part) for part in (rule.name, rule.text, rule.unit)]
            known = (part if part not in ("", UNKNOWN) else None for part in parts)
            return code, rule.kind, match.expand(rule.code), *known, rule.billed
    return code, None, code, None, None, None, False


def _meanings(source_codes: pl.Series) -> pl.DataFrame:
    found = [_meaning(code) for code in source_codes.drop_nulls().unique()]
    return pl.DataFrame(found, _MEANING, orient="row").with_columns(codes.spelt(pl.col("as:code")))


def events(rows: Rows) -> None:
    rows.identify(rows.required("subject_id"))
    interpret(rows, rows.time("time"), rows.number("numeric_value"), rows.text("text_value"))


def interpret(rows: Rows, exact: Moment, number: pl.Expr, text: pl.Expr) -> None:
    """Make each row the event that its code stands for."""
    source_code = rows.text("code")
    rows.reject(source_code.is_null(), "code is empty")
    rows.look_up(_meanings(rows.frame.select(source_code).to_series()), source_code)
    ruled, code, table = pl.col("as:kind"), pl.col("as:code"), rows.text(*TABLE_COLUMNS)
    dated = exact.midnight_as_date()

    is_birth, is_death = ruled == Kind.BIRTH, (ruled == Kind.DEATH) | (table == "death")
    is_trait, is_movement = ruled == Kind.DEMOGRAPHIC, ruled.is_in([Kind.ARRIVAL, Kind.DEPARTURE])
    rows.reject((is_birth | is_death | is_movement) & ~exact.given, "time is empty")
    rows.emit(Kind.BIRTH, code, dated, when=is_birth, static=True)
    rows.emit(Kind.DEATH, codes.DEATH, dated, when=is_death)
    trait = pl.when(code == codes.SEX).then(codes.sex(pl.col("as:text"))).otherwise("as:text")
    rows.emit(Kind.DEMOGRAPHIC, code, exact, text=trait, when=is_trait, static=~exact.given)
    _movements(rows, exact, is_movement)
    ended = rows.time("end").midnight_as_date()
    # A visit without its end would pass for a patient who is still in hospital.
    is_visit = (ruled == "visit") & ended.given & (table != "visit_detail").fill_null(True)
    rows.encounter(rows.identifier("visit_id"), code, dated, ended, when=is_visit)

    is_taken = (is_birth | is_death | is_trait | is_movement | is_visit).fill_null(False)
    _findings(rows, exact, number, text.replace(REDACTED, None), ~is_taken)


def _movements(rows: Rows, at: Moment, applies: pl.Expr) -> None:
    setting, kind, text = pl.col("as:code"), pl.col("as:kind"), pl.col("as:text")
    # An ICU stay's rows carry the id of the hospital stay too, which is not their own.
    encounter = (
        pl.when(setting == Setting.INPATIENT)
        .then(rows.identifier("hadm_id", "encounter_id", "visit_id"))
        .when(setting == Setting.INTENSIVE_CARE)
        .then(rows.identifier("icustay_id"))
    )
    said = pl.when(kind == Kind.DEPARTURE).then(codes.disposition(text))
    said_text = said.otherwise(text.str.to_lowercase())
    rows.emit(kind, setting, at, when=applies, encounter=encounter, text=said_text)


def _findings(rows: Rows, exact: Moment, number: pl.Expr, text: pl.Expr, applies: pl.Expr) -> None:
    table = rows.text(*TABLE_COLUMNS)
    by_table = (
        pl.when(table.str.contains(k)).then(pl.lit(v.value)) for k, v in TABLE_KINDS.items()
    )
    kind = pl.coalesce(pl.col("as:kind").replace("visit", None), *by_table, pl.lit("observation"))
    encounter = rows.identifier("hadm_id", "encounter_id", "visit_id")
    is_billed = (pl.col("as:billed") | (kind == Kind.DIAGNOSIS)) & encounter.is_not_null()
    # Midnight is a date, unless it is the moment of the discharge that the code was billed at.
    at = Moment(exact.at, pl.when(~is_billed).then(exact.midnight_as_date().precision))
    common: dict[str, Any] = {"encounter": encounter, "static": ~exact.given & ~is_billed}

    is_long = (text.str.len_chars() >= SHORTEST_NOTE) | (table == "note") & text.is_not_null()
    is_note = is_long.fill_null(False)
    rows.emit(
        Kind.NOTE,
        pl.col("as:code"),
        at,
        note=pl.when(is_note).then(text),
        when=applies & is_note,
        **common,
    )
    is_pressure = rows.blood_pressure(
        text, at, when=applies & (pl.col("as:code") == "NAME/blood pressure")
    )
    written = text.str.extract(r"^\s*(?:[<>]=?\s*)?(-?[0-9]*\.?[0-9]+)\s*$").cast(pl.Float64)
    is_bare_number = text.cast(pl.Float64, strict=False).is_not_null()
    rows.emit(
        kind,
        pl.col("as:code"),
        at,
        when=applies & ~is_note & ~is_pressure,
        name=pl.col("as:name"),
        value=pl.coalesce(number, written),
        text=pl.coalesce(pl.when(~is_bare_number).then(text), "as:text"),
        unit=pl.coalesce("as:unit", rows.text("unit")),
        anchor=pl.when(is_billed).then(pl.lit(Anchor.DEPARTURE.value)),
        **common,
    )


def code_names(entries: pl.DataFrame) -> pl.DataFrame:
    """A parent may be broader. It stands in for a code only if that is in no vocabulary itself."""
    named = entries.join(_meanings(entries["code"]), left_on="code", right_on="as:source")
    parents = pl.col("parent_codes").str.extract_all(r"[^ ]+/[^ ]+")
    parents = parents.list.eval(codes.spelt(pl.element().alias("parent")))
    return named.select(
        code="as:code",
        name="description",
        standard=pl.when(~pl.col("as:code").str.contains(STANDARD)).then(parents.list.first()),
        ancestors=parents.list.join(" ").replace("", None),
    )


def labels(rows: Rows) -> None:
    others = rows.text("integer_value", "float_value", "categorical_value")
    rows.reject(others.is_not_null() & rows.text("boolean_value").is_null(), supplied.NOT_BINARY)
    supplied.labels(rows, rows.required("subject_id"), "boolean_value")


LAYOUTS = (
    Layout(
        "meds events",
        "subject_id time code",
        "numeric_value text_value unit hadm_id icustay_id encounter_id visit_id end "
        + " ".join(TABLE_COLUMNS),
        events,
    ),
    Layout(
        "meds labels",
        "subject_id prediction_time",
        "boolean_value integer_value float_value categorical_value",
        labels,
    ),
    Layout("meds splits", "subject_id split", "", lambda rows: supplied.splits(rows, "subject_id")),
    Layout("meds codes", "code", describe=code_names, one_of="description parent_codes"),
)
