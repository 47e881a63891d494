"""Persons, deaths, observation periods and visits."""

from functools import partial

import polars as pl

from engine.ingest.formats.omop.terms import terms
from engine.ingest.formats.omop.vocabulary import PREFIX, Vocabulary, concept_id
from engine.ingest.reader import Layout
from engine.ingest.rows import Moment, Rows
from engine.records import codes
from engine.records.codes import Setting
from store.shards import TIME, Kind


def moment(rows: Rows, stem: str, required: bool = False) -> Moment:
    """The model writes midnight where it knows only the date."""
    return rows.time(f"{stem}_datetime", f"{stem}_date", required=required).midnight_as_date()


def _period(rows: Rows, stem: str) -> tuple[Moment, Moment]:
    """An end is mandatory in the model, so a visit that has none yet is marked by its type."""
    end = moment(rows, f"{stem}_end")
    is_open = rows.identifier(f"{stem}_type_concept_id").is_in(terms().still_patient)
    ended = Moment(pl.when(~is_open.fill_null(False)).then(end.at), end.precision)
    return moment(rows, f"{stem}_start", required=True), ended


def person(words: Vocabulary, rows: Rows) -> None:
    patient = rows.required("person_id")
    rows.identify(patient, patient)
    year, month, day = (
        rows.number(f"{part}_of_birth").cast(pl.Int32, strict=False).replace(0, None)
        for part in ("year", "month", "day")
    )
    written = pl.format("{}-{}-{}", year, month.fill_null(1), day.fill_null(1))
    precision = (
        pl.when(month.is_null())
        .then(pl.lit("year"))
        .when(day.is_null())
        .then(pl.lit("month"))
        .otherwise(pl.lit("day"))
    )
    from_parts = Moment(written.str.to_date("%F", strict=False).cast(TIME), precision)
    rows.life(born=rows.time("birth_datetime").midnight_as_date().otherwise(from_parts))
    for code, stem in ((codes.SEX, "gender"), (codes.RACE, "race"), (codes.ETHNICITY, "ethnicity")):
        said = words.word(rows, f"{stem}_concept_id")
        rows.trait(code, pl.coalesce(said, rows.text(f"{stem}_source_value")))


def death(rows: Rows) -> None:
    patient = rows.required("person_id")
    rows.identify(patient, patient)
    rows.life(died=moment(rows, "death", required=True))


def observation_period(rows: Rows) -> None:
    start = moment(rows, "observation_period_start", required=True)
    rows.identify(rows.required("person_id"), start.at)
    rows.emit(Kind.OBSERVED, "OBSERVED", start, end=moment(rows, "observation_period_end"))


def visit(words: Vocabulary, rows: Rows) -> None:
    own_id, concept = rows.required("visit_occurrence_id"), concept_id(rows, "visit_concept_id")
    rows.identify(rows.required("person_id"), own_id)
    source_concept = concept_id(rows, "visit_source_concept_id")
    came_from = pl.coalesce(concept_id(rows, *_FROM_CONCEPT), rows.text(*_FROM_VALUE))
    vocabulary = words.says(rows, source_concept, "vocabulary_id")
    is_admission = vocabulary.is_in(terms().admission_vocabularies) & came_from.is_not_null()
    setting = (
        pl.when(concept.is_in(terms().settings[Setting.INPATIENT]) | is_admission)
        .then(pl.lit(Setting.INPATIENT.value))
        .when(concept.is_in(terms().settings[Setting.EMERGENCY]))
        .then(pl.lit(Setting.EMERGENCY.value))
        .otherwise(pl.lit(Setting.OUTPATIENT.value))
    )
    went_to = pl.coalesce(
        pl.when(concept_id(rows, *_TO_CONCEPT).is_in(terms().died)).then(pl.lit(codes.DIED)),
        rows.text(*_TO_VALUE).str.extract(r"^(.*\p{L}.*)$"),
        words.word(rows, *_TO_CONCEPT),
    )
    start, end = _period(rows, "visit")
    rows.encounter(own_id, setting, start, end, words.says(rows, source_concept), went_to)


def visit_detail(rows: Rows) -> None:
    """Intensive care is an encounter of its own. Any other part of a visit is a place visited."""
    own_id, concept = rows.required("visit_detail_id"), rows.identifier("visit_detail_concept_id")
    rows.identify(rows.required("person_id"), own_id)
    start, end = _period(rows, "visit_detail")
    is_intensive = concept.is_in(terms().settings[Setting.INTENSIVE_CARE]).fill_null(False)
    stay = pl.lit("detail-") + own_id  # The two tables number their rows separately.
    rows.encounter(stay, Setting.INTENSIVE_CARE, start, end, when=is_intensive)
    is_unmapped = concept_id(rows, "visit_detail_concept_id").is_null()
    rows.emit(
        Kind.OBSERVATION,
        pl.when(is_unmapped).then(pl.lit("NAME/transfer")).otherwise(PREFIX + concept),
        start,
        name=pl.when(is_unmapped).then(pl.lit("Transfer")),
        end=end,
        encounter=rows.identifier("visit_occurrence_id"),
        when=~is_intensive,
    )


# Version 5.4 renamed these columns.
_FROM_CONCEPT = ("admitted_from_concept_id", "admitting_source_concept_id")
_FROM_VALUE = ("admitted_from_source_value", "admitting_source_value")
_TO_CONCEPT = ("discharged_to_concept_id", "discharge_to_concept_id")
_TO_VALUE = ("discharged_to_source_value", "discharge_to_source_value")


def times(stem: str) -> str:
    return f"{stem}_date {stem}_datetime"


def layouts(words: Vocabulary) -> tuple[Layout, ...]:
    places = " ".join((*_FROM_CONCEPT, *_FROM_VALUE, *_TO_CONCEPT, *_TO_VALUE))
    return (
        Layout(
            "person",
            "person_id gender_concept_id year_of_birth",
            "month_of_birth day_of_birth birth_datetime race_concept_id ethnicity_concept_id "
            "gender_source_value race_source_value ethnicity_source_value",
            partial(person, words),
        ),
        Layout("death", "person_id", "", death, one_of=times("death")),
        Layout(
            "observation_period",
            "person_id observation_period_start_date observation_period_end_date",
            "",
            observation_period,
        ),
        Layout(
            "visit_occurrence",
            "visit_occurrence_id person_id visit_concept_id",
            f"{times('visit_end')} visit_type_concept_id visit_source_concept_id {places}",
            partial(visit, words),
            one_of=times("visit_start"),
        ),
        Layout(
            "visit_detail",
            "visit_detail_id person_id visit_detail_concept_id",
            f"{times('visit_detail_end')} visit_detail_type_concept_id visit_occurrence_id",
            visit_detail,
            one_of=times("visit_detail_start"),
        ),
    )
