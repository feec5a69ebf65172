"""Running the application on uvicorn, with its chores."""

import asyncio
import socket
import threading

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from advice_ledger.errors import LedgerError
from advice_ledger.text import show
from advice_ledger.web.chores import start_chores

_REQUEST_GRACE_SECONDS = 5
_CHORE_GRACE_SECONDS = 1

_LOGGING = LOGGING_CONFIG | {
    "loggers": {name: {"handlers": ["default"], "level": "WARNING"} for name in ("uvicorn", "advice_ledger")}
}


def listen(host: str, port: int) -> socket.socket:
    """Bind before anything starts, so that a port in use is a plain error and port 0 can be reported."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise LedgerError(
            f"cannot listen on {show(host)}, port {port}: {cause}", code="cannot_listen"
        ) from error
    # asyncio turns off Nagle's algorithm only if the socket names its protocol. It costs 40 ms an answer.
    return socket.socket(family, kind, protocol, bound.detach())


class Server(uvicorn.Server):
    """Call `run([listen(host, port)])`. It ends on a signal, or when `should_exit` is set."""

    def __init__(self, app: FastAPI, *, regrade_every: float) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                access_log=False,
                server_header=False,
                log_config=_LOGGING,
                timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
            )
        )
        self._state = app.state
        self._regrade_every = regrade_every
        self._chores: list[threading.Thread] = []

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._chores = start_chores(
            self._state.ledger, self._state.stopping, regrade_every=self._regrade_every
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, because uvicorn waits for every response to end, and an event stream would not.
        self._state.stopping.set()
        await super().shutdown(sockets)
        for chore in self._chores:
            await asyncio.to_thread(chore.join, _CHORE_GRACE_SECONDS)
