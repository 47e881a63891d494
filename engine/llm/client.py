"""Asking a chat model for replies that fit a JSON schema, and never paying twice for one."""

import hashlib
import json
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from engine.llm.exchange import Exchange, Prompt
from engine.llm.pacing import PATIENCE_SECONDS, Pace
from engine.llm.protocol import Connection, Fault, Kind, wire_schema
from engine.settings import Settings
from store.cache import Cache

MISFIT = "the chat model's reply did not fit the schema"
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 30
_AGAIN = "\nThis is try {number}: the last reply did not fit that schema. Keep to its limits."


class ReplySchema(BaseModel):
    """The base of every reply's shape. Strict endpoints need each field to have no default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Content = TypeVar("Content", bound=ReplySchema)


@dataclass(frozen=True)
class Reply(Generic[Content]):
    content: Content
    exchange: Exchange


@dataclass(frozen=True)
class NoReply:
    cause: str


@dataclass(frozen=True)
class Calls:
    """For a forecast: a prompt, or one like those to come, and how often it will be asked."""

    prompt: Prompt
    schema: type[ReplySchema]
    fewest: int = 1
    most: float = 1


@cache
def _json_schema(schema: type[ReplySchema]) -> dict[str, Any]:
    return schema.model_json_schema()


def as_sent(prompt: Prompt, schema: type[ReplySchema]) -> Prompt:
    """Local servers hold a reply to its schema, but never show the model that schema."""
    shape = json.dumps(wire_schema(_json_schema(schema)), separators=(",", ":"))
    return replace(prompt, system=f"{prompt.system}\nThe reply's JSON schema: {shape}")


class ChatClient:
    """Its limits hold for all the threads that ask through it."""

    def __init__(
        self, settings: Settings, cache: Cache | None = None, patience: float = PATIENCE_SECONDS
    ) -> None:
        self._connection, self._pace = Connection(settings), Pace(settings, patience)
        self._settings, self._cache = settings, cache
        self._pool = ThreadPoolExecutor(settings.chat_concurrency)
        self._flying: dict[Prompt, Future[Any]] = {}
        self._lost: dict[bytes, NoReply] = {}  # Asked in vain, and perhaps paid for, in this run.
        self._boarding = threading.RLock()
        self.model = str(settings.chat_model)

    def ask(
        self, prompts: Sequence[Prompt], schema: type[Content]
    ) -> list[Reply[Content] | NoReply]:
        """One result for each prompt, in order."""
        flights = {
            each: self._join(as_sent(each, schema), schema) for each in dict.fromkeys(prompts)
        }
        try:
            return [flights[prompt].result() for prompt in prompts]
        except BaseException:
            self._pace.give_up("the run was interrupted")
            self._pool.shutdown(wait=False, cancel_futures=True)
            raise

    def is_kept(self, prompt: Prompt, schema: type[ReplySchema]) -> bool:
        return self._kept(as_sent(prompt, schema)) is not None

    def _join(self, prompt: Prompt, schema: type[Content]) -> Future[Reply[Content] | NoReply]:
        with self._boarding:
            if not (flight := self._flying.get(prompt)):
                flight = self._flying[prompt] = self._pool.submit(self._answer, prompt, schema)
                flight.add_done_callback(lambda _: self._flying.pop(prompt))
            return flight

    def _answer(self, first: Prompt, schema: type[Content]) -> Reply[Content] | NoReply:
        """The same words would get the same misfit, so a further try says what was wrong."""
        prompt = first
        for number in range(2, self._settings.chat_retries + 3):
            kept = self._kept(prompt)
            reply = self._fetch(prompt, schema) if kept is None else kept
            if isinstance(reply, NoReply):
                return reply
            try:
                result = Reply(
                    schema.model_validate_json(reply), Exchange(self.model, prompt, reply)
                )
            except ValidationError:
                if kept is None:
                    self._pace.replied(rejection=MISFIT)
                prompt = replace(first, system=first.system + _AGAIN.format(number=number))
            else:
                if kept is None:
                    self._pace.replied()
                return result
        return NoReply(MISFIT)

    def _fetch(self, prompt: Prompt, schema: type[Content]) -> str | NoReply:
        """Whatever the model was paid for is kept at once, so that a kill loses none of it."""
        waits = faults = 0
        while self._pace.start(prompt.tokens + self._settings.chat_reply_tokens):
            reply = self._connection.complete(prompt, _json_schema(schema))
            if isinstance(reply, str):
                self._keep(self._keys(prompt)[0], reply)
                return reply
            if reply.kind is Kind.BUSY:
                self._pace.pause(_wait(reply, waits), reply.cause)
                waits += 1
                continue
            if reply.kind is Kind.PASSING and faults < self._settings.chat_retries:
                self._pace.rest(min(_wait(reply, faults), LONGEST_WAIT_SECONDS))
                faults += 1
                continue
            if reply.kind is Kind.REJECTED:
                self._keep(self._keys(prompt)[1], reply.cause)
                self._pace.replied(rejection=reply.cause)
            elif reply.kind is Kind.UNEXPLAINED:
                self._pace.replied(rejection=reply.cause)
            elif reply.kind is not Kind.UNFIT:
                self._lost[self._keys(prompt)[0]] = NoReply(reply.cause)
                self._pace.failed(reply.cause)
            return NoReply(reply.cause)
        return NoReply(str(self._pace.given_up))

    def _kept(self, prompt: Prompt) -> str | NoReply | None:
        reply, rejection = keys = self._keys(prompt)
        found = self._cache.read(keys) if self._cache else {}
        if reply in found:
            return found[reply].decode()
        return NoReply(found[rejection].decode()) if rejection in found else self._lost.get(reply)

    def _keep(self, key: bytes, text: str) -> None:
        if self._cache:
            self._cache.write({key: text.encode(errors="replace")})

    def _keys(self, prompt: Prompt) -> list[bytes]:
        """Of the reply, and of a rejection, which stands only until replies may be longer."""
        asked = [self._settings.chat_url, self.model, prompt.system, prompt.user]
        both = (asked, [*asked, self._settings.chat_reply_tokens])
        return [hashlib.sha256(json.dumps(each).encode()).digest() for each in both]


def _wait(fault: Fault, tries: int) -> float:
    if fault.retry_after is not None:
        return fault.retry_after
    return float(min(FIRST_WAIT_SECONDS * 4**tries, LONGEST_WAIT_SECONDS))
