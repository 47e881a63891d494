"""The reasoning pathway from a chat model. It cites sentences by number, and code checks them."""

import re
from collections.abc import Sequence

from engine.grace.findings import Leaning
from engine.grace.preparing import Prepared
from engine.grace.reasoning import Pathway
from engine.grace.trail import Step
from engine.llm.client import ChatClient, NoReply, Reply, ReplySchema
from engine.llm.exchange import Prompt, load_prompt

MOST_STEPS = 8
LONGEST_INFERENCE = 300  # Characters.
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class ChatStep(ReplySchema):
    sentences: list[int]
    inference: str
    leans: Leaning


class ChatPathway(ReplySchema):
    steps: list[ChatStep]


def reason_by_chat(cases: Sequence[Prepared], chat: ChatClient) -> list[Pathway]:
    """The model sees the prepared sentences, so neither an identifier nor the plan reaches it."""
    readable = [case for case in cases if case.sentences]
    pathways = iter(map(_checked, readable, chat.ask(list(map(prompt_for, readable)), ChatPathway)))
    return [next(pathways) if case.sentences else Pathway() for case in cases]


def prompt_for(case: Prepared) -> Prompt:
    lines = (f"{n}. {sentence.text}" for n, sentence in enumerate(case.sentences, start=1))
    return load_prompt("grace_reasoner").fill(note="\n".join(lines))[0]


def _failed(cause: str) -> Pathway:
    return Pathway(failure=f"There is no reasoning, as {cause}.")


def _checked(case: Prepared, reply: Reply[ChatPathway] | NoReply) -> Pathway:
    if isinstance(reply, NoReply):
        return _failed(reply.cause)
    steps = []
    for step in reply.content.steps[:MOST_STEPS]:
        if not step.sentences or not all(1 <= n <= len(case.sentences) for n in step.sentences):
            return _failed("the chat model cited a sentence that is not in the note")
        cited = [case.sentences[n - 1] for n in dict.fromkeys(step.sentences)]
        if set(_NUMBER.findall(step.inference)) - {
            n for s in cited for n in _NUMBER.findall(s.text)
        }:
            continue  # It states a value that its sentences do not.
        cites = tuple(sentence.citation for sentence in cited)
        steps.append(
            Step(inference=step.inference[:LONGEST_INFERENCE], leans=step.leans, cites=cites)
        )
    return Pathway(tuple(steps), reply.exchange)
