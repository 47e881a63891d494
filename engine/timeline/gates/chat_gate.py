"""The chat model as a gate, held to the paper's span, consistency and necessity checks."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Literal

from pydantic import Field

from engine.llm.client import Calls, ChatClient, NoReply, Reply, ReplySchema
from engine.llm.exchange import Exchange, Prompt, load_prompt
from engine.text.spans import Span
from engine.timeline.gates.excerpt import Excerpt, merged
from engine.timeline.gates.recipe import chat_wording
from engine.timeline.gates.verdict import (
    Failure,
    GateId,
    Pair,
    Reading,
    Reason,
    Relation,
    Verdict,
    abstention,
)

_SHORTEST_SPAN = 10  # characters
_LEAST_COVERAGE = 0.03
_LEAST_AGREEMENT = 0.5


class TemporalReply(ReplySchema):
    evidence: list[str] = Field(max_length=4)
    relation: Literal["before", "after", "overlap"] | None
    confidence: float = Field(ge=0, le=1)


# The questioning of one pair: it yields prompts, is sent their replies, and ends in a reading.
_Questioning = Generator[list[Prompt], list[TemporalReply], Reading]


class ChatGate:
    def __init__(self, client: ChatClient, *, checked: bool = True) -> None:
        self._client = client
        self._checked = checked
        self._prompt = load_prompt("temporal_gate")
        name = "chat" if checked else "ungated chat"
        self.identity = GateId(name, f"{client.model}-{chat_wording()}")

    def ungated(self) -> "ChatGate":
        """The paper's baseline: the same first reply, released with no check."""
        return ChatGate(self._client, checked=False)

    def judge(self, pairs: Sequence[Pair]) -> list[Verdict | Failure]:
        """All pairs go through each check together, so that the endpoint is kept busy."""
        questionings = [self._question(pair) for pair in pairs]
        results: dict[int, Verdict | Failure] = {}
        exchanges: list[list[Exchange]] = [[] for _ in pairs]
        waiting: dict[int, list[Prompt]] = {}
        for index, pair in enumerate(pairs):
            if pair.first.overlaps(pair.second):
                results[index] = abstention(Reason.SAME_MENTION).signed(self.identity)
            else:
                waiting[index] = next(questionings[index])

        while waiting:
            asked, waiting = waiting, {}
            prompts = [prompt for some in asked.values() for prompt in some]
            outcome_of = dict(zip(prompts, self._client.ask(prompts, TemporalReply), strict=True))
            for index, some in asked.items():
                outcomes = [outcome_of[prompt] for prompt in some]
                if missing := [one for one in outcomes if isinstance(one, NoReply)]:
                    results[index] = Failure(missing[0].cause, self.identity)
                    continue
                replies = [one for one in outcomes if isinstance(one, Reply)]
                exchanges[index] += [reply.exchange for reply in replies]
                try:
                    waiting[index] = questionings[index].send([one.content for one in replies])
                except StopIteration as finished:
                    results[index] = finished.value.signed(self.identity, exchanges[index])
        return [results[index] for index in range(len(pairs))]

    def _question(self, pair: Pair) -> _Questioning:
        excerpt = Excerpt.of(pair)
        question, *rewordings = self._prompt.fill(note=excerpt.tagged())
        (reply,) = yield [question]
        if reply.relation is None:
            return abstention(Reason.NO_EVIDENCE)

        evidence = _located(reply.evidence, excerpt)
        cited = sum(span.end - span.start for span in evidence)
        diagnostics: dict[str, float | str] = {"coverage": cited / len(pair.text)}
        if not self._checked:
            return Reading(Relation(reply.relation), reply.confidence, evidence, None, diagnostics)
        if cited < max(_SHORTEST_SPAN, _LEAST_COVERAGE * excerpt.passage_length):
            return abstention(Reason.INSUFFICIENT_SPAN, diagnostics)

        repeats = yield rewordings
        agreement = sum(again.relation == reply.relation for again in repeats) / len(repeats)
        diagnostics["agreement"] = agreement
        if agreement < _LEAST_AGREEMENT:
            return abstention(Reason.INCONSISTENT, diagnostics)

        (blind,) = yield self._prompt.fill(note=excerpt.tagged(without=evidence))[:1]
        diagnostics["without_evidence"] = blind.relation or "abstained"
        if blind.relation == reply.relation:
            return abstention(Reason.UNNECESSARY_SPAN, diagnostics)
        confidence = reply.confidence * agreement
        return Reading(Relation(reply.relation), confidence, evidence, diagnostics=diagnostics)


def likely_calls(pairs: Iterable[Pair]) -> Iterator[Calls]:
    """The question is always asked. Its rewordings, and it again without the evidence, may be."""
    for pair in pairs:
        if not pair.first.overlaps(pair.second):
            wordings = load_prompt("temporal_gate").fill(note=Excerpt.of(pair).tagged())
            yield Calls(wordings[0], TemporalReply, 1, len(wordings) + 1)


def _located(quotations: Sequence[str], excerpt: Excerpt) -> tuple[Span, ...]:
    """Nothing at all if any quotation is not in the note."""
    spans = [span for quotation in quotations if (span := excerpt.locate(quotation))]
    return merged(spans) if len(spans) == len(quotations) else ()
