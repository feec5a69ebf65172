"""What every request must pass before a route sees it, and the headers that every response carries."""

import ipaddress
import re
from collections.abc import Collection
from itertools import islice

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import show
from advice_ledger.web.problems import refuse

MAX_BODY_BYTES = 8 * 1024 * 1024
# Each takes 20 times its three bytes once it is parsed. A full batch may still have 50 in every record.
MAX_BODY_CONTAINERS = 500_000
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_TEXT_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([{[])')
_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes; send less at a time"
_TOO_MANY = f"the body has over {MAX_BODY_CONTAINERS:,} JSON objects and lists; send less at a time"

_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, our own forms would send "Origin: null"
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_host(given: str) -> str:
    """Accept a name or an address, with or without a port, and return it as it is compared."""
    name = _name_in(given.lower()) or _name_in(f"[{given.lower()}]")
    if name is None:
        raise InvalidValueError(f"an allowed host must look like ledger.example.com, not {show(given)}")
    return name


class Guards:
    """ASGI middleware. Loopback names always pass as the Host; `hosts=None` lets any other pass too."""

    def __init__(self, app: ASGIApp, *, hosts: Collection[str] | None) -> None:
        self._app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, answer = Request(scope), self._app
        if refusal := self._refusal(request):
            page: Response = await run_in_threadpool(refuse, request, *refusal)
            answer = page
        await answer(scope, _limited(receive), _with_headers(send))

    def _refusal(self, request: Request) -> tuple[int, str, str] | None:
        host, length = request.headers.get("host", "").lower(), request.headers.get("content-length", "")
        if not self._answers_to(host):
            return 400, "unknown_host", f"this server does not answer to {show(host)}; see serve --allow-host"
        if request.method not in ("GET", "HEAD") and _is_cross_site(request, host):
            return 403, "cross_site", "a page of another site may not write to this ledger"
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return 413, "too_large", _TOO_LARGE
        return None

    def _answers_to(self, host: str) -> bool:
        """Otherwise any site could point a name of its own at this machine, and be of our origin."""
        name = _name_in(host)
        return name is not None and (self._hosts is None or name in self._hosts or is_loopback(name))


def answer_crash(request: Request, error: Exception) -> Response:
    """Starlette sends this from outside all middleware, and then logs the error."""
    response = refuse(request, 500, "internal_error", "the server failed; its log says why")
    response.headers.update(_HEADERS)
    return response


def _name_in(host: str) -> str | None:
    match = _HOST.fullmatch(host)
    return None if match is None else match["name"] or match["address"]


def _is_cross_site(request: Request, host: str) -> bool:
    """A browser sends one of these headers with every write, and a page can forge neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")


def _limited(receive: Receive) -> Receive:
    """Count the bytes as they come, since a chunked body states no length."""
    body = bytearray()

    async def receive_within_limit() -> Message:
        message = await receive()
        body.extend(message.get("body", b""))
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if not message.get("more_body"):
            if _has_too_many_containers(body):
                raise HTTPException(413, _TOO_MANY)
            body.clear()
        return message

    return receive_within_limit


def _has_too_many_containers(body: bytearray) -> bool:
    if body.count(b"{") + body.count(b"[") <= MAX_BODY_CONTAINERS:
        return False
    brackets = (match for match in _TEXT_OR_BRACKET.finditer(body) if match.lastindex)
    return next(islice(brackets, MAX_BODY_CONTAINERS, None), None) is not None


def _with_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return send_with_headers


class HeadAsGet:
    """ASGI middleware. The server still sees HEAD, and leaves the body out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The stream would hold the connection long after its headers.
        if scope.get("method") == "HEAD" and scope["path"] != "/api/v1/stream":
            scope = {**scope, "method": "GET"}
        await self._app(scope, receive, send)
