"""What is sent to a chat model and what comes back. These hold patient text: never log them."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template

from store.errors import BadInput

MOST_SHARE_FAILED = 0.1
_PIECE = re.compile(r"[^\W\d_]{1,9}|\d{1,2}|[^\w\s]{1,2}|_")
_WORD = re.compile(r"[a-zA-Z]+|[0-9]+")


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str

    @property
    def tokens(self) -> int:
        """A guess, since each model cuts text in its own way."""
        return len(_PIECE.findall(self.system)) + len(_PIECE.findall(self.user))

    @property
    def fewest_tokens(self) -> int:
        """Hardly any tokenizer joins two words, and a quarter is allowed for those that do."""
        return len(_WORD.findall(self.user)) * 3 // 4


@dataclass(frozen=True)
class Exchange:
    """A prompt and the reply to it, word for word, for the record."""

    model: str
    prompt: Prompt
    reply: str


@dataclass(frozen=True)
class PromptFile:
    """Instructions, and one or more wordings of a question with `$name` slots."""

    system: str
    questions: tuple[str, ...]

    def fill(self, **values: str) -> list[Prompt]:
        """A prompt for each wording. Values go into the question, never the instructions."""
        return [Prompt(self.system, Template(one).substitute(values)) for one in self.questions]


def check_failures(causes: Collection[str], cases: int) -> None:
    """Training goes on without a few cases. Without many, it would learn from a biased rest."""
    if len(causes) > MOST_SHARE_FAILED * cases:
        raise BadInput(
            f"Training stopped at {len(causes):,} failures in {cases:,} cases. "
            f"{next(iter(causes))} Mend that and run it again: replies are kept."
        )


@cache
def load_prompt(name: str) -> PromptFile:
    path = Path(__file__).parent / "prompts" / f"{name}.toml"
    written = tomllib.loads(path.read_text(encoding="utf-8"))
    return PromptFile(written["system"], tuple(written["questions"]))
