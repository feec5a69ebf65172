"""Results that take a pass over a large ledger, kept for a short while."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar

_T = TypeVar("_T")

# A result over fewer records than this is quick to compute, so it is never out of date.
LARGE = 10_000
# The change token does not hear of every write, such as a reading that is not graded yet.
LIFETIME = timedelta(minutes=1)


class Computed(NamedTuple, Generic[_T]):
    """`kept_since` is set if the value will be shown again."""

    value: _T
    kept_since: datetime | None


@dataclass(slots=True)
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    token: str = ""
    computed: Computed[Any] = field(default=Computed(None, None))


class Memo:
    """Nothing is evicted, so keys must come from a fixed set, never from what a visitor typed."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}

    def get(
        self, key: Hashable, token: str, compute: Callable[[], _T], size_of: Callable[[_T], int]
    ) -> Computed[_T]:
        """`token` must be read first, so that a write during `compute` makes its result out of date."""
        entry = self._entries.setdefault(key, _Entry())
        with entry.lock:  # pages that hear of one change together then share one computation
            now, since = datetime.now(UTC), entry.computed.kept_since
            if since is None or entry.token != token or now - since >= LIFETIME:
                value = compute()
                entry.token, entry.computed = token, Computed(value, now if size_of(value) >= LARGE else None)
            return entry.computed
