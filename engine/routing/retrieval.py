"""The router's reading of whole records: every event is searched, and none is cut off."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import polars as pl

from engine.records import codes
from engine.records.as_of import AsOf
from engine.records.code_sets import code_pattern, kinship
from engine.records.demographics import STATES_AGE, age_at
from engine.records.features import BEFORE_ARRIVAL
from engine.records.terminology import MEASURED, Terminology
from engine.routing.guidance import Guidance, Sign, SignKind
from engine.routing.mentions import mentions, word_pattern
from engine.routing.messages import Ask, Fact, Question, Slice, Stance, Summary, newest_first
from engine.routing.outline import outline
from store.shards import Kind

UNDATED_DAYS = 36_500.0  # An undated event lies in no window.
LONGEST_STAY = timedelta(days=120)  # A stay with no discharge on record does not last for ever.
POSITIVE = r"(?i)^\W*(pos|positive|detected|reactive|abnormal|high)([^a-z]|$)"
NEGATIVE = r"(?i)^\W*(neg|negative|not detected|non-?reactive|normal)([^a-z]|$)"

_KIND, _TIME, _VALUE = pl.col("kind"), pl.col("time"), pl.col("value")
_FIELDS = ("event_id", "version", "days_ago", "day", "days_on_record", "code", "name", "value")
_KINDS = {
    Ask.PERSON: (Kind.DEMOGRAPHIC,),
    Ask.DIAGNOSES: (Kind.DIAGNOSIS, Kind.PROCEDURE),
    Ask.RESULTS: MEASURED,
    Ask.MEDICATIONS: (Kind.MEDICATION,),
}
_IN_NOTES = (SignKind.DIAGNOSIS, SignKind.SYMPTOM, SignKind.FAMILY)
_SEMANTIC_TAG = re.compile(r" \((disorder|finding)\)$")


@dataclass
class Dossier:
    """One case's whole record. Only the router and the reviewer's checks are given it."""

    library: "Library"
    case: int
    topics: dict[str, list[Fact]] = field(default_factory=dict)  # Newest first.

    def answer(self, question: Question) -> Slice:
        if question.topic in self.library.topics:
            facts = self.topics.get(question.topic, ())
        else:
            facts = self.library.search(self.case, question)
        covered = [fact for fact in facts if question.covers(fact)]
        return Slice(question, covered, len(covered))

    @property
    def summary(self) -> Summary:
        return self.library.summaries.get(self.case, Summary())


class Library:
    """A batch of records, filed under the topics of one disease's guidance."""

    def __init__(self, record: AsOf, guidance: Guidance, terminology: Terminology) -> None:
        self._record, self._events = record, _placed(record)
        self.topics = {sign.topic: sign for sign in guidance.signs.values()}
        self.dossiers = [Dossier(self, case) for case in range(record.cases.height)]
        self._file_events(terminology)
        self._file_notes()

    def search(self, case: int, question: Question) -> list[Fact]:
        """For a period, or for words that the guidance does not know."""
        events = self._events.filter(case=case).reverse()
        if question.kind in (Ask.NOTES, Ask.FAMILY):
            pattern = word_pattern((question.topic,))
            found = [
                f for n, note, text in self._notes if n == case for f in _said(note, text, pattern)
            ]
            is_wanted = question.kind is Ask.NOTES
            return newest_first([f for f in found if is_wanted or f.stance is Stance.RELATIVE])
        if question.kind is Ask.PERIOD:
            events = events.filter(~_KIND.is_in([Kind.NOTE, Kind.BIRTH, Kind.DEMOGRAPHIC]))
        else:
            named = (
                pl.col("name").str.to_lowercase().str.contains(question.topic.lower(), literal=True)
            )
            events = events.filter(_KIND.is_in(_KINDS[question.kind]), named)
        return newest_first(_facts(_collapsed(events)))

    @cached_property
    def summaries(self) -> dict[int, Summary]:
        parts: dict[int, dict[str, tuple[Fact, ...]]] = defaultdict(lambda: defaultdict(tuple))
        for part, rows in outline(self._events).items():
            for case, fact in zip(rows["case"], _facts(rows), strict=True):
                parts[case][part] += (fact,)
        return {case: Summary(**own) for case, own in parts.items()}

    def _file_events(self, terminology: Terminology) -> None:
        kinds = self._events.select("code", "concept", "kind", "name").unique()
        kin = kinship(terminology.look_up(kinds["code"].unique().to_list()))
        links = pl.DataFrame(
            [
                (code, concept, kind, topic, sign.kind.value, list(sign.words))
                for code, concept, kind, name in kinds.iter_rows()
                for topic, sign in self.topics.items()
                if _is_about(sign, kin.get(code, code), concept, kind, name)
            ],
            dict.fromkeys(("code", "concept", "kind", "topic", "sign"), pl.String)
            | {"words": pl.List(pl.String)},
            orient="row",
        ).unique(["code", "concept", "kind", "topic"])
        is_measured = pl.col("sign").is_in([SignKind.LEVEL, SignKind.TREND, SignKind.AGE])
        filed = (
            self._events.join(links, ["code", "concept", "kind"])
            .filter(~is_measured | _VALUE.is_not_null())
            .with_columns(stance=_stance())
            .sort("case", "topic", "days_ago", "event_id", descending=[False, False, False, True])
            .pipe(_collapsed, "topic")
        )
        facts, start = _facts(filed), 0
        for case, topic, size in filed.group_by("case", "topic", maintain_order=True).len().rows():
            self.dossiers[case].topics[topic] = facts[start : start + size]
            start += size

    def _file_notes(self) -> None:
        for topic, sign in self.topics.items():
            if sign.words and sign.kind in _IN_NOTES:
                pattern = word_pattern(sign.words, sign.not_words)
                for case, note, text in self._notes:
                    said = _said(note, text, pattern)
                    if sign.kind is SignKind.FAMILY:
                        said = [fact for fact in said if fact.stance is Stance.RELATIVE]
                    if said:
                        topics = self.dossiers[case].topics
                        topics[topic] = newest_first([*topics.get(topic, ()), *said])

    @cached_property
    def _notes(self) -> list[tuple[int, Fact, str]]:
        notes = self._events.filter(kind=Kind.NOTE)
        return list(zip(notes["case"], _facts(notes), self._record.notes["text"], strict=True))


