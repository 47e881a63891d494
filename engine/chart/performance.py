"""How well a model does, overall and by group, in a committee's words."""

from collections.abc import Callable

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
from engine.chart.wording import as_sentence, counted, in_sentence
from engine.evaluation.stored import Breakdown, Cut, Estimate, Performance, Score, Validation
from engine.records.cohorts import Counts

MODEL = "Model"
FIGURES, FLAGGING = "How well does it do?", "Who is flagged?"
PRECISION, SENSITIVITY = "Right if flagged (PPV)", "Outcomes found (sensitivity)"
LEAST_PARITY = 0.8  # Of the overall sensitivity.
METHOD = (
    "Every case is scored by a model that never saw that patient. Brackets are 95% intervals, "
    "from resampling patients."
)
WIDEST_THRESHOLD = 0.6  # Of the decision curve.


def population(counts: Counts) -> Section:
    """Who was included and left out."""
    rows = [["Included", "The outcome is known", f"{counts.cases:,}"]]
    kinds = {"No outcome to judge by": counts.censored, "Left out": counts.left_out}
    for kind, reasons in kinds.items():
        rows += [[kind, reason, f"{count:,}"] for reason, count in reasons.items()]
    if counts.merged:
        rows.append(["Merged", "Part of a stay that it touches", f"{counts.merged:,}"])
    totals = (
        f"{counted(counts.cases, 'case')} of {counted(counts.patients, 'patient')}, "
        f"{counts.positives:,} with the outcome."
    )
    return Section(
        "Who was included and left out?", [Text(totals), Table(["", "Why", "Cases"], rows)]
    )


def figures(found: Performance, baseline_name: str, title: str = FIGURES) -> Section:
    rows = [
        [
            name,
            *(decimal(each, 3) for each in (score.auroc, score.auprc, score.brier)),
            *(decimal(each) for each in (score.ratio, score.slope)),
        ]
        for name, score in ((MODEL, found.model), (baseline_name, found.baseline))
    ]
    headings = ["", "AUROC", "AUPRC", "Brier score", "Observed over expected", "Calibration slope"]
    about = (
        f"{counted(found.cases, 'case')} of {counted(found.patients, 'patient')}, "
        f"{found.positives:,} with the outcome. The model abstained on {found.abstained:,}, which "
        f"count as unflagged and are scored at the usual rate. {METHOD}"
    )
    blocks: list[Block] = [Text(found.comparison), Table(headings, rows)]
    return Section(title, [*blocks, _curves(found), Text(about, Tone.MUTED)])


def thresholds(found: Performance) -> dict[str, Cut]:
    """What the slider offers, lowest first."""
    return {hundredths(cut.threshold or 0): cut for cut in reversed(found.model.cuts)}


def usual_threshold(found: Performance) -> str:
    """The one that flags about as many as the model's own flag."""
    return hundredths(_as_many(found.model, found.flag).threshold or 0)


def flagging(found: Performance, baseline_name: str, chosen: Cut | None = None) -> list[Block]:
    """Of 100 patients, how many are flagged, and how many of those have the outcome?"""
    cut = chosen or found.flag
    flagged, had = (hundredths(each / found.cases) for each in (cut.flagged_cases, cut.found_cases))
    missed = hundredths((found.positives - cut.found_cases) / found.cases)
    sentence = (
        f"Of 100 patients, {flagged} are flagged, and {had} of those have the outcome. Another "
        f"{missed} have it and are not flagged."
    )
    rows = [_cut_row(MODEL, chosen)] if chosen else []
    rows.append(_cut_row("The flag in use", found.flag))
    if found.baseline.cuts:
        rows.insert(1, _cut_row(baseline_name, _as_many(found.baseline, cut)))
    headings = ["In 100", "Flagged", PRECISION, SENSITIVITY, "Others left alone (specificity)"]
    headings += ["Right if unflagged (NPV)", "Had it, of flagged"]
    return [Text(sentence), Table(headings, rows)]


def _as_many(score: Score, cut: Cut) -> Cut:
    return min(score.cuts, key=lambda each: abs(each.flagged_cases - cut.flagged_cases))


def _cut_row(name: str, cut: Cut) -> list[str]:
    shares = cut.flagged, cut.precision, cut.sensitivity, cut.specificity, cut.negative_value
    return [
        name if cut.threshold is None else f"{name}, from {hundredths(cut.threshold)}",
        *map(of_hundred, shares),
        f"{cut.found_cases:,} of {cut.flagged_cases:,}",
    ]


