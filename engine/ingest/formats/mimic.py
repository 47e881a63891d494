"""What MIMIC-III and MIMIC-IV write in the same way."""

from collections.abc import Callable

import polars as pl

from engine.ingest.rows import UNDATED, Moment, Rows
from engine.records import codes, icd
from engine.records.codes import Setting
from store.shards import Anchor, Kind

REDACTED = "___"
FIRST_SENTENCE = r"^(.{1,40}?)\.?(?:  |$)"


def admissions(rows: Rows) -> None:
    stay = rows.required("hadm_id")
    rows.identify(rows.required("subject_id"), stay)
    admitted, died = rows.time("admittime", required=True), rows.time("deathtime")
    is_fatal = (rows.number("hospital_expire_flag") == 1) | died.given
    went_to = pl.when(is_fatal).then(pl.lit(codes.DIED)).otherwise(rows.text("discharge_location"))
    admission_type = rows.text("admission_type")
    rows.encounter(
        stay, Setting.INPATIENT, admitted, rows.time("dischtime"), admission_type, went_to
    )
    rows.life(died=died)
    rows.trait(codes.RACE, rows.text("race", "ethnicity"), admitted)


def icu_stays(rows: Rows) -> None:
    stay = rows.required("stay_id", "icustay_id")
    rows.identify(rows.required("subject_id"), stay)
    arrived, left = rows.time("intime", required=True), rows.time("outtime")
    rows.encounter(stay, Setting.INTENSIVE_CARE, arrived, left, rows.text("first_careunit"))


def billed(rows: Rows, kind: Kind, code: pl.Expr, encounter: pl.Expr, at: Moment = UNDATED) -> None:
    """Coders assign these after the encounter, whatever date they carry."""
    rank = rows.number("seq_num")
    rows.identify(rows.required("subject_id"), encounter, pl.coalesce(rank.cast(pl.String), code))
    rows.emit(
        kind,
        code,
        at,
        encounter=encounter,
        name=_own_title(rows, code),
        anchor=Anchor.DEPARTURE,
        value=rank if kind is Kind.DIAGNOSIS else None,
    )


def _own_title(rows: Rows, code: pl.Expr) -> pl.Expr | None:
    """The ED's titles are abbreviated, so they name only the codes that ICD has since retired."""
    if not rows.has("icd_title"):
        return None
    listed = icd.titles(set(rows.frame.select(code).to_series().drop_nulls()))
    return pl.when(~code.is_in(list(listed))).then(rows.text("icd_title"))


def item(rows: Rows) -> pl.Expr:
    return pl.lit("MIMIC/") + rows.required("itemid")


def measured(rows: Rows, kind: Kind) -> None:
    """A lab or a charted value: it is available once it was stored."""
    number, value = rows.number("valuenum"), rows.text("value")
    # Most values only repeat the number, and the patterns below are too slow to spend on those.
    says_more = value.cast(pl.Float64, strict=False).is_null() | number.is_null()
    written = pl.when(says_more & (value != REDACTED)).then(value)
    # MIMIC-IV moves a result that is not a number to the first sentence of the comments.
    comments = pl.when(number.is_null()).then(rows.text("comments"))
    comment = rows.each_distinct(comments, lambda text: text.str.extract(FIRST_SENTENCE))
    text = rows.each_distinct(
        pl.coalesce(written, pl.when(~comment.str.contains(REDACTED)).then(comment)), _with_signs
    )
    bound = text.str.extract(r"^\s*[<>]=?\s*([0-9]*\.?[0-9]+)\s*\*?$").cast(pl.Float64)
    rows.emit(
        kind,
        item(rows),
        rows.time("charttime", required=True),
        available=rows.time("storetime"),
        value=pl.coalesce(number, bound),
        text=pl.when(~text.str.contains(r"^-?\d*,\d+$")).then(text),
        unit=rows.text("valueuom"),
        low=rows.number("ref_range_lower"),
        high=rows.number("ref_range_upper"),
        encounter=rows.identifier("hadm_id"),
    )


def _with_signs(text: pl.Series) -> pl.Series:
    return text.str.replace(r"(?i)^less than\s*", "<").str.replace(r"(?i)^greater than\s*", ">")


def prescribed(rows: Rows, start: Moment, stop: Moment) -> None:
    drug = rows.text("drug")
    rows.reject(drug.is_null(), "drug is empty")
    dose = [rows.text(column) for column in ("dose_val_rx", "dose_unit_rx", "route")]
    rows.emit(
        Kind.MEDICATION,
        codes.named(drug, "DRUG"),
        start,
        end=stop,
        name=drug,
        text=pl.concat_str(dose, separator=" ", ignore_nulls=True).replace("", None),
        encounter=rows.identifier("hadm_id"),
        anchor=pl.when(~start.given).then(pl.lit(Anchor.DEPARTURE.value)),
    )


def at_bedside(rows: Rows, kind: Kind) -> None:
    """A procedure or an infusion. Its amount is left out, being known only at its end."""
    rows.emit(
        kind,
        item(rows),
        rows.time("starttime", required=True),
        end=rows.time("endtime"),
        available=rows.time("storetime"),
        encounter=rows.identifier("hadm_id"),
    )


def note(rows: Rows, title: pl.Expr, written: Moment, is_summary: pl.Expr) -> None:
    """A discharge summary is dated by the day, but it tells how the stay ended."""
    text = rows.text("text")
    rows.reject(text.is_null(), "text is empty")
    rows.emit(
        Kind.NOTE,
        codes.named(title, "NOTE"),
        written,
        name=title,
        note=text,
        available=rows.time("storetime"),
        encounter=rows.identifier("hadm_id"),
        anchor=pl.when(is_summary).then(pl.lit(Anchor.DEPARTURE.value)),
    )


def lab_names(items: pl.DataFrame) -> pl.DataFrame:
    fluid = pl.col("fluid").str.to_lowercase()
    in_fluid = pl.when(fluid != "blood").then(pl.format("{} ({})", "label", fluid))
    return items.select(
        code=pl.lit("MIMIC/") + pl.col("itemid"),
        name=pl.coalesce(in_fluid, "label"),
        standard=pl.lit("LOINC/") + pl.col("loinc_code"),
    )


def item_names(items: pl.DataFrame) -> pl.DataFrame:
    return items.select(code=pl.lit("MIMIC/") + pl.col("itemid"), name="label")


def icd_names(code: pl.Expr) -> Callable[[pl.DataFrame], pl.DataFrame]:
    return lambda titles: titles.select(code=code, name="long_title")
