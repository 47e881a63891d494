"""The pages, and links that carry the patient from one to the next."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import streamlit as st

from components.markup import div, show
from engine.chart.models import choice_id
from engine.review.people import Person, Right

FOLDER = Path(__file__).parents[1] / "pages"


@dataclass(frozen=True)
class Place:
    name: str
    title: str
    is_about_a_patient: bool = False
    explains: str | None = None  # A method. The cards of its tasks link here.
    needs: Right = Right.READ  # To be offered. The page asks the engine again.

    def page(self) -> st.Page:
        return st.Page(FOLDER / f"{self.name}.py", title=self.title, default=self is WORKLIST)

    @cached_property
    def target(self) -> st.Page:
        """For links, which sessions can share. A page that is to run must be a new one."""
        return self.page()


WORKLIST = Place("worklist", "Worklist")
BRIEF = Place("brief", "Brief", is_about_a_patient=True)
TIMELINE = Place("timeline", "Timeline", is_about_a_patient=True)
TRAIL = Place("trail", "Evidence trail", is_about_a_patient=True, explains="routing")
CRITIQUES = Place("critiques", "Critiques", is_about_a_patient=True, explains="routing")
MODELS = Place("models", "Models")
FACTS, ERROR_BOUND = "Model facts", "Error bound"  # Tabs of that page.
PLACES = (
    WORKLIST,
    Place("cohort", "Cohort"),
    MODELS,
    Place("queue", "Review queue", needs=Right.REVIEW),
    Place("disputes", "My disputes"),
    Place("audit", "Audit log", needs=Right.AUDIT),
    BRIEF,
    TIMELINE,
    Place("locus", "Locus of care", is_about_a_patient=True, explains="grace"),
    TRAIL,
    CRITIQUES,
    Place("risk", "Readmission and mortality", is_about_a_patient=True, explains="kameleon"),
    Place("provenance", "Provenance", is_about_a_patient=True),
)


def pages() -> list[st.Page]:
    return [place.page() for place in PLACES]


def link(
    place: Place,
    address: dict[str, str],
    label: str | None = None,
    width: Literal["stretch", "content"] = "stretch",
) -> None:
    st.page_link(place.target, label=label or place.title, query_params=address, width=width)


def draw_menu(person: Person, address: dict[str, str]) -> None:
    """A replay is of one patient's pages, so leaving them ends it."""
    offered = [place for place in PLACES if person.may(place.needs)]
    today = {key: value for key, value in address.items() if key != "known_at"}
    for place in offered:
        if not place.is_about_a_patient:
            link(place, today)
    if "patient" in address:
        show(div("cp-heading", "This patient"))
        for place in offered:
            if place.is_about_a_patient:
                link(place, address)


def link_to_detail(method: str, task: str, case: str) -> None:
    """From a card to the pages of its method, on the same task and case."""
    address = address_of_case(task, case)
    for place in PLACES:
        if place.explains == method:
            st.page_link(place.target, label=f"{place.title} \u2192", query_params=address)


def link_to_facts(task: str, version: int | None, label: str = FACTS) -> None:
    """From a score to the version that gave it, or else to the live one."""
    address = {key: value for key, value in current_address().items() if key != "known_at"}
    address |= {"task": task, "model": choice_id(task, version), "tab": FACTS}
    with st.container(key=f"facts-{task}", width="content"):
        link(MODELS, address, label, "content")


def address_of_case(task: str, case: str) -> dict[str, str]:
    return current_address() | {"task": task, "case": case}


def address_of(patient_id: str, source: str) -> dict[str, str]:
    return {"patient": patient_id, "source": source}


def current_address() -> dict[str, str]:
    """The patient lives in the address, and so survives a reload and a shared link."""
    return {
        key: st.query_params[key]
        for key in ("patient", "source", "known_at")
        if key in st.query_params
    }