def _curves(found: Performance) -> Block:
    if not found.model.cuts or found.model.auroc is None:
        return Text("There are too few outcomes for curves.", Tone.MUTED)
    scores = {Role.MAIN: (MODEL, found.model), Role.RIVAL: ("Baseline", found.baseline)}
    rate = found.rate.value

    def lines(place: Callable[[Score], list[tuple[float | None, Estimate | None]]]) -> list[Line]:
        drawn = []
        for role, (name, score) in scores.items():
            known = [(x, y) for x, y in place(score) if x is not None and y]
            limits = [(y.low, y.high) for _, y in known] if role is Role.MAIN else []
            drawn.append(Line(name, role, [(x, y.value) for x, y in known], limits))
        return drawn

    none, everyone = Estimate(0, 0, 0), Estimate(1, 1, 1)
    roc = lines(
        lambda score: [
            (0, none),
            *((c.specificity and 1 - c.specificity.value, c.sensitivity) for c in score.cuts),
            (1, everyone),
        ]
    )
    precision = lines(
        lambda s: [(c.sensitivity and c.sensitivity.value, c.precision) for c in s.cuts]
    )
    calibration = lines(lambda score: [(each.expected, each.observed) for each in score.bins])
    highest = max(max(point) for line in calibration for point in line.points)
    widest = max(WIDEST_THRESHOLD, (1 + rate) / 2)
    benefit = lines(
        lambda s: [(c.threshold, c.benefit) for c in s.cuts if (c.threshold or 0) <= widest]
    )
    reach = max([rate, *(x for line in benefit for x, _ in line.points)])
    steps = [min((1 + rate) / 2, 1.5 * rate, reach) * step / 10 for step in range(11)]
    flag_all = [(t, rate - (1 - rate) * t / (1 - t)) for t in steps]
    return Plots(
        [
            Plot(
                "ROC",
                "Others flagged",
                "Outcomes found",
                [*roc, Line("Chance", Role.GUIDE, [(0, 0), (1, 1)])],
            ),
            Plot(
                "Precision and recall",
                "Outcomes found",
                "Right if flagged",
                [*precision, Line("Chance", Role.GUIDE, [(0, rate), (1, rate)])],
            ),
            Plot(
                "Calibration",
                "Estimated",
                "Observed",
                [*calibration, Line("Ideal", Role.GUIDE, [(0, 0), (highest, highest)])],
            ),
            Plot(
                "Decision curve",
                "Threshold",
                "Net benefit",
                [*benefit, Line("Flag all", Role.GUIDE, flag_all)],
                y_range=(-rate / 5, 1.15 * rate),
            ),
        ]
    )


def by_group(validation: Validation, by: str) -> Section:
    breakdown, smallest = validation.breakdowns[by], validation.smallest_group
    rows = [
        [
            as_sentence(name),
            f"{group.positives:,} of {group.cases:,}",
            decimal(group.model.auroc),
            decimal(group.baseline.auroc),
            decimal(group.model.ratio),
            *map(of_hundred, (group.flag.flagged, group.flag.precision, group.flag.sensitivity)),
            hundredths(group.abstained / group.cases),
        ]
        for name, group in breakdown.groups.items()
    ]
    headings = [by, "Outcomes", "AUROC", "Baseline's", "Observed over expected", "Flagged, in 100"]
    table = Table([*headings, PRECISION, SENSITIVITY, "Abstained"], rows)
    blocks: list[Block] = [table] if rows else []
    blocks += _missed_more(breakdown, validation.overall.flag.sensitivity)
    if breakdown.hidden:
        words = f"Hidden: {counted(breakdown.hidden, 'group')} of fewer than {smallest} patients."
        if breakdown.hidden_with:
            words += (
                f" {as_sentence(breakdown.hidden_with)} is hidden too, or subtracting it from the "
                "total would reveal them."
            )
        blocks.append(Text(words, Tone.MUTED))
    return Section(f"By {in_sentence(by)}", blocks)


def _missed_more(breakdown: Breakdown, overall: Estimate | None) -> list[Block]:
    """No fault: under one threshold, a group at lower risk is flagged less, outcome or not."""
    names = [
        f"{name} ({hundredths(own.value)})"
        for name, group in breakdown.groups.items()
        if overall and (own := group.flag.sensitivity) and group.model.auroc
        if own.high < LEAST_PARITY * overall.value
    ]
    if not names or overall is None:
        return []
    usual = f"The flag finds {hundredths(overall.value)} in 100 outcomes overall"
    return [Text(f"{usual}, and clearly fewer among: {', '.join(names)}.")]


def sections(validation: Validation) -> list[Section]:
    """Everything, for a reader who has no controls."""
    overall, baseline = validation.overall, validation.baseline_name
    return [
        figures(overall, baseline),
        Section(FLAGGING, flagging(overall, baseline)),
        *(by_group(validation, by) for by in validation.breakdowns),
    ]
