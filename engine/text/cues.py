"""Cue phrases ("denies", "history of") and the part of a sentence that each one governs."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from engine.text.spans import Span
from engine.text.words import DATA, Phrases, listed, match_words, read_rules, words_of

_END_OF_SENTENCE = "$"


class Modifier(StrEnum):
    NEGATED = "negated"
    UNCERTAIN = "uncertain"  # it may be so now: "possible pneumonia"
    HYPOTHETICAL = "hypothetical"  # it may come to be: "return if fever", "risk of bleeding"
    HISTORICAL = "historical"
    OTHER_PERSON = "other_person"


class Direction(StrEnum):
    FORWARD = "forward"
    BACKWARD = "backward"
    EITHER = "either"  # "CT ruled out PE", "PE ruled out": forward if an object follows


@dataclass(frozen=True, slots=True)
class _Rule:
    modifier: Modifier
    direction: Direction
    reach: int  # in words and marks
    until: frozenset[str]


class Scope(NamedTuple):
    """What a cue governs, with the cue itself."""

    modifier: Modifier
    span: Span
    forward: bool

    def governs(self, mention: Span) -> bool:
        if self.forward:
            return self.span.start <= mention.start < self.span.end
        return self.span.start < mention.end <= self.span.end


class _Found(NamedTuple):
    start: int
    end: int
    rules: list[_Rule]
    stops: frozenset[Modifier]


def find_scopes(text: str, sentence: Span) -> list[Scope]:
    matches = match_words(sentence.of(text))
    words = [match[0] for match in matches]
    words.append(_END_OF_SENTENCE)
    found = list(_find_phrases(words))
    scopes = []
    for cue in found:
        for rule in cue.rules:
            forward = _looks_forward(rule, words, cue)
            if forward:
                first, last = cue.start, _reach_forward(rule, words, cue, found)
            else:
                first, last = _reach_backward(rule, words, cue, found), cue.end - 1
            start = sentence.start + matches[first].start()
            end = sentence.start + matches[last].end() if last < len(matches) else sentence.end
            scopes.append(Scope(rule.modifier, Span(start, end), forward))
    return scopes


def _find_phrases(words: list[str]) -> Iterator[_Found]:
    phrases = _phrases()
    position = 0
    while position < len(words):
        length, meanings = phrases.match(words, position)
        if length:
            rules = [meaning for meaning in meanings if isinstance(meaning, _Rule)]
            stops = frozenset().union(*(item for item in meanings if isinstance(item, frozenset)))
            yield _Found(position, position + length, rules, stops)
            if stops and not rules and length > 1:
                # In "and has no fever" or "she has had", the last word may begin a cue.
                length -= 1
        position += length or 1


def _looks_forward(rule: _Rule, words: list[str], cue: _Found) -> bool:
    if rule.direction is not Direction.EITHER:
        return rule.direction is Direction.FORWARD
    following = words[cue.end]
    return following.isalnum() and following not in _never_objects()


def _reach_forward(rule: _Rule, words: list[str], cue: _Found, found: list[_Found]) -> int:
    """The index of the last word that a cue governs."""
    limit = min(len(words), cue.end + rule.reach)
    for other in found:
        if other.start > cue.end and rule.modifier in other.stops:
            limit = min(limit, other.start)
            break
    depth = 0
    for position in range(cue.end, limit):
        word = words[position]
        depth += (word == "(") - (word == ")")
        opens_list = word == ":" and (position == cue.end or words[position - 1] == "following")
        if depth < 0 or (word in rule.until and not opens_list):
            return position - 1
    return limit - 1


def _reach_backward(rule: _Rule, words: list[str], cue: _Found, found: list[_Found]) -> int:
    """The index of the first word that a cue governs."""
    limit = max(0, cue.start - rule.reach)
    for other in found:
        if other.end < cue.start and rule.modifier in other.stops:
            limit = max(limit, other.end)
    for position in range(cue.start - 2, limit - 1, -1):
        if words[position] in rule.until or words[position] == ":":
            return position + 1
    return limit


@cache
def _phrases() -> Phrases[_Rule | frozenset[Modifier]]:
    """Each phrase with the rules that it triggers and the modifiers whose scope it ends."""
    data = read_rules(DATA / "cues.toml")
    phrases: Phrases[_Rule | frozenset[Modifier]] = Phrases()
    for entry in data["cue"]:
        rule = _Rule(
            Modifier(entry["modifier"]),
            Direction(entry["direction"]),
            entry["reach"],
            frozenset(listed(entry.get("until", ""))),
        )
        for phrase in listed(entry["phrases"]):
            phrases.add(words_of(phrase), rule)
    for entry in data["stop"]:
        ended = frozenset(Modifier(name) for name in entry["ends"])
        for phrase in listed(entry["phrases"]):
            phrases.add(words_of(phrase), ended)
    return phrases


@cache
def _never_objects() -> frozenset[str]:
    return frozenset(listed(read_rules(DATA / "cues.toml")["never_objects"]))
