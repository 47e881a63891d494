"""A long record is drawn in aggregate, and nothing of it is out of reach."""

import json
from random import Random

import pytest

from engine.chart.patients import one_chart
from engine.chart.timeline import MARKS_PER_LANE, POINTS_PER_TREND, Timeline, periods

LABS, DRUGS, SPIKE, DIP = 3_000, 450, 1_234, 2_345


@pytest.fixture
def timeline(hospital):
    chance = Random(1)
    for number in range(LABS):
        value = {SPIKE: 9.0, DIP: 0.2}.get(number, round(chance.uniform(0.8, 1.2), 2))
        hospital.event("Creatinine", number / 5, value, unit="mg/dL")
    for number in range(DRUGS):
        hospital.event(f"Drug {number}", chance.uniform(0, 600), kind="medication")
    hospital.ingest()
    chart = one_chart(hospital.view, "p", None)
    return Timeline(chart, periods(chart)[0])


def test_marks_trends_and_pages_each_account_for_every_event(timeline, hospital, open_page):
    marks = timeline.marks
    assert marks.height <= 2 * MARKS_PER_LANE
    assert dict(marks.select("lane", "count").group_by("lane").sum().rows()) == {
        "Labs": LABS,
        "Medications": DRUGS,
    }
    assert sorted(i for ids in marks["ids"] for i in ids) == sorted(timeline.events["event_id"])

    trend = timeline.trend(next(iter(timeline.measured)))
    assert (trend.points["value"].min(), trend.points["value"].max()) == (0.2, 9.0)
    assert trend.points.height <= POINTS_PER_TREND < trend.count == LABS

    found = timeline.matching()
    pages = (timeline.listing(found, slice(at, at + 100)) for at in range(0, found.height, 100))
    listed = [entry.event_id for page in pages for entry in page]
    assert listed == timeline.events["event_id"].reverse().to_list()

    screen = open_page(hospital.workspace, "timeline", patient="p")
    assert "3,450 records" in screen.text
    figure = json.loads(screen.app.get("plotly_chart")[0].proto.spec)
    assert "the highs and lows of 3,000 values" in figure["layout"]["annotations"][0]["text"]
