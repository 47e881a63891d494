"""A ward whose true risks are known: lactate raises, albumin lowers, and a note tells the rest."""

import json
import shutil

import numpy as np
from scipy.special import expit

from engine.assessment import Explanation
from engine.chart.versions import waiting_version
from engine.precompute.run import precompute
from engine.records.tasks import BUILT_IN
from engine.review.releases import approve
from store import results
from store.view import View
from store.workspace import Workspace
from tests.fixtures.hospital import Hospital
from tests.fixtures.ward import ADMIN

TASK = "mortality"
FRAIL, FIT = "She is bedbound and frail.", "She is not bedbound or frail."


def build_ward(folder, patients, with_notes=True):
    """The workspace, and what was planted in each patient."""
    hospital, random = Hospital(Workspace.create(folder / "ward"), folder), np.random.default_rng(0)
    planted = {}
    for number in range(patients):
        name, (lactate, albumin, sodium) = f"p{number}", random.normal(size=3)
        is_frail, has_failure = random.random(2) < 0.35
        died = random.random() < expit(-1.8 + 1.5 * lactate - 0.8 * albumin + 2.5 * is_frail)
        stay = {"patient": name, "encounter_id": f"s{number}"}
        hospital.patient(name, f"{1935 + number % 40}-01-01")
        outcome = "died" if died else "home"
        hospital.stay(f"s{number}", 0, 5, name, setting="inpatient", disposition=outcome)
        hospital.event("lactate", 1, round(2 * np.exp(lactate / 2), 2), unit="mmol/L", **stay)
        hospital.event("sodium", 1, round(140 + 3 * sodium), unit="mmol/L", **stay)
        hospital.event("height", 1, 170, unit="cm", **stay)
        if number % 10:
            hospital.event("albumin", 1, round(3.6 + 0.4 * albumin, 1), unit="g/dL", **stay)
        if has_failure:
            hospital.event(None, -30, patient=name, kind="diagnosis", code="ICD10CM/I509")
            hospital.event("furosemide", 1, kind="medication", **stay)
        if with_notes:
            text = f"Seen with her son Zebedee. {FRAIL if is_frail else FIT}"
            hospital.note(f"n{number}", 1, text, **stay)
        planted[name] = {"lactate": lactate, "albumin": albumin, "frail": is_frail, "died": died}
    hospital.ingest()
    return hospital.workspace, planted


def set_options(workspace, **options):
    lines = [f"{key.replace('__', '.')} = {json.dumps(value)}" for key, value in options.items()]
    task = workspace.folder / "tasks" / f"{TASK}.toml"
    task.parent.mkdir(exist_ok=True)
    task.write_text("\n".join([(BUILT_IN / task.name).read_text(), "[options]", *lines]))


def copy_of(workspace, folder, **options):
    copy = Workspace(shutil.copytree(workspace.folder, folder / "copy"))
    set_options(copy, **options)
    return copy


def published_rows(workspace):
    """Runs the night under today's options, and gives each patient's row with its explanation."""
    precompute(workspace, [TASK])
    if waiting := waiting_version(View.of(workspace), TASK):
        approve(ADMIN, workspace, TASK, waiting.version, "Other options")
        precompute(workspace, [TASK])
    view = View.of(workspace)
    names = dict(view.patients().select("subject_id", "patient_id").iter_rows())
    return {
        names[row["subject_id"]]: row
        | {"explanation": row["detail"] and Explanation.model_validate_json(row["detail"])}
        for subject in names
        for row in [results.assessment(view, TASK, subject, f"s{names[subject][1:]}").model_dump()]
    }
