"""Where each entity stands in each policy's chart."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, bindparam, update

from advice_ledger.gate.ruling import EntityState
from advice_ledger.store.sql import upsert
from advice_ledger.store.tables.gate import entities


class Position(NamedTuple):
    """No state means the start, of whichever version of the policy is in force."""

    state: EntityState | None
    steps: int


def lock_entity(connection: Connection, policy: str, entity_id: str) -> Position:
    """Hold an entity until the transaction ends, or two callers would both step from the same state."""
    row = connection.execute(
        _locking(connection.dialect.name), {"policy": policy, "entity_id": entity_id, "steps": 0}
    ).one()
    return Position(None if row.state is None else EntityState(row.state, row.fingerprint), row.steps)


def advance(connection: Connection, policy: str, entity_id: str, state: EntityState) -> None:
    moved = {"state": str(state), "fingerprint": state.fingerprint}
    connection.execute(_ADVANCING, {"its_policy": policy, "its_id": entity_id, **moved})


def reset_entity(connection: Connection, policy: str, entity_id: str) -> bool:
    return connection.execute(_RESETTING.filter_by(policy=policy, entity_id=entity_id)).rowcount > 0


def reset_outdated(connection: Connection, policy: str, fingerprint: str) -> int:
    statement = _RESETTING.filter_by(policy=policy).where(entities.c.fingerprint != fingerprint)
    return connection.execute(statement).rowcount


_RESETTING = update(entities).where(entities.c.state.is_not(None)).values(state=None, fingerprint=None)
_ADVANCING = (
    update(entities)
    .where(entities.c.policy == bindparam("its_policy"), entities.c.entity_id == bindparam("its_id"))
    .values(steps=entities.c.steps + 1)
)


@cache
def _locking(dialect: str) -> Executable:
    # An upsert locks the row whether or not it existed, which SELECT FOR UPDATE cannot.
    return (
        upsert(dialect, entities)
        .on_conflict_do_update(index_elements=list(entities.primary_key), set_={"steps": entities.c.steps})
        .returning(*entities.c["state", "fingerprint", "steps"])
    )
