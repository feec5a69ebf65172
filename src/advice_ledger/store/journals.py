"""Journals of runs. A run's position keeps the order in which runs of the same instant were appended."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, func, select

from advice_ledger.instants import format_instant
from advice_ledger.store.db.dialects import take_lock
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.records import runs
from advice_ledger.track_record.runs import Attempt, RunOutcome
from advice_ledger.values import canonical_json

_JSON_FIELDS = ("tags", "metadata")
_LARGEST_LIMIT = 2**31 - 1


def append_run(connection: Connection, journal: str, attempt: Attempt, stamp: Stamp) -> None:
    take_lock(connection, f"journal:{journal}")  # or two writers would both take the next position
    last = connection.scalar(select(func.max(runs.c.position)).where(runs.c.journal == journal))
    run = attempt.run
    row = {
        "journal": journal,
        "position": (last or 0) + 1,
        "id": run["id"],
        "occurred_at": attempt.at,
        "outcome": run["outcome"],
        "steps": run.get("steps"),
        **{name: None if run.get(name) is None else canonical_json(run[name]) for name in _JSON_FIELDS},
    }
    connection.execute(runs.insert(), row | stamp._asdict())


def load_runs(connection: Connection, journal: str, *, limit: int | None = None) -> list[Attempt]:
    """Return a journal's runs, newest first."""
    query = select(runs).where(runs.c.journal == journal).order_by(runs.c.occurred_at.desc(), runs.c.position)
    rows = connection.execute(query.limit(None if limit is None else min(limit, _LARGEST_LIMIT)))
    return [Attempt(row.occurred_at, row.outcome == RunOutcome.SUCCESS, dict(_fields(row))) for row in rows]


def _fields(row: Row[Any]) -> Iterator[tuple[str, Any]]:
    yield from {"id": row.id, "timestamp": format_instant(row.occurred_at), "outcome": row.outcome}.items()
    if row.steps is not None:
        yield "steps", int(row.steps) if row.steps.is_integer() else row.steps
    for name in _JSON_FIELDS:
        if (text := getattr(row, name)) is not None:
            yield name, json.loads(text)
