"""Answering HEAD, which uptime monitors and link checkers send, and FastAPI's routes refuse."""

from starlette.types import ASGIApp, Receive, Scope, Send


class HeadAsGet:
    """ASGI middleware. The server still sees HEAD, and leaves the body out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The stream would hold the connection long after its headers.
        if scope.get("method") == "HEAD" and scope["path"] != "/api/v1/stream":
            scope = {**scope, "method": "GET"}
        await self._app(scope, receive, send)
