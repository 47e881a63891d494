"""Decides, for a group of patients, which incoming events are new, amended or already held."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from engine.hashing import row_hash
from engine.ingest.copies import copied_lines
from engine.ingest.staging import row_id
from store.shards import TIME, latest_versions

EVENT = ["subject_id", "event_id"]
ROW = ["subject_id", "row_id"]


@dataclass(frozen=True)
class Decision:
    versions: pl.DataFrame  # To be stored.
    verdicts: pl.DataFrame  # `file`, `row`, `verdict` and `reason` for each source row.


def decide(
    staged: pl.DataFrame, stored: pl.DataFrame, revised_at: datetime, gone: pl.Expr, late: pl.Expr
) -> Decision:
    """Compare staged events with stored versions.

    `revised_at` dates a change that the source does not date. `gone` picks the stored events
    that are retracted if no staged row repeats them, and `late` the new events of known patients
    that an earlier extract would have held, had they been available at their own time.
    """
    staged = _identified(staged)
    latest = latest_versions(stored).with_columns(row_id=row_id(pl.col("event_id"), pl.col("part")))
    refused = pl.concat([_conflicts(staged), _orphans(staged, latest)]).unique("line", keep="first")
    standing = staged.filter(~pl.col("line").is_in(refused["line"].implode()))
    if standing["event_id"].n_unique() < standing.height:
        standing = standing.unique(EVENT, keep="first", maintain_order=True)
    if (copies := copied_lines(standing, latest, gone)).len():
        standing = standing.filter(~pl.col("line").is_in(copies.implode()))

    if latest.is_empty():
        fresh = standing.with_columns(revised_at=pl.lit(None, TIME))
        versions, amended = fresh, fresh["line"].clear()
    else:
        compared = _compared(standing, stored, latest, revised_at)
        fresh = compared.filter(pl.col("version").ne_missing(pl.col("held_version")))
        dropped = _dropped(compared, staged, latest, revised_at, gone)
        fresh = _with_replacements(fresh, dropped, revised_at)
        versions = pl.concat([fresh, dropped], how="diagonal")
        amended = versions.filter(pl.col("revised_at").is_not_null())["line"].drop_nulls()
        is_late = late & pl.col("subject_id").is_in(latest["subject_id"].unique().implode())
        versions = versions.with_columns(
            revised_at=pl.coalesce("revised_at", pl.when(is_late).then(pl.lit(revised_at, TIME)))
        )

    line = pl.col("line")
    verdict = (
        pl.when(pl.col("reason").is_not_null())
        .then(pl.lit("quarantined"))
        .when(line.is_in(amended.implode()))
        .then(pl.lit("amended"))
        .when(line.is_in(fresh["line"].implode()))
        .then(pl.lit("new"))
        .otherwise(pl.lit("duplicate"))
    )
    rows = staged.select("line", "file", "row").unique("line").join(refused, "line", how="left")
    return Decision(versions, rows.select("file", "row", "reason", verdict=verdict))


def retraction(events: pl.DataFrame, revised_at: pl.Expr) -> pl.DataFrame:
    """The versions that take stored events back."""
    return events.with_columns(
        retracted=True, revised_at=revised_at.cast(TIME), version=row_hash("version")
    )


def _identified(staged: pl.DataFrame) -> pl.DataFrame:
    """An event without a key is its content, and how often its file has had that content."""
    own_id = pl.col("row_id")
    if staged["row_id"].has_nulls():
        # Few events repeat, and numbering only those is several times faster.
        repeated = staged.with_row_index().filter(pl.col("version").is_duplicated())
        numbers = pl.int_range(pl.len()).over("file", "version", "part", order_by="line")
        occurrence = pl.zeros(staged.height, pl.Int64, eager=True).scatter(
            repeated["index"], repeated.select(numbers).to_series()
        )
        own_id = pl.coalesce(own_id, row_hash("table", "version", pl.lit(occurrence)))
    return staged.with_columns(row_id=own_id, keyless=pl.col("row_id").is_null()).with_columns(
        event_id=row_id(pl.col("row_id"), pl.col("part"))
    )


def _conflicts(staged: pl.DataFrame) -> pl.DataFrame:
    """Of rows that share a key and disagree, the one that was written last stands."""
    is_shared = pl.col("row_id").is_duplicated()
    shared = staged.select("row_id", "line").filter(is_shared).unique().filter(is_shared)
    rivals = (
        staged.filter(pl.col("row_id").is_in(shared["row_id"].implode()))
        .group_by(*ROW, "line")
        .agg(pl.col("recorded_at").max(), content=pl.col("version").sort())
        .sort("recorded_at", "line")
    )
    loses = pl.col("content") != pl.col("content").last().over(ROW)
    reason = pl.lit("a later row of this extract has the same id and other content")
    return rivals.filter(loses).select("line", reason=reason)


def _orphans(staged: pl.DataFrame, latest: pl.DataFrame) -> pl.DataFrame:
    """Events that only their encounter can date, when nothing is known of that encounter."""
    key = ["subject_id", "encounter_id"]
    encounters = pl.concat(
        events.filter(pl.col("kind").is_in(["arrival", "departure"])).select(key)
        for events in (staged, latest)
    )
    waiting = staged.filter(pl.col("anchor").is_not_null(), pl.col("time").is_null())
    reason = pl.lit("has no time, and its encounter is in neither the extract nor the workspace")
    return waiting.join(encounters, key, how="anti").select("line", reason=reason)


def _compared(
    staged: pl.DataFrame, stored: pl.DataFrame, latest: pl.DataFrame, revised_at: datetime
) -> pl.DataFrame:
    """Staged events beside the versions held, without rows that the source has since rewritten."""
    held = latest.select(
        *EVENT, held_version="version", held_since="available_at", held_revised="revised_at"
    )
    compared = staged.join(held, EVENT, how="left")
    written_by = pl.max_horizontal("recorded_at", pl.lit(revised_at, TIME))
    is_older = (pl.col("recorded_at") < pl.col("held_since")) | (
        written_by < pl.col("held_revised")
    )
    outdated = compared.filter(is_older).join(stored, [*EVENT, "version"], how="semi")
    is_dated = pl.col("recorded_at") > pl.col("held_since")
    when_made = pl.when(is_dated).then("recorded_at").otherwise(revised_at)
    return compared.join(outdated, "line", how="anti").with_columns(
        revised_at=pl.when(pl.col("held_version").is_not_null()).then(when_made).cast(TIME)
    )


def _with_replacements(
    fresh: pl.DataFrame, dropped: pl.DataFrame, revised_at: datetime
) -> pl.DataFrame:
    """A row without a key is amended by a snapshot that has another value in its place."""
    place = ["subject_id", "table", "code", "time"]
    vacated = dropped.select(*place, replaces=True).unique()
    when_replaced = pl.when("replaces", "keyless").then(pl.lit(revised_at, TIME))
    return (
        fresh.join(vacated, place, how="left")
        .with_columns(revised_at=pl.coalesce("revised_at", when_replaced))
        .drop("replaces")
    )


def _dropped(
    compared: pl.DataFrame,
    staged: pl.DataFrame,
    latest: pl.DataFrame,
    revised_at: datetime,
    gone: pl.Expr,
) -> pl.DataFrame:
    """Retract what an amended row no longer says, and what a snapshot no longer holds."""
    unsaid = latest.filter(~pl.col("retracted")).join(compared, EVENT, how="anti")
    rows = compared.group_by(ROW).agg(
        pl.col("line", "file", "row").first(), pl.col("recorded_at").max()
    )
    of_amended_rows = unsaid.drop("file", "row").join(rows, ROW)
    is_dated = pl.col("recorded_at") > pl.col("available_at")
    of_missing_rows = unsaid.filter(gone).join(staged, ROW, how="anti")
    return pl.concat(
        [
            retraction(
                of_amended_rows, pl.when(is_dated).then("recorded_at").otherwise(revised_at)
            ),
            retraction(of_missing_rows, pl.lit(revised_at)),
        ],
        how="diagonal",
    )
