"""Tables that leave Chartproof."""

from collections.abc import Collection
from typing import TextIO

import polars as pl

from engine.chart.faults import MAY_BE_LOW, Scored, cautions, has_faults
from engine.records.cohorts import cohort
from engine.records.tasks import Task
from store import results
from store.tables import Clock
from store.view import View

# A spreadsheet runs a cell that begins so, unless it is a plain number.
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def assessments_table(view: View, tasks: Collection[str]) -> pl.DataFrame:
    """The latest assessment of every case. A source without dates gets no prediction time."""
    table = results.all_assessments(view, tasks)
    parts = [_with_cautions(view, each) for each in table.partition_by("task")]
    return pl.concat(parts or [table]).select(
        "patient_id",
        "case_id",
        "task",
        _prediction_time(view),
        "status",
        "probability",
        "flagged",
        "reason",
        "source",
    )


def _with_cautions(view: View, rows: pl.DataFrame) -> pl.DataFrame:
    """One task's. An estimate that a missing feed touches says so in its reason."""
    task = rows["task"][0]
    if not has_faults(view, task):
        return rows
    standings = results.standings(view, task, set(rows["subject_id"]))
    still_open = {(subject, each.case_id) for subject, each in standings.items() if each.undecided}
    cases = [
        Scored(subject, moment, (subject, case) in still_open)
        for subject, case, moment in rows.select("subject_id", "case_id", "prediction_time").rows()
    ]
    found = cautions(view, task, cases)
    words = pl.Series([found.get(case) for case in cases], dtype=pl.String) + f", {MAY_BE_LOW}"
    is_touched = pl.col("probability").is_not_null() & pl.lit(words).is_not_null()
    cautioned = pl.concat_str("reason", pl.lit(words), separator=" ", ignore_nulls=True)
    return rows.with_columns(reason=pl.when(is_touched).then(cautioned).otherwise("reason"))


def cohort_table(view: View, task: Task) -> pl.DataFrame:
    sources = view.patients().select("subject_id", "source")
    return (
        cohort(view, task)
        .join(sources, "subject_id", maintain_order="left")
        .select(
            "patient_id",
            "case_id",
            _prediction_time(view),
            "label",
            "left_out",
            "censored",
            "source",
        )
    )


def _prediction_time(view: View) -> pl.Expr:
    dated = [name for name, source in view.sources.items() if source.clock is Clock.CALENDAR]
    moment = pl.col("prediction_time").dt.to_string("%FT%T")
    return pl.when(pl.col("source").is_in(dated)).then(moment)


def write_csv(table: pl.DataFrame, stream: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = []
    for name, dtype in table.schema.items():
        if dtype == pl.String:
            text = pl.col(name)
            is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
            safe.append(pl.when(is_formula).then("'" + text).otherwise(text).alias(name))
    stream.write(table.with_columns(safe).write_csv())
