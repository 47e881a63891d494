"""Workers give what one process gives. The clusters here are real, and on loopback."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace

import pytest

from engine.precompute import cluster, executors, gate_training, run, work, worker
from engine.precompute.run import precompute
from engine.records.tasks import choose_tasks
from engine.site import Site
from engine.timeline.gates.verdict import GateId
from store.cache import Cache
from store.errors import BadInput, ChartproofError
from store.tables import Assessment, Edge, Standing
from store.verify import verify
from store.view import View
from store.workspace import CACHE, Workspace
from tests.fixtures.ward import ScriptedGate

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
NOTE = "Pneumonia was diagnosed, and then ceftriaxone was started."


def published(workspace):
    """Every row of the last run, in no order."""
    view = View.of(workspace)
    return {
        row.model_dump_json(exclude={"id"})
        for table in (Assessment, Standing, Edge)
        for row in view.rows(table, "batch_id = :batch", batch=view.head.batch_id)
    }


def unsettle(workspace):
    (workspace.folder / "measurements.toml").write_text("[creatinine]\npossible = [0.05, 1.2]\n")


def twin_of(workspace):
    return Workspace(shutil.copytree(workspace.folder, workspace.folder.with_name("twin")))


@contextmanager
def dask(folder, name, *arguments):
    """A plain `dask` command, which has nothing of this checkout on its path."""
    with (folder / f"{name}.log").open("w") as log:
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        variables = {k: v for k, v in os.environ.items() if not k.startswith("CHARTPROOF_")}
        process = subprocess.Popen(line, cwd=folder, stdout=log, stderr=log, env=variables)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scheduler")
    file = folder / "address.json"
    with dask(folder, "scheduler", "scheduler", "--port", "0", "--scheduler-file", file) as process:
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"]


def test_with_no_workers_it_says_so_and_publishes_nothing(workspace, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_FOR_WORKER_SECONDS", 0.1)
    unsettle(workspace)
    before = View.of(workspace).seq
    with pytest.raises(ChartproofError, match="has had no workers"):
        precompute(workspace, ["mortality"], scheduler=scheduler)
    assert View.of(workspace).seq == before


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    workspace, scheduler, tmp_path, monkeypatch
):
    from distributed import Client

    unsettle(workspace)
    local, write, killed = twin_of(workspace), run._write, []
    precompute(local, ["readmission", "mortality"])
    with ExitStack() as stack:
        options = ("worker", scheduler, "--nthreads", "1", "--no-nanny")
        workers = {
            name: stack.enter_context(dask(tmp_path, name, *options, "--name", name))
            for name in ("one", "two")
        }
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        client.wait_for_workers(2)

        def kill_one_that_is_at_work(*rows):
            if not killed:
                busy = next(address for address, tasks in client.processing().items() if tasks)
                killed.append(workers[client.scheduler_info(2)["workers"][busy]["name"]])
                killed[0].kill()
            write(*rows)

        monkeypatch.setattr(run, "_write", kill_one_that_is_at_work)
        report = precompute(workspace, ["readmission", "mortality"], scheduler=scheduler)
        assert len(client.nthreads()) == 1
    assert report.assessed["readmission"]["answered"] > 200
    assert published(workspace) == published(local)
    assert verify(workspace).problems == []
    assert not (workspace.folder / ".work" / "precompute").exists()


def test_local_workers_read_notes_as_the_driver_does(hospital):
    for patient in "pqr":
        hospital.note(patient, 1, f"She has asthma. Bed {patient}.", patient)
    hospital.ingest()
    local = twin_of(hospital.workspace)
    report = precompute(hospital.workspace, ["temporal"], workers=2)
    precompute(local, ["temporal"])
    assert (report.edges, report.unread) == (3, {})
    assert published(hospital.workspace) == published(local)


class OnTheSpot:
    """A pool of two whose requests a test can alter, and whose answers come at once."""

    def __init__(self, alter=lambda request: request):
        self.alter, self.asked = alter, 0

    def size(self):
        return 2

    def submit(self, request):
        self.asked += 1
        future = executors.Future()
        future.set_result(worker.answer(self.alter(request)))
        return future


@contextmanager
def sent_to(pool, workspace):
    view = View.of(workspace)
    scope = work.Scope.of(view, choose_tasks(view, ["mortality"]), False, True)
    subjects = view.patients()["subject_id"].to_list()[:10]
    job = work.Work(view, Site.of(view), scope)
    with executors.Elsewhere.of(job, pool, subjects) as executor:
        yield executor.results([{"mortality": [subject]} for subject in subjects])


def with_job(**changes):
    def alter(request):
        job, portion = pickle.loads(request.removeprefix(worker.CODE))
        return worker.request(pickle.dumps(replace(pickle.loads(job), **changes)), portion)

    return alter


def test_little_is_in_flight_and_workers_need_no_live_database(workspace):
    pool = OnTheSpot()
    with sent_to(pool, workspace) as results:
        workspace.database.write_bytes(b"Not to be opened from another host.")
        _, rows = next(results)
        assert (pool.asked, len(rows[Standing])) == (4, 1)
        assert len(list(results)) == 9


def test_a_worker_that_differs_from_the_driver_stops_the_run(workspace, tmp_path):
    faults = {
        "other code or libraries": lambda request: b"0" + request,
        "cannot read .* Mount the workspace": with_job(copies=tmp_path / "not mounted"),
        "other settings or guidance": with_job(recipes={"mortality": "another"}),
    }
    for message, alter in faults.items():
        with (
            sent_to(OnTheSpot(alter), workspace) as results,
            pytest.raises(ChartproofError, match=message),
        ):
            next(results)


@pytest.mark.parametrize("own", [None, "trained there", "the driver's"])
def test_a_worker_without_the_drivers_gate_stops_the_run(hospital, monkeypatch, own):
    drivers, cached = (ScriptedGate(GateId("encoder", each)) for each in ("the driver's", own))
    monkeypatch.setattr(run, "cluster", lambda _: nullcontext(OnTheSpot()))
    monkeypatch.setattr(gate_training, "open_gate", lambda *_: drivers)
    monkeypatch.setattr("engine.timeline.gates.default_gate.cached_gate", lambda _: own and cached)
    hospital.note("n", 1, NOTE)
    hospital.ingest()
    refused = pytest.raises(ChartproofError, match="lacks the driver's temporal gate")
    with nullcontext() if cached == drivers else refused:
        assert precompute(hospital.workspace, ["temporal"], scheduler="on the spot").edges == 3


def test_a_worker_has_the_drivers_settings_and_cache_and_adds_to_it(workspace, monkeypatch):
    def peek(self, portion):
        self.site.cache.write({b"new": b"2"})
        assert not Cache(workspace.folder / CACHE).read([b"new"])  # Only the driver writes.
        settings = self.site.settings
        return settings.routing_rounds, settings.device, self.site.cache.read([b"old"])

    Cache(workspace.folder / CACHE).write({b"old": b"1"})
    monkeypatch.setattr(work.Work, "results", peek)
    monkeypatch.setenv("CHARTPROOF_ROUTING_ROUNDS", "7")
    with sent_to(OnTheSpot(), workspace) as results:
        monkeypatch.delenv("CHARTPROOF_ROUTING_ROUNDS")
        monkeypatch.setenv("CHARTPROOF_DEVICE", "the worker's own")
        assert next(results)[1] == (7, "auto", {b"old": b"1"})
    assert Cache(workspace.folder / CACHE).read([b"new"]) == {b"new": b"2"}
    assert os.environ["CHARTPROOF_DEVICE"] == "the worker's own"


def test_a_workers_failure_is_told_without_its_message(workspace, monkeypatch):
    def fail(*_):
        raise ValueError(NOTE)

    monkeypatch.setattr(work.Work, "results", fail)
    with sent_to(OnTheSpot(), workspace) as results, pytest.raises(ChartproofError) as told:
        next(results)
    assert "ValueError at" in str(told.value)
    assert "Pneumonia" not in str(told.value)


@pytest.mark.parametrize("address", ["tcp://cluster.invalid:8786", "cluster.invalid:8786"])
def test_a_scheduler_elsewhere_is_refused_without_tls(workspace, monkeypatch, address):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("It connected."))
    with pytest.raises(BadInput, match="not on loopback"):
        precompute(workspace, scheduler=address)


def test_an_unreachable_scheduler_is_told_in_one_line(workspace, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(BadInput, match="cannot be reached"):
            precompute(workspace, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
