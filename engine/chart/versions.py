"""A task's model versions in words, for the Models page and the command line alike."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from engine.chart import wording
from engine.chart.blocks import Block, Table
from engine.chart.definitions import is_as_written
from engine.chart.patients import Chart
from engine.model_versions import deed_of, live_version
from engine.records.tasks import TEMPORAL
from store import versions
from store.reviews import WITHHELD
from store.sensitivity import is_sensitive
from store.tables import BatchKind, Model, ReleaseAct
from store.view import View

FLAG_CHANGES = "flag changes"  # In the audit log.
NO_VERSION = 0  # What a waiting version is compared with during a suspension.


class Stage(StrEnum):
    LIVE = "live"
    SUSPENDED = "suspended"
    WAITING = "waiting for approval"
    RETIRED = "no longer in use"
    PASSED_OVER = "never used"
    REFUSED = "failed its checks, and was not published"
    TOO_FEW = "too few, so it abstains"


class Decision(NamedTuple):
    when: str
    by: str
    what: str
    why: str


@dataclass(frozen=True)
class FlagChange:
    """One patient's current case. None: that version gives no estimate."""

    subject: int
    is_open: bool
    now: float | None
    new: float | None
    flagged: bool  # By the new version.

    @property
    def words(self) -> str:
        now, new = (
            "no estimate" if each is None else wording.in_hundred(each).removeprefix("about ")
            for each in (self.now, self.new)
        )
        change = "gains a flag" if self.flagged else "loses the flag"
        return f"{change}: {now} \u2192 {new}{', outcome still open' * self.is_open}"


@dataclass(frozen=True)
class FlagChanges:
    view: View
    changes: list[FlagChange]  # Open cases first, and then the largest shifts.
    summary: str
    is_outdated: bool

    @classmethod
    def of(cls, view: View, model: Model) -> "FlagChanges | None":
        stored = versions.comparison(view, model.task, model.version)
        if stored is None:
            return None
        if (model.task, stored.against) in view.withdrawn:
            withheld = f"The comparison with version {stored.against} is withheld: it is suspended."
            return cls(view, [], withheld, is_outdated=True)
        changes, seal = (
            [FlagChange(**each) for each in stored.changes],
            view.seal_of(stored.batch_id),
        )
        gained, still_open = sum(c.flagged for c in changes), sum(c.is_open for c in changes)
        rival = "the suspension" if stored.against == NO_VERSION else f"version {stored.against}"
        summary = (
            f"Against {rival}, the flag would change for {len(changes):,} of "
            f"{wording.counted(stored.patients, 'patient')}: {gained:,} would gain one and "
            f"{len(changes) - gained:,} lose one."
        ) + f" The outcome is still open for {still_open:,}." * bool(still_open)
        loaded = view.last_seal(BatchKind.INGEST)
        has_new_records = loaded is not None and loaded.seq > seal.seq
        return cls(
            view,
            changes,
            summary,
            has_new_records or stored.against != compared_with(view, model.task),
        )

    def with_charts(self, part: slice) -> list[tuple[Chart, FlagChange]]:
        found = ((Chart.find(self.view, each.subject), each) for each in self.changes[part])
        return [(chart, change) for chart, change in found if chart]


def compared_with(view: View, task: str) -> int | None:
    return NO_VERSION if task in view.suspended else live_version(view, task)


def stage_of(view: View, model: Model) -> Stage:
    if (model.task, model.version) in view.withdrawn:
        return Stage.SUSPENDED
    if not model.sound:
        return Stage.REFUSED if "refusal" in model.facts else Stage.TOO_FEW
    if model.version == live_version(view, model.task):
        return Stage.LIVE
    released = [each.version for each in view.releases if each.task == model.task]
    if model.version in released:
        return Stage.RETIRED
    is_newer = model.version > max(released, default=0)
    return Stage.WAITING if is_newer and is_as_written(view, model) else Stage.PASSED_OVER


def versions_of(view: View, task: str) -> list[Model]:
    """The newest first."""
    return [model for model in reversed(view.models) if model.task == task]


def waiting_version(view: View, task: str) -> Model | None:
    return next((m for m in versions_of(view, task) if stage_of(view, m) is Stage.WAITING), None)


def standing_refusal(view: View, task: str) -> Model | None:
    """The latest attempt, if a failed check is why the task gives no estimates."""
    live = view.live_models.get(task)
    if live is None or "refusal" not in live.facts or task in view.suspended:
        return None
    return next(model for model in versions_of(view, task) if "refusal" in model.facts)


def open_suspects(view: View, task: str) -> list[str]:
    """The inputs that the latest attempt failed on, and that nobody has ruled on."""
    ruled = {each.concept for each in view.rulings if each.task == task}
    named = (s for model in versions_of(view, task)[:1] for s in model.facts.get("suspects", ()))
    return [suspect["name"] for suspect in named if suspect["concept"] not in ruled]


def how_to_train(task: str) -> str:
    if task == TEMPORAL:
        return (
            "The default gate is in use. "
            f"`chartproof train --task {task} --annotations DIR` adapts it to this site's notes."
        )
    return f"`chartproof train --task {task}` fits one."


def checks_of(model: Model) -> list[Block]:
    rows = [
        [check["name"], "Holds" if check["holds"] else "FAILS", check["finding"]]
        for check in model.facts.get("checks", ())
    ]
    return [Table(["Check", "Result", "Finding"], rows)] if rows else []


def checks_summary(model: Model) -> str:
    held = [check["holds"] for check in model.facts.get("checks", ())]
    return f"Checks on this site's data: {sum(held)} of {len(held)} hold"


def learnt_from(model: Model) -> str:
    if counts := model.facts.get("counts"):
        patients = wording.counted(counts["patients_with_outcome"], "patient")
        return f"{wording.counted(counts['cases'], 'case')}, {patients} with the outcome"
    return "{links:,} links in {documents:,} documents".format(**model.facts)


def trained_on(view: View, model: Model) -> str:
    return wording.recorded(view.seal_of(model.batch_id).recorded_at)


def decisions(view: View, task: str) -> list[Decision]:
    """The newest first."""
    sound = {model.version for model in versions_of(view, task) if model.sound}
    return [
        Decision(
            wording.recorded(recorded_at),
            actor if deed else "Training",
            wording.as_sentence(deed or deed_of(ReleaseAct.AUTOMATIC, version)),
            WITHHELD if view.restricted and is_sensitive(reason) else reason,
        )
        for recorded_at, actor, deed, version, reason in versions.decisions(view, task).rows()
        if deed or version in sound
    ]
