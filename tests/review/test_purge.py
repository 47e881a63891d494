import json
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from engine.chart import events
from engine.chart.notes import PURGED, Notebook
from engine.chart.provenance import provenance
from engine.llm.exchange import Exchange, Prompt
from engine.review import actions
from engine.review.exports.patient import Form, export_patient
from engine.review.purging import Purge
from engine.review.targets import reference
from store.chain import detail_hash
from store.errors import BadInput
from store.ledger import Batch
from store.purge import _updating
from store.tables import Assessment, BatchKind
from store.verify import verify
from store.workspace import WORK
from tests.fixtures.ward import ADMITTED, REVIEWER, SPECIALIST

WORD = "zqxwvk"
MISFILED = f"Sepsis was diagnosed, and then vancomycin was started for Mr {WORD}."


def file_it(ward, patient="p", day=ADMITTED + 2.5):
    ward.note("wrong", day, MISFILED, patient, note_type="Stray note")


def purge(ward):
    planned = Purge.of(ward.chart(), ward.target("Stray note"))
    planned.carry_out(SPECIALIST, "Another patient's.")
    return list(planned.remains())


def files_with_the_word(ward):
    files = (path for path in ward.workspace.folder.rglob("*") if path.is_file())
    return [path.name for path in files if WORD.encode() in path.read_bytes()]


def publish_a_prompt(ward, seal=True):
    """As a method with a chat model does."""
    row = dict.fromkeys(Assessment.model_fields) | dict.fromkeys(("task", "case_id"), "chat")
    row |= {"subject_id": ward.subject(), "status": "failed", "version": 1}
    row |= {"recipe": "", "fingerprint": "", "detail": json.dumps({"prompt": MISFILED})}
    row["detail_sha256"] = detail_hash(row["detail"])
    batch = Batch.begin(ward.workspace, BatchKind.RUN)
    batch.add(Assessment, [row])
    if seal:
        batch.seal({})


def test_a_purged_note_is_gone_from_every_file_and_page(case, cli, open_page):
    judge = case.gate.judge
    case.gate.judge = lambda pairs: [  # As a chat gate does, it keeps its prompts on record.
        replace(verdict, exchanges=(Exchange("chat", Prompt("", pair.text), ""),))
        for pair, verdict in zip(pairs, judge(pairs), strict=True)
    ]
    file_it(case)
    case.night()
    before = datetime.now(UTC)
    (case.workspace.folder / "cache.db-journal").write_text(WORD)
    for job in ("ingest", "precompute"):  # As if each had been killed.
        (case.workspace.folder / WORK / job).mkdir()
        (case.workspace.folder / WORK / job / "copy").write_text(WORD)
    target = case.target("Stray note")
    with case.workspace.connect() as dashboard:  # An open connection keeps the log on disk.
        dashboard.execute("SELECT 1 FROM note").fetchall()
        asked = ("review", "purge", reference(case.chart(), target), "--reason", "Misfiled.")
        assert "The extract: " in cli(case.workspace.folder, *asked).stdout
        assert files_with_the_word(case) == []
        dashboard.execute("INSERT INTO note_fts (note_fts, rank) VALUES ('integrity-check', 1)")
    assert verify(case.workspace).problems == []
    for chart in (case.chart(), case.chart(known_at=before)):
        graph = provenance(chart)
        link = next(link for link in graph.links.values() if "ancomycin" in link.statement)
        assert [quote.sentence.of(quote.text) for quote in graph.quotes(link)] == [PURGED]
        assert PURGED in [quote.text for quote in Notebook(chart).openings(slice(None))]
        assert WORD not in export_patient(SPECIALIST, chart, Form.HTML)
    assert "Stray note (purged)" in open_page(case.workspace, "brief", patient="p").text
    assert len(Notebook(case.chart()).search("ceftriaxone")) == 2
    with pytest.raises(BadInput, match="cannot be reopened"):
        actions.reopen(SPECIALIST, case.chart(), target, "Undo.")
    case.night()
    assert not any(link.present for name, link in case.links().items() if "ancomycin" in name)


def test_it_comes_back_only_for_the_right_patient(case):
    file_it(case)
    case.ingest(on=1767)
    purge(case)
    file_it(case, day=ADMITTED + 2.6)
    case.ingest(on=1768)
    assert files_with_the_word(case) == []
    file_it(case, "q")
    case.ingest(on=1769)
    (note,) = case.record(1770, "q").notes["text"]
    assert note == MISFILED
    assert Notebook(case.chart()).search(WORD) == []
    assert "a note of patient q" in purge(case)[0]
    assert case.record(1770, "q").notes["text"].to_list() == [MISFILED]


@pytest.mark.parametrize("edit", ["status = 'abstained'", "detail = '{}'"])
def test_prompts_go_too_and_no_purge_covers_an_edit(case, edit):
    file_it(case)
    case.ingest(on=1767)
    publish_a_prompt(case)
    publish_a_prompt(case, seal=False)
    purge(case)
    assert (files_with_the_word(case), verify(case.workspace).problems) == ([], [])
    (emptied,) = json.loads(case.view.head.payload)["summary"]["assessments"]
    with case.workspace.transaction() as connection:
        update = f"UPDATE assessment SET {edit} WHERE id = {emptied}"
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            connection.execute(update)
        with _updating(connection, "assessment"):
            connection.execute(update)
    purge(case)
    (problem,) = verify(case.workspace).problems
    assert "assessment" in problem


def test_a_purged_note_of_addiction_care_stays_hidden(case):
    def titles(person, known_at=None):
        return events.versions(case.chart(person, known_at)).filter(kind="note")["code"].to_list()

    case.note("wrong", ADMITTED + 2, "Opioid use disorder, on methadone.", note_type="Stray note")
    case.ingest(on=1767)
    then, before = datetime.now(UTC), titles(REVIEWER)
    purge(case)
    assert titles(REVIEWER) == titles(REVIEWER, then) == before
    assert len(titles(SPECIALIST)) == len(before) + 1


def test_only_a_whole_note_can_be_purged(case):
    with pytest.raises(BadInput, match="whole note"):
        Purge.of(case.chart(), case.target("She has asthma"))
