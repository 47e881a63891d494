"""Planted faults are found and named, and clean data raises nothing."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from engine.evaluation import feeds
from engine.evaluation.groups import judge_groups
from engine.evaluation.monitoring import over_time
from engine.evaluation.performance import Cases, performance
from engine.evaluation.pooling import with_periods
from engine.evaluation.stored import FEEDS, Estimate, Input
from store.tables import Clock, FollowUp, Source

START, END = datetime(2023, 1, 1), datetime(2025, 1, 1)
CHANGE = datetime(2024, 10, 1)
IS_LATE = pl.col("date") >= CHANGE
USUAL = dict.fromkeys(FEEDS, 0.0) | {"lab": 0.95, "note": 0.6}
INPUTS = [
    Input(concept=name, feed="lab", name=name, unit="mg/dL", share=0.9, median=1)
    for name in ("Creatinine", *(f"Test {n}" for n in range(12)))
]


def source(name="ward", clock=Clock.CALENDAR):
    return Source(name=name, clock=clock, follow_up=FollowUp.EXTRACT, data_end=END)


def ward(seed, size=3000):
    """A sound model's cases. Patients return, and keep their traits, results and luck."""
    random = np.random.default_rng(seed)
    patient = (size * random.random(size) ** 1.5).astype(int)

    def kept(values):
        return values[patient]

    risk = expit(kept(random.normal(-2, 1, size)) + random.normal(0, 0.4, size))
    days = (kept(random.uniform(0, 731, size)) + random.exponential(30, size)) % 731
    luck = np.where(random.random(size) < 0.5, kept(random.random(size)), random.random(size))
    rows = {"patient": patient, "subject_id": patient, "label": luck < risk, "flagged": risk > 0.2}
    rows |= {"date": [START + timedelta(days=day) for day in days]}
    rows["baseline"] = risk ** random.uniform(0.6, 1.4, size)
    rows["probability"] = np.where(random.random(size) < 0.01, np.nan, risk)
    rows["years"] = kept(random.uniform(18, 95, size))
    shares = {"Age": [0.3, 0.4, 0.3], "Race": [0.6, 0.25, 0.1, 0.05], "Ethnicity": [0.8, 0.2]}
    for by, own in (shares | {"Site": [0.5, 0.5]}).items():
        rows[by] = kept(random.choice(list("abcd")[: len(own)], size, p=own))
    rows["Sex"] = kept(random.choice(["female", "male"], size))
    rows |= {feed: random.random(size) < share for feed, share in USUAL.items()}
    for each in INPUTS:
        values = np.exp(kept(random.normal(0, 0.5, size)) + random.normal(0, 0.2, size))
        is_there = rows["lab"] & (random.random(size) < 0.9)
        rows[f"input {each.concept}"] = np.where(is_there, values, np.nan)
    return (
        pl.DataFrame(rows)
        .fill_nan(None)
        .with_columns(start="date", source=pl.lit("ward"), load=1, undecided=False)
        .with_columns(is_new=pl.col("date") >= datetime(2024, 4, 1))
    )


def validated(rows):
    rows = with_periods(rows, 11, by_outcomes=True).with_columns(Period="period")
    cases = Cases(rows, 0.15)
    return judge_groups(cases, performance(cases, 11), 11)[1]


def monitored(rows, clock=Clock.CALENDAR, own="probability"):
    overall = SimpleNamespace(
        rate=Estimate(0.15, 0, 1), model=SimpleNamespace(auroc=Estimate(0.76, 0, 1))
    )
    validation = SimpleNamespace(smallest_group=11, overall=overall, inputs=INPUTS)
    faults = list(feeds.outages(rows, source(clock=clock), USUAL, 11))
    return over_time(rows.with_columns(own=own), validation, faults)


def planted(rows, where, **columns):
    return rows.with_columns(
        pl.when(where).then(value).otherwise(name).alias(name) for name, value in columns.items()
    )


@pytest.mark.parametrize("seed", range(3))
def test_clean_data_raise_nothing_however_often_they_are_looked_at(seed):
    rows = ward(seed)
    assert validated(rows) == []
    for month in (5, 8, 12):
        found = monitored(rows.filter(pl.col("date") < datetime(2024, month, 9)))
        assert (found.findings, found.faults) == ([], [])
    assert feeds.silence(rows["date"], source()) is None


def test_a_group_whose_estimates_are_too_low_is_named():
    rows = planted(ward(0), pl.col("Race") == "c", probability=pl.col("probability") / 3)
    (finding,) = validated(rows)
    assert finding.startswith("Race c: the estimates are too low.")


def test_a_group_that_is_ranked_at_chance_is_named():
    shuffled = pl.col("probability").shuffle(seed=0)
    findings = validated(planted(ward(0), pl.col("Ethnicity") == "b", probability=shuffled))
    assert any(each.startswith("Ethnicity b: the model ranks") for each in findings)


