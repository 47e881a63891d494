"""Tasks: who is assessed, when, for what outcome, and how long they are watched for it."""

import re
from collections.abc import Collection
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, JsonValue, model_validator

from engine.hashing import digest
from engine.records.code_sets import Code
from engine.records.codes import Setting
from engine.toml_files import Strict, read_toml, validated
from store.errors import BadInput
from store.tables import Model
from store.view import View

BUILT_IN = Path(__file__).parent / "data" / "tasks"
SITE_FOLDER = "tasks"
TEMPORAL = "temporal"  # The graph of the notes. It is run like a task, but has no cases.
LONGEST_DAYS = 36_500
WORDING = {"title", "outcome_name"}  # Only pages use these.

Options = TypeVar("Options")
Phrase = Annotated[str, Field(pattern=r"^\w[\w -]*\*?$")]  # A final * stands for any ending.


class Eligibility(Strict):
    settings: tuple[Setting, ...] = ()
    moment: Literal["arrival", "departure", "date"]
    on: date | None = None  # Everyone who is under care is assessed at the end of this day.
    hours_after: float = Field(0, ge=0, le=24 * LONGEST_DAYS)  # After the arrival.
    minimum_age: float | None = None
    excluded_dispositions: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _hours_follow_an_arrival(self) -> Self:
        if (self.moment == "date") != bool(self.on) or bool(self.on) == bool(self.settings):
            raise ValueError('give either settings, or moment = "date" with on = 2024-01-01')
        if self.hours_after and self.moment != "arrival":
            raise ValueError('hours_after needs moment = "arrival"')
        if self.excluded_dispositions and self.moment != "departure":
            raise ValueError("a disposition is not known before the departure")
        return self


class Outcome(Strict):
    event: Literal["arrival", "death", "diagnosis"]
    codes: tuple[Code, ...] = ()  # Of the diagnosis. Only a patient's first counts.
    settings: tuple[Setting, ...] = (Setting.INPATIENT,)  # Of the arrival.
    within_days: float | None = Field(None, gt=0, le=LONGEST_DAYS)  # None: before the stay ends.

    @model_validator(mode="after")
    def _a_diagnosis_has_codes(self) -> Self:
        if (self.event == "diagnosis") != bool(self.codes):
            raise ValueError('event = "diagnosis" and codes go together')
        if self.codes and self.within_days is None:
            raise ValueError("a diagnosis needs within_days")
        return self


class FollowUpRule(Strict):
    ends: Literal["with_source", "with_contact", "never"] = "with_source"
    death: Literal["no_outcome", "censor"] = "no_outcome"


class Decision(Strict):
    """A cohort of visits with notes, each of which ends in inpatient or outpatient care."""

    about: str  # Completes "No note is about ...".
    mentions: tuple[Annotated[tuple[Phrase, ...], Field(min_length=1)], ...] = ()  # One of each.
    settings: tuple[Setting, ...] = ()  # Of the visit. Empty: any, and notes that name no visit.
    admitted_within_hours: float = Field(48, gt=0, le=24 * LONGEST_DAYS)
    # With these, the visit's own disposition is the outcome, and no admission is looked for.
    inpatient_dispositions: tuple[str, ...] = ()
    outpatient_dispositions: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _names_both_outcomes(self) -> Self:
        if bool(self.inpatient_dispositions) != bool(self.outpatient_dispositions):
            raise ValueError("give inpatient_dispositions and outpatient_dispositions, or neither")
        return self


