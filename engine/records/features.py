"""Structured features of an as-of record, computed in bulk. Each can name its events.

A feature is `family|statistic|key`. One that a case lacks has no row: it was never measured.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from engine.records import codes
from engine.records.as_of import AsOf
from engine.records.demographics import STATES_AGE, age_at
from engine.records.terminology import MEASURED
from store.shards import Kind
from store.tables import Clock

BEFORE_ARRIVAL = timedelta(hours=12)  # The emergency work-up belongs to the stay.
WITHOUT_STAY = timedelta(days=30)  # What is recent for a case that is not a stay.
LONGEST_FINDING = 60  # Characters. Longer text is prose, not a category.
MOST_CITED = 12
TEXT_MARK = " // says "  # Joins a concept to the words that it was recorded with.

_KIND, _CONCEPT, _TEXT, _VALUE = (
    pl.col(name) for name in ("kind", "concept", "text_value", "value")
)
_RECENT, _DAYS_AGO, _ORDER = pl.col("recent"), pl.col("days_ago"), pl.col("order")


@dataclass(frozen=True)
class Statistic:
    value: pl.Expr  # An aggregation of a case's events, which are in time order.
    says: str  # A template, which engine.chart.claims fills in.
    says_absent: str | None = None
    cites: pl.Expr = _ORDER  # Ranks the events, highest first.
    single: bool = False  # The value is that of the first event cited.
    among: pl.Expr = pl.lit(True)  # noqa: RUF009


@dataclass(frozen=True)
class FeatureFamily:
    events: pl.Expr
    key: pl.Expr
    statistics: Mapping[str, Statistic]
    told_with: str | None = None  # The family whose topics it shares.


class Feature(NamedTuple):
    family: str
    statistic: str
    key: str

    @classmethod
    def parse(cls, name: str) -> "Feature":
        return cls(*name.split("|", 2))

    @property
    def definition(self) -> Statistic:
        return FAMILIES[self.family].statistics[self.statistic]

    @property
    def concept(self) -> str:
        return self.key.partition(TEXT_MARK)[0]

    @property
    def topic(self) -> str:
        """Features of one topic are one piece of evidence to a reader."""
        return f"{FAMILIES[self.family].told_with or self.family}|{self.concept}"


def _present(says: str, says_absent: str | None = None) -> dict[str, Statistic]:
    return {"any": Statistic(pl.lit(1.0), says, says_absent)}


def _count(says: str, says_absent: str, among: pl.Expr) -> Statistic:
    return Statistic(among.sum().replace(0, None), says, says_absent, among=among)


def _mean_between(hours_ago: tuple[int, int], period: str) -> Statistic:
    within = (_DAYS_AGO * 24).is_between(*hours_ago, closed="left")
    mean = _SEVERAL.then(_VALUE.filter(within).mean())
    return Statistic(mean, f"{{name}} averaged {{amount}} {period}", among=within)


def _last_value(among: pl.Expr) -> pl.Expr:
    return pl.when(among).then(_VALUE).last(ignore_nulls=True)


def _with_text(key: pl.Expr) -> pl.Expr:
    return pl.concat_str(key, _TEXT.str.to_lowercase(), separator=TEXT_MARK, ignore_nulls=True)


_AGE = age_at(pl.col("prediction_time"))
_IS_RESULT = pl.any_horizontal(kind == _KIND for kind in MEASURED)  # Faster than `is_in`.
_IS_MEASURED = _IS_RESULT & _VALUE.is_not_null()
_IS_ARRIVAL = _KIND == Kind.ARRIVAL
_IS_CODED = (_KIND == Kind.DIAGNOSIS) | (_KIND == Kind.PROCEDURE) | (_KIND == Kind.MEDICATION)
_SEVERAL = pl.when(pl.len() > 1)
FAMILIES = {
    "age": FeatureFamily(
        STATES_AGE,
        pl.lit(codes.AGE),
        {"years": Statistic(_AGE.drop_nulls().last().floor(), "Age {value}")},
    ),
    "sex": FeatureFamily(_CONCEPT == codes.SEX, _with_text(_CONCEPT), _present("Sex: {text}")),
    "stay": FeatureFamily(
        _IS_ARRIVAL & (pl.col("time") == pl.col("start")),
        _CONCEPT,
        {"days": Statistic(_DAYS_AGO.max().round(1), "{name} of {value} day{s}")},
    ),
    "setting": FeatureFamily(
        _IS_ARRIVAL & _RECENT & (pl.col("time") != pl.col("start")),
        _CONCEPT,
        _present("{name} as part of this stay", "No {lower} as part of this stay"),
    ),
    "arrival": FeatureFamily(
        _IS_ARRIVAL & _RECENT & _TEXT.is_not_null(),
        _with_text(_CONCEPT),
        _present("{name}: {text}"),
    ),
    "departure": FeatureFamily(
        (_KIND == Kind.DEPARTURE) & _RECENT & _TEXT.is_not_null(),
        _with_text(_CONCEPT),
        _present("{name} ended with: {text}"),
    ),
    "use": FeatureFamily(
        _IS_ARRIVAL & ~_RECENT,
        _CONCEPT,
        {
            "ever": _count("{name}: {times} before", "No earlier {lower} on record", ~_RECENT),
            "year": _count(
                "{name}: {times} in the past year", "No {lower} in the past year", _DAYS_AGO <= 365
            ),
            "quarter": _count(
                "{name}: {times} in the past 90 days",
                "No {lower} in the past 90 days",
                _DAYS_AGO <= 90,
            ),
            "since": Statistic(
                _DAYS_AGO.min().floor(),
                "Last {lower} began {value} day{s} before",
                "No earlier {lower} on record",
            ),
        },
    ),
    "coded": FeatureFamily(_IS_CODED & _RECENT, _CONCEPT, _present("{name}")),
    "main": FeatureFamily(
        (_KIND == Kind.DIAGNOSIS) & _RECENT & (pl.col("numeric_value") == 1),
        _CONCEPT,
        _present("Main diagnosis: {name}"),
        told_with="coded",
    ),
    "history": FeatureFamily(
        _IS_CODED & ~_RECENT,
        _CONCEPT,
        {"times": Statistic(pl.col("time").n_unique(), "{name}: recorded {times} before")},
        told_with="coded",
    ),
    "breadth": FeatureFamily(
        _IS_CODED,
        _KIND,
        {
            "recent": Statistic(
                _CONCEPT.filter(_RECENT).n_unique(),
                "Distinct {key} codes in this episode: {value}",
                among=_RECENT,
            ),
            "ever": Statistic(_CONCEPT.n_unique(), "Distinct {key} codes on record: {value}"),
        },
    ),
    "measured": FeatureFamily(
        _IS_MEASURED & _RECENT,
        _CONCEPT,
        {
            "last": Statistic(_VALUE.last(), "{name} {amount}", single=True),
            "lowest": Statistic(
                _SEVERAL.then(_VALUE.min()),
                "Lowest {lower}: {amount}",
                cites=-_VALUE,
                single=True,
            ),
            "highest": Statistic(
                _SEVERAL.then(_VALUE.max()),
                "Highest {lower}: {amount}",
                cites=_VALUE,
                single=True,
            ),
            "mean": Statistic(_SEVERAL.then(_VALUE.mean()), "{name} averaged {amount}"),
            "change": Statistic(
                _SEVERAL.then(_VALUE.last() - _VALUE.first()),
                "{name} {change}",
                cites=(_ORDER.min() == _ORDER) | (_ORDER.max() == _ORDER),
            ),
            "spread": Statistic(_SEVERAL.then(_VALUE.std()), "{name} varied by about {amount}"),
            "half_day": _mean_between((0, 12), "in the last 12 hours"),
            "day": _mean_between((0, 24), "in the last day"),
            "day_before": _mean_between((24, 48), "the day before"),
            "count": Statistic(_SEVERAL.then(pl.len()), "{name} measured {times}"),
        },
    ),
    "earlier": FeatureFamily(
        _IS_MEASURED & ~_RECENT,
        _CONCEPT,
        {
            "last": Statistic(_VALUE.last(), "Earlier {lower} {amount}", single=True),
            "mean": Statistic(_VALUE.mean(), "Earlier {lower} averaged {amount}"),
        },
        told_with="measured",
    ),
    "shift": FeatureFamily(
        _IS_MEASURED,
        _CONCEPT,
        {
            "change": Statistic(
                _last_value(_RECENT) - _last_value(~_RECENT),
                "{name} {change} since before this episode",
                cites=_RECENT.is_last_distinct(),
            )
        },
        told_with="measured",
    ),
    "finding": FeatureFamily(
        _IS_RESULT
        & _RECENT
        & pl.col("numeric_value").is_null()
        & (_TEXT.str.len_chars() <= LONGEST_FINDING).fill_null(True),
        _with_text(_CONCEPT),
        _present("{name}: {text}"),
    ),
}


def features(record: AsOf) -> pl.DataFrame:
    """`case`, `feature` and `value`, for every feature that a case has."""
    events = placed(record).lazy()
    parts = [
        events.filter(family.events)
        .group_by("case", key=family.key)
        .agg(
            **{
                f"{name}|{key}|": each.value.cast(pl.Float32)
                for key, each in family.statistics.items()
            }
        )
        .unpivot(index=["case", "key"])
        .drop_nulls()
        .select("case", feature=pl.col("variable") + pl.col("key"), value="value")
        for name, family in FAMILIES.items()
    ]
    return pl.concat(parts).filter(pl.col("value").is_finite()).collect()


def events_behind(record: AsOf, wanted: pl.DataFrame) -> pl.DataFrame:
    """Add lists of `event_id` and `version`, most telling first, to `case` and `feature`."""
    parts = pl.col("feature").str.splitn("|", 3).struct.rename_fields(Feature._fields)
    asked = wanted.select("case", "feature", parts.struct.unnest())
    events = placed(record).lazy()
    found = [pl.LazyFrame(schema=wanted.select("case", "feature").schema)]
    for (name, statistic), cases in asked.group_by("family", "statistic"):
        family = FAMILIES[name]
        definition = family.statistics[statistic]
        ranked = pl.col("event_id", "version").sort_by(definition.cites, _ORDER, descending=True)
        found.append(
            events.filter(family.events, definition.among)
            .with_columns(key=family.key)
            .join(cases.lazy(), ["case", "key"])
            .group_by("case", "feature")
            .agg(ranked.head(1 if definition.single else MOST_CITED))
        )
    cited = pl.concat(found, how="diagonal").collect()
    return wanted.join(cited, ["case", "feature"], how="left", maintain_order="left")


def placed(record: AsOf) -> pl.DataFrame:
    """The events, with whether each belongs to the case's own episode and how long ago it was."""
    moment, start, clock = pl.col("prediction_time"), pl.col("start"), pl.col("clock")
    cases = record.cases.select(
        "start",
        has_durations=clock != Clock.ORDERED,
        recent_from=pl.when(clock == Clock.ORDERED)
        .then(moment.dt.truncate("1s"))
        .otherwise(pl.coalesce(start - BEFORE_ARRIVAL, moment - WITHOUT_STAY)),
    )
    days_ago = (moment - pl.col("time")).dt.total_seconds() / 86_400
    return record.events.hstack(cases[record.events["case"]]).with_columns(
        order=pl.int_range(pl.len()),
        recent=(pl.col("time") >= pl.col("recent_from")).fill_null(True),
        days_ago=pl.when("has_durations").then(days_ago),
    )
