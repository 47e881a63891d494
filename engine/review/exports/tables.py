"""Tables that leave Chartproof."""

from collections.abc import Collection
from typing import TextIO

import polars as pl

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
    return results.all_assessments(view, tasks).select(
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
