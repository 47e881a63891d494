"""A version's model facts as one HTML file, which needs no script and no other file."""

from engine.chart.facts import facts
from engine.review.exports.drawing import Drawing
from engine.review.exports.html import render
from engine.review.people import Person, Right
from store import access
from store.access import Use
from store.tables import Model
from store.view import View


def export_facts(person: Person, view: View, task: str, model: Model | None) -> str:
    """It names no patient, so whoever may read the page may take it."""
    person.require(view.workspace, Right.READ)
    found = facts(view, task, model)
    written = render("facts.html", view, facts=found, drawing=Drawing.of)
    access.log(view.workspace, person.name, Use.EXPORT, "model facts", found.title, (), view.seq)
    return written
