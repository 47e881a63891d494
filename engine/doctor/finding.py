"""One line of the doctor's report."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from store.errors import ChartproofError


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # It works, and could work better.
    PROBLEM = "PROBLEM"


class Finding(NamedTuple):
    subject: str
    level: Level
    words: str


class Advice(str):
    """What a check returns in place of plain words when it has a note to make."""


def examine(subject: str, check: Callable[[], str]) -> Finding:
    """A check says what it found, or raises the error that a user would meet later."""
    try:
        words = check()
    except ChartproofError as error:
        return Finding(subject, Level.PROBLEM, str(error))
    except ImportError as error:
        cause = str(error).strip().splitlines()[0]
        return Finding(subject, Level.PROBLEM, f"{cause}. Install Chartproof's dependencies again.")
    except OSError as error:
        return Finding(subject, Level.PROBLEM, f"{error}. Check the path and its permissions.")
    return Finding(subject, Level.NOTE if isinstance(words, Advice) else Level.OK, words)
