"""Turns a finished loop into an assessment, and answers where there is no readout."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from engine.assessment import Assessment, Evidence, Explanation
from engine.records.as_of import AsOf
from engine.records.tasks import Task
from engine.routing.guidance import Guidance, SignKind
from engine.routing.ingredients import fitted_with
from engine.routing.loop import Loop
from engine.routing.messages import Briefing
from engine.routing.trail import DRIVES, Trail
from engine.site import Site
from store.tables import Status

TOP_EVIDENCE = 4
UNRESOLVED = (
    "The review found an error in the assessment that was not mended within the round limit. "
    "The Critiques page shows it; more rounds or another chat model may help."
)


def abstainer(task: Task, site: Site, reason: str) -> "WithoutReadout":
    return WithoutReadout(Loop.of(Guidance.of(task, site.terminology.measurements), site), reason)


@dataclass(frozen=True)
class WithoutReadout:
    """The trail and a band from the guidance, with no probability."""

    loop: Loop
    reason: str

    def assess(self, record: AsOf, explained: Collection[int] = ()) -> list[Assessment]:
        assessments = []
        for case, briefing in enumerate(self.loop.run(record)):
            status, reason = non_answer(briefing) or (
                Status.ABSTAINED,
                f"By the guidance: {self.loop.guidance.band(briefing.draft.score)}. {self.reason}",
            )
            explanation = explain(self.loop, briefing, {}) if case in explained else None
            assessments.append(Assessment(status, reason, explanation=explanation))
        return assessments


def non_answer(briefing: Briefing) -> tuple[Status, str] | None:
    if briefing.failure:
        return Status.FAILED, f"No assessment was made: {briefing.failure}."
    return (Status.ABSTAINED, UNRESOLVED) if briefing.has_hard_error else None


def explain(loop: Loop, briefing: Briefing, effects: Mapping[int, float]) -> Explanation:
    guidance = loop.guidance
    trail = Trail.of(briefing, fitted_with(loop.site)[0], guidance, effects)
    if not trail.stands:
        return Explanation(trail=trail.written())
    evidence = []
    for position, claim in enumerate(trail.rounds[-1].claims[:TOP_EVIDENCE]):
        effect = effects.get(position)
        drives = effect is not None and abs(effect) >= DRIVES
        sign = guidance.signs.get(claim.sign)
        kind = sign and sign.kind  # A level needs no label.
        evidence.append(
            Evidence(
                label="" if kind is SignKind.LEVEL else guidance.label(claim.sign, claim.met),
                remark="" if effect is None else "drives the score" if drives else "context",
                weight=effect if effect and drives else 0,
                cites=claim.cites,
            )
        )
    asked = {question.topic for question in briefing.slices}
    levels = (sign.topic for sign in guidance.signs.values() if sign.kind is SignKind.LEVEL)
    missing = dict.fromkeys(t for t in levels if t in asked and t not in briefing.topics)
    return Explanation(evidence=tuple(evidence), missing=tuple(missing), trail=trail.written())
