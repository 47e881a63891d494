"""How long jobs report progress, without knowing what draws it."""

import time
from collections.abc import Callable
from typing import Protocol

Advance = Callable[[int], None]
SECONDS_BETWEEN_LINES = 30


class Progress(Protocol):
    def __call__(self, title: str, total: int) -> Advance:
        """Start a stage, and give the function that moves it on."""


def silent(title: str, total: int) -> Advance:
    return lambda _done: None


def in_lines(
    title: str, total: int, say: Callable[[str], None], now: Callable[[], float] = time.monotonic
) -> Advance:
    """For a log: now and then, how far a stage is and how long the rest should take."""
    began = last_said = now()
    done = 0

    def advance(more: int) -> None:
        nonlocal done, last_said
        done, moment = done + more, now()
        if 0 < done < total and moment - last_said >= SECONDS_BETWEEN_LINES:
            last_said, minutes = moment, (moment - began) * (total - done) / done / 60
            say(f"{title}: {100 * done // total}%, about {max(round(minutes), 1)} min left")

    return advance
