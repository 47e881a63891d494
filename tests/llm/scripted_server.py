"""A chat endpoint on loopback that does what a test tells it to, including misbehaving."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from engine.llm.exchange import Prompt
from engine.settings import Settings


@dataclass(frozen=True)
class Response:
    body: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0
    hang_up: bool = False


def completion(content: object, delay: float = 0, ending: str = "stop", **more) -> Response:
    text = content if isinstance(content, str) else json.dumps(content)
    choice = {"message": {"content": text}, "finish_reason": ending}
    return Response(json.dumps({"choices": [choice], **more}), delay=delay)


def error(status: int, headers: dict[str, str] | None = None, **details: str) -> Response:
    return Response(json.dumps({"error": {"message": "Secret", **details}}), status, headers or {})


@dataclass
class Endpoint:
    url: str = ""
    requests: list[dict] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    at_once: list[int] = field(default_factory=list)  # In flight, as each request arrived.

    def settings(self, **changes) -> Settings:
        return Settings(**{"chat_url": self.url, "chat_model": "m", "chat_retries": 0, **changes})

    def assert_received(self, forecast) -> None:
        sent = [Prompt(*(each["content"] for each in r["messages"])) for r in self.requests]
        tokens, (fewest, most) = sum(prompt.tokens for prompt in sent), forecast.prompt_tokens
        print(forecast, "Received", len(sent), "calls and", tokens, "tokens.")
        assert len(set(sent)) == len(sent)
        assert forecast.calls[0] <= len(sent) <= forecast.calls[1]
        assert 0.75 * fewest <= tokens <= 1.25 * most


@contextmanager
def serving(script: Callable[[str], Response]) -> Iterator[Endpoint]:
    """`script` is given each request's user message."""
    endpoint, flying = Endpoint(), set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.requests.append(request)
            endpoint.keys.append(self.headers["Authorization"])
            endpoint.times.append(time.monotonic())
            flying.add(self)
            endpoint.at_once.append(len(flying))
            response = script(request["messages"][-1]["content"])
            time.sleep(response.delay)
            flying.remove(self)
            if response.hang_up:
                return
            with suppress(ConnectionError):
                self.send_response(response.status)
                for name, value in {"Content-Type": "application/json", **response.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.body.encode())

        def log_message(self, *_):
            """Keeps the test output clean."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()
