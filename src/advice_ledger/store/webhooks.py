"""The receivers of verdict changes."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, delete, func, select

from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.results import Result
from advice_ledger.store.sql import upsert
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.service import outbox, webhooks
from advice_ledger.text import show, suggest


@dataclass(frozen=True, kw_only=True, slots=True)
class Receiver(Result):
    """A webhook, with the `secret` that signs its messages."""

    name: str
    url: str
    secret: str = field(repr=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Webhook(Result):
    """`pending` counts the messages not yet accepted, and `last_error` says why one of them was not."""

    name: str
    url: str
    created_at: datetime
    pending: int
    last_error: str | None


def add_webhook(connection: Connection, receiver: Receiver, stamp: Stamp) -> None:
    insert = upsert(connection.dialect.name, webhooks).on_conflict_do_nothing().returning(webhooks.c.name)
    if connection.scalar(insert, receiver.to_dict() | stamp._asdict()) is None:
        raise ConflictError(f"there is already a webhook named {show(receiver.name)}; remove it first")
    # A grade that raced the removal of an earlier one of this name may have left a message.
    connection.execute(delete(outbox).where(outbox.c.webhook == receiver.name))


def remove_webhook(connection: Connection, name: str) -> int:
    if not connection.execute(delete(webhooks).where(webhooks.c.name == name)).rowcount:
        names = connection.scalars(select(webhooks.c.name))
        raise NotFoundError(f"there is no webhook named {show(name)}{suggest(name, names)}")
    return connection.execute(delete(outbox).where(outbox.c.webhook == name)).rowcount


def load_receivers(connection: Connection) -> list[Receiver]:
    query = select(webhooks.c.name, webhooks.c.url, webhooks.c.secret).order_by(webhooks.c.name)
    return [Receiver(**row) for row in connection.execute(query).mappings()]


def load_webhooks(connection: Connection) -> list[Webhook]:
    its_own = outbox.c.webhook == webhooks.c.name
    errors = select(outbox.c.last_error).where(its_own, outbox.c.last_error.is_not(None))
    query = select(
        webhooks.c.name,
        webhooks.c.url,
        webhooks.c.recorded_at.label("created_at"),
        select(func.count()).where(its_own).scalar_subquery().label("pending"),
        errors.order_by(outbox.c.due_at.desc()).limit(1).scalar_subquery().label("last_error"),
    )
    return [Webhook(**row) for row in connection.execute(query.order_by(webhooks.c.name)).mappings()]
