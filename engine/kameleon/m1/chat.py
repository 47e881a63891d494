"""M1 as a chat endpoint. It states a probability, and points at the lines that weigh most."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import logit

from engine.kameleon.embedding import OtherModel
from engine.kameleon.library import Consulted, Library
from engine.kameleon.m1.prompts import PastCase, briefings
from engine.kameleon.m1.reading import Lines, Reading, Said, Surroundings
from engine.llm.exchange import Prompt, load_prompt
from engine.site import Site

SUREST = 0.001
MOST_REASONS = 6


@dataclass(frozen=True)
class ChatM1:
    model: str
    past: list[PastCase]  # One for each row of the hub.
    kind: Literal["chat"] = "chat"

    def check(self, site: Site) -> None:
        if site.settings.chat_model != self.model:
            raise OtherModel("chat_model")

    def read(self, consulted: Consulted, _: Library, lines: Lines, around: Surroundings) -> Reading:
        from engine.kameleon.replies import Prediction
        from engine.llm.client import NoReply

        self.check(around.site)
        chat, own = around.site.chat, lines()

        def prompt(case: str) -> Prompt:
            return load_prompt("outcome").fill(case=case, question=around.task.question)[0]

        told = briefings(consulted, own, self.past, around)
        replies = chat.ask([prompt(each.text) for each in told], Prediction)
        scores, texts = np.zeros(len(told)), [""] * len(told)
        said, failures = {}, {}
        for case, reply in enumerate(replies):
            if isinstance(reply, NoReply):
                failures[case] = f"M1 gave no answer: {reply.cause}."
                continue
            answer = reply.content
            if not all(0 < reason.line <= len(own[case]) for reason in answer.reasons):
                failures[case] = "M1 gave no answer: it cited a line that the record does not have."
                continue
            scores[case] = logit(np.clip(answer.probability, SUREST, 1 - SUREST))
            texts[case] = answer.reasoning
            reasons = {
                own[case][reason.line - 1].basis: 1.0 if reason.effect == "raises" else -1.0
                for reason in answer.reasons[:MOST_REASONS]
            }
            exchange = replace(reply.exchange, prompt=prompt(told[case].on_record))
            said[case] = Said([*reasons.items()], *told[case].showable(answer.reasoning), exchange)
        return Reading(scores, around.embedding.of(texts, around.site), said.__getitem__, failures)
