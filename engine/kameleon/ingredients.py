"""The settings and prompts that KAMELEON's results rest on. Its graph is in the model's folder."""

from collections.abc import Iterator

from engine.kameleon.options import Options
from engine.llm.exchange import load_prompt
from engine.records.tasks import Task
from engine.site import Site


def ingredients(task: Task, site: Site) -> Iterator[object]:
    options = task.options_as(Options)
    if options.embedding != "words":
        yield site.settings.encoder
    if options.summariser == "chat":
        yield from (site.settings.chat_model, load_prompt("note_summary"))
    if options.m1 == "chat":
        yield from (site.settings.chat_model, load_prompt("outcome"))
    if options.m1 == "lora":
        yield load_prompt("outcome_alpaca")
