"""A live model over time: published scores against matured outcomes, drift, and missing feeds."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from engine.chart import wording
from engine.evaluation import drift, feeds, groups
from engine.evaluation.folds import Flags
from engine.evaluation.inputs import has_real_dates, with_groups
from engine.evaluation.performance import Cases, outcomes
from engine.evaluation.pooling import is_dated, with_periods
from engine.evaluation.stored import FEEDS, Fault, Monitoring, Outcomes, Traffic, Validation
from engine.evaluation.watched import EVERYONE, Watch, horizon
from engine.records.tasks import Task
from store import reports
from store.tables import Model
from store.view import View

TRAINING = "training"
MOST_WAITING = 0.05  # Of the cases of a moment, above the share that never gets an outcome.
MOST_DRIFTS_NAMED = 5
# The tables keep what was first published, but a version answers only for its own scores.
OWN_SCORES = pl.col("own").alias("probability")


def monitor(view: View, task: Task, model: Model, validation: Validation) -> Monitoring | None:
    """None until something has been published."""
    rows, last_subject = Watch(view, task, model.version, validation.inputs).update()
    if rows.is_empty():
        return None
    ends = {
        name: each.data_end for name, each in View(view.workspace, model.seen_seq).sources.items()
    }
    trained_to = pl.col("source").replace_strict(
        ends, default=None, return_dtype=rows["date"].dtype
    )
    rows = with_groups(rows).with_columns(
        patient="subject_id",
        is_new=(pl.col("load_seq") > model.seen_seq)
        | (pl.col("date") > trained_to).fill_null(False),
    )
    faults = list(_faults(view, task, rows, validation))
    for fault in faults:
        if fault.feed is None and fault.times:  # An outcome since then would not have been seen.
            is_unseen = pl.col("date") + horizon(task) > fault.times[0]
            rows = rows.with_columns(
                undecided=pl.col("undecided") | (is_unseen & (pl.col("source") == fault.source))
            )
    return over_time(rows, validation, faults, is_sample=last_subject != EVERYONE)


def over_time(
    rows: pl.DataFrame, validation: Validation, faults: list[Fault], is_sample: bool = False
) -> Monitoring:
    smallest, usual = validation.smallest_group, validation.overall.rate.value
    rows = with_periods(rows, smallest)
    complete = pl.concat(_complete(each) for each in rows.partition_by("source"))
    matured = complete.drop_nulls("label")
    by_period: dict[str, Outcomes] = {}
    since_training, findings = None, list[str]()
    if matured["patient"].n_unique() >= smallest:
        matured = with_periods(matured, smallest, by_outcomes=True)
        by_period = {name: outcomes(Cases(each, usual)) for name, each in _periods(matured).items()}
        matured = matured.with_columns(OWN_SCORES)
        new = groups.shown_groups(matured, "is_new", smallest)[0].get("True")
        since_training = None if new is None else outcomes(Cases(new, usual))
        findings += _outcome_findings(matured, new, since_training, validation)

    missing = {fault.feed for fault in faults if fault.is_ongoing}
    series = list(drift.series_of(validation.inputs, missing))
    shifts = drift.shifts(rows.with_columns(OWN_SCORES), series, _windows(rows), smallest)
    drifts = [each for each in shifts if each.is_drift]
    findings += [
        f"Drift in {wording.in_sentence(each.name)} since {each.since}: {each.after}, "
        f"against {each.before} before."
        for each in drifts[:MOST_DRIFTS_NAMED]
    ]
    if len(drifts) > MOST_DRIFTS_NAMED:
        others = ", ".join(wording.in_sentence(each.name) for each in drifts[MOST_DRIFTS_NAMED:])
        findings.append(f"Drift also in {others}.")
    return Monitoring(
        smallest_group=smallest,
        cases=rows.height,
        is_sample=is_sample,
        is_dated=is_dated(rows),
        waiting=rows.height - complete.height,
        outcomes=by_period,
        since_training=since_training,
        traffic={name: _traffic(each) for name, each in _periods(rows).items()},
        shifts=shifts,
        faults=faults,
        findings=findings,
    )


def _faults(view: View, task: Task, rows: pl.DataFrame, validation: Validation) -> Iterator[Fault]:
    dated = [source for source in view.sources.values() if has_real_dates(source)]
    deliveries = {source.name: reports.deliveries(view, source) for source in dated}
    for name in sorted(rows["source"].unique()):
        source, theirs = view.sources[name], rows.filter(source=name)
        usual = validation.feeds.get(name, validation.feeds[""])
        yield from feeds.outages(theirs, source, usual, validation.smallest_group)
        keeps_coming = task.name not in source.supplies.split() and not (
            task.cohort and task.cohort.on
        )
        silence = feeds.silence(theirs["date"], source) if keeps_coming else None
        if stopped := silence or feeds.lag(source, deliveries):
            yield stopped


def _complete(rows: pl.DataFrame) -> pl.DataFrame:
    """One source's cases, up to the moment from which many outcomes are still to come.

    The outcomes that are known of later cases are the quick ones, and no fair sample.
    """
    moment = pl.coalesce(pl.col("date").dt.date().cast(pl.Int64), "load")
    moments, index = np.unique(rows.select(moment).to_series().to_numpy(), return_inverse=True)
    cases, waiting = np.bincount(index), np.bincount(index, rows["undecided"].to_numpy())
    older = cases.cumsum() - cases < rows.height / 4
    allowed = MOST_WAITING + waiting[older].sum() / cases[older].sum()
    excess = (waiting - allowed * cases)[::-1].cumsum()[::-1]
    return rows.filter(moment < moments[excess.argmax()]) if excess.max() > 0 else rows


def _periods(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    parts = rows.drop_nulls("period").sort("period", maintain_order=True).partition_by("period")
    return {each["period"][0]: each for each in parts}


def _windows(rows: pl.DataFrame) -> dict[str, Flags]:
    """The cases since each period but the first, and those that came after training."""
    order = rows["period"].to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    names = rows["period"].drop_nulls().unique().sort()
    windows = {name.partition(" to ")[0]: order >= n for n, name in enumerate(names) if n}
    return windows | ({TRAINING: rows["is_new"].to_numpy()} if rows["is_new"].any() else {})


def _traffic(rows: pl.DataFrame) -> Traffic:
    shares = rows.select(
        *FEEDS,
        estimate="probability",
        flagged=pl.col("flagged").fill_null(False),
        abstained=pl.col("probability").is_null(),
    )
    means = shares.select(pl.all().mean().round(4)).row(0, named=True)
    return Traffic(cases=rows.height, feeds={feed: means.pop(feed) for feed in FEEDS}, **means)


def _outcome_findings(
    matured: pl.DataFrame,
    new: pl.DataFrame | None,
    since_training: Outcomes | None,
    validation: Validation,
) -> Iterator[str]:
    windows = {f"Since {name}": matured.filter(each) for name, each in _windows(matured).items()}
    usual, latest = validation.overall.rate.value, list(_periods(matured).items())[1:][-2:]
    aurocs = {f"In {name}": outcomes(Cases(each, usual)).auroc for name, each in latest}
    parts: dict[str, pl.DataFrame] = {}
    if new is not None and since_training:
        aurocs[f"Since {TRAINING}"] = since_training.auroc
        for by in groups.TRAITS:
            shown, _ = groups.shown_groups(new, by, validation.smallest_group)
            parts |= groups.named_parts(f"Since {TRAINING}, {by.lower()}", shown, new)
    else:
        windows.pop(f"Since {TRAINING}", None)
    limit = groups.limit_for(len(windows) + len(parts) + len(aurocs), drift.FALSE_ALARMS)
    yield from list(groups.miscalibrated(windows, limit))[:1]  # The windows overlap.
    yield from groups.miscalibrated(parts, limit)
    yield from groups.ranks_worse(aurocs, validation.overall.model.auroc, limit)
