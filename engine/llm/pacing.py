"""When the next request may start, and when to stop asking. All of a client's threads share one."""

import threading
import time

from engine.settings import Settings

PATIENCE_SECONDS = 300  # Of being told to wait, with no reply in between.
SHORTEST_PAUSE_SECONDS = 0.1
FAULTS_IN_A_ROW, REJECTIONS_IN_A_ROW = 5, 20


class Pace:
    def __init__(self, settings: Settings, patience: float) -> None:
        self._settings, self._patience = settings, patience
        self._turn = threading.Condition()
        self._next_start = 0.0
        self._refused_since: float | None = None
        self._faults = self._rejections = 0
        self.given_up: str | None = None  # Why.

    def start(self, tokens: int) -> bool:
        """Wait for a turn. False: there will be none.

        Starts are spread evenly, since Azure applies a minute's limit to each second of it.
        """
        requests, most = (
            self._settings.chat_requests_per_minute,
            self._settings.chat_tokens_per_minute,
        )
        gap = max(60 / requests if requests else 0, 60 * tokens / most if most else 0)
        with self._turn:
            while not self.given_up and (wait := self._next_start - time.monotonic()) > 0:
                self._turn.wait(wait)
            self._next_start = time.monotonic() + gap
            return not self.given_up

    def pause(self, seconds: float, cause: str) -> None:
        with self._turn:
            now = time.monotonic()
            self._refused_since = self._refused_since or now
            until = now + max(SHORTEST_PAUSE_SECONDS, seconds)
            self._next_start = max(self._next_start, until)
            if until - self._refused_since > self._patience:
                self.give_up(cause)

    def replied(self, rejection: str | None = None) -> None:
        with self._turn:
            self._faults, self._refused_since = 0, None
            self._rejections = self._rejections + 1 if rejection else 0
            if rejection and self._rejections >= REJECTIONS_IN_A_ROW:
                self.give_up(rejection)

    def failed(self, cause: str) -> None:
        with self._turn:
            self._faults += 1
            if self._faults >= FAULTS_IN_A_ROW:
                self.give_up(cause)

    def rest(self, seconds: float) -> None:
        """One caller's wait before it tries again."""
        with self._turn:
            self._turn.wait_for(lambda: self.given_up, seconds)

    def give_up(self, cause: str) -> None:
        with self._turn:
            self.given_up = self.given_up or cause
            self._turn.notify_all()
