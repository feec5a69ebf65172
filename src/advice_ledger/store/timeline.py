"""The readings around one decision, bounded however long its series is."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from advice_ledger.analysis.grading.windows import Question, Reading
from advice_ledger.store.readings import STANDING_AT_VERSION
from advice_ledger.store.tables.records import observations

_AT = observations.c.observed_at


def load_nearest(
    connection: Connection, question: Question, *, version: int, limit: int
) -> tuple[Sequence[Reading], Sequence[Reading]]:
    """Return at most `limit` readings before the decision, and as many from it on, each nearest first."""
    parameters = {"subject_id": question.subject_id, "check_key": question.check_key, "version": version}
    # Ordered as the covering index is, so that neither side is sorted or read past the limit.
    nearest = STANDING_AT_VERSION.order_by(None).limit(limit)
    sides = (
        nearest.where(question.decided_at > _AT).order_by(_AT.desc()),
        nearest.where(question.decided_at <= _AT).order_by(_AT),
    )
    found: list[Sequence[Any]] = [connection.execute(side, parameters).all() for side in sides]
    return found[0], found[1]
