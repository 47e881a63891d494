"""How a live model has fared: outcomes as they mature, drift, and what arrived."""

from collections.abc import Iterable

from engine.chart.blocks import (
    Block,
    Line,
    Plot,
    Plots,
    Role,
    Section,
    Table,
    Text,
    Tone,
    decimal,
    hundredths,
    of_hundred,
)
from engine.chart.wording import as_sentence, counted
from engine.evaluation.stored import FEEDS, Estimate, Monitoring

UNDATED = (
    "These records have no real dates, so cases are ordered by the load that first brought the "
    "patient."
)


def sections(found: Monitoring) -> list[Section]:
    return [_outcomes(found), _traffic(found), _shifts(found)]


def _outcomes(found: Monitoring) -> Section:
    periods = found.outcomes
    about = [
        "Each case counts with the first score that was published for it.",
        "The last row has this version's own scores." * bool(found.since_training),
        f"{counted(found.waiting, 'recent case')} wait until outcomes of that time are complete."
        * bool(found.waiting),
        f"This follows a random sample of patients, with {found.cases:,} cases." * found.is_sample,
        UNDATED * (not found.is_dated),
    ]
    blocks: list[Block] = [Text(" ".join(filter(None, about)), Tone.MUTED)]
    if len(periods) > 1:
        observed = _line("Observed", (each.observed for each in periods.values()))
        expected = Line(
            "Estimated", Role.RIVAL, list(enumerate(p.expected for p in periods.values()))
        )
        auroc = _line("AUROC", (each.auroc for each in periods.values()))
        plots = [Plot("Outcomes", "", "In 100", [observed, expected], list(periods))]
        if auroc.points:
            plots.append(Plot("Ranking", "", "AUROC, in 100", [auroc], list(periods), (0.4, 1)))
        blocks.append(Plots(plots))
    since = {"All since training": found.since_training} if found.since_training else {}
    rows = [
        [
            as_sentence(name),
            f"{each.positives:,} of {each.cases:,}",
            of_hundred(each.observed),
            hundredths(each.expected),
            decimal(each.ratio),
            decimal(each.auroc),
        ]
        for name, each in (periods | since).items()
    ]
    headings = ["Period", "Outcomes", "Observed, in 100", "Estimated", "Observed over expected"]
    blocks.append(Table([*headings, "AUROC"], rows) if rows else Text("No outcomes have matured."))
    return Section("Did the published scores come true?", blocks)


def _line(name: str, estimates: Iterable[Estimate | None]) -> Line:
    known = [(place, each) for place, each in enumerate(estimates) if each]
    limits = [(each.low, each.high) for _, each in known]
    return Line(name, Role.MAIN, [(place, each.value) for place, each in known], limits)


def _traffic(found: Monitoring) -> Section:
    periods = list(found.traffic.values())
    feeds = [feed for feed in FEEDS if any(each.feeds[feed] for each in periods)]
    rows = [
        [
            as_sentence(name),
            f"{each.cases:,}",
            "none" if each.estimate is None else hundredths(each.estimate),
            *map(hundredths, (each.flagged, each.abstained, *(each.feeds[feed] for feed in feeds))),
        ]
        for name, each in found.traffic.items()
    ]
    headings = ["Period", "Cases", "Mean estimate", "Flagged", "Abstained"]
    blocks: list[Block] = [
        Text(
            "In 100 cases. A kind of record counts if the case's own episode has any.", Tone.MUTED
        ),
        Table([*headings, *(FEEDS[feed] for feed in feeds)], rows),
    ]
    if len(periods) > 1:
        estimates = [(n, each.estimate) for n, each in enumerate(periods) if each.estimate]
        lines = [
            Line("Mean estimate", Role.MAIN, estimates),
            Line("Flagged", Role.RIVAL, list(enumerate(each.flagged for each in periods))),
            Line("Abstained", Role.THIRD, list(enumerate(each.abstained for each in periods))),
        ]
        blocks.insert(0, Plots([Plot("Scores", "", "In 100", lines, list(found.traffic))]))
    return Section("What went in, and what came out?", blocks)


def _shifts(found: Monitoring) -> Section:
    title = "What has changed most?"
    if not found.shifts:
        return Section(title, [Text("There is no later period to compare yet.", Tone.MUTED)])
    rows = [
        [
            each.name,
            as_sentence(each.since),
            each.before,
            each.after,
            f"{each.size:.2f}",
            "Drift" if each.is_drift else "Small, or within chance",
        ]
        for each in found.shifts
    ]
    about = "Of the scores, abstention and the commonest inputs. A shift is in standard deviations."
    table = Table(["", "Since", "Before", "After", "Shift", "Verdict"], rows)
    return Section(title, [Text(about, Tone.MUTED), table])
