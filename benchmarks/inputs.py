"""An input for each reader and command, at any multiple of its smallest size.

python -m benchmarks.inputs DATA READER COPIES FOLDER
"""

import re
import shutil
import sys
import tarfile
from collections.abc import Callable, Collection
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from engine.demo.consults import write_consults
from engine.demo.files import write_cohort
from engine.demo.workspace import SEED

MIMIC_TABLES = ("patients", "admissions", "diagnoses_icd", "procedures_icd", "prescriptions")
MIMIC_IDS = ("subject_id", "hadm_id", "stay_id", "icustay_id", "labevent_id", "pharmacy_id")
OMOP_TABLES = ("person", "death", "visit_occurrence", "drug_exposure", "procedure_occurrence")
UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
EXTRACTED_AT = datetime(2025, 1, 1)


def mimic_iv(data: Path, copies: int, folder: Path) -> None:
    """PyHealth also insists on the ICU stays and the names of labs."""
    demo = data / "mimic-iv-demo"
    for name in (*(f"hosp/{name}" for name in (*MIMIC_TABLES, "labevents")), "icu/icustays"):
        _repeat(_text(demo / f"{name}.csv.gz"), MIMIC_IDS, copies, folder / f"{name}.csv")
    _text(demo / "hosp/d_labitems.csv.gz").write_csv(folder / "hosp/d_labitems.csv")


def mimic_iii(data: Path, copies: int, folder: Path) -> None:
    for name in (*MIMIC_TABLES, "icustays", "inputevents_mv"):
        (file,) = (data / "mimic-iii-demo").glob(f"{name.upper()}.csv*")
        _repeat(_text(file), (*MIMIC_IDS, "row_id"), copies, folder / f"{name}.csv")


def omop(data: Path, copies: int, folder: Path) -> None:
    ids = [f"{name}_id" for name in OMOP_TABLES]
    for name in OMOP_TABLES:
        table = _text(data / "mimic-iv-demo-omop" / f"{name}.csv")
        _repeat(table, ids, copies, folder / f"{name}.csv")


def meds(data: Path, copies: int, folder: Path) -> None:
    events = pl.scan_parquet(data / "mimic-iv-demo-meds/data/*/*.parquet")
    ids = pl.col("subject_id", "hadm_id", "icustay_id")
    repeated = pl.concat(events.with_columns(ids + copy * 10**9) for copy in range(copies))
    repeated.sink_parquet(folder / "events.parquet")


def ehrshot(data: Path, copies: int, folder: Path) -> None:
    """EHRSHOT itself is not open, so these are MEDS events under its columns."""
    events = pl.read_parquet(data / "mimic-iv-demo-meds/data/tuning/0.parquet").drop_nulls("time")
    table = events.select(
        patient_id="subject_id", start="time", code="code", value="numeric_value", unit="unit"
    ).with_columns(omop_table=pl.lit("observation"))
    _repeat(table.cast(pl.String), ["patient_id"], copies, folder / "ehrshot.csv")


def fhir(data: Path, copies: int, folder: Path) -> None:
    for file in (data / "smart-bulk-fhir-10").glob("[A-Z]*.ndjson"):
        text = file.read_text("utf-8")
        with (folder / file.name).open("w", encoding="utf-8") as repeated:
            repeated.writelines(UUID.sub(rf"\g<0>-{copy}", text) for copy in range(copies))


def physionet(data: Path, copies: int, folder: Path) -> None:
    with tarfile.open(data / "physionet-2012/set-a.tar.gz") as archive:
        records = (member for member in archive if member.isfile())
        archive.extractall(folder, islice(records, 400 * copies), filter="data")


def mapping(data: Path, copies: int, folder: Path) -> None:
    encounters = _text(data / "uci-diabetes/diabetic_data.csv.gz").head(8_000)
    _repeat(encounters, ["patient_nbr", "encounter_id"], copies, folder / "encounters.csv")


def leaky(data: Path, copies: int, folder: Path) -> None:
    """The mapped table with a column that tells the outcome, for an admin to rule on."""
    mapping(data, copies, folder)
    file = folder / "encounters.csv"
    _text(file).with_columns(weight=pl.col("readmitted")).write_csv(file)


def labelled(data: Path, copies: int, folder: Path) -> None:
    """Generated events, labels and splits under EHRSHOT's columns."""
    random, patients = np.random.default_rng(SEED), np.arange(200 * copies)
    level, rows = random.normal(120, 30, patients.size), 100 * patients.size
    whose = random.choice(patients, rows)
    events = pl.DataFrame({"patient_id": whose, "days": random.integers(1, 1_000, rows)}).select(
        "patient_id",
        start=pl.lit(EXTRACTED_AT) - pl.duration(days="days"),
        code=pl.Series(random.choice(["LOINC/2089-1", "LOINC/2093-3", "LOINC/2345-7"], rows)),
        value=random.normal(level[whose], 15).round(),
        unit=pl.lit("mg/dL"),
        omop_table=pl.lit("measurement"),
    )
    events.write_csv(folder / "ehrshot.csv")
    labels = pl.DataFrame({"patient_id": patients, "value": random.normal(level, 30) > 150})
    labels = labels.with_columns(prediction_time=EXTRACTED_AT, label_type=pl.lit("boolean"))
    labels.write_csv(folder / "new_hyperlipidemia.csv")
    splits = {"omop_person_id": patients, "split": random.choice(["train", "test"], patients.size)}
    pl.DataFrame(splits).write_csv(folder / "person_id_map.csv")


def annotations(data: Path, copies: int, folder: Path) -> None:
    for file in sorted((data / "maccrobat").glob("*.ann"))[: 20 * copies]:
        for each in (file, file.with_suffix(".txt")):
            shutil.copy(each, folder)


def notes(data: Path, copies: int, folder: Path) -> None:
    texts = _text(data / "aci-bench/train.csv")["note"].to_list()
    for number, text in enumerate(texts * 10 * copies):
        (folder / f"{number}_2024-01-01.txt").write_text(f"{text}\nVisit {number}.", "utf-8")


def tables(data: Path, copies: int, folder: Path) -> None:
    """The demo's synthetic cohort, which has cases for every method."""
    write_cohort(folder, 300 * copies, SEED, EXTRACTED_AT)
    write_consults(folder, 300 * copies, SEED, EXTRACTED_AT)


def _text(file: Path) -> pl.DataFrame:
    return pl.read_csv(file, infer_schema=False)


def _repeat(table: pl.DataFrame, ids: Collection[str], copies: int, file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    renamed = pl.col([column for column in table.columns if column in ids])
    with file.open("wb") as stream:
        for copy in range(copies):
            table.with_columns(renamed + f"{copy:04d}").write_csv(stream, include_header=not copy)


WRITERS: dict[str, Callable[[Path, int, Path], None]] = {
    "mimic-iv": mimic_iv,
    "mimic-iii": mimic_iii,
    "omop": omop,
    "meds": meds,
    "ehrshot": ehrshot,
    "fhir": fhir,
    "physionet-2012": physionet,
    "mapping": mapping,
    "leaky": leaky,
    "labelled": labelled,
    "annotations": annotations,
    "notes": notes,
    "tables": tables,
}

if __name__ == "__main__":
    data, reader, copies, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True)
    WRITERS[reader](Path(data), int(copies), Path(folder))
