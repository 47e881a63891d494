"""What happened when: a period of one patient's record, as lanes, stays and trends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from engine.chart import events, published, wording
from engine.chart.brief import ROUTING
from engine.chart.events import Entry
from engine.chart.patients import Chart
from engine.records import codes
from engine.records.codes import Setting
from engine.records.features import BEFORE_ARRIVAL
from engine.records.measurements import PREFIX
from engine.records.stays import encounters, stays
from engine.records.tasks import load_tasks
from store.shards import EPOCH, TIME, Kind
from store.tables import Clock, Status

LANES: dict[str, str] = {
    Kind.DIAGNOSIS: "Diagnoses",
    Kind.PROCEDURE: "Procedures",
    Kind.MEDICATION: "Medications",
    Kind.LAB: "Labs",
    Kind.VITAL: "Vital signs",
    Kind.OBSERVATION: "Other findings",
    Kind.NOTE: "Notes",
}
MARKS_PER_LANE = 120
NAMES_PER_MARK = 6
POINTS_PER_TREND = 600
_TIME = pl.col("time")


@dataclass(frozen=True)
class Period:
    label: str
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class Trend:
    name: str
    unit: str
    low: float | None
    high: float | None
    points: pl.DataFrame  # `x`, `value`, `event_id`, and `side`: -1 below the range, 1 above it.
    count: int  # Of all values. A long series is drawn by the extremes of each stretch.


def periods(chart: Chart) -> list[Period]:
    """The whole record, then each hospital stay, the latest first."""
    found = [Period("Whole record")]
    if chart.clock is not Clock.CALENDAR:
        return found
    admissions = stays(encounters(events.current(chart)), [Setting.INPATIENT]).reverse()
    for start, end in admissions.select("start", "end").rows():
        until = f"to {wording.day(end, chart.clock)}" if end else "and still open"
        label = f"Stay from {wording.day(start, chart.clock)} {until}"
        found.append(Period(label, start - BEFORE_ARRIVAL, end and end + BEFORE_ARRIVAL))
    return found


@dataclass(frozen=True)
class Timeline:
    """Positions are in `x`: dates, hours of the stay, or the number of the visit."""

    chart: Chart
    period: Period

    @property
    def axis_title(self) -> str:
        titles = {
            Clock.ELAPSED: "Hour of the stay",
            Clock.ORDERED: "Visit, in order (the source has no dates)",
        }
        return titles.get(self.chart.clock, "")

    @cached_property
    def events(self) -> pl.DataFrame:
        is_dated = _TIME.is_not_null() & (pl.col("kind") != Kind.BIRTH)
        return (
            events.current(self.chart)
            .filter(is_dated, self._within(_TIME))
            .with_columns(x=self._x(_TIME))
        )

    @property
    def has_only_dates(self) -> bool:
        return self.events["precision"].null_count() == 0

    @cached_property
    def marks(self) -> pl.DataFrame:
        """Events that are close in time, as one mark: `lane`, `x`, `count`, `names`, `ids`."""
        since = (_TIME - _TIME.min()).dt.total_seconds()
        return (
            self.events.with_columns(slot=since * MARKS_PER_LANE // (since.max() + 1))
            .filter(pl.col("kind").is_in(list(LANES)))
            .group_by("slot", lane=pl.col("kind").replace_strict(LANES))
            .agg(
                pl.col("x").first(),
                count=pl.len(),
                names=pl.col("name").unique(maintain_order=True).head(NAMES_PER_MARK),
                ids="event_id",
            )
            .sort("x", "lane")
        )

    @cached_property
    def visits(self) -> pl.DataFrame:
        """`name`, `setting`, `from`, `to` and `is_open` of the encounters in the period."""
        everything = events.current(self.chart)
        reach = pl.coalesce("end", pl.lit(everything["time"].max()))
        is_open = pl.col("end").is_null() & (
            pl.col("start") == pl.col("start").max().over("setting")
        )
        stop = pl.when(pl.col("end").is_not_null() | is_open).then(reach).otherwise("start")
        return (
            encounters(everything.filter(~pl.col("closed")))
            .with_columns(stop=stop, is_open=is_open)
            .filter(self._within(pl.col("start")) | self._within(pl.col("stop")))
            .select(
                "setting",
                "is_open",
                "disposition",
                name=pl.col("setting").replace(codes.NAMES),
                **{"from": self._x(pl.col("start")), "to": self._x(pl.col("stop"))},
            )
        )

    @cached_property
    def moments(self) -> pl.DataFrame:
        """`label` and `x` of the death, and of each question's latest prediction in the period."""
        view, found = self.chart.view, []
        for task in load_tasks(view).values():
            cases = published.assessments(self.chart, task.name).values()
            title = "New diagnoses" if task.method == ROUTING else task.title
            assessed = (case for case in cases if case.status is not Status.NOT_APPLICABLE)
            found += [(title, case.prediction_time) for case in assessed]
        latest = (
            pl.DataFrame(found, {"title": pl.String, "time": TIME}, orient="row")
            .filter(self._within(_TIME))
            .group_by("title", maintain_order=True)
            .agg(_TIME.max())
            .group_by("time")
            .agg(label=pl.col("title").str.join(" · ") + " assessed")
        )
        died = self.events.filter(kind=Kind.DEATH).select("time", label=pl.lit("Died")).tail(1)
        return pl.concat([latest, died]).sort("time", "label").select("label", x=self._x(_TIME))

    @cached_property
    def measured(self) -> dict[str, str]:
        """Names by concept of what has values here, with well-known labs out of range first."""
        is_known_lab = pl.col("concept").str.starts_with(PREFIX) & (pl.col("kind") == Kind.LAB)
        ranked = (
            self._values.group_by("concept")
            .agg(
                pl.col("name").first(),
                is_trend=pl.col("value").n_unique() > 1,
                is_known_lab=is_known_lab.first(),
                outside=pl.col("side").abs().sum(),
            )
            .sort(
                "is_trend", "is_known_lab", "outside", "name", descending=[True, True, True, False]
            )
        )
        return dict(ranked.select("concept", "name").iter_rows())

    def trend(self, concept: str) -> Trend:
        values = self._values.filter(concept=concept)
        latest = values.row(-1, named=True)
        stretch = pl.int_range(pl.len()) * (POINTS_PER_TREND // 2) // pl.len()
        value, place = pl.col("value"), pl.int_range(pl.len())
        is_extreme = ((place == value.arg_min()) | (place == value.arg_max())).over("stretch")
        points = values.with_columns(stretch=stretch).filter(is_extreme)
        return Trend(
            latest["name"],
            wording.unit(latest["value_unit"]),
            latest["value_low"],
            latest["value_high"],
            points.select("x", "value", "event_id", "side"),
            values.height,
        )

    def matching(self, search: str = "", ids: Sequence[int] = ()) -> pl.DataFrame:
        """Events of the period, undated ones included, in time order."""
        found = events.current(self.chart).filter(self._within(_TIME))
        if ids:
            found = found.filter(pl.col("event_id").is_in(ids))
        if search:
            words = pl.concat_str("name", "code", separator=" ").str.to_lowercase()
            found = found.filter(words.str.contains(search.lower(), literal=True))
        return found

    def listing(self, found: pl.DataFrame, part: slice) -> Sequence[Entry]:
        """A part of those events in words, counted from the latest."""
        listed = found.head(found.height - part.start).tail(part.stop - part.start).reverse()
        entries = events.entries(self.chart, listed)
        if self.chart.clock is Clock.ORDERED:
            visits = listed.select(pl.when(_TIME.is_not_null()).then(self._x(_TIME))).to_series()
            entries = [
                replace(entry, when=f"visit {visit}, {entry.when}") if visit else entry
                for entry, visit in zip(entries, visits, strict=True)
            ]
        return entries

    @cached_property
    def _values(self) -> pl.DataFrame:
        value = pl.col("value")
        side = (
            pl.when(value > pl.col("value_high")).then(1).when(value < pl.col("value_low")).then(-1)
        )
        is_result = pl.col("kind").is_in([Kind.LAB, Kind.VITAL, Kind.OBSERVATION])
        is_untrue = pl.col("closed") & pl.col("valid_until").is_null()
        return self.events.filter(is_result, value.is_not_null(), ~is_untrue).with_columns(
            side=side.otherwise(0)
        )

    def _within(self, time: pl.Expr) -> pl.Expr:
        start, end = self.period.start, self.period.end
        return time.is_between(start, end or datetime.max) if start else pl.lit(True)

    def _x(self, time: pl.Expr) -> pl.Expr:
        if self.chart.clock is Clock.ELAPSED:
            return (time - EPOCH) / timedelta(hours=1)
        if self.chart.clock is Clock.ORDERED:
            visits = (
                events.current(self.chart)["time"].dt.truncate("1s").drop_nulls().unique().sort()
            )
            return pl.lit(visits).search_sorted(time.dt.truncate("1s")) + 1
        return time
