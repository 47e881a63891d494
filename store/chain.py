"""How an entry is chained to the one before it. Stored hashes depend on every detail here."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

GENESIS = "0" * 64

canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=repr).encode


def entry_hash(entry: Sequence[Any]) -> str:
    """The hash of a row's other columns, in table order."""
    return hashlib.sha256(canonical(list(entry)).encode()).hexdigest()


def detail_hash(detail: str | None) -> str | None:
    return None if detail is None else hashlib.sha256(detail.encode()).hexdigest()
