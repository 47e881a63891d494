"""With nobody, one patient or one class, every page and command still has something to say."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from engine.cli.main import app
from engine.precompute.run import precompute
from store.errors import ChartproofError
from store.workspace import Workspace
from tests.fixtures.dashboard import PAGES
from tests.fixtures.hospital import Hospital

PATIENTS = {"nobody": 0, "one patient without a stay": 1, "everyone dies": 25}


@pytest.fixture(scope="module", params=PATIENTS)
def little(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("little")
    hospital, count = Hospital(Workspace.create(folder / "w"), folder), PATIENTS[request.param]
    for patient in map(str, range(count)):
        hospital.patient(patient)
        if count > 1:
            hospital.stay(patient, 0, 5, patient, disposition="died")
            hospital.observe(0, 2, patient)
    if count:
        hospital.ingest()
        precompute(hospital.workspace)
    return hospital.workspace


@pytest.mark.parametrize("page", [path.stem for path in sorted(PAGES.glob("[!_]*.py"))])
def test_a_page_opens_and_gives_no_estimate(little, open_page, page):
    text = open_page(little, page, patient="0", task="mortality").text
    assert text
    assert " in 100" not in text


def test_commands_give_no_figure_or_say_why_not(little):
    def run(*arguments):
        result = CliRunner().invoke(app, ["--workspace", str(little.folder), *arguments])
        assert isinstance(result.exception, ChartproofError | None), arguments
        return result.stdout

    rows = csv.DictReader(io.StringIO(run("export", "assessments")))
    assert not any(row["probability"] for row in rows)
    assert json.loads(run("evaluate", "--task", "mortality", "--json") or "{}").get("auroc") is None
    for form in ("html", "fhir", "prov"):
        run("export", "patient", "--patient", "0", "--format", form)
    assert "intact" in run("verify")
