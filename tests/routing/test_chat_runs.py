"""What precompute says that it will ask a chat model, beside what the server then receives."""

import json
import re
import shutil
import threading

import pytest

from engine.precompute.forecast import forecast
from engine.precompute.run import precompute
from store.workspace import Workspace
from tests.llm.scripted_server import Response, completion, serving
from tests.routing.clinic import admit

LIPIDS = "incident_hyperlipidemia"
ROLES = {
    "Which facts": lambda text: {"ids": re.findall(r'"id": "(.+?)"', text)},
    "What do you ask?": lambda _: {"questions": []},
    "What do you object to?": lambda _: {"objections": []},
    "What is your assessment?": lambda _: {
        "findings": [],
        "already_present": False,
        "score": 0,
        "rationale": "",
    },
    "<note>": lambda _: {"evidence": [], "relation": None, "confidence": 0},
}


def obliging(text):
    return completion(next(reply(text) for cue, reply in ROLES.items() if cue in text))


def connected(workspace, endpoint, **settings):
    chosen = {"chat_url": endpoint.url, "chat_model": "m", "chat_retries": 0, **settings}
    lines = (f"{key} = {json.dumps(value)}" for key, value in chosen.items())
    (workspace.folder / "settings.toml").write_text("\n".join(lines))
    return workspace


@pytest.fixture(scope="module")
def clinic(ward):
    for number in range(12):
        admit(ward, f"p{number}")
        ward.event("LDL", 900, 120 + number, f"p{number}", unit="mg/dL")
        text = f"Pneumonia was found in bed {number}. Ceftriaxone was then started."
        ward.note(f"n{number}", 999, text, f"p{number}")
    ward.ingest(on=1500)
    return ward.workspace


@pytest.fixture
def copy(clinic, tmp_path):
    return Workspace(shutil.copytree(clinic.folder, tmp_path / "copy"))


def test_routing_asks_what_was_forecast_and_workers_do_not_multiply_the_limit(copy):
    with serving(obliging) as endpoint:
        connected(copy, endpoint, routing_roles="chat", chat_concurrency=1)
        expected = forecast(copy, [LIPIDS])
        assert not endpoint.requests
        precompute(copy, [LIPIDS], workers=3)
    endpoint.assert_received(expected)
    assert max(endpoint.at_once) == 1
    assert str(forecast(copy, [LIPIDS])) == "No chat calls are expected."


def test_the_gate_is_asked_about_many_patients_at_once(copy, monkeypatch):
    monkeypatch.setattr("engine.precompute.forecast.SAMPLED", 4)  # So that it is scaled up.
    four = threading.Barrier(4, timeout=30)

    def in_fours(text):
        four.wait()
        return obliging(text)

    with serving(in_fours) as endpoint:
        expected = forecast(connected(copy, endpoint, temporal_gate="chat"), ["temporal"])
        assert not precompute(copy, ["temporal"]).unread
    assert expected.calls == (12, 60)
    endpoint.assert_received(expected)


def test_a_lost_endpoint_fails_the_cases_at_once_and_the_next_run_mends_them(copy):
    is_up = False
    with serving(lambda text: obliging(text) if is_up else Response(hang_up=True)) as endpoint:
        connected(copy, endpoint, routing_roles="chat", chat_concurrency=1)
        assert precompute(copy, [LIPIDS]).assessed[LIPIDS] == {"failed": 12}
        assert len(endpoint.requests) <= 5
        is_up = True
        assert "failed" not in precompute(copy, [LIPIDS]).assessed[LIPIDS]


def test_the_command_tells_the_forecast_and_can_stop_there(copy, cli):
    with serving(obliging) as endpoint:
        connected(copy, endpoint, temporal_gate="chat")
        told = cli(copy.folder, "precompute", "--task", "temporal", "--estimate")
    assert told.stdout.startswith("Expect about 12 to 60 chat calls")
    assert not endpoint.requests
