from pathlib import Path

import pytest

from engine.settings import Settings, load_settings
from store.errors import BadInput


def test_a_missing_workspace_has_the_defaults(tmp_path):
    settings = load_settings(tmp_path / "absent")
    assert (settings.encoder, settings.temporal_gate) == ("minilm", "encoder")


def test_a_variable_wins_over_the_file(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text('encoder = "gatortron"\nchat_retries = 5\n')
    monkeypatch.setenv("CHARTPROOF_ENCODER", "pubmedbert")
    monkeypatch.setenv("CHARTPROOF_WORKSPACE", "not a setting, and no error")
    settings = load_settings(tmp_path)
    assert (settings.encoder, settings.chat_retries) == ("pubmedbert", 5)


@pytest.mark.parametrize(
    ("written", "named"),
    [
        ("encoder = ", "TOML"),
        ('cache_folder = ""', "name a folder"),
        ('cache_folder = "~nobody7/c"', "no such user"),
        ('encodr = "x"', "encodr"),
        ('device = "tpu"', "device"),
        ('temporal_gate = "chat"', "chat_url"),
        ('chat_url = "llm.invalid"', "chat_url"),
        ('chat_url = "http://llm.invalid:port"', "chat_url"),
        ('chat_url = "http://me:hunter2@llm.invalid"', "user name"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, written, named):
    (tmp_path / "settings.toml").write_text(written)
    with pytest.raises(BadInput, match=named) as refusal:
        load_settings(tmp_path)
    assert "\n" not in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[1] / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
