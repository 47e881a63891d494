"""Annotated documents that a gate has not learnt from, and how it does on them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from engine.hashing import digest
from engine.timeline.bound import Answered
from engine.timeline.gates.brat import Document
from engine.timeline.gates.verdict import Failure, Gate
from store.errors import BadInput, ChartproofError

HELD_OUT_SHARE = 0.2
CLEARLY = 2  # Standard errors, over documents.


def text_key(text: str) -> str:
    """The same for a note that was exported with other line endings."""
    return digest(*text.split())


def key_of(document: Document) -> str:
    return text_key(document.examples[0].pair.text)


def unseen(documents: Sequence[Document], learnt: Collection[str]) -> list[Document]:
    """Those with links that are not among the `learnt`, each text once, in a random order."""
    by_key = {key_of(document): document for document in documents if document.examples}
    return [by_key[key] for key in sorted(by_key.keys() - set(learnt))]


def split(
    documents: Sequence[Document], learnt: Collection[str]
) -> tuple[list[Document], list[Document]]:
    """To learn from, and to judge on. The gate to beat must not have `learnt` the latter."""
    linked = unseen(documents, ())
    held = unseen(linked, learnt)[: math.ceil(HELD_OUT_SHARE * len(linked))]
    if not held or len(linked) < 2:
        cause = "The live gate has learnt from all of them" if len(linked) > 1 else "There is one"
        raise BadInput(
            f"Some annotated documents must be held out to judge the new gate. {cause}: "
            "annotate more."
        )
    keys = set(map(key_of, held))
    return [each for each in documents if each.examples and key_of(each) not in keys], held


def answers(gate: Gate, document: Document) -> list[Answered]:
    """An answer to a pair whose order the text does not give is wrong."""
    found = []
    verdicts = gate.judge([example.pair for example in document.examples])
    for example, verdict in zip(document.examples, verdicts, strict=True):
        if isinstance(verdict, Failure):
            raise ChartproofError(f"The gate failed, as {verdict.cause}: check the chat settings.")
        if verdict.relation:
            found.append(Answered(verdict.confidence or 0.0, verdict.relation != example.relation))
    return found


@dataclass(frozen=True)
class Contest:
    """A gate scores its right answers less its wrong ones, so abstaining beats guessing."""

    documents: int
    pairs: int
    new: tuple[int, int]  # Right and wrong answers.
    old: tuple[int, int]
    lead: float  # For each pair, averaged over documents.
    margin: float

    @classmethod
    def hold(cls, new: Gate, old: Gate, held: Sequence[Document]) -> "Contest":
        ours, theirs = ([answers(gate, document) for document in held] for gate in (new, old))
        leads = [
            (_score(one) - _score(other)) / len(document.examples)
            for one, other, document in zip(ours, theirs, held, strict=True)
        ]
        margin = CLEARLY * stdev(leads) / math.sqrt(len(leads)) if len(leads) > 1 else 0
        pairs = sum(len(document.examples) for document in held)
        return cls(len(held), pairs, _tally(ours), _tally(theirs), fmean(leads), margin)

    @property
    def holds(self) -> bool:
        right, wrong = self.new
        return right > wrong and self.lead + self.margin >= 0

    @property
    def finding(self) -> str:
        return (
            f"Of {self.pairs:,} pairs in {self.documents:,} held-out documents it gets "
            f"{self.new[0]:,} right and {self.new[1]:,} wrong. The gate that it would replace gets "
            f"{self.old[0]:,} right and {self.old[1]:,} wrong."
        )


def _score(own: Sequence[Answered]) -> int:
    return sum(-1 if each.is_wrong else 1 for each in own)


def _tally(by_document: Sequence[Sequence[Answered]]) -> tuple[int, int]:
    wrong = [each.is_wrong for own in by_document for each in own]
    return len(wrong) - sum(wrong), sum(wrong)
