"""Turns a CodeableConcept into one code and one name."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from engine.ingest.formats.fhir.elements import Fields, each, label, text
from engine.records.codes import Setting
from engine.toml_files import Strict, read_toml


class Terms(Strict):
    billed_systems: frozenset[str]
    summaries: frozenset[str]
    open_statuses: frozenset[str]
    void_statuses: frozenset[str]
    suggestions: frozenset[str]
    deaths: frozenset[str]
    doubts: frozenset[str]
    systems: dict[str, str]
    classes: dict[Setting, frozenset[str]]
    identifier_systems: dict[str, Setting]


@cache
def terms() -> Terms:
    return read_toml(Path(__file__).with_name("terms.toml"), Terms)


def coded(concept: Any) -> Fields:
    """`system`, `code` and `name`. A concept that is only text has a name and no code."""
    best, best_rank = None, 0
    for coding in each(concept, "coding"):
        if text(coding, "code"):
            rank, system = _system(text(coding, "system") or "")
            if best is None or rank < best_rank:
                best, best_rank = (coding, system), rank
    if best is None:
        return {"name": label(concept)}
    coding, system = best
    code, name = text(coding, "code") or "", text(coding, "display") or label(concept)
    is_wording = any(character.islower() for character in code) and code.replace(" ", "").isalpha()
    return {"system": system, "code": code, "name": name or (code if is_wording else None)}


@lru_cache(maxsize=1024)
def _system(address: str) -> tuple[int, str]:
    """A local system keeps its whole address, so that two of them never share a code."""
    known = terms().systems
    for key in (address, address.rstrip("/").rpartition("/")[2]):
        if key in known:
            return list(known).index(key), known[key]
    return len(known), address.rpartition("://")[2].replace("/", ".") or "LOCAL"
