"""The manual's commands run, its links lead somewhere, and it leaves out no command."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from engine.cli.main import app
from engine.precompute import gate_training
from store.migrations import FORMAT_VERSION
from tests.conftest import ROOT
from tests.fixtures.commands import chartproof
from tests.fixtures.ward import ScriptedGate
from tests.store.freezing import found, thaw

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, so here only their words and options are checked.
TESTED_ELSEWHERE = {"serve", "prepare", "bound", "ehrshot"}
TESTED_ELSEWHERE |= {"--scheduler", "--ablations", "--annotations"}
FILES = {
    "EXTRACT/events.csv": "patient_id,time,name,value\np1,2020-03-02 08:00,Sodium,131\n",
    "consult.csv": "patient_id,time,text\np0,2022-01-05 09:00,He wants alcohol detoxification.\n",
    "ours.csv": "subject,relation,object\nasthma,is treated with,salbutamol\n",
    "pubmed/one.txt": "1|t|Aspirin induced asthma.\n1|a|Aspirin induced asthma in two patients.\n",
    "umls/META/MRCONSO.RRF": "C1|ENG|P|L1|PF|S1|Y|A1||||MSH|MH|D1|Asthma|0|N||\n"
    "C2|ENG|P|L2|PF|S2|Y|A2||||MSH|MH|D2|Salbutamol|0|N||\n",
    "umls/META/MRREL.RRF": "C1|A1|AUI|RO|C2|A2|AUI|may_treat|R1||MSH|MSH|||N||\n",
}


def commands_in(page):
    """Each `chartproof` command of the page's blocks, as its words and what is piped to it."""
    for block in re.findall(r"^```(?:sh)?\n(.*?)^```", page.read_text(), re.M | re.S):
        for line in block.replace("\\\n", " ").splitlines():
            for command in line.removeprefix("$ ").split("&&"):
                before, is_ours, after = f" {command}".partition(" chartproof ")
                if is_ours and (not before.strip() or before.strip().endswith("|")):
                    words = shlex.split(re.sub(r"[\[\]]|\s>.*", "", after), comments=True)
                    yield words, "".join(shlex.split(before)[1:2])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(commands_in(page))], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    folder = thaw(FORMAT_VERSION, tmp_path)[0].folder
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gate_training, "open_gate", lambda *_, **__: ScriptedGate())
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    if "incident_ckd" in page.read_text():
        shutil.copy(ROOT / "examples" / "incident_ckd.toml", folder / "tasks")
    stand_ins = {"P": "p0", "NAME": "tables", "N": "2", "2": "4", "TIME": "2999-01-01"}
    stand_ins |= {"NOTE": found(folder, "p0", "Note"), "/backups/2031-05-17": "backup"}
    for words, given in commands_in(page):
        only_checked = ["--help"] if set(words) & TESTED_ELSEWHERE else []
        chartproof(folder, *(stand_ins.get(w, w) for w in words), *only_checked, given=given)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_every_command_and_option_is_documented():
    docs = "".join(page.read_text() for page in PAGES)

    def undocumented(command, path):
        yield from (o for p in command.params for o in p.opts if o[:2] == "--" and o not in docs)
        for name, child in getattr(command, "commands", {}).items():
            words = f"{path} {name}".strip()
            if not re.search(rf"(`|chartproof ){words}\b", docs):
                yield words
            yield from undocumented(child, words)

    assert list(undocumented(typer.main.get_command(app), "")) == []
