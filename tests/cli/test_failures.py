"""Whatever stops a command, it says so in one line, and the next run loses nothing."""

import os
import resource
import signal
import sqlite3
import subprocess
import time

import pytest

from engine.cli.failures import run_and_exit
from store.cache import Cache
from store.errors import BadInput, ChartproofError, DamagedWorkspace
from store.verify import verify
from store.workspace import ACCESS_LOG, WORK, Workspace

ROWS = 60_000


@pytest.fixture
def labs(tmp_path):
    rows = "".join(f"{n % 500},2020-01-01 08:00:00,Sodium,{n}\n" for n in range(ROWS))
    (tmp_path / "events.csv").write_text(f"patient_id,time,name,value\n{rows}")
    return tmp_path / "events.csv"


def assert_a_rerun_is_whole(cli, workspace, labs):
    assert f"{ROWS:,} accepted" in cli(workspace.folder, "ingest", labs).stdout
    assert verify(workspace).problems == []
    assert len(list(workspace.folder.glob("events/*"))) == 1
    assert [path.suffix for path in (workspace.folder / WORK).iterdir()] in ([], [".lock"])


@pytest.mark.parametrize(
    ("sent", "message"),
    [(signal.SIGKILL, ""), (signal.SIGINT, "Interrupted. Nothing unfinished was published.\n")],
)
def test_an_ingest_that_is_stopped(cli, command, hospital, labs, sent, message):
    workspace = hospital.workspace
    started = command(workspace.folder, "ingest", labs)
    with subprocess.Popen(started, stderr=subprocess.PIPE, text=True) as ingest:
        while not (workspace.folder / WORK / "ingest").exists() and ingest.poll() is None:
            time.sleep(0.005)
        ingest.send_signal(sent)
        assert ingest.stderr.read() == message
    assert_a_rerun_is_whole(cli, workspace, labs)


def test_an_ingest_that_runs_out_of_room(cli, command, hospital, labs):
    stopped = subprocess.run(
        command(hospital.workspace.folder, "ingest", labs),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
    )
    (line,) = stopped.stderr.splitlines()
    assert "free space" in line
    assert_a_rerun_is_whole(cli, hospital.workspace, labs)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (KeyError("Mrs Patient"), "failed with KeyError in engine.cli.failures:"),
        (MemoryError("Mrs Patient"), "memory ran out"),
        (BadInput("Two\nlines\x1b[2J"), "Two lines?[2J"),
    ],
)
def test_a_failure_is_one_line_that_quotes_no_record(capsys, monkeypatch, error, words):
    def command():
        raise error

    monkeypatch.setattr("sys.unraisablehook", None)  # So that it is put back.
    with pytest.raises(SystemExit, match="1"):
        run_and_exit(command)
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert "Patient" not in line


def test_a_lost_access_log_is_named(hospital):
    (hospital.workspace.folder / ACCESS_LOG).unlink()
    with pytest.raises(DamagedWorkspace, match=r"access\.db is damaged \(it is missing\)"):
        verify(hospital.workspace)


def test_a_cache_that_was_cut_short_says_to_delete_it(tmp_path):
    cache = Cache(tmp_path / "cache.db")
    cache.write({b"key": bytes(50_000)})
    os.truncate(cache.path, 20_000)
    with pytest.raises(BadInput, match="delete the file"):
        cache.read([b"key"])
    cache.path.unlink()
    assert cache.read([b"key"]) == {}


def test_an_sqlite_without_the_json_operators_is_named(hospital, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 37, 2))
    with pytest.raises(ChartproofError, match=r"older than 3\.38"):
        Workspace(hospital.workspace.folder)
