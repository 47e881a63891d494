"""The loop: ask, retrieve, assess and review, until the assessment stands or the rounds run out.

The cases of a batch go through it in step, so that a chat model is asked about many at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.records.as_of import AsOf
from engine.routing.guidance import Guidance
from engine.routing.messages import Briefing, Critique, Draft, Question, Round, Slice
from engine.routing.predictor import BuiltInPredictor
from engine.routing.retrieval import Library
from engine.routing.reviewer import BuiltInReviewer
from engine.routing.router import BuiltInRouter, Inquiry
from engine.site import Site


class Router(Protocol):
    def summarise(self, inquiries: Sequence[Inquiry]) -> None: ...

    def answer(
        self, inquiries: Sequence[Inquiry], questions: Sequence[Sequence[Question]]
    ) -> list[list[Slice]]: ...


class Predictor(Protocol):
    def ask(self, briefings: Sequence[Briefing]) -> list[Sequence[Question]]: ...

    def assess(self, briefings: Sequence[Briefing]) -> list[Draft | None]: ...


class Reviewer(Protocol):
    def review(
        self, inquiries: Sequence[Inquiry], drafts: Sequence[Draft]
    ) -> list[list[Critique]]: ...


@dataclass(frozen=True)
class Loop:
    """A role that cannot do its part sets the briefing's `failure`, which ends that case."""

    guidance: Guidance
    site: Site
    router: Router
    predictor: Predictor
    reviewer: Reviewer | None

    @classmethod
    def of(cls, guidance: Guidance, site: Site) -> "Loop":
        if site.settings.routing_roles == "built_in":
            return cls.built_in(guidance, site)
        from engine.routing.chat import ChatRoles

        chat = ChatRoles(guidance, site.chat)
        return cls(guidance, site, chat, chat, chat)

    @classmethod
    def built_in(cls, guidance: Guidance, site: Site) -> "Loop":
        roles = BuiltInRouter(), BuiltInPredictor(guidance), BuiltInReviewer(guidance)
        return cls(guidance, site, *roles)

    def run(self, record: AsOf) -> list[Briefing]:
        dossiers = Library(record, self.guidance, self.site.terminology).dossiers
        inquiries = [(dossier, Briefing()) for dossier in dossiers]
        self.router.summarise(inquiries)
        unsettled = inquiries
        for _ in range(self.site.settings.routing_rounds):
            unsettled = self._round([each for each in unsettled if not each[1].failure])
        return [briefing for _, briefing in inquiries]

    def _round(self, inquiries: list[Inquiry]) -> list[Inquiry]:
        """Gives those whose assessment was objected to."""
        briefings = [briefing for _, briefing in inquiries]
        questions = list(map(_new_questions, briefings, self.predictor.ask(briefings)))
        answers = self.router.answer(inquiries, questions)
        for briefing, slices in zip(briefings, answers, strict=True):
            for answer in slices:
                briefing.receive(answer)

        drafted = [
            (inquiry, slices, draft)
            for inquiry, slices, draft in zip(
                inquiries, answers, self.predictor.assess(briefings), strict=True
            )
            if draft
        ]
        reviews: list[list[Critique]] = [[] for _ in drafted]
        if self.reviewer:
            reviews = self.reviewer.review([d[0] for d in drafted], [d[2] for d in drafted])
        for ((_, briefing), slices, draft), critiques in zip(drafted, reviews, strict=True):
            briefing.rounds.append(Round(slices, draft, critiques))
        return [each[0] for each, critiques in zip(drafted, reviews, strict=True) if critiques]


def _new_questions(briefing: Briefing, own: Sequence[Question]) -> list[Question]:
    """The reviewer's requests and the predictor's own questions. None is ever put twice."""
    critiques = briefing.rounds[-1].critiques if briefing.rounds else []
    wanted = [*(request for critique in critiques for request in critique.requests), *own]
    return [question for question in dict.fromkeys(wanted) if question not in briefing.slices]
