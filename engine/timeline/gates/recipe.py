"""What makes one gate another, told without loading it. Pages import this."""

import hashlib
from functools import cache
from pathlib import Path

from engine.llm.exchange import load_prompt

_FILES = (
    "wordings/training.toml",
    "corpus.py",
    "default_gate.py",
    "grammar.py",
    "network.py",
    "passages.py",
    "tokens.py",
    "training.py",
)


@cache
def default_recipe() -> str:
    """A digest of the files that the default gate is trained by."""
    files = ((Path(__file__).parent / name).read_bytes() for name in _FILES)
    return hashlib.sha256(b"".join(files)).hexdigest()


def chat_wording() -> str:
    return hashlib.sha256(repr(load_prompt("temporal_gate")).encode()).hexdigest()[:8]
