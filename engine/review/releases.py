"""An admin's decisions about model versions. Each is one sealed row."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from engine.model_versions import deed_of, earlier_version, find_version, live_version, why_not_live
from engine.records.tasks import choose_tasks
from engine.review.actions import LONGEST_REASON
from engine.review.people import Person, Right
from store import access
from store.access import Use
from store.errors import AlreadyDone, BadInput
from store.ledger import Batch
from store.models import checked_folder
from store.tables import BatchKind, BatchRow, Release, ReleaseAct, Ruling
from store.view import View
from store.workspace import Workspace

Write = Callable[[type[BatchRow], Mapping[str, Any], str], None]  # A row, and what it does.


def approve(person: Person, workspace: Workspace, task: str, version: int, reason: str) -> None:
    with deciding(person, workspace, task, reason) as (view, write):
        if version == live_version(view, task) and task not in view.suspended:
            if not (obstacle := why_not_live(view, task, version)):
                raise AlreadyDone(f"Version {version} is live already. Nothing was written.")
            raise BadInput(obstacle)
        _require_usable(view, task, version)
        _release(write, ReleaseAct.APPROVE, version)


def roll_back(
    person: Person, workspace: Workspace, task: str, reason: str, to: int | None = None
) -> int:
    """Return to the version that was live before. A page names the one that it offered."""
    with deciding(person, workspace, task, reason) as (view, write):
        version = earlier_version(view, task)
        if to not in (None, version):
            raise AlreadyDone("The live version has changed meanwhile. Nothing was written.")
        if version is None:
            raise BadInput(
                f"{task} has no earlier version that can be used. "
                f"`chartproof models suspend {task}` stops the live one."
            )
        _require_usable(view, task, version)
        _release(write, ReleaseAct.ROLL_BACK, version)
    return version


def suspend(person: Person, workspace: Workspace, task: str, reason: str) -> None:
    with deciding(person, workspace, task, reason) as (view, write):
        if task in view.suspended:
            raise AlreadyDone(f"{task} is suspended already. Nothing was written.")
        if (version := live_version(view, task)) is None:
            raise BadInput(f"{task} has no model to suspend. See `chartproof models list`.")
        _release(write, ReleaseAct.SUSPEND, version)


def resume(person: Person, workspace: Workspace, task: str, reason: str) -> None:
    with deciding(person, workspace, task, reason) as (view, write):
        if task not in view.suspended:
            raise AlreadyDone(f"{task} is not suspended. Nothing was written.")
        if (model := view.live_models.get(task)) and model.sound:
            _require_usable(view, task, model.version)
        _release(write, ReleaseAct.RESUME, live_version(view, task))


def rule_on_input(
    person: Person, workspace: Workspace, task: str, name: str, dropped: bool, reason: str
) -> None:
    """Drop an input that a check named from all of the task's cases, or accept it as legitimate."""
    with deciding(person, workspace, task, reason) as (view, write):
        models = [model for model in view.models if model.task == task]
        named = [suspect for model in models for suspect in model.facts.get("suspects", ())]
        suspect = next(
            (s for s in reversed(named) if name.lower() in (s["name"].lower(), s["column"])), None
        )
        if suspect is None:
            known = sorted({f'"{each["name"]}"' for each in named})
            remedy = f"Choose from {', '.join(known)}." if known else "There is none to rule on."
            raise BadInput(f"No check on {task} has named that input. {remedy}")
        deed = "dropped" if dropped else "accepted"
        made = {(each.task, each.concept, each.dropped) for each in view.rulings}
        if (task, suspect["concept"], dropped) in made:
            raise AlreadyDone(f"That input is {deed} already. Nothing was written.")
        write(Ruling, {**suspect, "dropped": dropped}, f"{deed} the input {suspect['name']}")


@contextmanager
def deciding(
    person: Person, workspace: Workspace, task: str, reason: str
) -> Iterator[tuple[View, Write]]:
    """Nobody else writes between what the block reads and the row that it writes."""
    reason = checked_reason(person, workspace, reason)
    choose_tasks(person.view(workspace), [task])
    deeds = []
    with Batch.alone(workspace, BatchKind.RELEASE) as batch:

        def write(table: type[BatchRow], row: Mapping[str, Any], deed: str) -> None:
            batch.add(table, [{**row, "task": task, "reason": reason}])
            deeds.append(deed)

        yield View.of(workspace), write
        seq = batch.seal({"task": task, "deed": deeds[0]}, person.name)
    access.log(workspace, person.name, Use.CHANGE, task, f"{deeds[0]}: {reason}", seen_seq=seq)


def checked_reason(person: Person, workspace: Workspace, reason: str) -> str:
    person.require(workspace, Right.ADMINISTER)
    if not reason.strip():
        raise BadInput("A decision needs a reason. Say why, for whoever reads this later.")
    if len(reason) > LONGEST_REASON:
        raise BadInput(f"The reason is over {LONGEST_REASON:,} characters. Shorten it.")
    return reason.strip()


def _release(write: Write, act: ReleaseAct, version: int | None) -> None:
    write(Release, {"act": act, "version": version}, deed_of(act, version))


def _require_usable(view: View, task: str, version: int) -> None:
    if obstacle := why_not_live(view, task, version):
        raise BadInput(obstacle)
    if model := find_version(view, task, version):
        checked_folder(view.workspace, model)
