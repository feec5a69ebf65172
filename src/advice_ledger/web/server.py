"""Running the application on uvicorn, with its chores: keeping grades and answers fresh, and telling of events."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

import uvicorn
from anyio import to_thread
from fastapi import FastAPI

from advice_ledger.errors import LedgerError
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.refresh import check_gates, keep_answers
from advice_ledger.ledger.regrader import Regrader
from advice_ledger.ledger.webhooks import deliver
from advice_ledger.text import show

_DELIVER_EVERY_SECONDS = 1
_WATCH_EVERY_SECONDS = 2
_REST_FACTOR = 10
_LONGEST_REST_SECONDS = 30
_LONGEST_WAIT_SECONDS = 600
_log = logging.getLogger(__name__)
# A request that waits for a lock keeps its thread, and the usual 40 would soon leave none for the others.
_REQUESTS_AT_ONCE = 200
_REQUEST_GRACE_SECONDS = 5
_CHORE_GRACE_SECONDS = 1


def _keep_regrading(ledger: Ledger, seconds: float, stopping: threading.Event) -> None:
    regrader = Regrader(ledger, longest_pause=timedelta(seconds=seconds + _LONGEST_REST_SECONDS))
    repeat("regrading", partial(_regrade, regrader, stopping), seconds, stopping)
    with suppress(LedgerError):  # its entry lapses by itself
        regrader.leave()


def _keep_at(name: str, work: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """However slow the work is in a large ledger, it takes only a small share of the time."""

    def work_and_rest() -> None:
        started = time.monotonic()
        try:
            work()
        finally:
            stopping.wait(min((time.monotonic() - started) * _REST_FACTOR, _LONGEST_WAIT_SECONDS))

    repeat(name, work_and_rest, seconds, stopping)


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


def _regrade(regrader: Regrader, stopping: threading.Event) -> None:
    started = time.monotonic()
    if not regrader.run_once():
        # Even finding nothing stale reads every head, which must not keep a large, idle ledger busy.
        stopping.wait(min((time.monotonic() - started) * _REST_FACTOR, _LONGEST_REST_SECONDS))


def _deliver(ledger: Ledger, stopping: threading.Event) -> None:
    for name, error in deliver(ledger, follow=True):
        if error:
            _log.warning("the webhook %s did not accept a message: %s", show(name), error)
        if stopping.is_set():
            return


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

    def __init__(self, app: FastAPI, *, regrade_every: float, log_requests: bool = False) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                access_log=log_requests,
                server_header=False,
                log_config=None,  # whoever runs the server sets logging up
                timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
            )
        )
        self._state = app.state
        self._regrade_every = regrade_every
        self._chores: list[threading.Thread] = []

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        to_thread.current_default_thread_limiter().total_tokens = _REQUESTS_AT_ONCE
        await super().startup(sockets)
        ledger, stopping = self._state.ledger, self._state.stopping
        sending, checking = partial(_deliver, ledger, stopping), partial(check_gates, ledger)
        # A thread each, so that a slow receiver delays no grade. Either may be killed at any point.
        chores = [
            partial(repeat, "sending webhooks", sending, _DELIVER_EVERY_SECONDS, stopping),
            partial(_keep_at, "checking the gates", checking, _WATCH_EVERY_SECONDS, stopping),
        ]
        if self._regrade_every:
            chores.append(partial(_keep_regrading, ledger, self._regrade_every, stopping))
            saving = partial(keep_answers, ledger)
            chores.append(partial(_keep_at, "saving the answers", saving, self._regrade_every, stopping))
        self._chores = [threading.Thread(target=chore, daemon=True) for chore in chores]
        for thread in self._chores:
            thread.start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, because uvicorn waits for every response to end, and an event stream would not.
        self._state.stopping.set()
        await super().shutdown(sockets)
        for chore in self._chores:
            await asyncio.to_thread(chore.join, _CHORE_GRACE_SECONDS)
