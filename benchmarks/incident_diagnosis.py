"""Incident diagnosis: evidence routing beside the count baselines, through ingest and evaluate.

python -m benchmarks.incident_diagnosis synthetic --patients 6000 --ablate incident_hypertension
python -m benchmarks.incident_diagnosis synpuf PATH/synpuf-omop
"""

import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from engine.demo.files import write_cohort
from engine.demo.truth import true_risks
from engine.evaluation.metrics import Figures, Ranking
from engine.evaluation.report import Evaluation, evaluate
from engine.ingest.options import IngestOptions
from engine.ingest.run import ingest
from engine.precompute.training import train
from engine.records.cohorts import IS_LABELLED, cohort
from engine.records.tasks import SITE_FOLDER, load_tasks
from store.view import View
from store.workspace import Workspace

END = datetime(2026, 1, 1)
SEED = 3  # Seeds 1 and 2 served for development.
ON_DATE = '[cohort]\nmoment = "date"\non = 2009-01-01\n'
HEART_FAILURE = Path(__file__).with_name("incident_heart_failure.toml")

app = typer.Typer(add_completion=False)


@app.command()
def synthetic(
    patients: int = 6000, ablate: Annotated[list[str] | None, typer.Option()] = None
) -> None:
    """A mechanism test: the cohort's true risks are known."""
    truth = true_risks(patients, SEED, END).rename({"encounter_id": "case_id"})
    with tempfile.TemporaryDirectory() as folder:
        extract, workspace = Path(folder, "extract"), Workspace.create(Path(folder, "workspace"))
        write_cohort(extract, patients, SEED, END)
        ingest(workspace, [extract], IngestOptions(extracted_at=END))
        for name, task in load_tasks(View.of(workspace)).items():
            if task.method == "routing" and _judge(workspace, name, name in (ablate or ())).model:
                cases = cohort(View.of(workspace), task).filter(IS_LABELLED)
                known = cases.join(truth.filter(pl.col("task") == name), ["patient_id", "case_id"])
                auroc, _ = Ranking(known["risk"].to_numpy(), known["label"].to_numpy()).areas()
                print(f"  {'True risks':<26}{auroc:.3f} on {known.height:,} cases", flush=True)


@app.command()
def synpuf(source: Path) -> None:
    """Hyperlipidemia and heart failure, for everyone on 1 January 2009."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(Path(folder, "workspace"))
        ingest(workspace, [source], IngestOptions())
        tasks = workspace.folder / SITE_FOLDER
        tasks.mkdir(exist_ok=True)
        (tasks / "incident_hyperlipidemia.toml").write_text(
            f'like = "incident_hyperlipidemia"\n{ON_DATE}'
        )
        (tasks / HEART_FAILURE.name).write_bytes(HEART_FAILURE.read_bytes())
        for name in ("incident_hyperlipidemia", HEART_FAILURE.stem):
            _judge(workspace, name, ablate=True)


def _judge(workspace: Workspace, name: str, ablate: bool) -> Evaluation:
    began = time.process_time()
    train(workspace, [name])
    seconds = time.process_time() - began
    judged = evaluate(View.of(workspace), name, ablate=ablate)
    counts = judged.counts
    print(
        f"{name}: {counts.cases:,} cases, {counts.positives:,} positive, of "
        f"{counts.patients_with_outcome:,} patients; trained in {seconds:.0f} CPU s"
    )
    if judged.model and judged.baseline and judged.validation:
        rows = {"Model": judged.model, judged.baseline_name: judged.baseline, **judged.others}
        print(*(_row(*each) for each in rows.items()), sep="\n")
        print(f"  {judged.validation.overall.comparison}")
        print(
            *(f"  {each}: {value:g}" for each, value in judged.extra.items()), sep="\n", flush=True
        )
    return judged


def _row(name: str, figures: Figures) -> str:
    low, high = figures.auroc_interval
    return f"  {name:<26}{figures.auroc:.3f} ({low:.3f}-{high:.3f})  AUPRC {figures.auprc:.3f}"


if __name__ == "__main__":
    app()
