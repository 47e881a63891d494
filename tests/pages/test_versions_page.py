"""The Models page makes the same engine calls as the command line."""

from engine.staleness import gate_key
from store import versions
from store.view import View


def click(screen, label):
    next(button for button in screen.app.button if button.label == label).click().run()


def test_an_admin_suspends_from_the_page_with_a_reason(case, open_page):
    screen = open_page(case.workspace, "models", task="readmission", tab="Versions")
    assert "Label-blind Holds" in screen.text
    click(screen, "Suspend")
    assert "needs a reason" in screen.text
    screen.app.text_input[0].set_value("The lab feed changed")
    click(screen, "Suspend")
    assert View.of(case.workspace).suspended == {"readmission"}
    assert "Suspended" in open_page(case.workspace, "brief", patient="p").text


def test_a_reviewer_judges_the_drawn_pair_without_seeing_the_answer(case, open_page):
    screen = open_page(case.workspace, "models", task="temporal", tab="Error bound")
    assert "and then ceftriaxone was started" in screen.text
    assert "came before" not in screen.text
    click(screen, "After it")
    (check,) = versions.spot_checks(case.view, gate_key(case.view))
    assert (check.answer, check.verdict) == ("before", "after")
