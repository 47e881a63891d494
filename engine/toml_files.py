"""Reads the TOML files that users write: tasks, mappings and measurements."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from store.errors import BadInput

Parsed = TypeVar("Parsed")


class Strict(BaseModel):
    """A misspelt key is an error, never a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def read_toml(path: Path, shape: type[Parsed], **fixed: object) -> Parsed:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return validated(content | fixed, shape, str(path))


def validated(content: object, shape: type[Parsed], origin: str) -> Parsed:
    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"])
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            message = "there is no such key"
        raise BadInput(f"{origin}: {place}{': ' if place else ''}{message}.") from None
