"""How the definition that a version learnt differs from the one in force, in words."""

import json
from collections.abc import Iterator
from typing import Any

from engine.records.tasks import TEMPORAL, WORDING, Task, load_tasks, written_tasks
from store.tables import Model
from store.view import View

LONGEST_VALUE = 80  # Characters. A longer one, such as guidance, is only named.
MOST_NAMED = 6


def is_as_written(view: View, model: Model) -> bool:
    written = written_tasks(view).get(model.task)
    return model.task == TEMPORAL or bool(written and written.is_learnt_by(model))


def what_approval_changes(view: View, model: Model) -> str | None:
    in_force = load_tasks(view).get(model.task)
    if in_force is None or not (edits := _edits(in_force, in_force.as_learnt_by(model))):
        return None
    return f"Approving it also redefines the task: {edits}."


def edit_not_in_force(view: View, task: str) -> str | None:
    in_force, written = load_tasks(view).get(task), written_tasks(view).get(task)
    if in_force is None or written is None or not (edits := _edits(in_force, written)):
        return None
    return (
        f"An edit is not in force ({edits}). Version {view.live_models[task].version} keeps to "
        "the definition that it learnt until an admin approves a version that learnt the edit. "
        f"If none is waiting, `chartproof train --task {task}` fits one."
    )


def _edits(before: Task, after: Task) -> str:
    if before.digest == after.digest:
        return ""
    old, new = (task.model_dump(mode="json", exclude=WORDING) for task in (before, after))
    for each in (old, new):
        each["dropped inputs"] = len(each.pop("dropped"))
    found = list(_differences("", old, new)) or ["the order of its options"]
    more = [f"{len(found) - MOST_NAMED} more"] * (len(found) > MOST_NAMED)
    return "; ".join(found[:MOST_NAMED] + more)


def _differences(key: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(f"{key}.{name}".lstrip("."), old.get(name), new.get(name))
    elif old != new:
        was, now = (
            "not set" if each is None else json.dumps(each, ensure_ascii=False).removesuffix(".0")
            for each in (old, new)
        )
        yield key if max(len(was), len(now)) > LONGEST_VALUE else f"{key} from {was} to {now}"
