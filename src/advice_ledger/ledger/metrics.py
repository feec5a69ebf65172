"""The figures that a monitor asks for every few seconds, and that take a pass over a table."""

import threading
import time
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.overview import count_grades
from advice_ledger.ledger.saved_answers import SavedAnswers
from advice_ledger.store.metrics import count_rulings, measure_queue
from advice_ledger.store.reviews import ItemKind

if TYPE_CHECKING:
    from sqlalchemy import Connection

_SLOW_SECONDS = 0.25
_REST_FACTOR = 20


class Totals(NamedTuple):
    """`rulings` are by policy and outcome. `queue` has each kind's size, and the seconds that its oldest has waited."""

    rulings: Counter[tuple[str, str]]
    queue: Mapping[str, tuple[int, float]]
    stale_grades: int


class Meter:
    """Slow counts are reused for a while, so that scraping takes at most a twentieth of the database's time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = Totals(Counter(), {}, 0)
        self._rests_until = 0.0

    def read(self, ledger: HasContext, saved: SavedAnswers) -> Totals:
        with self._lock:
            if (started := time.monotonic()) >= self._rests_until:
                found = _count(ledger, saved)
                # An erasure must not lower a counter, which a monitor would take for a restart.
                self._last = found._replace(rulings=found.rulings | self._last.rulings)
                if (seconds := time.monotonic() - started) > _SLOW_SECONDS:
                    self._rests_until = started + _REST_FACTOR * seconds
            return self._last


def _count(ledger: HasContext, saved: SavedAnswers) -> Totals:
    context = ledger._context
    counts = (not saved.behind and saved.counts) or count_grades(context, {})

    def age(since: datetime | None) -> float:
        return 0 if since is None else max(0, (context.now() - since).total_seconds())

    def work(connection: "Connection") -> Totals:
        measured = ((kind.value, *measure_queue(connection, kind)) for kind in ItemKind)
        queue = {kind: (size, age(since)) for kind, size, since in measured}
        return Totals(Counter(count_rulings(connection)), queue, counts.stale + counts.ungraded)

    return context.database.read(work)
