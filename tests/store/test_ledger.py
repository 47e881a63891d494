import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import SQLModel

from store.errors import DamagedWorkspace, NewerWorkspace
from store.ledger import SEALED_TABLES, Batch
from store.tables import BatchKind, Family, Release
from store.verify import verify
from store.view import View
from store.workspace import Workspace


def release(workspace, version, seal=True):
    batch = Batch.begin(workspace, BatchKind.RELEASE)
    batch.add(Release, [{"task": "t", "version": version, "act": "approve", "reason": "why"}])
    if seal:
        batch.seal({})
    return batch


def versions(view):
    sealed = "batch_id IN (SELECT batch_id FROM ledger WHERE seq <= :seq)"
    return [row.version for row in view.rows(Release, sealed)]


def tamper(workspace, table, statement):
    """As someone with the file could: take the triggers off, edit, and put them back."""
    with workspace.connect() as connection:
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
        triggers = connection.execute(query, (table,)).fetchall()
        for name, _ in triggers:
            connection.execute(f"DROP TRIGGER {name}")
        assert connection.execute(statement).rowcount
        for _, sql in triggers:
            connection.execute(sql)


def test_the_typed_tables_match_the_schema(hospital):
    with hospital.workspace.connect() as connection:
        for name, table in SQLModel.metadata.tables.items():
            stored = connection.execute("SELECT name FROM pragma_table_info(?)", (name,))
            assert {column for (column,) in stored} == set(table.columns.keys())


def test_only_its_owner_can_read_a_workspace(hospital):
    assert stat.S_IMODE(hospital.workspace.folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("table", ["ledger", "batch", "patient", "assessment", "model"])
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE {0} SET batch_id = batch_id",
        "DELETE FROM {0}",
        "INSERT OR REPLACE INTO {0} SELECT * FROM {0} LIMIT 1",
    ],
)
def test_sealed_rows_cannot_be_changed(published, table, statement):
    with published.connect() as connection, pytest.raises(sqlite3.Error, match="append-only"):
        connection.execute(statement.format(table))


def test_rows_are_unseen_until_sealed_and_a_view_never_moves(hospital):
    workspace = hospital.workspace
    batch = release(workspace, 1, seal=False)
    before = View.of(workspace)
    batch.seal({})
    assert (versions(before), versions(View.of(workspace))) == ([], [1])
    with pytest.raises(sqlite3.Error, match="append-only"):
        batch.add(Release, [{"task": "t", "version": 2, "act": "approve", "reason": "late"}])


def test_a_row_becomes_known_when_it_is_sealed(tmp_path):
    now = start = datetime(2030, 1, 1, tzinfo=UTC)
    workspace = Workspace.create(tmp_path, clock=lambda: now)
    batch = release(workspace, 1, seal=False)
    now += timedelta(hours=1)
    batch.seal({})
    assert versions(View.of(workspace, start + timedelta(minutes=59))) == []
    assert versions(View.of(workspace, now)) == [1]


def test_threads_share_a_workspace_and_keep_one_chain(hospital):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda version: release(hospital.workspace, version), range(24)))
    assert sorted(versions(hospital.view)) == list(range(24))
    assert verify(hospital.workspace).problems == []


@pytest.mark.parametrize(
    ("table", "statement"),
    [
        ("assessment", "UPDATE assessment SET probability = 0.01 WHERE id = 5"),
        ("assessment", "REPLACE INTO assessment SELECT id, batch_id, subject_id, task, 'x', "
         "{rest} FROM assessment WHERE id = 5"),
        ("assessment", "UPDATE assessment SET detail = '[]' WHERE detail IS NOT NULL"),
        ("assessment", "UPDATE assessment SET detail = NULL"),
        ("assessment", "UPDATE assessment SET detail = NULL, detail_sha256 = NULL"),
        ("standing", "DELETE FROM standing WHERE id = 3"),
        ("ledger", "UPDATE ledger SET actor = 'someone else' WHERE seq = 2"),
        ("ledger", "DELETE FROM ledger WHERE seq = 2"),
        ("note", "UPDATE note SET text = 'rewritten' WHERE id = 1"),
    ],
)  # fmt: skip
def test_verify_catches_an_edited_replaced_or_removed_row(workspace, table, statement):
    assert table in (*SEALED_TABLES, "ledger")
    assert verify(workspace).problems == []
    with workspace.connect() as connection:
        columns = connection.execute("SELECT name FROM pragma_table_info('assessment')").fetchall()
    tamper(workspace, table, statement.format(rest=", ".join(name for (name,) in columns[5:])))
    assert verify(workspace).problems


def test_verify_catches_a_cut_ledger_only_against_a_head_kept_elsewhere(workspace):
    head = verify(workspace).head
    tamper(workspace, "ledger", "DELETE FROM ledger WHERE seq = (SELECT max(seq) FROM ledger)")
    assert verify(workspace).problems == []
    assert "cut short" in verify(workspace, head).problems[0]


@pytest.mark.parametrize("pattern", ["events/*", "models/*/**/*.json"])
def test_verify_catches_a_changed_file(workspace, pattern):
    path = next(workspace.folder.glob(pattern))
    path.write_bytes(path.read_bytes() + b" ")
    (problem,) = verify(workspace).problems
    assert "changed" in problem


def test_reading_a_lost_shard_names_it(workspace):
    view = View.of(workspace)
    (workspace.folder / view.shards[0].path).unlink()
    with pytest.raises(DamagedWorkspace, match=view.shards[0].path):
        view.versions(Family.EVENTS, view.patients()["subject_id"].to_list())


def test_a_newer_workspace_is_refused(hospital):
    with hospital.workspace.connect() as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(NewerWorkspace, match="Upgrade"):
        Workspace(hospital.workspace.folder)
