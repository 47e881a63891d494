"""What this method will ask a chat model."""

from collections.abc import Iterator

from engine.llm.client import Calls
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.routing.chat import ChatRoles
from engine.routing.guidance import Guidance
from engine.routing.loop import Loop
from engine.routing.method import MOST_CASES
from engine.site import Site


def most_cases(task: Task) -> int:
    return MOST_CASES


def calls(record: AsOf, task: Task, site: Site, fits: float) -> Iterator[Calls]:
    guidance = Guidance.of(task, site.terminology.measurements)
    roles = ChatRoles(guidance, site.chat)
    for briefing in Loop.built_in(guidance, site).run(record):
        yield from roles.likely_calls(briefing, site.settings.routing_rounds)
