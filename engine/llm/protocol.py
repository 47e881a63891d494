"""One request to an OpenAI-compatible endpoint, and what its response means.

No cause repeats what the server said, since servers echo the prompt in their errors.
"""

import json
import logging
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

import openai

from engine.llm.endpoint import approved_endpoint
from engine.llm.exchange import Prompt
from engine.settings import Settings

_CONNECT_SECONDS = 5
_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")
_OPEN_BOUNDS = ("exclusiveMinimum", "exclusiveMaximum")
_NEGOTIABLE = ("max_tokens", "temperature", "store", "response_format")
_ADVICE = {
    401: "check chat_api_key",
    403: "check chat_api_key",
    404: "check chat_url and chat_model",
}
_SAYS_TOO_LONG = re.compile(r"context[ _](length|size)|maximum model length")  # vLLM has no code.
TOO_LONG = "the prompt is longer than the chat model's context"
FILTERED = "the chat endpoint's content filter stopped it"
CUT_SHORT = "the chat model's reply was cut short at chat_reply_tokens"


class Kind(Enum):
    REJECTED = auto()  # The model ran, and would do the same again.
    UNFIT = auto()  # This prompt was turned away, and others may pass.
    UNEXPLAINED = auto()  # Turned away for no known cause, which may hold for every prompt.
    BUSY = auto()  # Every caller has to wait.
    PASSING = auto()  # Worth another try.
    BROKEN = auto()


@dataclass(frozen=True)
class Fault:
    kind: Kind
    cause: str
    retry_after: float | None = None  # Seconds.


def wire_schema(schema: Mapping[str, Any], without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Pydantic's schema with no titles and no references, which llama.cpp cannot always follow."""

    def plain(node: Mapping[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return plain(schema["$defs"][node["$ref"].rpartition("/")[2]])
        kept = {k: v for k, v in node.items() if k not in ("$defs", "title", "description")}
        if "properties" in node:
            kept["properties"] = {name: plain(each) for name, each in node["properties"].items()}
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "anyOf" in node:
            kept["anyOf"] = list(map(plain, node["anyOf"]))
        return {key: value for key, value in kept.items() if key not in without}

    return plain(schema)


class Connection:
    """Threads share it. It never retries, so that one place decides when to."""

    def __init__(self, settings: Settings) -> None:
        logging.getLogger("openai").setLevel(logging.WARNING)  # OPENAI_LOG would print prompts.
        key, seconds = settings.chat_api_key, settings.chat_timeout_seconds
        self._settings, self._refused = settings, frozenset[str]()
        self._client = openai.OpenAI(
            base_url=approved_endpoint(settings),
            # Always given, so that an OPENAI_API_KEY meant for another service is not sent.
            api_key=key.get_secret_value() if key else "none",
            timeout=openai.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                # A redirect or a proxy would carry the text past the endpoint guard.
                follow_redirects=False,
                trust_env=False,
                verify=ssl.create_default_context(),  # The system's, with a hospital's own issuer.
            ),
        )

    def complete(self, prompt: Prompt, schema: Mapping[str, Any]) -> str | Fault:
        refused = self._refused
        try:
            response = self._client.chat.completions.with_raw_response.create(
                **self._request(prompt, schema, refused)
            )
        except openai.APITimeoutError:
            # Not tried again: the model may still be at work on it, and charge for it.
            return Fault(Kind.BROKEN, "the chat endpoint did not answer in time")
        except openai.APIConnectionError:
            return Fault(Kind.PASSING, "the chat endpoint could not be reached")
        except openai.APIStatusError as error:
            if error.status_code == 400 and error.param in _NEGOTIABLE:
                if error.param not in refused:
                    self._refused |= {error.param}
                    return Fault(Kind.BUSY, _status(error), retry_after=0)
                return Fault(Kind.BROKEN, f"the chat endpoint does not accept our {error.param}")
            return _fault(error)
        return _content(response.text, prompt)

    def _request(
        self, prompt: Prompt, schema: Mapping[str, Any], refused: frozenset[str]
    ) -> dict[str, Any]:
        """No one request suits every server, so it gives up what this one has refused by name.

        Ollama knows only `max_tokens`, and reasoning models refuse that and a temperature. Azure
        refuses a schema's bounds, without which a small model may never end its reply.
        """
        bounds = _BOUNDS + _OPEN_BOUNDS if "response_format" in refused else ()
        shape = {"name": schema["title"], "strict": True, "schema": wire_schema(schema, bounds)}
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        preferred = {"temperature": 0, "store": False}
        return {
            "model": self._settings.chat_model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user.encode(errors="replace").decode()},
            ],
            "response_format": {"type": "json_schema", "json_schema": shape},
            limit: self._settings.chat_reply_tokens,
            **{name: value for name, value in preferred.items() if name not in refused},
        }


def _content(body: str, prompt: Prompt) -> str | Fault:
    try:
        completion = json.loads(body)
        choice = completion["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
        tokens_read = int((completion.get("usage") or {}).get("prompt_tokens") or 0)
    except (ValueError, LookupError, TypeError, AttributeError):
        return Fault(Kind.BROKEN, "the chat endpoint's response is not a chat completion")
    if 0 < tokens_read < prompt.fewest_tokens:  # Ollama drops what does not fit, and answers.
        return Fault(Kind.UNFIT, TOO_LONG)
    if refusal:
        return Fault(Kind.REJECTED, "the chat model refused to answer")
    if (ending := choice.get("finish_reason")) in ("length", "content_filter"):
        return Fault(Kind.REJECTED, CUT_SHORT if ending == "length" else FILTERED)
    return content if isinstance(content, str) else ""


def _fault(error: openai.APIStatusError) -> Fault:
    status, names = error.status_code, (error.code, error.type)
    wait = _retry_after(error.response.headers)
    if "insufficient_quota" in names:
        return Fault(Kind.BROKEN, "the chat endpoint's quota is spent")
    if status == 429 or (status == 503 and wait is not None):
        return Fault(Kind.BUSY, "the chat endpoint is over its rate limit or too busy", wait)
    if status == 413 or _SAYS_TOO_LONG.search(error.response.text):
        return Fault(Kind.UNFIT, TOO_LONG)
    if "content_filter" in names:
        return Fault(Kind.UNFIT, FILTERED)
    if status in (400, 422):
        return Fault(Kind.UNEXPLAINED, _status(error))
    is_passing = status in (408, 409) or status >= 500
    return Fault(Kind.PASSING if is_passing else Kind.BROKEN, _status(error))


def _status(error: openai.APIStatusError) -> str:
    advice = f" ({_ADVICE[error.status_code]})" if error.status_code in _ADVICE else ""
    return f"the chat endpoint answered with status {error.status_code}{advice}"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Azure gives milliseconds, and HTTP allows seconds or a date."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
