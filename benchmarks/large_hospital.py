"""An extract of any size in the documented tables, drawn in bulk. It is for timing only.

Patients are independent. A stay has a hidden severity that moves its results, its codes and its
outcomes. Codes follow Zipf's law, and the sizes of records have a long tail.

python -m benchmarks.large_hospital FOLDER EVENTS
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from engine.records import icd
from engine.records.codes import ICD10_DIAGNOSIS
from engine.records.measurements import load_measurements
from engine.text.terminology import drug_names

END = datetime(2025, 1, 1)
EVENTS_PER_PATIENT = 400
PATIENTS_AT_ONCE = 2_500
MOST_STAYS = 12
DAYS_OF_RECORDS = 1_500
SHARES = {"measured": 0.72, "rare": 0.06, "diagnosis": 0.08, "medication": 0.14}
RARE_LABS, DRUGS = 5_000, 2_000

Tables = dict[str, pl.DataFrame]


def write_extract(folder: Path, patients: int) -> None:
    _write(folder, (_history(first, patients) for first in range(0, patients, PATIENTS_AT_ONCE)))


def write_night(folder: Path, patients: int, share: float) -> None:
    """A new stay, up to the day after `END`, for that share of the patients."""
    random = np.random.default_rng(patients)
    chosen = random.choice(patients, max(round(share * patients), 1), replace=False)
    days = random.uniform(2.2, 6, len(chosen))
    stays = _stays(chosen, MOST_STAYS, 0.9 - days, days, random.normal(size=len(chosen)), False)
    size = len(chosen) * EVENTS_PER_PATIENT // 3
    _write(
        folder, iter([{"encounters": _encounters(stays), "events": _events(stays, size, random)}])
    )


def _write(folder: Path, parts: Iterator[Tables]) -> None:
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        for tables in parts:
            for name, rows in tables.items():
                if is_new := name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.csv").open("wb"))
                rows.write_csv(files[name], include_header=is_new, datetime_format="%F %T")


def _history(first: int, patients: int) -> Tables:
    random = np.random.default_rng(first)
    everyone = here = np.arange(first, min(first + PATIENTS_AT_ONCE, patients))
    age = random.uniform(18, 92, len(here))
    frailty = random.normal((age - 55) / 40, 0.6)
    start, rounds = random.uniform(-DAYS_OF_RECORDS, 0, len(here)), []
    for number in range(MOST_STAYS):
        severity = random.normal(frailty[here - first], 0.7)
        days = random.lognormal(1.4 + 0.2 * severity, 0.5)
        dies = random.random(len(here)) < expit(1.3 * severity - 3.8)
        rounds.append(_stays(here, number, start, days, severity, dies))
        soon = random.random(len(here)) < expit(0.7 * severity - 2.1)
        gap = np.where(
            soon, random.uniform(1, 29, len(here)), 31 + random.exponential(420, len(here))
        )
        start = start + days + gap
        returns = ~dies & (start < 0)
        here, start = here[returns], start[returns]
    stays = pl.concat(rounds)
    people = pl.DataFrame(
        {"patient": everyone, "born": -365.25 * age - DAYS_OF_RECORDS / 2}
    ).select(
        patient_id=pl.format("P{}", "patient"),
        birth_date=_time(pl.col("born")).dt.date(),
        sex=pl.Series(random.choice(["female", "male"], len(everyone))),
    )
    events = _events(stays, len(everyone) * EVENTS_PER_PATIENT, random)
    return {"patients": people, "encounters": _encounters(stays), "events": events}


def _stays(who: Any, number: int, start: Any, days: Any, severity: Any, dies: Any) -> pl.DataFrame:
    """Times are in days from `END`. A stay that would outlast the extract is still open."""
    horizon = 1 if number == MOST_STAYS else 0
    columns = {"patient": who, "start": start, "end": start + days, "severity": severity}
    return pl.DataFrame(columns | {"dies": dies}).with_columns(
        pl.col("end").clip(upper_bound=horizon),
        is_over=pl.col("end") < horizon,
        patient_id=pl.format("P{}", "patient"),
        encounter_id=pl.format("P{}-{}", "patient", pl.lit(number)),
    )


def _encounters(stays: pl.DataFrame) -> pl.DataFrame:
    destination = (
        pl.when("dies")
        .then(pl.lit("died"))
        .when(pl.col("severity") > 1)
        .then(pl.lit("skilled nursing facility"))
        .otherwise(pl.lit("home"))
    )
    return stays.select(
        "patient_id",
        "encounter_id",
        start=_time(pl.col("start")),
        end=pl.when("is_over").then(_time(pl.col("end"))),
        setting=pl.lit("inpatient"),
        disposition=pl.when("is_over").then(destination),
    )


def _events(stays: pl.DataFrame, count: int, random: np.random.Generator) -> pl.DataFrame:
    weights = (stays["end"] - stays["start"]).to_numpy() * random.lognormal(0, 0.5, stays.height)
    own = stays[np.sort(random.choice(stays.height, count, p=weights / weights.sum()))]
    catalog = _catalog()
    drawn = random.choice(catalog.height, count, p=catalog["chance"].to_numpy())
    # The very ill get other diagnoses and drugs than the rest.
    is_coded = catalog["low"].is_null().to_numpy()[drawn]
    shifts = is_coded & (own["severity"].to_numpy() + random.normal(size=count) > 2)
    deviation = pl.Series(random.normal(size=count)) + pl.col("loading") * pl.col("severity")
    middle, half = (pl.col("low") + pl.col("high")) / 2, (pl.col("high") - pl.col("low")) / 2
    elapsed = (pl.col("end") - pl.col("start")) * pl.Series(random.random(count) ** 1.5)
    return own.hstack(catalog[np.minimum(drawn + 7 * shifts, catalog.height - 1)]).select(
        "patient_id",
        event_id=pl.format("{}-{}", "encounter_id", pl.int_range(pl.len())),
        encounter_id="encounter_id",
        kind="kind",
        time=_time(pl.col("start") + elapsed),
        code="code",
        name="name",
        value=(middle + 0.6 * half * deviation).abs().round_sig_figs(3),
        unit="unit",
    )


@cache
def _catalog() -> pl.DataFrame:
    random = np.random.default_rng(0)
    known = load_measurements(Path()).by_concept.values()
    titles = icd.published_lines(icd.TITLE_FILES[ICD10_DIAGNOSIS])
    diagnoses = random.permutation([line.split()[0] for line in titles])
    drugs = sorted({generic for _, generic in islice(drug_names(), 10 * DRUGS)})[:DRUGS]
    entries: dict[str, list[dict[str, Any]]] = {
        "measured": [
            {
                "kind": m.kind,
                "name": m.name,
                "unit": m.unit,
                "low": m.normal[0],
                "high": m.normal[1],
            }
            for m in known
            if m.normal and np.isfinite(m.normal).all()
        ],
        "rare": [
            {"kind": "lab", "code": f"LAB/{n}", "name": f"Assay {n}", "low": 1.0, "high": 9.0}
            for n in range(RARE_LABS)
        ],
        "diagnosis": [{"kind": "diagnosis", "code": f"ICD10CM/{c}"} for c in diagnoses[:20_000]],
        "medication": [{"kind": "medication", "name": name} for name in random.permutation(drugs)],
    }
    parts = []
    for group, rows in entries.items():
        zipf = 1 / np.arange(3, len(rows) + 3)
        chance, loading = SHARES[group] * zipf / zipf.sum(), random.normal(0, 0.3, len(rows))
        parts.append(pl.DataFrame(rows).with_columns(chance=chance, loading=loading))
    return pl.concat(parts, how="diagonal")


def _time(days: pl.Expr) -> pl.Expr:
    return pl.lit(END) + pl.duration(minutes=(days * 1_440).cast(pl.Int64))


if __name__ == "__main__":
    everyone = int(sys.argv[2]) // EVENTS_PER_PATIENT
    write_extract(Path(sys.argv[1], "extract"), everyone)
    write_night(Path(sys.argv[1], "night"), everyone, 0.01)
