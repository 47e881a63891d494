"""Every check, in order. It downloads no model, trains nothing and sends no patient data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from engine.doctor import host
from engine.doctor.finding import Advice, Finding, Level, examine
from store.sqlite_features import check_sqlite


def findings(folder: Path) -> Iterator[Finding]:
    basics = [examine("Python", host.python), examine("SQLite", check_sqlite)]
    yield from basics
    yield examine("Permissions", partial(host.permissions, folder))
    yield examine("Disk", partial(host.disk, folder))
    yield examine("File system", partial(host.file_system, folder))
    if all(each.level is not Level.PROBLEM for each in basics):  # The rest needs them.
        yield from _of_the_site(folder)


def _of_the_site(folder: Path) -> Iterator[Finding]:
    from engine.doctor import models
    from engine.llm.roles import asks_chat
    from engine.offline import needed_models, tasks_of
    from engine.settings import load_settings

    def read_settings() -> str:
        changed = sorted(load_settings(folder).model_fields_set)
        return f"Valid. Set here: {', '.join(changed)}." if changed else "The defaults."

    yield (read := examine("Settings", read_settings))
    if read.level is Level.PROBLEM:
        return
    yield (opened := examine("Workspace", partial(_workspace, folder)))
    settings, tasks = load_settings(folder), tasks_of(folder) if opened.level is Level.OK else []
    needed = needed_models(settings, tasks)
    for name, setting in needed.items():
        subject = setting.replace("_", " ").capitalize().replace("Lora.", "LoRA ")
        yield examine(subject, partial(models.pretrained, name, setting, settings))
    yield examine("Temporal gate", partial(models.gate, settings))
    yield examine("GPU", partial(models.gpu, settings, "lora.base" in needed.values()))
    asks = any(asks_chat(task, settings) for task in tasks)
    yield examine("Chat endpoint", partial(models.chat, settings, asks))


def _workspace(folder: Path) -> str:
    from engine.records.tasks import load_tasks
    from engine.records.terminology import Terminology
    from engine.review.people import load_team
    from store.view import View
    from store.workspace import DATABASE, Workspace

    if not (folder / DATABASE).exists():
        return Advice(f"There is none in {folder} yet. Run `chartproof ingest` or `demo`.")
    view = View.of(Workspace(folder))
    load_team(view.workspace)
    load_tasks(view)
    Terminology.of(view)
    return "It opens, and its own files are valid. `chartproof verify` checks its content."
