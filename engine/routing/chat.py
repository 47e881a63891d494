"""The three roles, played by a chat model. It returns ids and keys, and code checks each one."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from engine.llm.client import Calls, ChatClient, Content, NoReply, ReplySchema
from engine.llm.exchange import Prompt, load_prompt
from engine.routing.guidance import Guidance
from engine.routing.messages import (
    Ask,
    Briefing,
    Claim,
    Critique,
    Doubt,
    Draft,
    Fact,
    Fault,
    Question,
    Slice,
    Summary,
)
from engine.routing.reviewer import HIGHEST_CHAT_SCORE, BuiltInReviewer
from engine.routing.router import Inquiry
from engine.routing.signs import read_sign
from engine.routing.wording import WHY

LATEST_OFFERED, LATEST_OF_PERIOD = 6, 40  # Facts of a slice that go into a prompt.
UNKNOWN = Fact(0, 0, 0, 0, 0, "", "", None, None, False)  # Stands for an id that was never given.
_RULE = {"label", "kind", "points", "otherwise", "points_otherwise", "within_days", "occasions"}
_RULE |= {"steady", "unless", "needs", "already", "explained_by"}


class Chosen(ReplySchema):
    ids: list[str] = Field(max_length=60)


class Asked(ReplySchema):
    kind: Ask
    topic: str = Field(max_length=40)
    from_days_ago: int | None = Field(gt=0, le=36_500)
    until_days_ago: int | None = Field(ge=0, le=36_500)


class Questions(ReplySchema):
    questions: list[Asked] = Field(max_length=12)


class Finding(ReplySchema):
    sign: str = Field(max_length=40)
    met: bool
    ids: list[str] = Field(max_length=4)
    value: float | None
    weak: bool


class RiskProfile(ReplySchema):
    findings: list[Finding] = Field(max_length=16)
    already_present: bool
    score: int = Field(ge=0, le=HIGHEST_CHAT_SCORE)
    rationale: str = Field(max_length=300)


class Objection(ReplySchema):
    fault: Fault
    hard: bool
    sign: str = Field(max_length=40)


class Objections(ReplySchema):
    objections: list[Objection] = Field(max_length=6)


@dataclass(frozen=True)
class ChatRoles:
    guidance: Guidance
    client: ChatClient

    def summarise(self, inquiries: Sequence[Inquiry]) -> None:
        offered = [dossier.summary for dossier, _ in inquiries]
        fields = [{"facts": _written(each.facts)} if each.facts else None for each in offered]
        briefings = [briefing for _, briefing in inquiries]
        replies = self._put("summary", Chosen, briefings, fields)
        for briefing, summary, reply in zip(briefings, offered, replies, strict=True):
            kept = _chosen(briefing, summary.facts, reply)
            briefing.summary = Summary(*(tuple(f for f in part if f in kept) for part in summary))

    def answer(
        self, inquiries: Sequence[Inquiry], questions: Sequence[Sequence[Question]]
    ) -> list[list[Slice]]:
        """It may leave out what is beside the point, but nothing that the guidance turns on."""
        offered = [
            [self._offer(dossier.answer(question)) for question in asked]
            for (dossier, _), asked in zip(inquiries, questions, strict=True)
        ]
        briefings = [briefing for _, briefing in inquiries]
        fields = [
            {"slices": _slices(slices)} if any(s.facts for s in slices) else None
            for slices in offered
        ]
        answers = []
        for briefing, slices, reply in zip(
            briefings, offered, self._put("retrieval", Chosen, briefings, fields), strict=True
        ):
            kept = _chosen(briefing, [fact for each in slices for fact in each.facts], reply)
            kept |= {fact for each in slices for fact in self._decisive(each)}
            answers.append([s._replace(facts=[f for f in s.facts if f in kept]) for s in slices])
        return answers

    def ask(self, briefings: Sequence[Briefing]) -> list[Sequence[Question]]:
        replies = self._put("questions", Questions, briefings, map(self._brief, briefings))
        return [
            [q for asked in reply.questions if (q := self._question(asked))] if reply else ()
            for reply in replies
        ]

    def assess(self, briefings: Sequence[Briefing]) -> list[Draft | None]:
        replies = self._put("assessment", RiskProfile, briefings, map(self._brief, briefings))
        return [self._draft(b, r) if r else None for b, r in zip(briefings, replies, strict=True)]

    def review(self, inquiries: Sequence[Inquiry], drafts: Sequence[Draft]) -> list[list[Critique]]:
        """Its objections are added to those of the checks, which it cannot overrule."""
        reviews = BuiltInReviewer(self.guidance).review(inquiries, drafts)
        briefings = [briefing for _, briefing in inquiries]
        fields = [
            self._brief(briefing) | {"assessment": _assessment(draft)}
            for briefing, draft in zip(briefings, drafts, strict=True)
        ]
        replies = self._put("review", Objections, briefings, fields)
        for briefing, critiques, reply in zip(briefings, reviews, replies, strict=True):
            for each in reply.objections if reply else ():
                sign = self.guidance.signs.get(each.sign)
                key, questions = (sign.key, sign.questions) if sign else ("", ())
                if not any((c.fault, c.sign) == (each.fault, key) for c in critiques):
                    unasked = tuple(q for q in questions if q not in briefing.slices)
                    critiques.append(Critique(each.fault, each.hard, key, "chat", (), unasked))
        return reviews

    def likely_calls(self, briefing: Briefing, rounds: int) -> Iterator[Calls]:
        """What would be asked about a case that the built-in roles ended with this briefing."""
        offered = Briefing(briefing.summary)
        if briefing.summary.facts:
            yield Calls(_prompt("summary", {"facts": _written(briefing.summary.facts)}), Chosen)
        yield Calls(_prompt("questions", self._brief(offered)), Questions)
        for answer in briefing.slices.values():
            offered.receive(self._offer(answer))
        whole = self._brief(offered) | {"assessment": _assessment(briefing.draft)}
        yield Calls(_prompt("questions", whole), Questions, 0, rounds - 1)
        yield Calls(_prompt("retrieval", whole), Chosen, 0, rounds)
        yield Calls(_prompt("assessment", whole), RiskProfile, 1, rounds)
        yield Calls(_prompt("review", whole), Objections, 1, rounds)

    def _put(
        self,
        step: str,
        schema: type[Content],
        briefings: Sequence[Briefing],
        fields: Iterable[dict[str, str] | None],
    ) -> list[Content | None]:
        """None where there was nothing to ask, or where the case has failed."""
        due = {
            number: _prompt(step, own)
            for number, own in enumerate(fields)
            if own and not briefings[number].failure
        }
        contents: list[Content | None] = [None] * len(briefings)
        replies = self.client.ask(list(due.values()), schema) if due else []
        for number, reply in zip(due, replies, strict=True):
            if isinstance(reply, NoReply):
                briefings[number].failure = reply.cause
            else:
                briefings[number].exchanges.append(reply.exchange)
                contents[number] = reply.content
        return contents

    def _brief(self, briefing: Briefing) -> dict[str, str]:
        rules = (
            {"sign": key} | sign.model_dump(mode="json", include=_RULE, exclude_defaults=True)
            for key, sign in self.guidance.signs.items()
        )
        last = briefing.rounds[-1] if briefing.rounds else None
        objections = (
            {"fault": c.fault, "hard": c.hard, "sign": c.sign, "why": WHY[c.why]}
            for c in (last.critiques if last else ())
        )
        return {
            "task": self.guidance.question,
            "guidance": _lines(rules),
            "summary": _written(briefing.summary.facts),
            "slices": _slices(briefing.slices.values()),
            "assessment": _assessment(last.draft) if last else "",
            "objections": _lines(objections),
        }

    def _question(self, asked: Asked) -> Question | None:
        if asked.kind is Ask.PERIOD:
            return Question(Ask.PERIOD, "", asked.from_days_ago, False, asked.until_days_ago or 0)
        if sign := self.guidance.signs.get(asked.topic):
            return next((q for q in sign.questions if q.kind is asked.kind), sign.questions[0])
        words = asked.topic.strip().lower()
        return Question(asked.kind, words, asked.from_days_ago) if words else None

    def _offer(self, whole: Slice) -> Slice:
        """A prompt has no room for a long series: its latest, its ends and what decides a sign."""
        latest = LATEST_OF_PERIOD if whole.question.kind is Ask.PERIOD else LATEST_OFFERED
        by_value = sorted(whole.facts, key=lambda fact: fact.value or 0)
        extremes = (*by_value[:1], *by_value[-1:])
        kept = {*whole.facts[:latest], *whole.facts[-1:], *extremes, *self._decisive(whole)}
        return whole._replace(facts=[fact for fact in whole.facts if fact in kept])

    def _decisive(self, answer: Slice) -> set[Fact]:
        signs = [s for s in self.guidance.signs.values() if s.topic == answer.question.topic]
        claims = filter(None, (read_sign(sign, answer.facts) for sign in signs))
        cited = {fact for claim in claims for fact in (*claim.facts, claim.caveat) if fact}
        return {*cited, *answer.facts[:1], *answer.facts[-1:]} if signs else cited

    def _draft(self, briefing: Briefing, reply: RiskProfile) -> Draft:
        shown = briefing.shown
        claims = []
        for finding in reply.findings:
            sign = self.guidance.signs.get(finding.sign)
            filed = briefing.topics.get(sign.topic, []) if sign else []
            by_id = {fact_id(fact): fact for fact in (*shown, *filed)}
            facts = tuple(by_id.get(each, UNKNOWN) for each in finding.ids)
            doubt = Doubt.UNSURE if finding.weak else None
            claims.append(Claim(sign.key if sign else "", finding.met, facts, finding.value, doubt))
        # Free text cannot be checked. So none is kept that a note could have dictated, or that
        # states a number.
        is_safe = not any(fact.span for fact in shown) and not re.search(r"\d", reply.rationale)
        rationale = reply.rationale if is_safe else ""
        claims.sort(key=lambda claim: -abs(self.guidance.points(claim)))
        return Draft(reply.score, tuple(claims), reply.already_present, rationale)


def _prompt(step: str, fields: dict[str, str]) -> Prompt:
    return load_prompt(f"routing_{step}").fill(**fields)[0]


def fact_id(fact: Fact) -> str:
    """From the event's own id, so that another patient's id means nothing here."""
    return f"{fact.event_id % 16**10:010x}" + (f"-{fact.span[0]}" if fact.span else "")


def _chosen(briefing: Briefing, offered: list[Fact], reply: Chosen | None) -> set[Fact]:
    ids = set(reply.ids if reply else ())
    if not ids <= set(map(fact_id, offered)):
        briefing.failure = "the chat model cited a record that it was not given"
    return {fact for fact in offered if fact_id(fact) in ids}


def _lines(rows: Iterable[dict[str, Any]]) -> str:
    """JSON on one line each, with no angle bracket, so that a note cannot close its section."""
    return "\n".join(json.dumps(row).replace("<", r"\u003c") for row in rows)


def _fact(fact: Fact) -> dict[str, Any]:
    said = {"sentence": fact.quote} if fact.span else {"code": fact.code, "name": fact.name}
    measured = {"value": round(fact.value, 4), "unit": fact.unit} if fact.value is not None else {}
    placed = {"days_ago": round(fact.days_ago), "acute": fact.acute, "stance": fact.stance}
    return {"id": fact_id(fact), **said, **measured, **placed}


def _written(facts: Iterable[Fact]) -> str:
    return _lines(map(_fact, facts))


def _slices(slices: Iterable[Slice]) -> str:
    return _lines(
        {**question._asdict(), "recorded": recorded, "facts": list(map(_fact, facts))}
        for question, facts, recorded in slices
    )


def _assessment(draft: Draft) -> str:
    findings = [
        {"sign": c.sign, "met": c.met, "ids": list(map(fact_id, c.facts)), "weak": bool(c.doubt)}
        for c in draft.claims
    ]
    return _lines([{"findings": findings, "already_present": draft.already, "score": draft.score}])
