"""A gate that withholds the answers whose confidence is under a site's threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.timeline.gates.verdict import Failure, Gate, GateId, Pair, Reason, Verdict, abstention

WITHHELD, CONFIDENCE = "withheld", "confidence"  # Diagnostics, for a later sample to draw from.


@dataclass(frozen=True)
class Bounded:
    gate: Gate
    threshold: float

    @property
    def identity(self) -> GateId:
        own = self.gate.identity
        return GateId(own.name, f"{own.version} from {self.threshold:g}")

    def judge(self, pairs: Sequence[Pair]) -> list[Verdict | Failure]:
        return [
            each if isinstance(each, Failure) else self._held_to(each)
            for each in self.gate.judge(pairs)
        ]

    def _held_to(self, verdict: Verdict) -> Verdict:
        confidence = verdict.confidence or 0.0
        if verdict.relation is None or confidence >= self.threshold:
            return replace(verdict, gate=self.identity)
        diagnostics = {
            **verdict.diagnostics,
            WITHHELD: verdict.relation.value,
            CONFIDENCE: confidence,
        }
        return abstention(Reason.BELOW_BOUND, diagnostics).signed(self.identity, verdict.exchanges)
