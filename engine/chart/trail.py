"""A stored trail in words. Every value and quotation is read from the event that it points at."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.assessment import Citation
from engine.chart import events, wording
from engine.chart.claims import Claim, in_words, labelled
from engine.chart.events import Entry
from engine.chart.patients import Chart
from engine.records.measurements import Measurements, load_measurements
from engine.records.tasks import Task
from engine.routing.guidance import NAMED, Guidance, SignKind
from engine.routing.messages import Ask, Fault, Question
from engine.routing.trail import DRIVES, Answered, Claimed, Objected, Step, Stop, Trail
from engine.routing.wording import ASKS, CHECKED, FAULTS, WHY

IN_RATIONALE = 3
SUMMARY_PARTS = {
    "stays": "Stays in the past year",
    "problems": "Most often coded",
    "drugs": "Drugs at the time",
    "results": "Latest results out of range",
}


@dataclass(frozen=True)
class Objection:
    title: str
    hard: bool
    why: str
    subject: Claim
    is_resolved: bool


@dataclass(frozen=True)
class Account:
    chart: Chart
    task: Task
    trail: Trail

    @classmethod
    def of(cls, chart: Chart, task: Task, stored: object) -> "Account":
        return cls(chart, task, Trail.read(stored))

    @cached_property
    def guidance(self) -> Guidance:
        return Guidance.of(self.task, self._measurements)

    @property
    def ending(self) -> str:
        rounds = wording.counted(len(self.trail.rounds), "round")
        if self.trail.stop is Stop.FAILED:
            return f"The loop failed after {rounds}."
        if self.trail.stop is Stop.SUPPORTED:
            return f"The automated review had no objection left after {rounds}."
        left = wording.counted(len(self.trail.rounds[-1].critiques), "objection")
        return f"Stopped at the limit of {rounds}, not approved: {left} unresolved."

    @property
    def made_by(self) -> str:
        calls = len(self.trail.exchanges)
        kept = f" {wording.counted(calls, 'exchange')} on record." if calls else ""
        return f"Evidence routing, with {self.trail.roles}.{kept}"

    def score(self, step: Step) -> str:
        """A round with an error in it has no score to show."""
        if is_withdrawn(step):
            return "withdrawn"
        unit = "point" if abs(step.score) == 1 else "points"
        return f"{step.score:g} {unit}, {self.guidance.band(step.score)}"

    def rationale(self, step: Step) -> str:
        def listed(claims: list[Claimed]) -> str:
            labels = (self.guidance.label(c.sign, c.met) for c in claims[:IN_RATIONALE])
            return "; ".join(map(wording.in_sentence, labels))

        supporting = listed([claim for claim in step.claims if claim.points > 0])
        against = listed([claim for claim in step.claims if claim.points < 0])
        composed = f"For: {supporting}." if supporting else "No sign in the guidance speaks for it."
        return step.rationale or composed + (f" Against: {against}." if against else "")

    def evidence(self) -> list[Claim]:
        """The last round's claims. Their weights are the guidance's points."""
        found = []
        for place, claim in enumerate(self.trail.rounds[-1].claims):
            effect, remark = self.trail.effects.get(place), ""
            if effect is not None:
                way = "up" if effect > 0 else "down"
                remark = f"drives the score {way}" if abs(effect) >= DRIVES else "context"
            found.append(self.claim(claim, f"{claim.points:+g}", remark))
        return found

    def claim(self, claim: Claimed, *remarks: str) -> Claim:
        sources, sign = self._sources(claim.cites), self.guidance.signs.get(claim.sign)
        label = self.guidance.label(claim.sign, claim.met)
        kind, day = sign and sign.kind, sources[0].day if sources else ""
        if not sources or kind is SignKind.SEX:
            text, day = label, ""
        elif kind is SignKind.AGE:
            years = sources[0].result if sources[0].is_inexact else wording.age(claim.value or 0)
            text, day = f"{label}: {years}", ""
        elif kind is SignKind.TREND:
            text = f"{label}: {_value(sources[-1])} ({sources[-1].day}) to {_value(sources[0])}"
        elif kind is SignKind.LEVEL:
            text = f"{label}: {', '.join(map(_value, sources))}"
        else:
            text = labelled(label, in_words(self.chart, sources[0]))
        text += f" (counts half: {claim.doubt})" if claim.doubt else ""
        return Claim(text, " · ".join(filter(None, (day, *remarks))), claim.points, sources)

    def summary(self) -> list[Claim]:
        found = []
        for part, cites in self.trail.summary.items():
            sources = self._sources(cites)
            if part == "results":
                said = [f"{entry.name} {_value(entry)} ({entry.day})" for entry in sources]
            else:
                said = [entry.day if part == "stays" else entry.name for entry in sources]
            found.append(Claim(f"{SUMMARY_PARTS[part]}: {'; '.join(said)}", "", 0, sources))
        return found

    def answers(self, step: Step) -> list[Claim]:
        """Of slices that differ only in how far they look back, the fullest."""
        fullest: dict[Question, Answered] = {}
        for each in step.slices:
            same = each.question._replace(days=None)
            if each.recorded > (fullest[same].recorded if same in fullest else 0):
                fullest[same] = each
        return [self._answer(each) for same, each in fullest.items() if same.kind is not Ask.PERSON]

    def unanswered(self, step: Step) -> list[str]:
        """Without the signs that mean something only beside another."""
        dependent = {sign.topic for sign in self.guidance.signs.values() if sign.needs}
        empty = (s.question for s in step.slices if not s.recorded)
        return list(dict.fromkeys(self._topic(q) for q in empty if q.topic not in dependent))

    def objections(self, number: int) -> list[Objection]:
        rounds = self.trail.rounds
        standing = {(each.fault, each.sign) for each in rounds[-1].critiques}
        return [
            Objection(
                FAULTS[each.fault],
                each.hard,
                WHY[each.why],
                self._subject(each),
                (each.fault, each.sign) not in standing,
            )
            for each in sorted(rounds[number].critiques, key=lambda each: not each.hard)
        ]

    def changes(self, number: int) -> list[Claim]:
        """What this round added to the assessment before it, weighed anew or dropped."""
        earlier, step = self.trail.rounds[number - 1 : number + 1]
        if is_withdrawn(step):
            return []
        before = {(each.sign, each.met): each.points for each in earlier.claims}
        found = []
        for claim in step.claims:
            was = before.pop((claim.sign, claim.met), None)
            if was != claim.points:
                how = "added" if was is None else f"was {was:+g}"
                found.append(self.claim(claim, f"{claim.points:+g}", how))
        return found + [Claim(self.guidance.label(*key), "dropped", 0, []) for key in before]

    def guidance_rows(self) -> list[list[str]]:
        sources = self.guidance.sources
        return [
            [
                sign.label,
                f"{sign.points:+g}",
                _span(sign.within_days) if sign.within_days else "any time",
                sources.get(sign.source or "", "None: Chartproof's own"),
                CHECKED[sign.checked],
            ]
            for sign in self.guidance.signs.values()
        ]

    def _answer(self, answered: Answered) -> Claim:
        question, sources = answered.question, self._sources(answered.cites)
        scope = f"past {_span(question.days)}" if question.days else "whole record"
        scope += ", outside acute care" if question.steady else ""
        if question.topic in self._measurements.by_concept:
            said = ", ".join(f"{_value(entry)} ({entry.day})" for entry in sources)
        else:
            said = "; ".join(dict.fromkeys(in_words(self.chart, entry) for entry in sources))
        text = f"{ASKS[question.kind]}, {scope}. {self._topic(question)}? {said}"
        return Claim(text, f"{answered.recorded:,} on record", 0, sources)

    def _topic(self, question: Question) -> str:
        if measure := self._measurements.by_concept.get(question.topic):
            return measure.name
        if question.topic == NAMED:
            return "The disease itself"
        sign = self.guidance.signs.get(question.topic)
        # The words of a search are the chat model's own, so they are not shown.
        return sign.label if sign else "A search outside the guidance"

    def _subject(self, objected: Objected) -> Claim:
        sources, sign = self._sources(objected.cites), self.guidance.signs.get(objected.sign)
        if sign is None:
            about = "The assessment"
        else:
            about = self._topic(sign.questions[0]) if sign.measure else sign.label
        if not sources:
            return Claim(about, "", 0, [])
        first = sources[0]
        text = (
            f"{about}: {_value(first)}"
            if sign and sign.measure
            else labelled(about, in_words(self.chart, first))
        )
        return Claim(text, first.day, 0, sources)

    def _sources(self, cites: Iterable[Citation]) -> list[Entry]:
        return [self._entries[each] for each in cites if each in self._entries]

    @cached_property
    def _measurements(self) -> Measurements:
        return load_measurements(self.chart.view.workspace.folder)

    @cached_property
    def _entries(self) -> dict[Citation, Entry]:
        cited = [each for cites in self.trail.summary.values() for each in cites]
        for step in self.trail.rounds:
            cited += [each for part in step.slices for each in part.cites]
            cited += [each for part in step.claims for each in part.cites]
            cited += [each for part in step.critiques for each in part.cites]
        return events.cited(self.chart, cited)


def diagnosis_question(tasks: Iterable[Task]) -> str:
    """With the horizon, where the tasks share one."""
    horizons = {task.outcome.within_days if task.outcome else None for task in tasks}
    days = horizons.pop() if len(horizons) == 1 else None
    return f"A new diagnosis within {_span(round(days))}?" if days else "A new diagnosis?"


def is_withdrawn(step: Step) -> bool:
    return any(each.hard and each.fault is not Fault.ALREADY_THERE for each in step.critiques)


def _value(entry: Entry) -> str:
    return entry.result.partition(" (recorded")[0]


def _span(days: int) -> str:
    """
    >>> _span(180), _span(365), _span(540), _span(1095), _span(30)
    ('6 months', '12 months', '18 months', '3 years', '30 days')
    """
    if days < 90:
        return wording.counted(days, "day")
    return f"{days / 365:.0f} years" if days >= 730 else f"{days / 30.4:.0f} months"
