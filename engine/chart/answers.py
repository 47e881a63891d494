"""The state of an answer on screen. Only a current estimate carries a number or a flag."""

from dataclasses import dataclass
from enum import StrEnum

from engine.chart import wording
from engine.chart.faults import MAY_BE_LOW
from engine.staleness import Staleness
from store.suspension import SUSPENDED
from store.tables import Status

NOT_RUN = "No run has looked at this patient yet. `chartproof precompute` does."


class State(StrEnum):
    ESTIMATED = "Estimated"
    ABSTAINED = "No estimate"
    NOT_APPLICABLE = "Does not apply"
    FAILED = "Failed"
    SUSPENDED = "Suspended"
    NOT_RUN = "Not yet run"
    STALE = "Out of date"


_STATES = {
    Status.ANSWERED: State.ESTIMATED,
    Status.ABSTAINED: State.ABSTAINED,
    Status.NOT_APPLICABLE: State.NOT_APPLICABLE,
    Status.FAILED: State.FAILED,
}


@dataclass(frozen=True)
class Answer:
    state: State
    reason: str = ""
    probability: float | None = None
    flagged: bool = False
    fault: str = ""  # Records that were not arriving when the estimate was made.

    @classmethod
    def of(
        cls,
        status: str | None,
        reason: str | None,
        probability: float | None,
        flagged: bool | None,
        staleness: Staleness | None,
        fault: str = "",
    ) -> "Answer":
        if status is None:
            return cls(State.NOT_RUN, NOT_RUN)
        if reason == SUSPENDED:
            return cls(State.SUSPENDED, SUSPENDED)
        if staleness:
            return cls(State.STALE, f"{staleness} The next `chartproof precompute` redoes it.")
        state = _STATES[Status(status)]
        return cls(
            state, reason or "", probability, bool(flagged), fault * (state is State.ESTIMATED)
        )

    @property
    def caution(self) -> str:
        return self.fault and f"{self.fault}, {MAY_BE_LOW}"

    @property
    def headline(self) -> str:
        if self.probability is None:
            return self.state
        return wording.in_hundred(self.probability).capitalize()
