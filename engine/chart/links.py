"""One edge of the provenance graph, in words."""

from dataclasses import dataclass

from engine.chart import wording
from engine.timeline.edges import Claim, Judgement, Replacement, Rivalry
from engine.timeline.graph.facts import Disagreement, Fact, RevisionKind
from engine.timeline.graph.mentions import AFFIRMING, Mention
from store.tables import Closure, EdgeType

RESTATED = "A reviewer closed this, and a note has since stated it in other words."
_ORDERS = {
    EdgeType.BEFORE: "came before",
    EdgeType.AFTER: "came after",
    EdgeType.OVERLAP: "overlapped with",
}
_REVISIONS = {
    RevisionKind.REPLACED: "replaced",
    RevisionKind.DOSE_CHANGED: "changed",
    RevisionKind.STOPPED: "stopped",
    RevisionKind.LEFT_OFF: "left off the discharge list",
    RevisionKind.RESOLVED: "resolved",
    RevisionKind.RULED_OUT: "ruled out",
    RevisionKind.WITHDRAWN: "withdrawn as an error",
}
_DISAGREEMENTS = {
    "negation": "whether {} is present",
    "dose": "the dose of {}",
    "order": "when {} came",
}


@dataclass(frozen=True)
class Link:
    """An edge, as a reader meets it."""

    id: str
    claim: Claim
    present: bool
    closure: Closure | None
    undermined: frozenset[str] = frozenset()  # The closed facts, sentences or notes that it needs.

    @property
    def stands(self) -> bool:
        return self.present and self.closure is None and not self.undermined

    @property
    def restatements(self) -> list[Mention]:
        """Where notes affirm a closed fact in sentences that its reviewer did not see."""
        if not (self.closure and self.present and isinstance(self.claim.content, Fact)):
            return []
        seen, since = {quote for quote, *_ in self.closure.passages}, self.closure.valid_until
        return [
            mention
            for mention in self.claim.mentions
            if mention.quote_digest not in seen and mention.stance in AFFIRMING
            if since is None or since.date() <= mention.days.latest
        ]

    @property
    def statement(self) -> str:
        (first, second), content = self.claim.ends, self.claim.content
        match content:
            case Fact():
                words = first
            case Replacement(revision=revision):
                by = "by" if revision.kind is RevisionKind.REPLACED else "to"
                words = f"{first} {_REVISIONS[revision.kind]}" + (
                    f" {by} {second}" if second else ""
                )
            case Disagreement(kind=kind):
                words = f"Notes disagree on {_DISAGREEMENTS[kind].format(first)}"
            case Rivalry():
                words = f"Models disagree on which came first: {first} or {second}"
            case Judgement(reason=None):
                words = f"{first} {_ORDERS[self.claim.type]} {second}"
            case Judgement():
                words = f"Not settled which came first: {first} or {second}"
        return wording.as_sentence(words)

    @property
    def kind(self) -> str:
        """Of a fact, whose statement is a bare name. Empty where there is more to say."""
        is_plain = isinstance(self.claim.content, Fact) and not self.reason
        return self.claim.mentions[0].concept.kind.value if is_plain else ""

    @property
    def reason(self) -> str:
        """Why the gate abstained, what each model said, or why a closure needs another look."""
        if self.restatements:
            return RESTATED
        match self.claim.content:
            case Judgement(reason=reason) if reason:
                return reason.explanation
            case Rivalry(orders=orders):
                return "; ".join(f"{model}: {order.lower()}" for model, order in orders.items())
        return ""
