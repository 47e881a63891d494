"""The least that each job could cost: plain Polars, with no checks, versions or provenance.

python -m benchmarks.bare_polars labs EXTRACT OUTPUT
python -m benchmarks.bare_polars cohort MEDS_FILE
python -m benchmarks.bare_polars features MEDS_FILE
python -m benchmarks.bare_polars labels MEDS_LABELS
"""

import sys
from datetime import timedelta

import polars as pl

WINDOW_DAYS = (1, 30, 365, 36_500)
CASES_PER_BATCH = 100


def labs(extract: str, output: str) -> None:
    file = f"{extract}/hosp/labevents.csv"
    rows = pl.scan_csv(file, schema_overrides={"value": pl.String}, infer_schema_length=1_000)
    timed = rows.with_columns(pl.col("charttime", "storetime").str.to_datetime("%F %T"))
    timed.sort("subject_id", "charttime").sink_parquet(output)


def cohort(file: str) -> None:
    print(_discharges(file).height)


def features(file: str) -> None:
    """The count, mean, lowest and highest of each code, in each window before each discharge."""
    cases = _discharges(file).select("subject_id", moment="time").with_row_index("case")
    events = pl.scan_parquet(file).select("subject_id", "time", "code", "numeric_value")
    age, value, total = pl.col("moment") - pl.col("time"), pl.col("numeric_value"), 0
    for batch in cases.iter_slices(CASES_PER_BATCH):
        theirs = events.filter(pl.col("subject_id").is_in(batch["subject_id"].implode()))
        seen = batch.lazy().join(theirs, "subject_id").filter(age >= timedelta(0))
        windows = (
            seen.filter(age <= timedelta(days))
            .group_by("case", "code")
            .agg(count=pl.len(), mean=value.mean(), lowest=value.min(), highest=value.max())
            for days in WINDOW_DAYS
        )
        total += pl.concat(windows).collect().drop("case", "code").count().sum_horizontal().item()
    print(f"{total:,} values for {cases.height:,} cases")


def labels(file: str) -> None:
    """A peer's cohort, under the names of `chartproof export cohort`."""
    named = pl.read_parquet(file).rename({"subject_id": "patient_id", "boolean_value": "label"})
    print(named.write_csv(datetime_format="%FT%T"))


def _discharges(file: str) -> pl.DataFrame:
    """Each live discharge, with whether an admission follows within 30 days."""
    code = pl.col("code")
    moves = (
        pl.scan_parquet(file)
        .filter(code.str.starts_with("HOSPITAL_"))
        .select("subject_id", "time", "code")
        .sort("subject_id", "time")
        .collect()
    )
    admitted = pl.when(code.str.starts_with("HOSPITAL_ADMISSION")).then("time")
    wait = admitted.backward_fill().over("subject_id") - pl.col("time")
    return moves.with_columns(label=wait <= timedelta(30)).filter(
        code.str.starts_with("HOSPITAL_DISCHARGE"), ~code.str.ends_with("DIED")
    )


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    globals()[job](*arguments)
