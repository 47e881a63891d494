"""What this method will ask a chat model."""

from collections.abc import Iterator

from engine.grace.chat_reasoning import ChatPathway, prompt_for
from engine.grace.options import Options
from engine.grace.preparing import prepare
from engine.grace.visits import before_decision, notes_by_case
from engine.llm.client import Calls
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.site import Site


def most_cases(task: Task) -> int:
    return task.options_as(Options).most_cases


def calls(record: AsOf, task: Task, site: Site, fits: float) -> Iterator[Calls]:
    cases = prepare(notes_by_case(before_decision(record)), site.masker)
    return (Calls(prompt_for(case), ChatPathway) for case in cases if case.sentences)
