"""The page of one case's risk, and the cohort view."""

import json

from engine.chart.wording import in_hundred
from tests.kameleon.planted import FRAIL, TASK


def test_the_waterfall_has_real_values_and_each_bar_opens_its_events(ward, open_page):
    workspace, planted, rows = ward
    name = max((n for n in rows if planted[n]["frail"]), key=lambda n: planted[n]["lactate"])
    screen = open_page(workspace, "risk", patient=name, task=TASK)
    estimate = in_hundred(rows[name]["probability"]).split()[1]
    for words in ("mmol/L high, 2 Mar 2020", f"“{FRAIL}”", "Of the 50 most similar", "Built in"):
        assert words in screen.text
    assert screen.text.partition("This estimate ")[2].split()[0].lstrip(">") == estimate
    assert "No literature was retrieved" in screen.text
    assert "MEASURE/" not in screen.text
    next(
        button for button in screen.app.button if button.key.startswith("source-bar-")
    ).click().run()
    assert "events.csv, row" in screen.text


def test_a_gap_is_a_marked_bar(ward, open_page):
    workspace, _, rows = ward
    name = next(n for n, row in rows.items() if row["explanation"].trail["shap"]["unmeasured"])
    assert "Albumin never measured" in open_page(workspace, "risk", patient=name, task=TASK).text


def test_an_abstention_has_no_waterfall_and_no_cohort_view(published, open_page):
    text = open_page(published, "risk", patient="D00001", task=TASK).text
    assert "Too few past cases" in text
    assert "SHAP" not in text
    screen = open_page(published, "cohort")
    screen.app.selectbox[0].select(TASK).run()
    assert "There is no model to show" in screen.text


def test_a_part_that_was_left_out_is_marked_as_context(published, open_page):
    text = open_page(published, "risk", patient="D00001", task="readmission").text
    assert "First reader's reasoning" in text
    assert ("Context only" in text) == ("First reader's estimate" not in text)


def test_the_cohort_view_has_the_beeswarm_the_scores_and_the_map(ward, open_page):
    workspace, planted, _ = ward
    screen = open_page(workspace, "cohort")
    screen.app.selectbox[0].select(TASK).run()
    swarm, scores, places = (json.loads(c.proto.spec) for c in screen.app.get("plotly_chart"))
    assert "Lactate" in swarm["layout"]["yaxis"]["ticktext"][:2]
    deaths = sum(each["died"] for each in planted.values())
    assert [len(trace["x"]) for trace in scores["data"]] == [300 - deaths, deaths]
    assert scores["layout"]["shapes"][0]["x0"] == 100 * (deaths / 300)
    assert [len(trace["x"]) for trace in places["data"]] == [300 - deaths, deaths]
    assert "New patients are scored by" in screen.text
