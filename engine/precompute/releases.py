"""Model versions, and an admin's decisions about them. Each decision is one sealed row."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.records.tasks import TEMPORAL, choose_tasks, load_tasks
from engine.review.people import Person, Right
from store import access
from store.access import Use
from store.errors import AlreadyDone, BadInput
from store.ledger import Batch
from store.models import checked_folder, folder_digests
from store.tables import BatchKind, BatchRow, Model, Release, ReleaseAct, Ruling
from store.view import View
from store.workspace import MODELS, Workspace

LONGEST_REASON = 2_000
DEFAULT_GATE = 0  # The version of the temporal gate that nobody has adapted.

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


def live_version(view: View, task: str) -> int | None:
    if model := view.live_models.get(task):
        return model.version
    return DEFAULT_GATE if task == TEMPORAL else None


def earlier_version(view: View, task: str) -> int | None:
    """Going back twice goes further back, and never to a version that was suspended."""
    line = [DEFAULT_GATE] if task == TEMPORAL else []
    for release in view.releases:
        if release.task == task:
            kept = line.index(release.version) if release.version in line else len(line)
            line = [*line[:kept], release.version]
    usable = (v for v in reversed(line[:-1]) if not why_not_live(view, task, v))
    return next((version for version in usable if (task, version) not in view.withdrawn), None)


def why_not_live(view: View, task: str, version: int) -> str | None:
    """What stops a version from being approved, and the remedy."""
    if (task, version) == (TEMPORAL, DEFAULT_GATE):
        return None
    model = _find(view, task, version)
    if model is None:
        return f"{task} has no version {version}. See `chartproof models list`."
    if refusal := model.facts.get("refusal"):
        return f"Version {version} cannot go live. {refusal}"
    if not model.sound:
        return f"Version {version} had too few outcomes. Run `chartproof train --task {task}`."
    defined = load_tasks(view).get(task)
    if defined and model.facts["task"] != defined.digest:
        return (
            f"Version {version} learnt another definition of the task. "
            f"Run `chartproof train --task {task}`."
        )
    return None


def new_version(
    view: View,
    task: str,
    fit: Callable[[Path], Mapping[str, Any]],
    goes_live: Callable[[Model], bool],
) -> Model:
    """Seal a model version. `fit` fills its folder, and gives its facts and other columns."""
    version = 1 + sum(model.task == task for model in view.models)
    with Batch.take_over(view.workspace, BatchKind.TRAINING).discarded_unless_sealed() as batch:
        folder = batch.path(MODELS, task)
        entry: dict[str, Any] = {
            **fit(folder),
            "task": task,
            "version": version,
            "seen_seq": view.seq,
            "path": f"{MODELS}/{folder.name}",
            "files": folder_digests(folder),
        }
        batch.add(Model, [entry])
        model = Model(batch_id=batch.id, **entry)
        # Read afresh, since an admin may have decided something while the model was fitted.
        now = View.of(view.workspace)
        is_undecided = live_version(now, task) == live_version(view, task)
        if goes_live(model) and is_undecided and task not in now.suspended:
            row = {"act": ReleaseAct.AUTOMATIC, "reason": "The task had no sound model."}
            batch.add(Release, [{"task": task, "version": version, **row}])
        batch.seal({"task": task, "version": version})
    return model


def name_of(version: int | None) -> str:
    return f"version {version}" if version else "the default gate"


def deed_of(act: ReleaseAct, version: int | None) -> str:
    name = name_of(version)
    return {
        ReleaseAct.AUTOMATIC: f"made {name} live",
        ReleaseAct.APPROVE: f"approved {name}",
        ReleaseAct.ROLL_BACK: f"rolled back to {name}",
        ReleaseAct.SUSPEND: f"suspended {name}",
        ReleaseAct.RESUME: f"resumed {name}",
    }[act]


def _release(write: Write, act: ReleaseAct, version: int | None) -> None:
    write(Release, {"act": act, "version": version}, deed_of(act, version))


def _require_usable(view: View, task: str, version: int) -> None:
    if obstacle := why_not_live(view, task, version):
        raise BadInput(obstacle)
    if model := _find(view, task, version):
        checked_folder(view.workspace, model)


def _find(view: View, task: str, version: int) -> Model | None:
    return next((m for m in view.models if (m.task, m.version) == (task, version)), None)
