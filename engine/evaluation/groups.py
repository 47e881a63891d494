"""For whom a model works: the same figures by group, and the groups where it does not."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from scipy.special import ndtri

from engine.evaluation.performance import Cases, performance
from engine.evaluation.stored import Breakdown, Estimate, Performance

TRAITS = ("Age", "Sex", "Race", "Ethnicity", "Site")
PERIOD = "Period"
UNKNOWN = "not recorded"
MOST_CUTS = 25
# A finding has to be more than chance, and large enough to matter.
FALSE_ALARMS = 0.01  # The chance that a sound model has any group named.
NOTABLE_RATIO = 1.25
NOTABLE_AUROC_LOSS = 0.1
INTERVAL_WIDTH = 3.92  # Standard errors.


def shown_groups(
    rows: pl.DataFrame, by: str, smallest: int
) -> tuple[dict[str, pl.DataFrame], str | None]:
    """The groups that may be shown, and the one that is hidden only for the sake of smaller ones.

    The total less the groups that are shown is then never fewer than `smallest` patients.
    """
    groups = {
        str(name or UNKNOWN): theirs
        for (name,), theirs in rows.sort(by, nulls_last=True, maintain_order=True)
        .partition_by(by, as_dict=True)
        .items()
    }
    sizes = {name: theirs["patient"].n_unique() for name, theirs in groups.items()}
    shown = {name: theirs for name, theirs in groups.items() if sizes[name] >= smallest}
    rest = {patient for name in groups.keys() - shown.keys() for patient in groups[name]["patient"]}
    if not shown or not 0 < len(rest) < smallest:
        return shown, None
    cover = min(shown, key=sizes.__getitem__)
    return {name: theirs for name, theirs in shown.items() if name != cover}, cover


def judge_groups(
    cases: Cases, overall: Performance, smallest: int
) -> tuple[dict[str, Breakdown], list[str]]:
    """The figures by trait and period, and what they show to be wrong."""
    found, parts = {}, {"Overall": cases.rows}
    aurocs: dict[str, Estimate | None] = {}
    for by in (*TRAITS, PERIOD):
        shown, cover = shown_groups(cases.rows, by, smallest)
        groups = {
            name: performance(Cases(rows, cases.usual), smallest, MOST_CUTS)
            for name, rows in shown.items()
        }
        hidden = cases.rows[by].n_unique() - len(shown) - (cover is not None)
        found[by] = Breakdown(groups=groups, hidden=hidden, hidden_with=cover)
        parts |= named_parts(by, shown, cases.rows)
        aurocs |= {f"{by} {name}": group.model.auroc for name, group in groups.items()}
    limit = limit_for(len(parts) + len(aurocs), FALSE_ALARMS)
    loses = [overall.comparison] if overall.lead and overall.lead.high < 0 else []
    worse = ranks_worse(aurocs, overall.model.auroc, limit)
    return found, [*loses, *miscalibrated(parts, limit), *worse]


def named_parts(
    by: str, shown: Mapping[str, pl.DataFrame], whole: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """Without a group that is everyone."""
    return {f"{by} {name}": rows for name, rows in shown.items() if rows.height < whole.height}


def limit_for(looks: int, false_alarms: float) -> float:
    """The standard errors that any of so many looks exceeds only that often (Bonferroni)."""
    return float(-ndtri(false_alarms / 2 / max(looks, 1)))


def surprise(rows: pl.DataFrame) -> tuple[float, str]:
    """How many standard errors the outcomes lie from the estimates, and that in words.

    Zero where the gap is too small to matter. The variance is the larger of what the estimates
    imply and what was seen between patients, so that one patient's many stays are not a finding.
    """
    answered = rows.drop_nulls("probability")
    given, labels = answered["probability"].to_numpy(), answered["label"].to_numpy()
    observed, expected = labels.sum(), given.sum()
    if expected / NOTABLE_RATIO <= observed <= expected * NOTABLE_RATIO:
        return 0.0, ""
    _, person = np.unique(answered["patient"].to_numpy(), return_inverse=True)
    variance = max(np.sum(np.bincount(person, labels - given) ** 2), given @ (1 - given))
    return float(abs(observed - expected) / np.sqrt(variance)), (
        f"the estimates are too {'low' if observed > expected else 'high'}. {observed:,} of "
        f"{answered.height:,} cases had the outcome, where {expected:,.0f} were expected."
    )


def miscalibrated(parts: Mapping[str, pl.DataFrame], limit: float) -> Iterator[str]:
    """The most certain first: a group that overlaps a faulty one may be named after it."""
    found = sorted(((*surprise(rows), name) for name, rows in parts.items()), reverse=True)
    return (f"{name}: {words}" for size, words, name in found if size > limit)


def ranks_worse(
    aurocs: Mapping[str, Estimate | None], usual: Estimate | None, limit: float
) -> Iterator[str]:
    for name, auroc in aurocs.items():
        if auroc and usual:
            error = (auroc.high - auroc.low) / INTERVAL_WIDTH
            if usual.value - auroc.value > max(NOTABLE_AUROC_LOSS, limit * error):
                yield (
                    f"{name}: the model ranks these patients less well, with AUROC "
                    f"{auroc.value:.2f} against {usual.value:.2f} overall."
                )
