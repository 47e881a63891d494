"""Makes a workspace large for the pages alone, without the hours that a real one would take."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import polars as pl

from engine.chart.patients import is_synthetic
from engine.ingest.options import IngestOptions
from engine.ingest.run import ingest
from engine.precompute.run import precompute
from engine.records.measurements import load_measurements
from store.ledger import Batch
from store.tables import BatchKind, BatchRow, Edge, Patient, Standing
from store.view import View, current
from store.workspace import Workspace

LONG_PATIENT = "LONG"
STAYS, STAY, BETWEEN = 50, timedelta(days=10), timedelta(days=60)
FIRST_STAY = datetime(2015, 1, 1, 9)
_CURRENT: dict[type[BatchRow], str] = {
    Patient: current("patient", "subject_id"),
    Standing: current("standing", "task", "subject_id"),
    Edge: current("edge", "edge_id"),
}


def add_long_record(workspace: Workspace, events: int) -> None:
    """One patient with fifty stays full of results, read and assessed as any other."""
    chance, measurements = Random(1), load_measurements(workspace.folder)
    codes = [
        (code, each)
        for code, concept in measurements.concept_of.items()
        if code.startswith("LOINC/") and (each := measurements.by_concept[concept]).normal
        if 0 < each.normal[0] < each.normal[1] < 1e6
    ]
    starts = [FIRST_STAY + number * BETWEEN for number in range(STAYS)]
    results = []
    for number in range(events):
        (code, measure), stay = chance.choice(codes), number % STAYS
        assert measure.normal is not None
        value = round(chance.uniform(*measure.normal) * chance.uniform(0.9, 1.1), 2)
        results.append((stay, starts[stay] + STAY * chance.random(), code, value, measure.unit))
    tables = {
        "patients": pl.DataFrame({"birth_date": ["1950-01-01"], "sex": ["female"]}),
        "stays": pl.DataFrame({"encounter_id": range(STAYS), "start": starts}).with_columns(
            end=pl.col("start") + STAY
        ),
        "results": pl.DataFrame(
            results, ["encounter_id", "time", "code", "value", "unit"], orient="row"
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.with_columns(patient_id=pl.lit(LONG_PATIENT)).write_csv(f"{folder}/{name}.csv")
        options = IngestOptions(source="long", synthetic=is_synthetic(View.of(workspace)))
        ingest(workspace, [Path(folder)], options)
    precompute(workspace, patient_ids=[LONG_PATIENT])


def add_patients(workspace: Workspace, total: int) -> None:
    """Copies of each patient's index row, standings and edges, under new ids and with no events.

    Their estimates are halved and their cases past, so that the worklist opens on real patients.
    """
    view, chance = View.of(workspace), Random(1)
    rows: dict[int, list[tuple[type[BatchRow], dict[str, object]]]] = {}
    for table, is_current in _CURRENT.items():
        for row in view.rows(table, is_current):
            stored = dict(vars(row))
            if isinstance(row, Standing):
                stored |= {"probability": row.probability and row.probability / 2, "undecided": 0}
            rows.setdefault(stored["subject_id"], []).append((table, stored))
    originals = list(rows.values())
    subjects = sorted(chance.getrandbits(63) for _ in range(total - len(originals)))
    batch = Batch.begin(workspace, BatchKind.INGEST)
    for table in _CURRENT:
        for start in range(0, len(subjects), len(originals)):
            copies = zip(subjects[start:], originals, strict=False)
            batch.add(
                table,
                [
                    row | {"subject_id": s, "patient_id": f"P{s % 10**9}", "edge_id": f"{s:x}{n}"}
                    for s, own in copies
                    for n, (kind, row) in enumerate(own)
                    if kind is table
                ],
            )
    batch.seal({"padding": len(subjects)})
