"""`doctor`, and a host without internet. The hub is a loopback port on which nothing listens."""

import shutil
import socket
import sqlite3
from types import SimpleNamespace

import psutil
import pytest
from huggingface_hub import constants

from engine import offline
from engine.doctor.finding import Level
from engine.doctor.report import findings
from engine.progress import silent
from engine.settings import Settings
from engine.text import model_files
from engine.text.encoder import Encoder
from engine.text.masking.masker import Masker
from engine.timeline.gates import default_gate
from store.errors import BadInput
from tests.hardware.workloads import tiny_models
from tests.llm.scripted_server import completion, error, serving


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_models(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def no_hub(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("CHARTPROOF_CACHE_FOLDER", str(tmp_path / "cache"))
        yield


@pytest.fixture
def small(tiny, no_hub, monkeypatch):
    monkeypatch.setenv("CHARTPROOF_ENCODER", tiny.encoder)
    monkeypatch.setenv("CHARTPROOF_ENTITY_MODEL", tiny.entity_model)


def problems(folder):
    return {each.subject: each.words for each in findings(folder) if each.level is Level.PROBLEM}


def test_a_sound_workspace_has_no_problem_and_nor_has_one_that_is_yet_to_be_made(small, workspace):
    assert problems(workspace.folder) == problems(workspace.folder.with_name("new")) == {}
    assert not workspace.folder.with_name("new").exists()


def test_without_the_hub_a_missing_model_names_the_remedy(no_hub, tmp_path):
    with pytest.raises(BadInput, match=r"hub does not answer.*models prepare"):
        Encoder(Settings())
    assert problems(tmp_path / "new").keys() == {"Encoder", "Entity model"}


def test_a_prepared_folder_is_all_that_a_host_needs(tiny, no_hub, tmp_path, monkeypatch):
    on_hub = {"minilm": tiny.encoder, Settings().entity_model: tiny.entity_model}
    with monkeypatch.context() as connected:
        connected.setattr("engine.text.encoder.to_download", lambda name, *_: on_hub[name])
        connected.setattr(default_gate, "CORPUS_SIZE", 48)
        list(offline.prepare(tmp_path / "none", tmp_path / "prepared", (), silent))
        gate, version = default_gate.default_gate(Settings()).identity, Encoder(Settings()).version
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv(
        "CHARTPROOF_MODEL_FOLDER", str((tmp_path / "prepared").rename(tmp_path / "m"))
    )
    monkeypatch.delattr(default_gate, "train_gate")
    assert default_gate.default_gate(Settings()).identity == gate
    assert Encoder(Settings()).version == version
    assert "617" not in Masker(Settings()).mask(["Doctor saw 617-555-0100"])[0].text
    assert problems(tmp_path / "none") == {}

    entities = model_files.on_disk(Settings().entity_model, Settings())
    (entities / "model.safetensors").write_text("half of it")
    assert "damaged" in problems(tmp_path / "none")["Entity model"]
    with pytest.raises(BadInput, match=r"not whole in .*models prepare"):
        Masker(Settings())


def test_each_fault_of_the_host_is_named_with_its_remedy(small, workspace, monkeypatch):
    mounts = [("/", "ext4"), (str(workspace.folder.parent), "nfs4"), ("/elsewhere/deeper", "xfs")]
    partitions = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: partitions)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    workspace.folder.chmod(0o755)
    found = problems(workspace.folder)
    assert found.keys() == {"SQLite", "Permissions", "Disk", "File system"}
    assert "chmod 700" in found["Permissions"]


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (completion({"ready": True}), None),
        (completion("Yes!"), "did not fit the schema"),
        (error(401), "chat_api_key"),
        (error(429, {"Retry-After": "60"}), "rate limit"),
    ],
)
def test_the_chat_endpoint_is_asked_one_question(small, tmp_path, monkeypatch, response, told):
    with serving(lambda _: response) as endpoint:
        monkeypatch.setenv("CHARTPROOF_CHAT_URL", endpoint.url)
        monkeypatch.setenv("CHARTPROOF_CHAT_MODEL", "m")
        found = problems(tmp_path / "new").get("Chat endpoint")
    assert told in found if told else found is None
    assert len(endpoint.requests) == 1


def test_the_command_exits_with_1_on_a_problem(workspace, cli):
    (workspace.folder / "settings.toml").write_text('encodr = "x"')
    told = cli(workspace.folder, "doctor")
    assert told.returncode == 1
    assert told.stdout.splitlines()[-1].startswith("PROBLEM  Settings")
