"""Markup, script, formulas and terminal codes in every field that holds text stay text."""

import csv
import io
import json
import shutil

import pytest
from typer.testing import CliRunner

from engine.chart.patients import one_chart
from engine.cli.main import app
from engine.precompute.run import precompute
from engine.precompute.training import train
from engine.review import actions, releases
from engine.review.people import Person, Role
from engine.review.targets import closable
from store.workspace import Workspace
from tests.fixtures.dashboard import PAGES
from tests.fixtures.ward import ADMITTED, Ward

TAG, IMAGE = "<img src=x onerror=alert(1)>", "![a](x)"
HOSTILE = f"=1+1 {TAG}</script> {IMAGE} {{x}} %s $1 \\ ' \" \x1b[2J\t\nz"
ATTACKER = Person(HOSTILE, frozenset(Role))
# These show their text as it is. Everything else reads Markdown or HTML.
LITERAL = {"options", "default", "value", "raw_value", "id"}


@pytest.fixture(scope="module")
def ward(pristine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    workspace = Workspace(shutil.copytree(pristine.folder, folder / "workspace"))
    said = json.dumps(HOSTILE)
    (workspace.folder / "tasks").mkdir(exist_ok=True)
    (workspace.folder / "tasks/readmission.toml").write_text(
        f'like = "readmission"\ntitle = {said}\nquestion = {said}\noutcome_name = {said}'
    )
    (workspace.folder / "measurements.toml").write_text(f"[albumin]\nname = {said}")
    with pytest.MonkeyPatch.context() as patch:
        ward, own = Ward(workspace, folder, patch), {"patient": HOSTILE, "encounter_id": HOSTILE}
        ward.add("patients", patient_id=HOSTILE, birth_date="1950-01-01", sex=HOSTILE)
        ward.stay(HOSTILE, ADMITTED, ADMITTED + 6, HOSTILE, disposition=HOSTILE)
        ward.observe(ADMITTED, ADMITTED + 6, HOSTILE)
        for kind in ("diagnosis", "procedure", "medication", "lab", "observation"):
            coded = {"kind": kind, "code": f"{kind}/{HOSTILE}", "unit": HOSTILE} | own
            ward.event(HOSTILE, ADMITTED + 1, HOSTILE, **coded)
            ward.event(HOSTILE, ADMITTED + 2, 3, **coded)
        text = f"Pneumonia {HOSTILE} was diagnosed, and then ceftriaxone was started."
        ward.note(HOSTILE, ADMITTED + 1, text, note_type=HOSTILE, **own)
        ward.ingest(on=1767, source=HOSTILE)
        train(workspace, ["readmission"])
        releases.approve(ATTACKER, workspace, "readmission", 2, HOSTILE)
        precompute(workspace, ["readmission", "mortality", "temporal"], [HOSTILE])
    chart = one_chart(ATTACKER.view(workspace), HOSTILE, None)
    first, second, *_ = (matter.target for matter in closable(chart) if TAG in matter.title)
    actions.dispute(ATTACKER, chart, first, HOSTILE)
    actions.dispute(ATTACKER, chart, second, HOSTILE)
    actions.dismiss(ATTACKER, chart, second, HOSTILE)
    releases.suspend(ATTACKER, workspace, "readmission", HOSTILE)
    releases.resume(ATTACKER, workspace, "readmission", HOSTILE)
    return ward


def texts_in(message):
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if isinstance(each, str) and field.name not in LITERAL:
                yield each
            elif hasattr(each, "ListFields"):
                yield from texts_in(each)


def live_markup(screen):
    """The elements that would render the hostile words as something other than text."""
    assert screen.text
    for element in (*screen.app.main, *screen.app.sidebar):
        for text in texts_in(element.proto) if hasattr(element.proto, "ListFields") else ():
            if element.type == "plotly_chart" and text.startswith("{"):
                text = json.dumps(json.loads(text))
            is_html = element.type in ("html", "plotly_chart", "iframe")
            is_live = TAG in text if is_html else IMAGE in text
            if is_live:
                yield element.type, text[max(0, text.find("=1+1") - 80) :][:140]


@pytest.mark.parametrize("page", [path.stem for path in sorted(PAGES.glob("[!_]*.py"))])
def test_no_page_renders_it(ward, open_page, page):
    screen = open_page(ward.workspace, page, patient=HOSTILE, task="readmission")
    assert list(live_markup(screen)) == []
    assert TAG in screen.text or page not in ("brief", "risk", "timeline", "queue")
    for label in [tab.label for tab in screen.app.tabs][1:]:
        for key in ("timeline", "tab"):
            screen.app.session_state[key] = label
        screen.app.run()
        assert list(live_markup(screen)) == [], label


def printed(ward, *arguments):
    result = CliRunner().invoke(app, ["--workspace", str(ward.workspace.folder), *arguments])
    assert result.exit_code == 0, result.exception
    return result.stdout


@pytest.mark.parametrize(
    "arguments",
    [["edges"], ["review", "queue"], ["review", "find"], ["models", "show", "readmission"]],
)
def test_no_listing_commands_the_terminal_or_gains_a_line(ward, arguments):
    of_one = ["--patient", HOSTILE] if arguments[-1] in ("edges", "find") else []
    listing = printed(ward, *arguments, *of_one)
    assert TAG in listing
    assert "\x1b" not in listing
    assert "\nz" not in listing


@pytest.mark.parametrize("arguments", [["export", "assessments"], ["audit"]])
def test_no_table_holds_a_formula(ward, arguments):
    cells = [cell for row in csv.reader(io.StringIO(printed(ward, *arguments))) for cell in row]
    assert f"'{HOSTILE}" in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    "arguments", [["patient", "--patient", HOSTILE], ["facts", "--task", "readmission"]]
)
def test_a_report_holds_no_tag(ward, arguments):
    report = printed(ward, "export", *arguments)
    assert "onerror" in report
    assert TAG not in report
