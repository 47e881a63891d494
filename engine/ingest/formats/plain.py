"""Tables in Chartproof's own column names: patients, encounters, events and notes.

A mapping gives another table's columns these names, and is then read by the same functions.
"""

import polars as pl

from engine.ingest.reader import Claim, Layout, Offer, SourceKind, match_tables, read_tables
from engine.ingest.rows import UNDATED, Moment, Rows
from engine.ingest.staging import Staging
from engine.records import codes
from engine.records.codes import Setting
from store.shards import Anchor, Kind

SOURCE = SourceKind("tables")
KINDS = (Kind.DIAGNOSIS, Kind.PROCEDURE, Kind.MEDICATION, Kind.LAB, Kind.VITAL, Kind.OBSERVATION)
TRAITS = "birth_date death_time sex race ethnicity facility"
RETRACTED = ("entered-in-error", "entered in error", "retracted", "deleted")
AGE_BAND = r"^[\[(]?(\d+) ?(?:-|\u2013|to) ?(\d+)[)\]]?$"
_AT_DEPARTURE = pl.lit(Anchor.DEPARTURE.value)


def claim(offer: Offer) -> Claim | None:
    matched = match_tables(offer.tables, LAYOUTS)

    def read(staging: Staging) -> None:
        for table, layout in matched:
            staging.pass_over(table, layout.columns)
        read_tables(staging, matched)

    return Claim(SOURCE, read, [table for table, _ in matched]) if matched else None


def patients(rows: Rows) -> None:
    patient = rows.required("patient_id")
    rows.identify(patient, patient)
    rows.life(rows.time("birth_date", partial=True), rows.time("death_time"))
    for code in (codes.SEX, codes.RACE, codes.ETHNICITY, codes.SITE):
        rows.trait(code, rows.term(code.lower()))


def encounters(rows: Rows) -> None:
    stay = rows.required("encounter_id")
    identify(rows, stay)
    start = rows.time("start", required=True)
    encounter(rows, stay, start, rows.time("end"))
    traits(rows, stay, start)


def events(rows: Rows) -> None:
    identify(rows, rows.identifier("event_id"))
    stay, at = rows.identifier("encounter_id"), rows.time("time")
    event(rows, stay, at)
    traits(rows, stay, at)


def notes(rows: Rows) -> None:
    identify(rows, rows.identifier("note_id"))
    stay, at = rows.identifier("encounter_id"), rows.time("time", required=True)
    note(rows, stay, at)
    traits(rows, stay, at)


def identify(rows: Rows, key: pl.Expr) -> None:
    rows.identify(rows.required("patient_id"), key)
    if rows.has("status"):
        is_taken_back = rows.text("status").str.to_lowercase().is_in(RETRACTED)
        rows.retract(is_taken_back, rows.time("amended_at"))


def encounter(rows: Rows, stay: pl.Expr, start: Moment, end: Moment) -> None:
    setting = _choice(rows, "setting", tuple(Setting), Setting.INPATIENT)
    rows.encounter(stay, setting, start, end, rows.term("admission_type"), rows.term("disposition"))


def event(rows: Rows, stay: pl.Expr, at: Moment) -> None:
    kind, name = _choice(rows, "kind", KINDS, Kind.OBSERVATION), rows.text("name")
    written = rows.term("code")
    in_system = codes.coded(rows.term("system"), written)
    code = pl.coalesce(in_system, codes.spelt(written), code_of_name(kind, name))
    rows.reject(code.is_null(), "code and name are both empty")
    available, result = rows.time("available_at"), rows.quantity("value", rows.term("unit"))
    # A diagnosis of an encounter may be a billing code, unless the row says when it was known.
    is_billed = (kind == Kind.DIAGNOSIS) & stay.is_not_null() & ~available.given
    rows.reject(~at.given & ~is_billed, "time is empty")
    rows.emit(
        kind,
        code,
        at,
        name=name,
        low=rows.number("low"),
        high=rows.number("high"),
        encounter=stay,
        end=rows.time("end_time"),
        available=known_from(rows, at),
        anchor=pl.when(is_billed).then(_AT_DEPARTURE),
        **result,
    )


