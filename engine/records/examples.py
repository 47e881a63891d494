"""Pairs labelled cases with their as-of records, for fitting and judging a method."""

from collections.abc import Iterator

import polars as pl

from engine.ahead import one_ahead
from engine.assessment import Examples
from engine.records.as_of import EVENTS_PER_GROUP, AsOf, Records
from engine.records.terminology import Terminology
from store.shards import patient_groups
from store.view import View


def examples(view: View, cases: pl.DataFrame) -> Iterator[Examples]:
    """A group of patients at a time. `cases` are in a cohort's order, and so are the examples."""
    return with_labels(one_ahead(_records(view, cases)), cases)


def _records(view: View, cases: pl.DataFrame) -> Iterator[AsOf]:
    patients = view.patients(cases["subject_id"].unique().to_list())
    terminology = Terminology.of(view)
    for group in patient_groups(patients, EVENTS_PER_GROUP):
        subjects = group["subject_id"].to_list()
        theirs = cases.filter(pl.col("subject_id").is_in(subjects))
        yield from Records.load(view, subjects, terminology).as_of(theirs)


def with_labels(records: Iterator[AsOf], cases: pl.DataFrame) -> Iterator[Examples]:
    done = 0
    for record in records:
        yield Examples(record, cases["label"].slice(done, record.cases.height))
        done += record.cases.height
