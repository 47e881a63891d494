"""One patient's export. It depends on the view alone, so a replay's is the same every time."""

import json
from enum import StrEnum

from engine.chart.patients import Chart, cut_off
from engine.review.exports.dossier import Dossier
from engine.review.exports.fhir import bundle
from engine.review.exports.html import render
from engine.review.exports.prov import document
from engine.review.people import Person, Right
from store import access
from store.access import Use


class Form(StrEnum):
    HTML = "html"
    FHIR = "fhir"
    PROV = "prov"


def export_patient(person: Person, chart: Chart, form: Form) -> str:
    view = chart.view
    person.require(view.workspace, Right.EXPORT)
    dossier = Dossier.of(chart)
    if form is Form.HTML:
        written = render("report.html", view, **vars(dossier), cut_off=cut_off(view, chart.source))
    else:
        written = json.dumps((bundle if form is Form.FHIR else document)(dossier), indent=2) + "\n"
    access.log(
        view.workspace, person.name, Use.EXPORT, "one patient", form, [chart.subject], view.seq
    )
    return written
