"""Running the application on uvicorn, with its chores: keeping grades fresh, and sending webhooks."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from advice_ledger.errors import LedgerError
from advice_ledger.ledger import Ledger
from advice_ledger.text import show

_DELIVER_EVERY_SECONDS = 1
_REST_FACTOR = 10
_LONGEST_REST_SECONDS = 30
_log = logging.getLogger(__name__)
_REQUEST_GRACE_SECONDS = 5
_CHORE_GRACE_SECONDS = 1
_LOGGING = LOGGING_CONFIG | {
    "loggers": {name: {"handlers": ["default"], "level": "WARNING"} for name in ("uvicorn", "advice_ledger")}
}


def start_chores(
    ledger: Ledger, stopping: threading.Event, *, regrade_every: float
) -> list[threading.Thread]:
    """Give each chore a thread, so that a slow receiver delays no grade. Either may be killed at any point."""
    chores: list[tuple[str, Callable[[], object], float]] = [
        ("sending webhooks", partial(_deliver, ledger), _DELIVER_EVERY_SECONDS),
        ("regrading", partial(_regrade, ledger, stopping), regrade_every),
    ]
    threads = [
        threading.Thread(target=repeat, args=(name, work, seconds, stopping), name=name, daemon=True)
        for name, work, seconds in chores
        if seconds
    ]
    for thread in threads:
        thread.start()
    return threads


def repeat(name: str, work: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """Outlive every failure, and log one that keeps coming back only once."""
    failure = None
    while not stopping.is_set():
        try:
            work()
        except Exception as error:
            if str(error) != failure:
                _log.error("%s failed: %s", name, error, exc_info=not isinstance(error, LedgerError))
            failure = str(error)
        else:
            if failure is not None:
                _log.warning("%s works again", name)
            failure = None
        stopping.wait(seconds)


def _regrade(ledger: Ledger, stopping: threading.Event) -> None:
    started = time.monotonic()
    if not ledger.regrade().graded:
        # Even finding nothing stale reads every head, which must not keep a large, idle ledger busy.
        stopping.wait(min((time.monotonic() - started) * _REST_FACTOR, _LONGEST_REST_SECONDS))


def _deliver(ledger: Ledger) -> None:
    for name, error in ledger.deliver_webhooks().errors.items():
        _log.warning("the webhook %s will be tried again: %s", show(name), error)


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
