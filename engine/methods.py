"""The methods by name, and what stands in for one that cannot be used."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from typing import cast

from engine.assessment import FEWEST_PATIENTS, Assessment, Assessor, Explanation, Method
from engine.hooks import hook
from engine.records.as_of import AsOf
from engine.records.cohorts import Counts
from engine.records.evidence import context
from engine.records.tasks import Task
from engine.site import Site
from store.models import checked_folder
from store.tables import Model, Status
from store.view import View

REFUSED = (
    "The model did not pass its checks on this site's data, so it was not published. "
    "The Models page names the cause."
)


def method_named(name: str) -> Method:
    """A method's package has a `method` module with `fit` and `load`. It is slow to import."""
    return cast("Method", import_module(f"engine.{name}.method"))


def load_model(view: View, model: Model, task: Task, site: Site) -> Assessor:
    if not model.sound:
        return stand_in(task, site, why_unsound(model))
    return method_named(model.method).load(checked_folder(view.workspace, model), task, site)


def stand_in(task: Task, site: Site, reason: str) -> Assessor:
    own = hook(task.method, "abstaining", "abstainer")
    return cast("Assessor", own(task, site, reason)) if own else Abstainer(reason)


def why_unsound(model: Model) -> str:
    """For a patient's page."""
    return REFUSED if "refusal" in model.facts else too_few(Counts(**model.facts["counts"]))


def is_enough(counts: Counts) -> bool:
    return min(counts.patients_with_outcome, counts.patients_without_outcome) >= FEWEST_PATIENTS


def too_few(counts: Counts) -> str:
    had, had_not = counts.patients_with_outcome, counts.patients_without_outcome
    number, verb = (had, "had") if had <= had_not else (had_not, "did not have")
    patients = "patient" if number == 1 else "patients"
    return (
        f"Too few past cases to learn from: {number} {patients} here {verb} this outcome, and an "
        f"estimate needs {FEWEST_PATIENTS}. Records of more patients would help."
    )


@dataclass(frozen=True)
class Abstainer:
    """Gives no number, and still shows what stands out in the record."""

    reason: str

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        evidence = context(record, explained)
        return [
            Assessment(
                Status.ABSTAINED,
                self.reason,
                explanation=Explanation(evidence=evidence[case]) if case in explained else None,
            )
            for case in range(record.cases.height)
        ]
