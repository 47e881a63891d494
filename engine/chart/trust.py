"""What is known of one model version, for the Models page, its facts and `evaluate`."""

from dataclasses import dataclass
from typing import NamedTuple

from engine.chart import wording
from engine.chart.blocks import Block, Text, Tone
from engine.chart.models import choice_id
from engine.chart.versions import stage_of, versions_of
from engine.chart.worklist import questions
from engine.evaluation.stored import Monitoring, Validation, read_monitoring, read_validation
from engine.methods import why_unsound
from engine.model_versions import DEFAULT_GATE, live_version
from engine.records.tasks import TEMPORAL, choose_tasks
from store import reports
from store.errors import BadInput
from store.tables import Model, ReportKind
from store.view import View

NOTHING_FOUND = (
    "No missing feed, no drift and no misjudged group was found. Where outcomes are few, only a "
    "large fault would show."
)


def titles(view: View) -> dict[str, str]:
    """Of everything that has a model, by task."""
    tasks = {name: task.title for name, task in questions(view).items()}
    return tasks | {TEMPORAL: "Order of events in notes"}


class Choice(NamedTuple):
    id: str
    label: str
    model: Model | None  # The default gate has none.


def choices(view: View, task: str) -> list[Choice]:
    """The live version first, and then the newest."""
    found = [
        Choice(choice_id(task, model.version), f"{model.version}: {stage_of(view, model)}", model)
        for model in versions_of(view, task)
    ]
    if task == TEMPORAL:
        found.append(Choice(choice_id(task, DEFAULT_GATE), "Default gate", None))
    return sorted(found, key=lambda each: each.id != choice_id(task, live_version(view, task)))


def chosen_model(view: View, task: str, version: int | None) -> Model | None:
    """That version, or else the live one."""
    choose_tasks(view, [task])
    found = [
        each
        for each in choices(view, task)
        if version is None or each.id == choice_id(task, version)
    ]
    if found:
        return found[0].model
    if version is None:
        raise BadInput(f"{task} has no model yet. Run `chartproof train --task {task}`.")
    raise BadInput(f"{task} has no version {version}. See `chartproof models list`.")


@dataclass(frozen=True)
class Dossier:
    view: View
    model: Model
    validation: Validation | None
    monitoring: Monitoring | None

    @classmethod
    def of(cls, view: View, model: Model) -> "Dossier":
        return cls(view, model, read_validation(view, model), read_monitoring(view, model))

    @property
    def warnings(self) -> list[Block]:
        """Faults first, then what the figures show to be wrong."""
        said = []
        if self.monitoring:
            faults = sorted(self.monitoring.faults, key=lambda fault: not fault.is_ongoing)
            said += [f"Fault. {fault.message}" for fault in faults] + self.monitoring.findings
        said += self.validation.findings if self.validation else []
        return [Text(each, Tone.WARNING) for each in said]

    @property
    def verdict(self) -> list[Block]:
        return self.warnings or [Text(NOTHING_FOUND, Tone.MUTED)] * bool(self.monitoring)

    @property
    def why_no_figures(self) -> str:
        if not self.model.sound:
            return str(self.model.facts.get("refusal") or why_unsound(self.model))
        return f"`{self._command}` works them out, and so does `chartproof precompute`."

    @property
    def age(self) -> Block:
        """The figures of a version stand until somebody asks for new ones."""
        stored = reports.latest(self.view, self.model, ReportKind.VALIDATION)
        assert stored is not None
        when = wording.recorded(self.view.seal_of(stored.batch_id).recorded_at)
        return Text(f"Worked out on {when}. `{self._command}` adds outcomes since.", Tone.MUTED)

    @property
    def _command(self) -> str:
        return f"chartproof evaluate --task {self.model.task} --version {self.model.version}"