def _said(note: Fact, text: str, pattern: re.Pattern[str]) -> list[Fact]:
    return [
        note._replace(stance=stance, span=(span.start, span.end), quote=span.of(text))
        for span, stance in mentions(text, pattern)
    ]


def _is_about(sign: Sign, kin: str, concept: str, kind: str, name: str) -> bool:
    if sign.measure:
        return concept == sign.topic
    if sign.kind is SignKind.AGE:
        return concept in (codes.BIRTH, codes.AGE)
    if sign.kind is SignKind.SEX:
        return concept == codes.SEX
    if code_pattern(sign.codes).search(kin):
        return True
    if sign.kind in (SignKind.MEDICATION, SignKind.TEST):
        kinds = MEASURED if sign.kind is SignKind.TEST else (Kind.MEDICATION,)
        return kind in kinds and any(word_pattern(sign.words, sign.not_words).findall(name))
    # A diagnosis must be named whole: "Family history of diabetes" is not diabetes.
    whole = _SEMANTIC_TAG.sub("", name).lower()
    is_own = kind == Kind.DIAGNOSIS and sign.kind is not SignKind.FAMILY
    return is_own and any(whole == word.lower() for word in sign.words)


def _stance() -> pl.Expr:
    sign, text, high = pl.col("sign"), pl.col("text_value"), pl.col("value_high")
    rules = {
        Stance.RELATIVE: sign == SignKind.FAMILY,
        Stance.AFFIRMED: ~sign.is_in([SignKind.SEX, SignKind.TEST])
        | ((sign == SignKind.SEX) & pl.col("words").list.contains(text))
        | ((sign == SignKind.TEST) & (text.str.contains(POSITIVE) | (high < _VALUE))),
        Stance.NEGATED: (sign == SignKind.SEX) | text.str.contains(NEGATIVE) | (high >= _VALUE),
    }
    chosen = (pl.when(holds).then(pl.lit(stance.value)) for stance, holds in rules.items())
    return pl.coalesce(*chosen, pl.lit(Stance.UNCERTAIN.value))


def _collapsed(events: pl.DataFrame, *more: str) -> pl.DataFrame:
    """A day's repeats of a code are one fact, but never when their values differ."""
    same = ["case", "code", "day", "value", "text_value", "acute", *more]
    return events.unique(same, keep="first", maintain_order=True)


def _facts(events: pl.DataFrame) -> list[Fact]:
    columns = [events[name].to_list() for name in (*_FIELDS, "value_unit", "acute")]
    if "stance" in events.columns:
        known = {stance.value: stance for stance in Stance}
        columns.append([known[stance] for stance in events["stance"].to_list()])
    return list(map(Fact, *columns))


def _placed(record: AsOf) -> pl.DataFrame:
    """The events, with how long ago each was and whether it was in acute care."""

    def days(span: pl.Expr) -> pl.Expr:
        return span.dt.total_seconds() / 86_400

    def moves(kind: Kind, setting: str) -> pl.Expr:
        return pl.when(kind == _KIND, pl.col("code") == setting).then(_TIME)

    def is_in(setting: str) -> pl.Expr:
        arrived = moves(Kind.ARRIVAL, setting).forward_fill().over("case")
        left = moves(Kind.DEPARTURE, setting).forward_fill().over("case")
        arrives = moves(Kind.ARRIVAL, setting).backward_fill().over("case")
        is_work_up = (arrives - _TIME <= BEFORE_ARRIVAL).fill_null(False)
        has_left = ((left >= arrived) & (left < _TIME)).fill_null(False)
        return (_TIME - arrived < LONGEST_STAY).fill_null(False) & ~has_left | is_work_up

    moment, end, is_drug = pl.col("prediction_time"), pl.col("end_time"), _KIND == Kind.MEDICATION
    # An order with no end still runs, unless the source gives no ends at all.
    runs = (is_drug & end.is_not_null()).any().over("case")
    until = pl.when(is_drug).then(pl.coalesce(end, pl.when(runs).then(moment), _TIME))
    known_since = _TIME.filter(~_KIND.is_in([Kind.BIRTH, Kind.DEMOGRAPHIC])).min().over("case")
    return record.events.with_columns(
        days_ago=days(moment - until.otherwise(_TIME)).fill_null(UNDATED_DAYS),
        day=_TIME.dt.epoch("d").fill_null(0),
        days_on_record=days(_TIME - known_since).fill_null(0),
        acute=is_in(codes.Setting.INPATIENT) | is_in(codes.Setting.EMERGENCY),
        value=pl.when(STATES_AGE).then(age_at(moment).floor()).otherwise(_VALUE),
    )
