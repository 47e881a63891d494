"""Loads the concepts that have a fixed meaning. Ids are compared as text."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from engine.records.codes import Setting
from engine.toml_files import Strict, read_toml

Ids = list[Annotated[str, BeforeValidator(str)]]


class Terms(Strict):
    died: Ids
    billing_types: Ids
    bedside_types: Ids
    billing_vocabularies: list[str]
    admission_vocabularies: list[str]
    discharge_summaries: Ids
    still_patient: Ids
    settings: dict[Setting, Ids]
    words: dict[str, str]


@cache
def terms() -> Terms:
    return read_toml(Path(__file__).with_name("terms.toml"), Terms)
