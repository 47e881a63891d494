"""PyHealth's readmission samples from MIMIC-IV. It prints each stay with its label, as CSV.

PEERS/pyhealth/bin/python benchmarks/peers/pyhealth_cohort.py EXTRACT EMPTY_CACHE OUTPUT
"""

import sys
from datetime import timedelta
from pathlib import Path

from pyhealth.datasets import MIMIC4EHRDataset
from pyhealth.tasks import ReadmissionPredictionMIMIC4

TABLES = ["diagnoses_icd", "procedures_icd", "prescriptions", "labevents"]

if __name__ == "__main__":  # Dask's workers import this file.
    extract, cache, output = sys.argv[1:]
    dataset = MIMIC4EHRDataset(root=extract, tables=TABLES, cache_dir=cache)
    samples = dataset.set_task(ReadmissionPredictionMIMIC4(window=timedelta(days=30)))
    lines = [f"{sample['visit_id']},{int(sample['readmission'])}" for sample in samples]
    Path(output).write_text("\n".join(["case_id,label", *lines]))
