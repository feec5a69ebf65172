"""Tokens, and the sign-ins made with them. Only digests of their secrets are stored."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, or_, select, update

from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.store.db.dialects import take_lock
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.service import sign_ins, tokens
from advice_ledger.stored.tokens import Scope, Token
from advice_ledger.text import show, suggest

_TOKENS = select(tokens.c.name, tokens.c.scope, tokens.c.recorded_at, tokens.c.revoked_at)
_LIVE = tokens.c.revoked_at.is_(None)


def add_token(connection: Connection, digest: str, name: str, scope: Scope, stamp: Stamp) -> None:
    take_lock(connection, "tokens")
    if connection.execute(_TOKENS.where(_LIVE, tokens.c.name == name)).first():
        raise ConflictError(f"there is already a token named {show(name)}; revoke it, or choose another name")
    row = {"digest": digest, "name": name, "scope": scope.value, **stamp._asdict()}
    connection.execute(tokens.insert(), row)


def revoke_token(connection: Connection, name: str, now: datetime) -> bool:
    if connection.execute(update(tokens).where(_LIVE, tokens.c.name == name).values(revoked_at=now)).rowcount:
        return True
    names = set(connection.scalars(select(tokens.c.name)))
    if name not in names:
        raise NotFoundError(f"there is no token named {show(name)}{suggest(name, names)}")
    return False


def load_tokens(connection: Connection) -> list[Token]:
    rows = connection.execute(_TOKENS.order_by(tokens.c.name, tokens.c.recorded_at, tokens.c.digest))
    return [_to_token(row) for row in rows]


def find_token(connection: Connection, digest: str) -> Token | None:
    row = connection.execute(_TOKENS.where(_LIVE, tokens.c.digest == digest)).first()
    return None if row is None else _to_token(row)


def add_sign_in(connection: Connection, digest: str, token_digest: str, expires_at: datetime) -> None:
    row = {"digest": digest, "token_digest": token_digest, "expires_at": expires_at}
    connection.execute(sign_ins.insert(), row)


def find_sign_in(connection: Connection, digest: str, now: datetime) -> Token | None:
    query = _TOKENS.join_from(tokens, sign_ins, sign_ins.c.token_digest == tokens.c.digest)
    row = connection.execute(
        query.where(_LIVE, sign_ins.c.digest == digest, sign_ins.c.expires_at > now)
    ).first()
    return None if row is None else _to_token(row)


def end_sign_in(connection: Connection, digest: str, now: datetime) -> None:
    """Delete one sign-in, and all that have expired."""
    connection.execute(delete(sign_ins).where(or_(sign_ins.c.digest == digest, sign_ins.c.expires_at <= now)))


def _to_token(row: Row[*tuple[Any, ...]]) -> Token:
    return Token(name=row.name, scope=Scope(row.scope), created_at=row.recorded_at, revoked_at=row.revoked_at)
