"""Making tokens, finding out who holds a secret, and what an engine may not say."""

import hashlib
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from advice_ledger.errors import LedgerError
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.records import Decision, JudgmentPair, Record
from advice_ledger.results import Result
from advice_ledger.store import tokens
from advice_ledger.stored.tokens import Scope, ScopeLike, Token
from advice_ledger.values import check_id, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection


SIGN_IN_LIFETIME = timedelta(days=14)
# The last two take a pair out of the queue as surely as a judgment does, and the gate learns from outcomes.
# Sending a stored pair again with one of these fills it in, so this covers fill-ins too.
_JUDGING_FIELDS = ("human_judgment", "judged_at", "later_outcome", "resolution", "auto_accepted")
# Labels on a pair with such an id count for that ruling, so only the gate may say what its call was.
_RULING_ID = re.compile(r"ruling-[0-9a-f]{28}")


class ForbiddenError(LedgerError):
    code = "forbidden"


@dataclass(frozen=True, kw_only=True, slots=True)
class NewToken(Result):
    """The ledger cannot show `secret` again."""

    name: str
    scope: Scope
    secret: str = field(repr=False)


class TokenMethods(HasContext):
    def create_token(self, name: str, *, scope: ScopeLike = Scope.READ) -> NewToken:
        """Make a token for the server. Only a digest of its `secret` is stored, so keep that now."""
        name, scope, context = check_id(name, "name"), check_word(scope, "scope", Scope), self._context
        secret = f"alt_{secrets.token_urlsafe(32)}"  # the prefix lets a secret scanner recognise one
        context.database.write(
            lambda each: tokens.add_token(each, _digest(secret), name, scope, context.stamp()), create=True
        )
        return NewToken(name=name, scope=scope, secret=secret)

    def tokens(self) -> list[Token]:
        """Return every token by name, revoked ones included."""
        return self._context.database.read(tokens.load_tokens)

    def revoke_token(self, name: str) -> bool:
        """End a token and its sign-ins at once. Return `False` if it was revoked already."""
        name, context = check_id(name, "name"), self._context
        return context.database.write(lambda each: tokens.revoke_token(each, name, context.now()))


class Credentials:
    """For the server. A browser keeps a sign-in's key in place of the token, so signing out takes effect."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def holder_of(self, secret: str) -> Token | None:
        return self._context.database.read(lambda each: tokens.find_token(each, _digest(secret)))

    def signed_in_as(self, key: str) -> Token | None:
        context = self._context
        return context.database.read(lambda each: tokens.find_sign_in(each, _digest(key), context.now()))

    def sign_in(self, secret: str, *, replacing: str = "") -> str | None:
        """Return the key of a new sign-in, or `None` unless `secret` is that of a live token."""
        if self.holder_of(secret) is None:
            return None
        key, now = secrets.token_urlsafe(32), self._context.now()

        def work(connection: "Connection") -> None:
            tokens.end_sign_in(connection, _digest(replacing), now)
            tokens.add_sign_in(connection, _digest(key), _digest(secret), now + SIGN_IN_LIFETIME)

        self._context.database.write(work)
        return key

    def sign_out(self, key: str) -> None:
        context = self._context
        context.database.write(lambda each: tokens.end_sign_in(each, _digest(key), context.now()))


def credentials_of(ledger: HasContext) -> Credentials:
    """Not a method, since every method of `Ledger` is public."""
    return Credentials(ledger._context)


def find_judgment(records: Mapping[str, Record]) -> str | None:
    """Name the first thing in a batch, by its place, with which an engine would mark its own work."""
    for place, record in records.items():
        if isinstance(record, Decision):
            return f"{place}: deciding on advice"
        for name in _JUDGING_FIELDS if isinstance(record, JudgmentPair) else ():
            if getattr(record, name):
                return f"{place}: a pair's {name}"
        if isinstance(record, JudgmentPair) and _RULING_ID.fullmatch(record.id or ""):
            return f"{place}: a pair under a ruling's id"
    return None


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would only slow every request.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
