"""The checks on a new model, from a site's table and its mapping to what patients' pages say."""

from itertools import count

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from engine.chart.versions import Stage, stage_of
from engine.cli.main import app
from engine.evaluation.stored import read_validation
from engine.evaluation.suspects import strengths
from engine.ingest.options import IngestOptions
from engine.ingest.run import ingest
from engine.methods import REFUSED
from engine.precompute import checking
from engine.precompute.run import precompute
from engine.records.cohorts import cohort
from engine.records.tasks import load_tasks
from engine.review import releases
from engine.review.exports.tables import assessments_table
from engine.site import Site
from store.errors import BadInput, ChartproofError
from store.view import View
from store.workspace import Workspace
from tests.evaluation.test_leak_checks import remembering
from tests.fixtures.ward import ADMIN

PATIENTS = 240
MAPPING = """
rows = "encounters"
columns = {{ patient_id = "id", age = "age" }}
outcomes.relapsed = {{ column = "relapsed", at = "departure" }}
facts = [{{ columns = ["score", "weight"] }}, {{ kind = "{kind}", columns = ["Ward_Remark"] }}]
"""
RANDOM = np.random.default_rng(5)
OUTCOME = RANDOM.random(PATIENTS) < 0.3


def site_with(folder, remark, kind="observation"):
    random = np.random.default_rng(6)
    table = {
        "id": range(PATIENTS),
        "age": random.integers(20, 90, PATIENTS),
        "score": random.normal(OUTCOME * 1.2).round(2),
        "weight": random.normal(80, 9, PATIENTS).round(),
        "Ward_Remark": [remark(outcome) for outcome in OUTCOME],
        "relapsed": OUTCOME.astype(int),
    }
    pl.DataFrame(table).write_csv(folder / "stays.csv")
    (folder / "stays.toml").write_text(MAPPING.format(kind=kind))
    workspace = Workspace.create(folder / "workspace")
    ingest(workspace, [folder / "stays.csv"], IngestOptions(mapping=folder / "stays.toml"))
    return workspace


def run(workspace, *arguments):
    return CliRunner().invoke(app, ["--workspace", str(workspace.folder), *arguments])


def checks_on(workspace, **more):
    view = View.of(workspace)
    task = load_tasks(view)["relapsed"]
    return checking.Checks(view, Site.of(view), task, cohort(view, task), **more)


def statuses(workspace, task="relapsed"):
    return set(assessments_table(View.of(workspace), [task]).select("status", "reason").rows())


def test_a_column_that_holds_the_outcome_is_named_refused_and_can_be_dropped(tmp_path):
    workspace = site_with(tmp_path, lambda outcome: "seen again" if outcome else "well")
    refused = run(workspace, "precompute")
    assert isinstance(refused.exception, ChartproofError)
    assert "(column ward_remark of stays) tells the outcome" in str(refused.exception)
    assert "readmission: " in refused.stdout
    assert refused.stdout.endswith("Published.\n")
    assert statuses(workspace) == {("abstained", REFUSED)}
    assert not list(workspace.folder.glob("models/*"))
    with pytest.raises(BadInput, match=r"cannot go live.*ward_remark"):
        releases.approve(ADMIN, workspace, "relapsed", 1, "It scores so well")

    seq = View.of(workspace).seq
    assert str(run(workspace, "precompute").exception) == str(refused.exception)
    assert View.of(workspace).seq == seq

    run(workspace, "models", "drop", "relapsed", "Ward_Remark", "--reason", "Written afterwards")
    assert run(workspace, "precompute").exit_code == 0
    assert statuses(workspace) == {("answered", None)}
    checks = View.of(workspace).live_models["relapsed"].facts["checks"]
    assert [check["holds"] for check in checks] == [True] * 5
    estimates = assessments_table(View.of(workspace), ["relapsed"])["probability"]
    assert estimates.is_between(0.1, 0.9).mean() > 0.5


def test_an_accepted_input_stays_and_the_record_says_so(tmp_path):
    workspace = site_with(tmp_path, lambda outcome: 7 if outcome else None)
    precompute(workspace, ["relapsed"])
    with pytest.raises(BadInput, match="Choose from"):
        releases.rule_on_input(ADMIN, workspace, "relapsed", "score", False, "Fine")
    releases.rule_on_input(ADMIN, workspace, "relapsed", "ward_remark", False, "Known at discharge")
    (model,) = precompute(workspace, ["relapsed"]).trained
    assert model.sound
    assert model.facts["checks"][0]["finding"].endswith("An admin accepted it.")

    releases.rule_on_input(ADMIN, workspace, "relapsed", "ward_remark", True, "On second thoughts")
    (without,) = precompute(workspace, ["relapsed"]).trained
    assert stage_of(View.of(workspace), without) is Stage.WAITING
    releases.suspend(ADMIN, workspace, "relapsed", "It reads the remark")
    with pytest.raises(BadInput, match="reads an input that has since been dropped"):
        releases.resume(ADMIN, workspace, "relapsed", "For now")
    releases.approve(ADMIN, workspace, "relapsed", without.version, "It does without the remark")
    with pytest.raises(BadInput, match="reads an input that has since been dropped"):
        releases.approve(ADMIN, workspace, "relapsed", model.version, "It scored better")


