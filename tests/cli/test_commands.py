import csv
import gzip
import io
import json
import subprocess

import pytest

from engine.precompute.run import precompute


def one_line(result):
    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def test_a_missing_path_leaves_no_workspace(cli, tmp_path):
    assert "does not exist" in one_line(cli(tmp_path / "w", "ingest", tmp_path / "absent"))
    assert not (tmp_path / "w").exists()


def test_a_wrong_format(cli, tmp_path):
    (tmp_path / "a.csv").write_text("colour,size\nred,3\n")
    assert "chartproof mapping" in one_line(cli(tmp_path / "w", "ingest", tmp_path / "a.csv"))


def test_a_truncated_gzip(cli, tmp_path):
    rows = "".join(f"{n},2020-01-01 08:00:00,Sodium,{n}\n" for n in range(50_000))
    packed = gzip.compress(f"patient_id,time,name,value\n{rows}".encode())
    (tmp_path / "events.csv.gz").write_bytes(packed[: len(packed) // 2])
    assert "cut short" in one_line(cli(tmp_path / "w", "ingest", tmp_path / "events.csv.gz"))


@pytest.mark.parametrize("arguments", [["precompute"], ["verify"], ["export", "assessments"]])
def test_a_damaged_database(cli, workspace, arguments):
    workspace.database.write_bytes(workspace.database.read_bytes()[:20_000])
    assert "is damaged" in one_line(cli(workspace.folder, *arguments))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["precompute", "--task", "readmision"], "Choose from"),
        (["precompute", "--patient", "nobody"], "No patient"),
        (["export", "assessments", "--known-at", "noon"], "is not a time"),
        (["serve", "--prot", "1"], "No such option"),
        (["demo"], "its own --workspace"),
    ],
)
def test_a_mistake_names_its_remedy(cli, published, arguments, words):
    assert words in one_line(cli(published.folder, *arguments))


def test_the_export_keeps_a_formula_as_text(cli, hospital):
    hospital.stay("@sum(1)", 0, 5, patient="=1+1")
    hospital.stay("s", 0, 5, patient="-12")
    hospital.ingest()
    precompute(hospital.workspace, ["readmission"])
    rows = list(
        csv.reader(io.StringIO(cli(hospital.workspace.folder, "export", "assessments").stdout))
    )
    assert [row[:7] for row in rows] == [
        ["patient_id", "case_id", "task", "prediction_time", "status", "probability", "flagged"],
        ["-12", "s", "readmission", "2020-03-06T00:00:00", "abstained", "", ""],
        ["'=1+1", "'@sum(1)", "readmission", "2020-03-06T00:00:00", "abstained", "", ""],
    ]


def test_the_cohort_is_exported_without_a_model_and_on_record(cli, hospital):
    hospital.stay("first", 0, 5)
    hospital.stay("second", 20, 22)
    hospital.ingest()
    folder = hospital.workspace.folder
    printed = cli(folder, "export", "cohort", "--task", "readmission").stdout
    first, second = csv.DictReader(io.StringIO(printed))
    assert (first["prediction_time"], first["label"]) == ("2020-03-06T00:00:00", "true")
    assert (second["case_id"], second["label"]) == ("second", "false")
    assert "A cohort" in cli(folder, "audit", "--patient", first["patient_id"]).stdout


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], ["polars", "sqlalchemy", "pydantic"]), (["verify"], ["pandas", "sqlite_utils"])],
)
def test_a_command_starts_without_what_it_does_not_use(command, published, arguments, unwanted):
    python, *rest = command(published.folder, *arguments)
    traced = subprocess.run([python, "-X", "importtime", *rest], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint(unwanted)


def test_the_main_job_on_the_mimic_demo(cli, shared, tmp_path):
    folder = tmp_path / "w"
    report = json.loads(cli(folder, "ingest", shared / "mimic-iv-demo", "--json").stdout)
    assert (report["patients"], report["read"]) == (100, report["accepted"])
    assert cli(folder, "precompute", "--task", "readmission", "--task", "mortality").returncode == 0
    rows = list(csv.DictReader(io.StringIO(cli(folder, "export", "assessments").stdout)))
    answered = [row for row in rows if row["status"] == "answered"]
    assert {row["task"] for row in answered} == {"readmission"}
    assert {row["flagged"] for row in answered} == {"true", "false"}
    mean = sum(float(row["probability"]) for row in answered) / len(answered)
    assert mean == pytest.approx(52 / 259, abs=0.05)
    assert cli(folder, "verify").returncode == 0
