"""Age and sex, and the few other facts that the patient index keeps."""

import polars as pl

from engine.records import codes
from store.shards import Kind

DAYS_PER_YEAR = 365.25
# De-identified sources hide an age over 89 behind an impossible one, such as 300.
OLDEST, HIDDEN_AGE = 120, 90.0

STATES_AGE = pl.col("code").is_in([codes.BIRTH, codes.AGE])


def age_at(moment: pl.Expr) -> pl.Expr:
    """The age in years that a birth or a stated age implies; null for other events."""
    years = (moment - pl.col("time")).dt.total_seconds() / (DAYS_PER_YEAR * 86_400)
    age = (
        pl.when(pl.col("code") == codes.BIRTH)
        .then(years)
        .when(pl.col("code") == codes.AGE)
        .then(pl.col("numeric_value") + years.fill_null(0))
    )
    return pl.when(age > OLDEST).then(HIDDEN_AGE).when(age >= 0).then(age)


def describe_patients(events: pl.DataFrame) -> pl.DataFrame:
    """Each patient's row of the index. `age` is at the last record."""
    kind, age = pl.col("kind"), age_at(pl.col("last_time"))
    is_fatal = (kind == Kind.DEPARTURE) & (pl.col("text_value") == codes.DIED)
    totals = events.group_by("subject_id").agg(
        deceased=((kind == Kind.DEATH) | is_fatal).any(),
        last_time=pl.when(kind != Kind.BIRTH).then("time").max(),
        events=pl.len(),
    )
    traits = (
        events.filter(STATES_AGE | (pl.col("code") == codes.SEX))
        .join(totals, "subject_id")
        .sort("time", "ingest", "row")
        .group_by("subject_id")
        .agg(
            sex=pl.col("text_value").filter(pl.col("code") == codes.SEX).last(),
            age=age.drop_nulls().last(),
            stated_age=pl.when(age == HIDDEN_AGE, code=codes.BIRTH)
            .then(pl.lit(f"{HIDDEN_AGE:.0f}+"))
            .otherwise("text_value")
            .filter(age.is_not_null())
            .last(),
        )
    )
    return totals.join(traits, "subject_id", how="left")
