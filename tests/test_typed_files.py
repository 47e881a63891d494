"""Seeded damage to the files that people type or fetch ends in a result or a message."""

import gzip
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from engine.ingest.mapping.rules import load_mapping
from engine.kameleon.knowledge.building import Reading
from engine.kameleon.knowledge.extraction import RuleExtractor
from engine.progress import silent
from engine.records.measurements import load_measurements
from engine.records.tasks import written_tasks
from engine.review.people import load_team
from engine.routing.guidance import Guidance
from engine.settings import load_settings
from engine.timeline.gates.brat import read_brat
from store.errors import BadInput
from tests.ingest.samples import as_bytes, spoilt

ROUNDS = 40
EXAMPLES = Path(__file__).parents[1] / "examples"
SETTINGS = 'chat_url = "http://127.0.0.1:1/v1"\nchat_model = "m"\ncache_folder = "~/c"\n'
TEAM = """[sign_in]
address = "https://a.example.org"
issuer = "https://b.example.org"
client_id = "id"
client_secret = "secret"
idle_minutes = 10
[people]
"a@example.org" = ["admin"]
"""
MEASUREMENTS = """[cortisol]
name = "Cortisol"
kind = "lab"
unit = "ug/dL"
codes = ["LOINC/2143-6"]
units = { "nmol/L" = 0.036 }
possible = [0, 200]
"""
BRAT = {
    "a.txt": "Fever began before aspirin and rest.",
    "a.ann": "T1\tSign 0 5\tFever\nT2\tDrug 19 26\taspirin\nT3\tCare 31 33;33 35\tre st\n"
    "E1\tSign:T1\nR1\tBEFORE Arg1:E1 Arg2:T2\n*\tOVERLAP T2 T3\n",
}
TITLE = "Aspirin causes asthma."
XML = (
    '<?xml version="1.0" encoding="utf-8"?><PubmedArticle><MedlineCitation><PMID>1</PMID>'
    f"<ArticleTitle>{TITLE}</ArticleTitle></MedlineCitation></PubmedArticle>"
)
KNOWLEDGE = {
    "pubmed": {"a.xml": XML},
    "gzip": {"a.xml.gz": gzip.compress(XML.encode(), mtime=0)},
    "medline": {"a.txt": f"PMID- 1\nTI  - {TITLE}\nAB  - It is\n      known.\n"},
    "pubtator": {
        "a.txt": f"1|t|{TITLE}\n1|a|So.\n1\t0\t7\tAspirin\tChemical\tD1\n"
        "1\t15\t21\tasthma\tDisease\tD2\n"
    },
    "triples": {"a.csv": "subject,relation,object,source\naspirin,causes,asthma,a book\n"},
    "umls": {
        "MRREL.RRF": "C1|A|C|RO|C2|A|C|causes|R1||MSH|MSH|||N||\n",
        "MRCONSO.RRF": "C1|ENG|P|L|PF|S|Y|A||||MSH|MH|D|Asthma|0|N||\n"
        "C2|ENG|P|L|PF|S|Y|A||||MSH|MH|D|Aspirin|0|N||\n",
    },
}


def read_task(folder):
    view = SimpleNamespace(
        workspace=SimpleNamespace(folder=folder), sources={}, rulings=(), restricted=False
    )
    task = written_tasks(view)["own"]
    return Guidance.of(task, load_measurements(folder)) if task.method == "routing" else task


def read_knowledge(folder, rules=RuleExtractor()):  # noqa: B008 - It is slow to make.
    reading = Reading(None, {"asthma"}, use_chat=False, rules=rules)
    return list(reading.triples([max(folder.iterdir())], silent("", 1)))


READERS = {
    "settings": ({"settings.toml": SETTINGS}, load_settings),
    "team": ({"team.toml": TEAM}, lambda folder: load_team(SimpleNamespace(folder=folder))),
    "measurements": ({"measurements.toml": MEASUREMENTS}, load_measurements),
    "task": ({"tasks/own.toml": (EXAMPLES / "incident_ckd.toml").read_text()}, read_task),
    "mapping": (
        {"m.toml": (EXAMPLES / "neiss.toml").read_text()},
        lambda folder: load_mapping(folder / "m.toml"),
    ),
    "brat": (BRAT, read_brat),
    **{name: (files, read_knowledge) for name, files in KNOWLEDGE.items()},
}


@pytest.mark.parametrize("name", READERS)
def test_a_spoilt_file_is_read_or_refused(name, tmp_path):
    (files, read), chance, refused = READERS[name], random.Random(name), []
    for attempt in range(ROUNDS):
        victim = chance.choice(list(files)) if attempt else None
        for file, content in files.items():
            path = tmp_path / file
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(spoilt(content, chance) if file == victim else as_bytes(content))
        try:
            assert read(tmp_path) or attempt
        except BadInput:
            refused.append(attempt)
    assert refused
    assert 0 not in refused  # That one was not spoilt.
