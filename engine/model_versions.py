"""Which version of a model is live, which came before it, and what keeps one from going live."""

from engine.records.tasks import TEMPORAL, written_tasks
from store.tables import Model, ReleaseAct
from store.view import View

DEFAULT_GATE = 0  # The version of the temporal gate that nobody has adapted.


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
    model = find_version(view, task, version)
    if model is None:
        return f"{task} has no version {version}. See `chartproof models list`."
    if refusal := model.facts.get("refusal"):
        return f"Version {version} cannot go live. {refusal}"
    if not model.sound:
        return f"Version {version} had too few outcomes. Run `chartproof train --task {task}`."
    written = written_tasks(view).get(task)
    if written and not {*written.dropped} <= {*written.as_learnt_by(model).dropped}:
        return (
            f"Version {version} reads an input that has since been dropped. "
            f"Run `chartproof train --task {task}`."
        )
    return None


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


def find_version(view: View, task: str, version: int) -> Model | None:
    return next((m for m in view.models if (m.task, m.version) == (task, version)), None)