def note(rows: Rows, stay: pl.Expr, at: Moment) -> None:
    title, text = rows.term("note_type").fill_null("Note"), rows.text("text")
    rows.reject(text.is_null(), "text is empty")
    rows.emit(
        Kind.NOTE,
        codes.named(title, "NOTE"),
        at,
        name=title,
        note=text.str.replace_all("\r\n?", "\n"),
        encounter=stay,
        available=known_from(rows, at),
        anchor=pl.when(title.str.contains("(?i)discharge")).then(_AT_DEPARTURE),
    )


def traits(rows: Rows, stay: pl.Expr, at: Moment) -> None:
    """What a row says of its patient is known from that row on, so no later row shows early."""
    for code in (codes.SEX, codes.RACE, codes.ETHNICITY, codes.SITE):
        if rows.has(code.lower()):
            stated = rows.term(code.lower())
            text = codes.sex(stated) if code == codes.SEX else stated
            known = text.is_not_null()
            rows.emit(Kind.DEMOGRAPHIC, code, at, text=text, encounter=stay, part=code, when=known)
    if rows.has("age"):
        years, text = _age(rows)
        known = years.is_not_null()
        rows.emit(
            Kind.DEMOGRAPHIC,
            codes.AGE,
            at,
            value=years,
            text=text,
            encounter=stay,
            part=codes.AGE,
            when=known,
        )
    if rows.has("birth_date"):
        born = rows.time("birth_date", partial=True)
        rows.emit(Kind.BIRTH, codes.BIRTH, born, available=at, part="birth", when=born.given)
    if rows.has("death_time"):
        rows.life(UNDATED, rows.time("death_time"))


def known_from(rows: Rows, at: Moment) -> Moment:
    """When the row came to say what it says, as far as the table tells."""
    available = rows.time("available_at")
    if not rows.has("amended_at"):
        return available
    return Moment(pl.max_horizontal(at.last, available.last, rows.time("amended_at").last))


def code_of_name(kind: pl.Expr, name: pl.Expr) -> pl.Expr:
    is_drug = kind == Kind.MEDICATION
    return pl.when(is_drug).then(codes.named(name, "DRUG")).otherwise(codes.named(name))


def _age(rows: Rows) -> tuple[pl.Expr, pl.Expr]:
    """Years, and the source's words where they are less exact. A band counts as its middle."""
    text, exact = rows.term("age"), rows.result("age")
    band = text.str.extract_groups(AGE_BAND)
    middle = (band.struct[0].cast(pl.Float64) + band.struct[1].cast(pl.Float64)) / 2
    at_least = text.str.extract(r"^(\d+) ?\+$").cast(pl.Float64)
    years = pl.coalesce(exact["value"], middle, at_least)
    rows.reject(text.is_not_null() & years.is_null(), "age is not a number of years or a band")
    return years, exact["text"]


def _choice(rows: Rows, column: str, choices: tuple[str, ...], default: str) -> pl.Expr:
    chosen = rows.term(column).str.to_lowercase().str.replace_all(r"[ -]", "_")
    rows.reject(~chosen.is_in(choices), f"{column} is not one of {', '.join(choices)}")
    return chosen.fill_null(str(default))


LAYOUTS = (
    Layout("patients", "patient_id", TRAITS, patients, one_of="birth_date sex death_time"),
    Layout(
        "encounters",
        "patient_id encounter_id start end",
        f"setting admission_type disposition status age {TRAITS}",
        encounters,
    ),
    Layout(
        "events",
        "patient_id time",
        "event_id encounter_id kind system value unit low high end_time available_at "
        f"amended_at status age {TRAITS}",
        events,
        one_of="code name",
    ),
    Layout(
        "notes",
        "patient_id time text",
        f"note_id encounter_id note_type available_at amended_at status age {TRAITS}",
        notes,
    ),
)