def test_protected_inputs_that_are_rare_or_sensitive_are_not_named(tmp_path):
    workspace = site_with(tmp_path, lambda _: "same")
    names = ["Insurance", "Methadone in pregnancy", "Religion"]
    table = pl.read_csv(tmp_path / "stays.csv").with_columns(
        pl.when(pl.col("id") < size).then(pl.lit("yes")).alias(name)
        for name, size in zip(names, (50, 50, 3), strict=True)
    )
    table.write_csv(tmp_path / "stays.csv")
    mapping = tmp_path / "stays.toml"
    mapping.write_text(mapping.read_text().replace('["Ward_Remark"]', str(names)))
    ingest(workspace, [tmp_path / "stays.csv"], IngestOptions(mapping=mapping))
    (model,) = precompute(workspace, ["relapsed"]).trained
    assert read_validation(View.of(workspace), model).protected_inputs == ["Insurance"]


def test_a_word_that_gives_the_outcome_away_is_named_with_its_column(tmp_path):
    workspace = site_with(
        tmp_path, lambda outcome: f"She is {'returning' if outcome else 'well'}.", "note"
    )
    checks = checks_on(workspace)
    checks.of_inputs()
    (suspect,) = checks.suspects
    assert suspect.column == "ward_remark"
    assert "returning" in suspect.finding


def test_a_leaky_method_or_a_spent_budget_does_not_pass(tmp_path, monkeypatch):
    workspace = site_with(tmp_path, lambda _: "well")

    class Leaky:
        fit = staticmethod(lambda examples, *_: remembering(examples))

    monkeypatch.setattr(checking, "method_named", lambda _: Leaky)
    checks = checks_on(workspace)
    checks.of_inputs()
    assert checks.refusal is None
    checks.of_model(None, 0.001)
    assert [each.name for each in checks.results if not each.holds] == [
        "Label-blind",
        "Noise-label",
    ]
    assert checks.refusal.startswith("Label-blind check")

    slow = checks_on(workspace, clock=count(step=400).__next__)
    slow.of_model(None, 0.001)
    assert "did not finish in 600 seconds" in slow.refusal


def test_a_slow_reading_gets_a_smaller_sample(tmp_path):
    checks = checks_on(site_with(tmp_path, lambda _: "well"), clock=count(step=60).__next__)
    checks.of_inputs()
    assert checks.refusal is None
    assert checks.results[0].finding.endswith("on 160 cases.")


def leaks(values, labels):
    kept = np.flatnonzero(~np.isnan(values))
    frame = pl.DataFrame({"case": kept, "feature": "measured|last|x", "value": values[kept]})
    return [each.implausible for each in strengths(frame, labels, np.arange(len(labels)))]


LABELS = np.arange(1000) < 200
DRAWS = np.random.default_rng(1).normal(size=1000)


@pytest.mark.parametrize(
    ("values", "told"),
    [
        (LABELS ^ (np.arange(1000) % 50 == 7), "tells the outcome alone"),
        (DRAWS + 4 * LABELS, "tells the outcome alone"),
        (np.where(LABELS, np.arange(1000) % 2 * 9 + 11, np.arange(1000) % 3 * 7 + 9), "tells"),
        (np.where(LABELS, np.nan, DRAWS), "by whether it is recorded at all"),
        (np.where(np.arange(1000) < 70, 1, np.nan), "is recorded in 70 of 200 cases"),
        (np.where(np.arange(1000) < 600, 1, np.nan), "is missing in 400 of 800 cases with one"),
    ],
    ids=[
        *("a copy with errors", "a number", "unordered codes", "absence"),
        *("a third of the outcomes", "the outcome over a longer time"),
    ],
)
def test_each_kind_of_leaky_input_is_found(values, told):
    (finding,) = leaks(values.astype(float), LABELS)
    assert told in finding


@pytest.mark.parametrize("outcomes", [20, 200])
def test_a_strong_honest_input_raises_nothing(outcomes):
    random, labels = np.random.default_rng(2), np.arange(1000) < outcomes
    shift = 1.66  # The AUROC is then 0.88.
    assert {leaks(random.normal(shift * labels), labels)[0] for _ in range(30)} == {None}
