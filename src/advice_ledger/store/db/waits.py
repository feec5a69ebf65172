"""How long a call waits for other writers, how often it tries again, and how it is told to stop."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar

from advice_ledger.errors import BusyError, LedgerError
from advice_ledger.store.db.driver_errors import ConnectionLostError, LockTimeoutError, is_deadlock

POSTGRESQL_LOCK_SECONDS = 30.0
# Longer, because an import holds SQLite's one write lock while it merges.
SQLITE_LOCK_SECONDS = 300.0
POOL_SECONDS = 30.0
# A first import holds this while it keeps a whole PostgreSQL table to itself. Others then wait as on SQLite.
FILLING_LOCK = "filling"

_ATTEMPTS = 8
_FIRST_PAUSE_SECONDS = 0.02
# Those who have waited long pause about as long as they wait, which leaves half the pool to the others.
_MOST_DOUBLINGS_AFTER_A_WAIT = 5
_LONGEST_TURN_SECONDS, _SHORTEST_TURN_SECONDS = 0.5, 0.01
_CONNECTIONS_FOR_WAITING = 2

cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)
on_event_loop = ContextVar("on_event_loop", default=False)
# Told when a call pauses for another writer, so that it can make way for the calls behind it.
on_pause: ContextVar[Callable[[], object]] = ContextVar("on_pause", default=lambda: None)


class CallCancelledError(Exception):
    """Unwinds the thread of a cancelled call. Not asyncio's own, at which SQLAlchemy drops the connection."""


class WouldBlockError(Exception):
    """Undoes a call that began on the event loop, so that it can start again on a thread."""


def leave_the_event_loop() -> None:
    """Call this before anything that sleeps or takes long."""
    if on_event_loop.get():
        raise WouldBlockError


def stop_if_cancelled() -> None:
    if (cancelled := cancellation.get()) is not None and cancelled.is_set():
        raise CallCancelledError


class Crowd:
    """The calls that wait for locks on one pool's connections.

    The more there are, the shorter each one's turn, or they would keep the pool from the very writer that
    they wait for.
    """

    def __init__(self) -> None:
        self._timeouts: deque[float] = deque(maxlen=round(_CONNECTIONS_FOR_WAITING / _SHORTEST_TURN_SECONDS))

    @property
    def turn_seconds(self) -> float:
        since = time.monotonic() - 1
        last_second = sum(at > since for at in self._timeouts.copy())
        return min(_LONGEST_TURN_SECONDS, _CONNECTIONS_FOR_WAITING / max(last_second, 1))

    def note_timeout(self) -> None:
        self._timeouts.append(time.monotonic())

    def stand_aside(self) -> None:
        self.note_timeout()
        pause((_LONGEST_TURN_SECONDS - self.turn_seconds) * random.uniform(0.5, 1.5))


class Patience:
    """What is left of one call's attempts, and of its time to wait for locks."""

    def __init__(self, lock_seconds: float = 0) -> None:
        self.lock_seconds = lock_seconds
        self.timeouts = 0
        self._failures = 0
        self._started = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return self.lock_seconds - (time.monotonic() - self._started)

    def pause_or_raise(self, error: LedgerError) -> None:
        """Return when it is time to try again after `error`, or raise it."""
        if isinstance(error, LockTimeoutError) and self.seconds_left > 0:
            self.timeouts += 1
            pause(min(_backoff(min(self.timeouts - 1, _MOST_DOUBLINGS_AFTER_A_WAIT)), self.seconds_left))
        elif not (
            self._has_another_attempt()
            if isinstance(error, ConnectionLostError)
            else self.outlasts_race(error)
        ):
            raise error

    def outlasts_race(self, error: Exception) -> bool:
        """If `error` is a lost deadlock or race and attempts are left, pause and return `True`."""
        # The subclasses of `BusyError` do not pass by trying again at once.
        goes_on = (type(error) is BusyError or is_deadlock(error)) and self._has_another_attempt()
        if goes_on:
            pause(_backoff(self._failures - 1))
        return goes_on

    def _has_another_attempt(self) -> bool:
        self._failures += 1
        return self._failures < _ATTEMPTS


def _backoff(doublings: int) -> float:
    return _FIRST_PAUSE_SECONDS * (1 << doublings) * random.uniform(0.5, 1.5)


def pause(seconds: float) -> None:
    leave_the_event_loop()
    on_pause.get()()
    (cancellation.get() or threading.Event()).wait(max(seconds, 0))
    stop_if_cancelled()
