"""Finds an input that tells the outcome implausibly well alone, and says where it came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.evaluation.folds import FOLDS, Flags, Integers
from engine.evaluation.metrics import Ranking
from engine.records.as_of import AsOf
from engine.records.features import TEXT_MARK, Feature
from engine.records.terminology import Terminology
from store.shards import Kind

WORDS = "note"  # The family of features whose key is some words of a note.
# For the estimate less two standard errors. Blood pressure foretells hypertension at about 0.9.
HIGHEST_AUROC = 0.92
# A leak that covers only some of the outcomes shows as a value that nobody else has.
LEAST_SHARE, HIGHEST_RATIO, FEWEST_PATIENTS = 0.25, 50, 15
# One that rules the outcome out is judged by the few who had it, so no ratio can come out as high.
HIGHEST_RATIO_AGAINST = 25
MOST_LEVELS, BINS = 32, 16

_FEATURE, _VALUE = pl.col("feature"), pl.col("value")


@dataclass(frozen=True)
class Strength:
    feature: str
    auroc: float
    implausible: str | None  # What makes it so.


@dataclass(frozen=True)
class Suspect:
    name: str
    concept: str  # What dropping it takes out of the record.
    column: str | None  # Where a mapping read it from one.
    finding: str


def strengths(values: pl.DataFrame, labels: Flags, patients: Integers) -> list[Strength]:
    """Of each input alone, the strongest first. `values` has `case`, `feature` and `value`.

    An input is cut into levels, of which its absence is one, and a case is scored by the outcome's
    rate at its level in the other folds. So codes, categories and mere presence all count.
    """
    rarer = labels if labels.mean() <= 0.5 else ~labels
    common = _levels(values).filter(pl.len().over("feature") >= LEAST_SHARE * rarer.sum())
    found = []
    for feature, cases, own in common.group_by("feature").agg("case", "level").iter_rows():
        levels = np.zeros(len(labels), int)
        levels[cases] = own
        auroc = _auroc(levels, rarer, patients % FOLDS)
        implausible = _telltale(levels, rarer, patients, HIGHEST_RATIO) or _telltale(
            levels, ~rarer, patients, HIGHEST_RATIO_AGAINST
        )
        if auroc - 2 * _standard_error(auroc, rarer, patients) > HIGHEST_AUROC:
            by_presence = max(own) > 1 and _auroc(levels.clip(max=1), rarer, patients % FOLDS)
            how = ", by whether it is recorded at all" * (by_presence > auroc - 0.01)
            implausible = f"tells the outcome alone, with AUROC {auroc:.2f}{how}"
        found.append(Strength(feature, auroc, implausible))
    return sorted(found, key=lambda each: (-each.auroc, each.feature))


def traced(
    strength: Strength, record: AsOf, versions: pl.DataFrame, terminology: Terminology
) -> Suspect:
    """The source of a feature. Words lead to the kind of note that most often holds them."""
    feature, events = Feature.parse(strength.feature), record.events
    if feature.family == WORDS:
        word = feature.key.rpartition(" ")[2]
        holding = record.notes.filter(
            pl.col("text").str.contains_any([word], ascii_case_insensitive=True)
        )
        events = holding if holding.height else record.notes
    else:
        events = events.filter(concept=feature.concept)
    if events.is_empty():
        name = f"Number of {feature.key} codes" if feature.key in set(Kind) else feature.concept
        return Suspect(name, feature.concept, None, f'"{name}" {strength.implausible}.')

    concept = events["concept"].mode().min()
    rows = versions.join(events.filter(concept=concept).select("event_id").unique(), "event_id")
    part = pl.col("part").str.strip_prefix(pl.col("kind") + "/")
    columns = rows.filter(part != pl.col("part")).select(part).to_series().mode().sort()
    name, column = terminology.names([str(concept)])[str(concept)], next(iter(columns), None)
    table = rows["table"].mode().min()
    place = f"column {column} of {table!s}" if column else f"code {concept!s} in {table!s}"
    detail = {WORDS: f'The wording "{feature.key}" in ', "departure": "The disposition of "}
    subject = f'{detail.get(feature.family, "")}"{name}" ({place})'
    return Suspect(name, str(concept), column, f"{subject} {strength.implausible}.")


def _levels(values: pl.DataFrame) -> pl.DataFrame:
    """From 1. The texts that one thing is recorded with are also the levels of one input."""
    level = (
        pl.when(_VALUE.n_unique() <= MOST_LEVELS)
        .then(_VALUE.rank("dense"))
        .otherwise(1 + (_VALUE.rank("min") - 1) * BINS // pl.len())
    )
    categories = (
        values.filter(_FEATURE.str.contains(TEXT_MARK, literal=True))
        .select(
            "case", text="feature", feature=_FEATURE.str.split(TEXT_MARK).list.first() + TEXT_MARK
        )
        .sort("text")
        .select("case", "feature", level=pl.col("text").rank("dense").over("feature"))
    )
    return pl.concat([values.select("case", "feature", level=level.over("feature")), categories])


def _auroc(levels: Integers, labels: Flags, folds: Integers) -> float:
    cells, size = levels * FOLDS + folds, (levels.max() + 1) * FOLDS
    cases = np.bincount(cells, minlength=size).reshape(-1, FOLDS)
    outcomes = np.bincount(cells, labels, size).reshape(-1, FOLDS)
    other_cases, other_outcomes = (n.sum(axis=1, keepdims=True) - n for n in (cases, outcomes))
    rates = (other_outcomes + labels.mean()) / (other_cases + 1)
    return Ranking(rates[levels, folds], labels).areas()[0]


def _standard_error(auroc: float, labels: Flags, patients: Integers) -> float:
    """Hanley and McNeil's, counting patients and not cases."""
    had, had_not = len(np.unique(patients[labels])), len(np.unique(patients[~labels]))
    spread = (
        auroc * (1 - auroc)
        + (had - 1) * (auroc / (2 - auroc) - auroc**2)
        + (had_not - 1) * (2 * auroc**2 / (1 + auroc) - auroc**2)
    )
    return float(np.sqrt(max(spread, 0) / (had * had_not)))


def _telltale(levels: Integers, these: Flags, patients: Integers, limit: int) -> str | None:
    """A level that many of these cases have, and hardly any of the others."""
    for level, inside, outside in _shares(levels, these):
        # Three more allows for what a sample may have missed.
        ratio = inside / these.sum() / ((outside + 3) / (~these).sum())
        if ratio >= limit and len(set(patients[these & (levels == level)])) >= FEWEST_PATIENTS:
            state = (
                "is missing"
                if level == 0
                else "is recorded"
                if levels.max() == 1
                else "has one value"
            )
            return (
                f"{state} in {inside} of {these.sum()} cases with one outcome, "
                f"and in {outside} of {(~these).sum()} with the other"
            )
    return None


def _shares(levels: Integers, these: Flags) -> Iterator[tuple[int, int, int]]:
    inside = np.bincount(levels[these], minlength=levels.max() + 1)
    outside = np.bincount(levels[~these], minlength=levels.max() + 1)
    for level in np.flatnonzero(inside >= LEAST_SHARE * these.sum()):
        yield int(level), int(inside[level]), int(outside[level])
