"""Taking an erased subject's id out of the certificates, where a segment was named after it."""

import hashlib
import json
from typing import Any

from sqlalchemy import Connection, delete, exists, func, select, update

from advice_ledger.gate.limits import segment_of
from advice_ledger.store.db.dialects import CHUNK_SIZE
from advice_ledger.store.gate.policies import lock_policy
from advice_ledger.store.tables.events import outbox
from advice_ledger.store.tables.gate import alarms, rulings, settings
from advice_ledger.store.tables.records import pairs
from advice_ledger.text import show
from advice_ledger.values import canonical_json


def rename_segment(connection: Connection, name: str, alias: str) -> int:
    """Call it under an erasure permit, once the subject's cases are gone. Return how many policies had the name.

    The limit stays under its `alias`, since the watch knows each limit by its place among the others.
    """
    ways: dict[str, set[str]] = {}
    for policy, text in connection.execute(select(settings.c.policy, settings.c.certificates)):
        for certificate in json.loads(text or "[]"):
            if _limits_of(certificate, name):
                ways.setdefault(policy, set()).add(certificate["by"])
    if not ways or _has_cases(connection, name, set().union(*ways.values())):
        return 0
    for policy in sorted(ways):
        _rewrite_settings(connection, policy, name, alias)
    # An alert that waits to be sent may quote the limit that broke.
    old, new = (canonical_json(f"segment {show(each)}")[1:-1] for each in (name, alias))
    quoting = update(outbox).where(outbox.c.message.contains(old, autoescape=True))
    connection.execute(quoting.values(message=func.replace(outbox.c.message, old, new)))
    return len(ways)


def _limits_of(certificate: dict[str, Any], segment: str) -> list[dict[str, Any]]:
    return [each for each in certificate.get("limits", ()) if each.get("segment") == segment]


def _has_cases(connection: Connection, name: str, ways: set[str]) -> bool:
    """Others' cases keep their segment. The customer 1 is not the tier 1."""
    if connection.scalar(select(exists().where(rulings.c.segment == name))):
        return True
    query = select(pairs.c.metadata, pairs.c.group).execution_options(yield_per=CHUNK_SIZE)
    with connection.execute(query) as rows:
        return any(
            segment_of(by, json.loads(case or "{}"), group) == name for case, group in rows for by in ways
        )


def _rewrite_settings(connection: Connection, policy: str, name: str, alias: str) -> None:
    """A permit allows no update, so the rows are deleted and put back."""
    lock_policy(connection, policy)
    breaks, versions = (
        [row._asdict() for row in connection.execute(delete(table).filter_by(policy=policy).returning(table))]
        for table in (alarms, settings)
    )
    for row in versions:
        certificates = json.loads(row["certificates"] or "[]")
        if named := [limit for each in certificates for limit in _limits_of(each, name)]:
            for limit in named:
                limit.update(segment=alias, summary=None)
            row["certificates"] = canonical_json(certificates)
            # Running processes keep a policy in memory until its digest changes.
            row["digest"] = hashlib.sha256((row["settings"] + row["certificates"]).encode()).hexdigest()
    for table, rows in ((settings, versions), (alarms, breaks)):
        if rows:
            connection.execute(table.insert(), rows)
