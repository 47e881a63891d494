"""What the readout is given: the final summary as a vector, the slices' numbers and code counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.evaluation.folds import Floats, Integers
from engine.records import codes
from engine.routing.counts import columns_of
from engine.routing.guidance import Guidance, SignKind
from engine.routing.messages import Briefing, Claim, Fact
from engine.site import Site

AVERAGED = 6  # The latest readings of a measure.
_COUNTED_AS = {codes.BIRTH: [codes.AGE], codes.SEX: [codes.SEX + s for s in ("female", "male")]}


class Variant(NamedTuple):
    """A case's final assessment, whole or with one claim's evidence taken out of the record."""

    case: int
    without: Claim | None = None


@dataclass(frozen=True)
class Inputs:
    score: Floats
    summary: Floats
    numbers: Floats  # NaN: never measured.
    counts: sparse.csr_array

    @classmethod
    def of(
        cls,
        guidance: Guidance,
        site: Site,
        briefings: Sequence[Briefing],
        counts: sparse.csr_array,
        variants: Sequence[Variant],
    ) -> "Inputs":
        keys = {key: place for place, key in enumerate(guidance.signs)}
        topics = _measured_topics(guidance)
        scores, texts, removed = [], [], []
        points = np.zeros((len(variants), len(keys)))
        readings: dict[int, list[list[float]]] = {}
        rows = []
        for row, (case, without) in enumerate(variants):
            briefing = briefings[case]
            gone, topic = _resting_on(guidance, briefing, without)
            draft = briefing.draft
            kept = [claim for claim in draft.claims if claim not in gone]
            scores.append(draft.score - sum(map(guidance.points, gone)))
            texts.append(sentences(guidance, scores[-1], kept, draft.rationale))
            for claim in kept:
                if claim.sign:
                    points[row, keys[claim.sign]] = guidance.points(claim)
            if case not in readings:
                readings[case] = [_statistics(briefing.topics.get(each, ())) for each in topics]
            known = zip(topics, readings[case], strict=True)
            rows.append([n for each, own in known for n in (_NOTHING if each == topic else own)])
            facts = briefing.topics[topic] if topic else without.facts if without else ()
            coded = {fact.code for fact in facts if not fact.span}
            removed += [(row, key) for code in coded for key in _COUNTED_AS.get(code, [code])]
        measured = np.array(rows, dtype=float).reshape(len(variants), 3 * len(topics))
        return cls(
            np.array(scores, dtype=float),
            _embedded(texts, site),
            np.hstack([points, measured]),
            _without_codes(counts[[variant.case for variant in variants]], removed),
        )

    @classmethod
    def joined(cls, parts: Sequence["Inputs"]) -> "Inputs":
        return cls(
            np.concatenate([part.score for part in parts]),
            np.vstack([part.summary for part in parts]),
            np.vstack([part.numbers for part in parts]),
            sparse.vstack([part.counts for part in parts], format="csr"),
        )

    def rows(self, rows: Integers) -> "Inputs":
        return Inputs(self.score[rows], self.summary[rows], self.numbers[rows], self.counts[rows])


def sentences(
    guidance: Guidance, score: float, claims: Sequence[Claim], reasoning: str
) -> list[str]:
    """The prediction, the reasoning and the evidence. They hold no value, and so they repeat."""
    evidence = (
        f"{'For' if guidance.points(claim) > 0 else 'Against'}"
        f"{', weakly' if claim.doubt else ''}: "
        f"{guidance.label(claim.sign, claim.met) if claim.sign else claim.facts[0].name}."
        for claim in claims
    )
    return [
        f"{guidance.question} The record shows {guidance.band(score)}.",
        *filter(None, [reasoning]),
        *evidence,
    ]


_NOTHING = [math.nan] * 3


def _measured_topics(guidance: Guidance) -> list[str]:
    signs = guidance.signs.values()
    return sorted({sign.topic for sign in signs if sign.measure or sign.kind is SignKind.AGE})


def _statistics(facts: Sequence[Fact]) -> list[float]:
    """The latest value, the recent mean and the change, of steady readings if there are any."""
    steady = [fact for fact in facts if not fact.acute] or facts
    values = [fact.value for fact in steady if fact.value is not None]
    if not values:
        return _NOTHING
    recent = values[:AVERAGED]
    return [values[0], sum(recent) / len(recent), values[0] - values[-1]]


def _resting_on(
    guidance: Guidance, briefing: Briefing, removed: Claim | None
) -> tuple[list[Claim], str]:
    """The claims that fall with this one's evidence, and that evidence's topic."""
    if removed is None:
        return [], ""
    topic = guidance.signs[removed.sign].topic if removed.sign else ""
    events = {(fact.event_id, fact.span) for fact in removed.facts}
    fallen = [
        claim
        for claim in briefing.draft.claims
        if (claim.sign and guidance.signs[claim.sign].topic == topic)
        or all((fact.event_id, fact.span) in events for fact in claim.facts)
    ]
    return fallen, topic


def _embedded(texts: list[list[str]], site: Site) -> Floats:
    """The mean of the sentences' vectors. Each distinct sentence is encoded once."""
    distinct = {text: n for n, text in enumerate(sorted({s for own in texts for s in own}))}
    lengths = np.array([len(own) for own in texts])
    entries = (
        np.repeat(1 / lengths, lengths).astype(np.float32),
        [distinct[text] for own in texts for text in own],
        np.concatenate([[0], np.cumsum(lengths)]),
    )
    shares = sparse.csr_array(entries, (len(texts), len(distinct)))
    return np.asarray(shares @ site.encoder.encode(list(distinct)))


def _without_codes(counts: sparse.csr_array, removed: list[tuple[int, str]]) -> sparse.csr_array:
    if not removed:
        return counts
    place = [row for row, _ in removed], columns_of([code for _, code in removed])
    return counts - counts.multiply(
        sparse.csr_array((np.ones(len(removed), bool), place), counts.shape)
    )
