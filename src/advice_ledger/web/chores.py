"""What the server does in the background: keeping grades fresh, and sending webhooks."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from advice_ledger.errors import LedgerError
from advice_ledger.ledger import Ledger
from advice_ledger.text import show

_DELIVER_EVERY_SECONDS = 1
_REST_FACTOR = 10
_LONGEST_REST_SECONDS = 30

_log = logging.getLogger(__name__)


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
