"""Renders evidence in words, from the events that it points at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.assessment import Evidence
from engine.chart import events, wording
from engine.chart.events import Entry
from engine.chart.patients import Chart
from engine.records.features import TEXT_MARK, Feature
from engine.records.terminology import Terminology
from store.sensitivity import is_sensitive
from store.shards import Kind


@dataclass(frozen=True)
class Claim:
    text: str
    detail: str  # When, and whether the value is out of range.
    weight: float
    sources: list[Entry]
    feature: str = ""


def claims(chart: Chart, evidence: Sequence[Evidence]) -> list[Claim]:
    if not evidence:
        return []
    features = [Feature.parse(item.feature) if item.feature else None for item in evidence]
    entries = events.cited(chart, [citation for item in evidence for citation in item.cites])
    concepts = {feature.concept for feature in features if feature}
    names = Terminology.of(chart.view).names(concepts) if concepts else {}
    hidden = chart.view.sensitive_codes(concepts) if chart.view.restricted else set()
    found = []
    for item, feature in zip(evidence, features, strict=True):
        sources = [entries[citation] for citation in item.cites if citation in entries]
        # Evidence goes whole if the viewer may not see any part of it.
        if len(sources) < len(item.cites) or (feature and feature.concept in hidden):
            continue
        if chart.view.restricted and is_sensitive(f"{item.feature} {item.label} {item.remark}"):
            continue
        if feature:
            text = _sentence(feature, item.value, names[feature.concept], sources)
            detail = _detail(feature, sources)
        elif item.label and sources and sources[0].kind in (Kind.BIRTH, Kind.DEMOGRAPHIC):
            text, detail = item.label, ""
        else:
            said = in_words(chart, sources[0]) if sources else ""
            text = labelled(item.label, said)
            detail = sources[0].day.removeprefix(wording.UNDATED) if sources else ""
        found.append(
            Claim(
                text,
                ", ".join(filter(None, (detail, item.remark))),
                item.weight,
                sources,
                item.feature,
            )
        )
    return found


def red_flag_claims(chart: Chart, flags: Sequence[Evidence]) -> list[Claim]:
    """Each begins with its name, even where the sentence holds that word."""
    unnamed = [flag.model_copy(update={"label": ""}) for flag in flags]
    return [
        replace(claim, text=f"{flag.label}: {claim.text}")
        for flag, claim in zip(flags, claims(chart, unnamed), strict=True)
    ]


def labelled(label: str, said: str) -> str:
    """
    >>> labelled("Obesity", "Obesity, unspecified"), labelled("Smoking", "Nicotine dependence")
    ('Obesity, unspecified', 'Smoking: Nicotine dependence')
    """
    if label.lower() in said.lower():
        return said
    return f"{label}: {said}" if said else label


def in_words(chart: Chart, entry: Entry) -> str:
    """The cited words of a note in quotation marks, or an event's name and result."""
    if entry.span and (text := events.note_text(chart, entry)):
        start, end = entry.span
        return f"\u201c{' '.join(text[start:end].split())}\u201d"
    return f"{entry.name} {entry.result}".removesuffix(events.MAIN).strip()


def _sentence(feature: Feature, value: float | None, name: str, sources: list[Entry]) -> str:
    definition = feature.definition
    if sources and name.startswith(events.UNNAMED):
        name = sources[0].name
    name = wording.without_tag(name)
    words = {"name": name, "lower": wording.in_sentence(name), "key": feature.key}
    if value is None:
        return (definition.says_absent or "").format(**words)
    if feature.family == "age" and sources and sources[0].is_inexact:
        return f"Age {sources[0].result}"
    unit = sources[0].unit if sources else ""
    amount = wording.amount(wording.number(value, 3), unit)
    step = wording.amount(wording.number(abs(value), 3), "points" if unit == "%" else unit)
    sentence = definition.says.format(
        **words,
        text=feature.key.partition(TEXT_MARK)[2],
        value=wording.number(value, 3),
        amount=sources[0].result.partition(" (recorded")[0]
        if definition.single and sources
        else amount,
        change=f"{'rose' if value > 0 else 'fell'} by {step}" if value else "did not change",
        times=wording.times(value),
        s="" if value == 1 else "s",
    ).removesuffix(": ")
    return wording.as_sentence(sentence)


def _detail(feature: Feature, sources: list[Entry]) -> str:
    if not sources or feature.family in ("age", "sex", "breadth", "stay"):
        return ""
    first = sources[0]
    parts = [first.remark.lower() if feature.definition.single else "", first.day]
    return ", ".join(part for part in parts if part and part != wording.UNDATED)
