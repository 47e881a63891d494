"""Turns chosen features into evidence that points at its events."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from engine.assessment import Citation, Evidence
from engine.records.as_of import AsOf
from engine.records.features import events_behind, features

CONTEXT = r"^(age|setting|main)\||^use\|year\|inpatient$"
MOST_RESULTS = 3


def cite(record: AsOf, chosen: pl.DataFrame) -> dict[int, tuple[Evidence, ...]]:
    """Each case's evidence, from rows of `case`, `feature`, `value` and `weight`."""
    evidence: dict[int, tuple[Evidence, ...]] = defaultdict(tuple)
    record = _with_events_of(record, chosen["case"].unique().to_list())
    for row in events_behind(record, chosen).iter_rows(named=True):
        cited = zip(row.get("event_id") or (), row.get("version") or (), strict=True)
        cites = tuple(Citation(*pair) for pair in cited) if row["value"] is not None else ()
        item = Evidence(
            feature=row["feature"], value=row["value"], weight=row["weight"], cites=cites
        )
        evidence[row["case"]] += (item,)
    return evidence


def context(record: AsOf, cases: Collection[int]) -> dict[int, tuple[Evidence, ...]]:
    """What to show where no model weighs in: the outline, and the results furthest out of range."""
    if not cases:
        return defaultdict(tuple)
    record = _with_events_of(record, list(cases))
    known = features(record)
    value, low, high = pl.col("value"), pl.col("value_low"), pl.col("value_high")
    ranges = (
        record.events.drop_nulls("value")
        .group_by("case", feature="measured|last|" + pl.col("concept"))
        .agg(low.last(), high.last())
    )
    # As a multiple of the limit, so that a narrow range does not make every miss look large.
    excess = pl.max_horizontal(value / high, low / value).fill_nan(None)
    results = (
        known.join(ranges, ["case", "feature"])
        .filter(pl.col("feature").str.contains("|MEASURE/", literal=True), excess > 1.001)
        .sort(excess, "feature", descending=True)
        .group_by("case", maintain_order=True)
        .head(MOST_RESULTS)
    )
    outline = known.filter(pl.col("feature").str.contains(CONTEXT)).sort("feature")
    return cite(
        record, pl.concat([outline, results.select(known.columns)]).with_columns(weight=0.0)
    )


def _with_events_of(record: AsOf, cases: list[int]) -> AsOf:
    return replace(record, events=record.events.filter(pl.col("case").is_in(cases)))
