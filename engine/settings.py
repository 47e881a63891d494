"""Settings, from `settings.toml` in the workspace and from CHARTPROOF_* variables, which win."""

import os
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from engine.toml_files import read_toml
from store.errors import BadInput

SETTINGS_FILE = "settings.toml"


def _user_cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "chartproof"


class Settings(BaseSettings):
    """Each field is a key of `settings.toml`; docs/settings.md describes them."""

    model_config = SettingsConfigDict(
        env_prefix="CHARTPROOF_", env_ignore_empty=True, extra="forbid", frozen=True
    )

    encoder: str = Field(default="minilm", min_length=1)
    entity_model: str = Field(default="dslim/distilbert-NER", min_length=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    cache_folder: Path = Field(default_factory=_user_cache_folder)
    model_folder: Path | None = None
    temporal_gate: Literal["encoder", "chat"] = "encoder"
    routing_roles: Literal["built_in", "chat"] = "built_in"
    routing_rounds: int = Field(default=3, ge=1, le=10)
    smallest_group: int = Field(default=11, ge=2)
    check_seconds: float = Field(default=600, gt=0)

    chat_url: str | None = None
    chat_model: str | None = None
    chat_api_key: SecretStr | None = None
    chat_allowed_hosts: tuple[str, ...] = ()
    chat_concurrency: int = Field(default=4, ge=1, le=256)
    chat_requests_per_minute: int | None = Field(default=None, ge=1)
    chat_tokens_per_minute: int | None = Field(default=None, ge=1)
    chat_reply_tokens: int = Field(default=2048, ge=64)
    chat_retries: int = Field(default=2, ge=0, le=10)
    chat_timeout_seconds: float = Field(default=60, gt=0, le=3600)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @field_validator("cache_folder", "model_folder")
    @classmethod
    def _expand_home(cls, folder: Path | None) -> Path | None:
        if folder and not folder.parts:
            raise ValueError("name a folder, or leave the setting out")
        try:
            return folder and folder.expanduser()
        except RuntimeError:
            raise ValueError("there is no such user's home") from None

    @field_validator("chat_url")
    @classmethod
    def _plain_web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://127.0.0.1:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("give it without a user name or a query; a key goes in chat_api_key")
        return url

    @model_validator(mode="after")
    def _chat_is_complete(self) -> Self:
        wanted = (
            self.chat_url or self.chat_model or "chat" in (self.temporal_gate, self.routing_roles)
        )
        if wanted and not (self.chat_url and self.chat_model):
            raise ValueError("a chat model needs both chat_url and chat_model")
        return self


def load_settings(workspace_folder: Path) -> Settings:
    """The settings of a workspace. Neither the folder nor the file has to exist."""
    path = workspace_folder / SETTINGS_FILE
    written = read_toml(path, dict[str, Any]) if path.is_file() else {}
    if unknown := sorted(written.keys() - Settings.model_fields.keys()):
        known = ", ".join(Settings.model_fields)
        raise BadInput(f"{path} has no setting named {unknown[0]!r}: use one of {known}.")
    try:
        return Settings(**written)
    except SettingsError:
        raise BadInput(
            'CHARTPROOF_CHAT_ALLOWED_HOSTS is not a JSON list: write it as ["llm.example.org"].'
        ) from None
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"The setting {problem['loc'][0]} is" if problem["loc"] else "The settings are"
        cause = problem["msg"].removeprefix("Value error, ")
        raise BadInput(
            f"{subject} not valid ({cause}): correct {path} or the CHARTPROOF_ variable."
        ) from None
