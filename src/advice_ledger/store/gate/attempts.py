"""Attempts at a certificate, and how many each case has been in, under any policy."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import sha256
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, select

from advice_ledger.store.db.dialects import take_lock
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import attempts, tried, tried_cases

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_HASH = "<u8"  # a case is known by the first eight bytes of its SHA-256
_HASHES_IN_A_ROW = 4096


def find_attempt(connection: Connection, digest: str | None) -> int | None:
    """Keep other learners out, and return the number of the attempt that had these very cases and terms."""
    take_lock(connection, "gate-attempts")
    attempt: int | None = connection.scalar(select(attempts.c.attempt).where(attempts.c.digest == digest))
    return attempt


class TriedCases:
    """Some cases, against all that were tried before."""

    def __init__(self, connection: Connection, keys: Iterable[str]) -> None:
        import numpy as np

        self._connection = connection
        digests = b"".join([sha256(key.encode()).digest() for key in keys])
        # Asked for counts, numpy sorts. Otherwise it builds a hash table, which is far slower.
        self._own, _ = np.unique(np.frombuffer(digests, _HASH)[::4], return_counts=True)
        packed: dict[int, list[bytes]] = {}
        for count, text in connection.execute(select(tried.c.attempts, tried.c.hashes)):
            packed.setdefault(count, []).append(b64decode(text))
        older = connection.execute(select(tried_cases.c.attempts, tried_cases.c.hash)).all()
        self.were_tried_by_an_earlier_release = bool(older)
        for count, text in older:
            packed.setdefault(count, []).append(bytes.fromhex(text))
        self._by_count = {count: np.frombuffer(b"".join(parts), _HASH) for count, parts in packed.items()}
        self._again = {
            count: np.isin(hashes, self._own, assume_unique=True) for count, hashes in self._by_count.items()
        }
        self._stale = {count for count, _ in older} | {
            count for count, found in self._again.items() if found.any()
        }

    @property
    def most_attempts(self) -> int:
        return max((count for count, found in self._again.items() if found.any()), default=0)

    def insert_attempt(self, policy: str, digest: str, attempt: int, stamp: Stamp) -> None:
        import numpy as np

        connection, none = self._connection, self._own[:0]
        connection.execute(
            attempts.insert(), {"digest": digest, "policy": policy, "attempt": attempt, **stamp._asdict()}
        )
        rising = {count + 1: hashes[self._again[count]] for count, hashes in self._by_count.items()}
        rising[1] = np.setdiff1d(self._own, np.concatenate([none, *rising.values()]), assume_unique=True)
        for count in sorted(self._stale | {count for count, hashes in rising.items() if len(hashes)}):
            staying = self._by_count[count][~self._again[count]] if count in self._by_count else none
            self._replace(count, np.concatenate([staying, rising.get(count, none)]))
        connection.execute(delete(tried_cases))

    def _replace(self, count: int, hashes: "NDArray[np.uint64]") -> None:
        self._connection.execute(delete(tried).filter_by(attempts=count))
        parts = (
            hashes[at : at + _HASHES_IN_A_ROW].astype(_HASH) for at in range(0, len(hashes), _HASHES_IN_A_ROW)
        )
        rows = [
            {"attempts": count, "part": number, "hashes": b64encode(part.tobytes()).decode()}
            for number, part in enumerate(parts)
        ]
        if rows:
            self._connection.execute(tried.insert(), rows)
