"""What a gate is asked and what it gives back. Importing this loads no model library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from engine.llm.exchange import Exchange
from engine.text.spans import Span, require_inside


class Relation(StrEnum):
    """How the first event of a pair stands to the second."""

    BEFORE = "before"
    AFTER = "after"
    OVERLAP = "overlap"

    @property
    def inverse(self) -> "Relation":
        if self is Relation.OVERLAP:
            return self
        return Relation.AFTER if self is Relation.BEFORE else Relation.BEFORE


class Reason(StrEnum):
    """Why a gate abstained."""

    NO_EVIDENCE = "no_evidence"
    LOW_CONFIDENCE = "low_confidence"
    BELOW_BOUND = "below_bound"
    CONFLICTING_EVIDENCE = "conflicting_evidence"
    UNFAMILIAR_TEXT = "unfamiliar_text"
    LOW_COVERAGE = "low_coverage"
    SAME_MENTION = "same_mention"
    INSUFFICIENT_SPAN = "insufficient_evidence_span"
    INCONSISTENT = "consistency_check_failed"
    UNNECESSARY_SPAN = "necessity_check_failed"

    @property
    def explanation(self) -> str:
        """The reason in a clinician's words."""
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Reason.NO_EVIDENCE: "The note does not say which came first.",
    Reason.LOW_CONFIDENCE: "The wording hints at an order, but not clearly enough to rely on.",
    Reason.BELOW_BOUND: "The model is not sure enough for the error rate that this site has set.",
    Reason.CONFLICTING_EVIDENCE: "The note's words or dates give more than one order.",
    Reason.UNFAMILIAR_TEXT: "The passage is too unlike the notes that the model learnt from.",
    Reason.LOW_COVERAGE: "Too little of the passage bears on the order.",
    Reason.SAME_MENTION: "Both events point to the same words in the note.",
    Reason.INSUFFICIENT_SPAN: "The model's quotation is too short, or is not in the note.",
    Reason.INCONSISTENT: "The model changed its answer when the question was reworded.",
    Reason.UNNECESSARY_SPAN: "The model gave the same answer without the words that it quoted.",
}


@dataclass(frozen=True)
class Pair:
    """Two mentions of events in one text."""

    text: str
    first: Span
    second: Span

    def __post_init__(self) -> None:
        require_inside(self.text, self.first)
        require_inside(self.text, self.second)


Diagnostics = Mapping[str, float | str]


@dataclass(frozen=True)
class GateId:
    """`version` changes with the weights, thresholds or prompts that decide the verdicts."""

    name: str
    version: str


@dataclass(frozen=True)
class Reading:
    """An answer, or an abstention: then there is a reason, and no confidence or evidence.

    Diagnostics hold no patient text.
    """

    relation: Relation | None
    confidence: float | None = None
    evidence: tuple[Span, ...] = ()
    reason: Reason | None = None
    diagnostics: Diagnostics = field(default_factory=dict)

    def signed(self, gate: GateId, exchanges: Sequence[Exchange] = ()) -> "Verdict":
        return Verdict(**vars(self), gate=gate, exchanges=tuple(exchanges))


def abstention(reason: Reason, diagnostics: Diagnostics | None = None) -> Reading:
    return Reading(relation=None, reason=reason, diagnostics=diagnostics or {})


@dataclass(frozen=True, kw_only=True)
class Verdict(Reading):
    """A gate's final reading of a pair. A chat gate's `exchanges` hold patient text."""

    gate: GateId
    exchanges: tuple[Exchange, ...] = ()


@dataclass(frozen=True)
class Failure:
    """The gate could not judge. Unlike an abstention, this says nothing about the text."""

    cause: str
    gate: GateId


class Gate(Protocol):
    @property
    def identity(self) -> GateId: ...

    def judge(self, pairs: Sequence[Pair]) -> Sequence[Verdict | Failure]:
        """One result for each pair, which does not depend on the other pairs."""