class Task(Strict):
    """Without `cohort` and `outcome`, a task has only the cases that a source supplies."""

    name: str
    title: str
    question: str
    outcome_name: str  # Completes "About 14 in 100 like this ...".
    method: Literal["grace", "kameleon", "routing"] = "kameleon"
    decision: Decision | None = None  # In place of `cohort` and `outcome`.
    sensitive: bool = False  # Its results are addiction care.
    cohort: Eligibility | None = None
    outcome: Outcome | None = None
    follow_up: FollowUpRule = FollowUpRule()
    options: dict[str, JsonValue] = {}  # noqa: RUF012 - The method's own table.
    dropped: tuple[str, ...] = ()  # Concepts that an admin has ruled out as inputs.

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if not re.fullmatch(r"[a-z0-9_]+", self.name):
            raise ValueError("name the file with lower-case letters, digits and underscores")
        if self.name == TEMPORAL:
            raise ValueError("that name belongs to the graph of the notes")
        if self.decision and self.cohort:
            raise ValueError("give [decision] or [cohort], not both")
        if self.cohort is None or self.outcome is None:
            if self.cohort or self.outcome:
                raise ValueError("give both [cohort] and [outcome], or neither")
        elif self.cohort.moment != "arrival" and self.outcome.within_days is None:
            raise ValueError("an outcome after a departure or a date needs within_days")
        return self

    def options_as(self, shape: type[Options]) -> Options:
        """The `[options]` table, checked against the method's own model of it."""
        return validated(self.options, shape, f"The [options] of {self.name}.toml")

    @property
    def digest(self) -> str:
        """Changes with all that a model could read of the task, which includes its question."""
        return digest(self.model_dump_json(exclude=WORDING))

    @property
    def as_facts(self) -> dict[str, str]:
        """As text, since the ledger sorts an object's keys, and a model may rest on their order."""
        return {"task": self.model_dump_json()}

    def is_learnt_by(self, model: Model) -> bool:
        return model.task == self.name and _learnt(model.facts["task"])[1] == self.digest

    def as_learnt_by(self, model: Model) -> "Task":
        """Marking a task as sensitive waits for nobody's approval."""
        if self.is_learnt_by(model):
            return self
        own, _ = _learnt(model.facts["task"])
        return own.model_copy(update={"sensitive": own.sensitive or self.sensitive})


def load_tasks(view: View) -> dict[str, Task]:
    """The tasks in force: a sound live model keeps its definition until another is approved."""
    tasks = written_tasks(view)
    for name, model in view.whole.live_models.items():
        if model.sound and name in tasks:
            tasks[name] = tasks[name].as_learnt_by(model)
    return _permitted(view, tasks)


def task_of(view: View, model: Model) -> Task:
    return written_tasks(view)[model.task].as_learnt_by(model)


def written_tasks(view: View) -> dict[str, Task]:
    """What the next versions will learn: the files, supplied outcomes and rulings of today."""
    files = [*sorted(BUILT_IN.glob("*.toml"), reverse=True)]
    files += sorted((view.workspace.folder / SITE_FOLDER).glob("[!.]*.toml"))
    tasks = {file.stem: _read(file, file.read_bytes()) for file in files}
    for source in view.sources.values():
        for name in source.supplies.split():
            tasks.setdefault(name, _supplied(name))
    for ruling in view.rulings:
        if ruling.dropped and (task := tasks.get(ruling.task)):
            tasks[task.name] = task.model_copy(update={"dropped": (*task.dropped, ruling.concept)})
    return _permitted(view, tasks)


def choose_tasks(view: View, names: Collection[str]) -> list[Task]:
    """The named tasks, or all of them."""
    tasks = load_tasks(view)
    for name in names:
        if name not in (*tasks, TEMPORAL):
            raise BadInput(f"There is no task {name}. Choose from {', '.join((*tasks, TEMPORAL))}.")
    return [task for name, task in tasks.items() if not names or name in names]


def _permitted(view: View, tasks: dict[str, Task]) -> dict[str, Task]:
    return {name: task for name, task in tasks.items() if not (view.restricted and task.sensitive)}


@lru_cache(maxsize=64)
def _learnt(definition: str) -> tuple[Task, str]:
    task = Task.model_validate_json(definition)
    return task, task.digest


@lru_cache(maxsize=64)
def _read(file: Path, _content: bytes) -> Task:
    """With `like`, a file gives only the keys and tables in which it differs from a built-in."""
    written = read_toml(file, dict[str, Any])
    if like := written.pop("like", None):
        known = {each.stem: each for each in BUILT_IN.glob("*.toml")}
        if str(like) not in known:
            raise BadInput(f"{file}: like names no built-in task. Use one of {', '.join(known)}.")
        written = read_toml(known[like], dict[str, Any]) | written
    return validated(written | {"name": file.stem}, Task, str(file))


def _supplied(name: str) -> Task:
    words = name.replace("_", " ")
    return Task(
        name=name,
        title=words.capitalize(),
        question=f"{words.capitalize()}: will the source's label be positive?",
        outcome_name="have a positive label",
    )
