"""Stands before every request: no token, no entry."""

from collections.abc import Mapping
from dataclasses import dataclass
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from engine.review.people import LOOPBACK_NAMES

HEALTH = "/_stcore/health"
REFUSAL = "Not signed in. Open the link that `chartproof serve` printed, with its token."
HEADERS = {
    # The browser itself then refuses any request that would leave this server.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Door:
    """For one person there is a token. A team has none, and each page asks who signed in."""

    port: int
    token: str | None
    address: str = LOOPBACK_NAMES[0]
    public_address: str | None = None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Door | None":
        token, public = (
            environment.get("CHARTPROOF_TOKEN"),
            environment.get("CHARTPROOF_PUBLIC_ADDRESS"),
        )
        if not token and not public:
            return None
        address = environment.get("CHARTPROOF_ADDRESS", cls.address)
        return cls(int(environment["CHARTPROOF_PORT"]), token or None, address, public or None)

    @property
    def link(self) -> str:
        return self.public_address or f"http://{self.address}:{self.port}/?token={self.token}"

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, so each server needs its own name."""
        return f"chartproof-{self.port}"

    def opens_for(self, token: str | None) -> bool:
        return bool(token and self.token and compare_digest(token.encode(), self.token.encode()))

    def is_addressed(self, host: str, origin: str | None) -> bool:
        """Refuses another site's name that resolves to this server, and another site's page."""
        public = urlsplit(self.public_address or "").netloc
        is_own_name = host.partition(":")[0] in LOOPBACK_NAMES or (bool(public) and host == public)
        return is_own_name and (origin is None or urlsplit(origin).netloc in {host, public} - {""})


@dataclass(frozen=True)
class Doorkeeper:
    app: ASGIApp
    door: Door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                if self.door.link.startswith("https:"):  # Streamlit cannot tell behind a proxy.
                    message["headers"] = [
                        (name, value + b"; Secure" if name.lower() == b"set-cookie" else value)
                        for name, value in message["headers"]
                    ]
            await send(message)

        handler = self.app if scope["type"] == "lifespan" else self._handler(HTTPConnection(scope))
        await handler(scope, receive, send_guarded)

    def _handler(self, request: HTTPConnection) -> ASGIApp:
        is_socket = request.scope["type"] == "websocket"
        if self.door.is_addressed(request.headers.get("host", ""), request.headers.get("origin")):
            if not is_socket and self.door.opens_for(request.query_params.get("token")):
                return self._sign_in(request)
            has_cookie = self.door.opens_for(request.cookies.get(self.door.cookie))
            if has_cookie or self.door.token is None or request.scope["path"] == HEALTH:
                return self.app
        return WebSocketClose() if is_socket else PlainTextResponse(REFUSAL, 403)

    def _sign_in(self, request: HTTPConnection) -> Response:
        """The token moves from the address to a cookie, so that a copied link does not carry it."""
        response = RedirectResponse(request.url.remove_query_params("token"), 303)
        response.set_cookie(
            self.door.cookie, request.query_params["token"], httponly=True, samesite="lax"
        )
        return response
