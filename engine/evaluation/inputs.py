"""What is on record about each case: the patient's groups, its feeds, and its commonest inputs."""

import math
from collections.abc import Sequence

import polars as pl

from engine.evaluation.stored import FEEDS, Input
from engine.records import codes
from engine.records.as_of import AsOf
from engine.records.demographics import age_at
from engine.records.features import placed
from engine.records.terminology import MEASURED, Terminology
from store import reports
from store.sensitivity import is_sensitive
from store.shards import Kind
from store.tables import Clock, FollowUp, Source
from store.view import View

AGE_BANDS = {18: "under 18", 45: "18 to 44", 65: "45 to 64", 80: "65 to 79", math.inf: "80 or over"}
AGE = pl.Enum(list(AGE_BANDS.values()))
MOST_INPUTS = 25  # Of measurements, and of codes.
LEAST_SHARE = 0.05
STATED = {"Sex": codes.SEX, "Race": codes.RACE, "Ethnicity": codes.ETHNICITY, "Site": codes.SITE}

_KIND = pl.col("kind")


def has_real_dates(source: Source) -> bool:
    """Research data shift each patient's dates by another amount."""
    return source.clock is Clock.CALENDAR and source.follow_up is FollowUp.EXTRACT


def with_origin(view: View, cases: pl.DataFrame) -> pl.DataFrame:
    """Add the `source`, the `load` that first brought the patient, and the `date` if it is real."""
    dated = [name for name, source in view.sources.items() if has_real_dates(source)]
    origins = reports.first_loads(view, cases["subject_id"].unique().to_list())
    return cases.join(origins, "subject_id", how="left", maintain_order="left").with_columns(
        date=pl.when(pl.col("source").is_in(dated)).then("prediction_time")
    )


def with_groups(cases: pl.DataFrame) -> pl.DataFrame:
    """A source is the site where none is named, and spellings that differ in case are one group."""
    cases = cases.with_columns(Site=pl.coalesce("Site", "source"))
    return cases.with_columns(pl.col(by).min().over(pl.col(by).str.to_lowercase()) for by in STATED)


def common_inputs(view: View, record: AsOf, smallest: int, may_be_sensitive: bool) -> list[Input]:
    cases = record.cases.height
    found = (
        placed(record)
        .filter("recent", _KIND.is_in(list(FEEDS)), _KIND != Kind.NOTE)
        .unique(["case", "concept"], keep="last")
        .join(record.cases.select("case", patient="subject_id"), "case")
        .group_by("concept")
        .agg(
            pl.col("code").unique(),
            feed=_KIND.min(),
            unit=pl.col("value_unit").min(),
            share=pl.len() / cases,
            median=pl.col("value").filter(_KIND.is_in(MEASURED)).median(),
            patients=pl.col("patient").n_unique(),
        )
        .filter(pl.col("share") >= LEAST_SHARE, pl.col("patients") >= smallest)
        .sort(-pl.col("share"), "concept")
        .filter(pl.int_range(pl.len()).over(pl.col("median").is_null()) < MOST_INPUTS)
    )
    hidden = view.sensitive_codes({code for row in found["code"] for code in row})
    names = Terminology.of(view).names(found["concept"].to_list())
    return [
        Input.model_validate(row | {"name": names[row["concept"]]})
        for row in found.iter_rows(named=True)
        if may_be_sensitive or not (hidden & {*row["code"]} or is_sensitive(names[row["concept"]]))
    ]


def described(record: AsOf, inputs: Sequence[Input] = ()) -> pl.DataFrame:
    """A row for each case: its traits, `years`, a flag for each feed, and a column for each input.

    An input's column has its last value in the episode: NaN if it has none, null if it is absent.
    """
    events = placed(record).lazy()
    episode = events.filter("recent")
    years = age_at(pl.col("prediction_time")).drop_nulls().last()
    stated = pl.col("text_value")
    traits = (
        events.filter(_KIND.is_in([Kind.BIRTH, Kind.DEMOGRAPHIC]))
        .group_by("case")
        .agg(years=years, **{by: stated.filter(code=code).last() for by, code in STATED.items()})
    )
    feeds = episode.group_by("case").agg(_KIND.eq(feed).any().alias(feed) for feed in FEEDS)
    concepts = [each.concept for each in inputs]
    values = (
        episode.filter(pl.col("concept").is_in(concepts))
        .select("case", "concept", pl.col("value").fill_null(float("nan")).cast(pl.Float32))
        .with_columns(concept="input " + pl.col("concept"))
        .pivot(
            "concept", [column_of(each) for each in inputs], index="case", aggregate_function="last"
        )
    )
    rows = record.cases.lazy().select("case")
    for part in (traits, feeds, values) if inputs else (traits, feeds):
        rows = rows.join(part, "case", how="left", maintain_order="left")
    band = pl.coalesce(
        pl.when(pl.col("years") < end).then(pl.lit(name)) for end, name in AGE_BANDS.items()
    )
    return (
        rows.with_columns(pl.col(list(FEEDS)).fill_null(False), Age=band.cast(AGE))
        .drop("case")
        .collect()
    )


def column_of(each: Input) -> str:
    return f"input {each.concept}"
