"""Finds events that cannot be right. They are kept, counted and marked on screen."""

from datetime import timedelta

import polars as pl

from engine.records.timing import last_instant
from store.shards import Kind

# Results, coding and the discharge itself are entered for a while after a death.
AFTER_DEATH = timedelta(days=2)


def with_problems(events: pl.DataFrame) -> pl.DataFrame:
    """Add `problem` to current, interpreted events: null, or what is wrong."""
    kind, time = pl.col("kind"), pl.col("time")
    lives = (
        events.filter(kind.is_in([Kind.BIRTH, Kind.DEATH]))
        .group_by("subject_id")
        .agg(
            born=time.filter(kind == Kind.BIRTH).min(),
            died=last_instant(time, pl.col("precision")).filter(kind == Kind.DEATH).max(),
        )
    )
    arrivals = (
        events.filter(kind == Kind.ARRIVAL)
        .group_by("subject_id", "encounter_id", "kind")
        .agg(arrived=time.min())
        .with_columns(kind=pl.lit(Kind.DEPARTURE.value))
    )
    grace = pl.when(kind == Kind.ARRIVAL).then(timedelta(0)).otherwise(AFTER_DEATH)
    problems = {
        "impossible value": pl.col("impossible"),
        "after death": time > pl.col("died") + grace,
        "before birth": (kind != Kind.BIRTH)
        & (pl.col("available_at") < pl.col("born"))
        & time.is_not_null(),
        "ends before it starts": (pl.col("end_time") < time)
        | (pl.col("available_at") < pl.col("arrived")),
    }
    named = (pl.when(holds).then(pl.lit(problem)) for problem, holds in problems.items())
    problem = (
        events.lazy()
        .join(lives.lazy(), "subject_id", how="left", maintain_order="left")
        .join(
            arrivals.lazy(),
            ["subject_id", "encounter_id", "kind"],
            how="left",
            maintain_order="left",
        )
        .select(problem=pl.coalesce(named))
        .collect(engine="in-memory")
    )
    return events.hstack(problem)  # Through the joins, every column would be copied twice.
