"""When a stored event happened, and from when until when each of its versions was known."""

import polars as pl

from engine.records.codes import Setting
from store.shards import TIME, Anchor, Kind, latest_versions

_SPANS = {"day": "1d", "month": "1mo", "year": "1y"}
_EVENT = ["subject_id", "event_id"]
_ENCOUNTER = ["subject_id", "encounter_id"]


def last_instant(at: pl.Expr, precision: pl.Expr) -> pl.Expr:
    """The end of the day, month or year that a vague time stands for; else the time itself."""
    span = precision.replace_strict(_SPANS, default=None, return_dtype=pl.String)
    return pl.coalesce(at.dt.offset_by(span) - pl.duration(microseconds=1), at)


def current_events(versions: pl.DataFrame) -> pl.DataFrame:
    """Each event that stands, as it was last written."""
    return anchored(latest_versions(versions).filter(~pl.col("retracted")))


def anchored(versions: pl.DataFrame) -> pl.DataFrame:
    """Make events wait for the point of their encounter that they are anchored to.

    While a stay is open, what waits for its end is not available. An event whose encounter
    the source never describes keeps its own times. One that names no encounter, such as an
    era, waits for the hospital stay that it falls in.
    """
    if versions["anchor"].null_count() == versions.height:
        return versions
    points = (
        latest_versions(versions.filter(pl.col("kind").is_in([Kind.ARRIVAL, Kind.DEPARTURE])))
        .filter(~pl.col("retracted"))
        .sort("available_at")
        .unique([*_ENCOUNTER, "kind"], keep="last")
    )
    awaited = (
        points.select(_ENCOUNTER)
        .unique()
        .join(pl.DataFrame({"anchor": [anchor.value for anchor in Anchor]}), how="cross")
        .join(points, left_on=[*_ENCOUNTER, "anchor"], right_on=[*_ENCOUNTER, "kind"], how="left")
        .select(
            "subject_id",
            "anchor",
            awaited="encounter_id",
            waits=True,
            point_time="time",
            point_precision="precision",
            point_available="available_at",
        )
    )
    is_undated = pl.col("time").is_null()
    reached = pl.when(pl.col("point_available").is_not_null())
    places = versions["anchor"].is_not_null().arg_true()
    waiting = versions.select(*_ENCOUNTER, "anchor", "time", "precision", "available_at")[places]
    times = (
        waiting.lazy()
        .with_columns(_awaited_encounter(waiting, points))
        .join(awaited.lazy(), ["subject_id", "awaited", "anchor"], "left", maintain_order="left")
        .select(
            time=pl.coalesce("time", "point_time"),
            precision=pl.when(is_undated).then("point_precision").otherwise("precision"),
            available_at=pl.when("waits")
            .then(reached.then(pl.max_horizontal("available_at", "point_available")))
            .otherwise("available_at"),
        )
        .collect(engine="in-memory")
    )
    return versions.with_columns(versions[each.name].scatter(places, each) for each in times)


def _awaited_encounter(versions: pl.DataFrame, points: pl.DataFrame) -> pl.Series:
    """Each event's own encounter, or else the last stay to begin before it. That may be over."""
    own = versions["encounter_id"].alias("awaited")
    loose = (
        versions.select("subject_id", "available_at", "anchor", "encounter_id")
        .with_row_index()
        .filter(pl.col("encounter_id").is_null(), anchor=Anchor.DEPARTURE)
        .drop_nulls("available_at")
    )
    if loose.is_empty():
        return own
    end = pl.col("end")
    outer_stays = (
        points.filter(code=Setting.INPATIENT)
        .group_by("subject_id", stay="encounter_id")
        .agg(
            start=pl.col("time").filter(kind=Kind.ARRIVAL).min(),
            end=pl.col("available_at").filter(kind=Kind.DEPARTURE).max(),
        )
        .drop_nulls("start")
        .sort("start", "stay")
        .filter(end.is_null() | (end == end.cum_max().over("subject_id")))
    )
    placed = (
        loose.sort("available_at")
        .join_asof(
            outer_stays,
            left_on="available_at",
            right_on="start",
            by="subject_id",
            check_sortedness=False,
        )
        .sort("index")
    )
    return own.scatter(placed["index"], placed["stay"])


def with_visibility(versions: pl.DataFrame) -> pl.DataFrame:
    """Add `visible_from` and `visible_until`, and drop the versions that are never visible."""
    visible = (
        anchored(versions)
        .filter(~pl.col("retracted"), pl.col("available_at").is_not_null())
        .with_columns(visible_from=pl.max_horizontal("available_at", "revised_at"))
    )
    revisions = versions.filter(pl.col("revised_at").is_not_null())
    if revisions.is_empty():
        return visible.with_columns(visible_until=pl.lit(None, TIME))
    # A version gives way as soon as any later one takes effect.
    replaced = (
        versions.select(*_EVENT, "ingest")
        .join(revisions.select(*_EVENT, "revised_at", later="ingest"), _EVENT)
        .filter(pl.col("later") > pl.col("ingest"))
        .group_by(*_EVENT, "ingest")
        .agg(visible_until=pl.col("revised_at").min())
    )
    return visible.join(replaced, [*_EVENT, "ingest"], how="left", maintain_order="left")
