"""Prepares a folder with every model that a site needs, for a host without internet."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from engine.kameleon.options import METHOD, Options
from engine.progress import Progress
from engine.records.tasks import Task, load_tasks, written_tasks
from engine.settings import Settings, load_settings
from engine.text.model_files import hub_name, prepared_place
from store.view import View
from store.workspace import DATABASE, Workspace


def tasks_of(folder: Path) -> list[Task]:
    """None where there is no workspace yet. No built-in task needs a model of its own."""
    if not (folder / DATABASE).exists():
        return []
    view = View.of(Workspace(folder))
    return [*load_tasks(view).values(), *written_tasks(view).values()]


def needed_models(settings: Settings, tasks: Iterable[Task]) -> dict[str, str]:
    """Each model's name, with the setting that names it."""
    chosen = [task.options_as(Options) for task in tasks if task.method == METHOD]
    bases = {options.lora.base: "lora.base" for options in chosen if options.m1 == "lora"}
    return {settings.encoder: "encoder", settings.entity_model: "entity_model", **bases}


def prepare(
    workspace: Path, into: Path, language_models: Iterable[str], progress: Progress
) -> Iterator[str]:
    """Says what it has put there. The folder holds no patient data."""
    from transformers import AutoModel, AutoModelForCausalLM, AutoModelForTokenClassification

    from engine.text.encoder import load_pretrained
    from engine.timeline.gates.default_gate import default_gate, default_place

    kinds: dict[str, Any] = {
        "encoder": AutoModel,
        "entity_model": AutoModelForTokenClassification,
        "lora.base": AutoModelForCausalLM,
    }
    settings = load_settings(workspace).model_copy(update={"model_folder": None})
    needed = needed_models(settings, tasks_of(workspace))
    into.mkdir(parents=True, exist_ok=True)
    for name, setting in (needed | dict.fromkeys(language_models, "lora.base")).items():
        if on_hub := hub_name(name):
            parts = load_pretrained(name, settings, kinds[setting], setting, dtype="auto")
            _put(prepared_place(into, on_hub), partial(_save, parts))
            yield on_hub
        else:
            yield f"Not {name}, which is a folder of your own: copy it too."
    if settings.temporal_gate == "encoder":
        _put(into / default_place(settings), default_gate(settings, progress).save)
        yield "The temporal gate"


def _save(parts: Iterable[Any], folder: Path) -> None:
    for part in parts:
        part.save_pretrained(folder)


def _put(place: Path, save: Callable[[Path], None]) -> None:
    """Saved aside, so that a model under its real name is always a whole one."""
    draft = place.with_name(f"{place.name}.unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    save(draft)
    for file in draft.iterdir():
        file.chmod(0o644)  # safetensors keeps its files from the service's own user.
    shutil.rmtree(place, ignore_errors=True)
    draft.rename(place)