def test_a_group_that_goes_wrong_only_after_training_is_named():
    is_planted = pl.col("is_new") & (pl.col("Race") == "b")
    rows = planted(ward(0), is_planted, label=pl.col("label") | (pl.col("years") < 40))
    named = "Since training, race b: the estimates are too low."
    assert any(each.startswith(named) for each in monitored(rows).findings)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"input Creatinine": pl.col("input Creatinine") * 1.5}, "Drift in creatinine since Oct"),
        ({"input Creatinine": None}, "Drift in creatinine on record since Oct 2024: 0%"),
        ({"probability": pl.col("probability") ** 0.7}, "Drift in the estimate since Oct 2024"),
        (
            {"probability": pl.when(pl.int_range(pl.len()) % 5 > 0).then("probability")},
            "Drift in abstention since Oct 2024",
        ),
        ({"label": pl.col("label") | (pl.col("Race") == "b")}, "Since Oct 2024: the estimates"),
    ],
)
def test_a_drift_is_named_with_its_start(change, named):
    findings = monitored(planted(ward(1), IS_LATE, **change)).findings
    assert any(each.startswith(named) for each in findings), findings
    assert not any("test" in each for each in findings)


def test_a_feed_that_stops_is_one_fault_within_days():
    stop = END - timedelta(days=3)
    gone = {f"input {each.concept}": None for each in INPUTS}
    for since in (stop, CHANGE):
        found = monitored(planted(ward(2), pl.col("date") >= since, lab=False, **gone))
        (fault,) = found.faults
        assert fault.message.startswith("Lab results from ward are missing since")
        assert abs(fault.times[0] - since) <= timedelta(days=1)
        assert found.findings == []


def test_a_feed_that_came_back_is_a_past_fault():
    in_march = pl.col("date").dt.truncate("1mo") == datetime(2024, 3, 1)
    (fault,) = monitored(planted(ward(2), in_march, note=False)).faults
    assert (fault.feed, fault.is_ongoing) == ("note", False)
    assert fault.times[1] - fault.times[0] < timedelta(days=35)


@pytest.mark.parametrize("one_in", [2, 3, 4])
def test_one_sites_lost_feed_is_one_fault_that_lasts(one_in):
    is_north = pl.col("patient") % one_in == 0
    rows = ward(2).with_columns(Site=pl.when(is_north).then(pl.lit("north")).otherwise("source"))
    (fault,) = monitored(planted(rows, is_north & IS_LATE, lab=False)).faults
    assert (fault.site, fault.feed, fault.is_ongoing) == ("north", "lab", True)
    assert abs(fault.times[0] - CHANGE) <= timedelta(days=5)


def test_a_site_that_never_had_a_feed_has_not_lost_it():
    is_clinic = pl.col("patient") % 10 == 0
    rows = planted(ward(2), is_clinic, Site=pl.lit("clinic"), note=False)
    assert monitored(rows).faults == []


def test_a_past_fault_does_not_hide_a_later_drift():
    in_march = pl.col("date").dt.truncate("1mo") == datetime(2023, 3, 1)
    thinned = IS_LATE & (pl.col("patient") % 2 == 0)
    found = monitored(planted(ward(2), in_march | thinned, note=False))
    assert any(each.startswith("Drift in notes on record") for each in found.findings)


def test_a_version_is_not_blamed_for_the_scores_of_an_earlier_one():
    rows = planted(ward(1).with_columns(own="probability"), IS_LATE, probability=pl.col("own") / 4)
    assert monitored(rows).findings
    assert monitored(rows, own="own").findings == []


def test_without_dates_a_load_is_compared_with_those_before():
    rows = ward(3).with_columns(load=1 + IS_LATE, is_new=IS_LATE, date=pl.lit(None, pl.Datetime))
    rows = planted(rows, pl.col("is_new"), note=False, years=pl.col("years") + 20)
    found = monitored(rows, Clock.ELAPSED)
    assert list(found.traffic) == ["load 1", "load 2"]
    assert [each.split(":")[0] for each in found.findings] == ["Drift in age since load 2"]
    assert [(fault.feed, fault.loads[1]) for fault in found.faults] == [("note", 2)]


def test_outcomes_that_come_early_are_not_counted_before_the_rest():
    is_waiting = IS_LATE & ~pl.col("label")
    found = monitored(planted(ward(4), is_waiting, label=None, undecided=True))
    assert (list(found.outcomes)[-1], found.findings) == ("Sep 2024", [])
    assert found.waiting == ward(4).filter(IS_LATE).height


def test_a_source_that_stops_is_named():
    silent = feeds.silence(ward(0).filter(~IS_LATE)["date"], source())
    assert silent.message.startswith("No new case has come from ward since 30 Sep 2024")
    nights = [END + timedelta(days=n) for n in range(10)]
    late = feeds.lag(source(), {"ward": nights[:4], "clinic": nights})
    assert late.message.startswith("Nothing has come from ward since 4 Jan 2025")
    assert feeds.lag(source(), {"ward": nights[:9], "clinic": nights}) is None
    assert feeds.lag(source(), {"ward": [START], "clinic": nights}) is None
