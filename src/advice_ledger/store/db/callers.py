"""Telling what an application has handed us, and saying what works when it is something else."""

import sys
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine

from advice_ledger.errors import InvalidTypeError
from advice_ledger.store.db.django import from_django
from advice_ledger.store.db.guest import Lender, from_sqlalchemy

_ASYNC = "sqlalchemy.ext.asyncio"
_ASYNC_CALLERS = ("AsyncSession", "AsyncConnection", "async_scoped_session")


def check_target(target: Any) -> str | URL | Engine | None:
    if isinstance(target, str | URL | None) or (isinstance(target, Engine) and not target.dialect.is_async):
        return target
    hint = "; for that, use AsyncLedger" * (isinstance(target, Engine) or _is(target, _ASYNC, "AsyncEngine"))
    raise InvalidTypeError(f"the database must be a URL or a synchronous Engine, not {_name(target)}{hint}")


def check_async_target(target: Any) -> str | URL | Engine | None:
    if isinstance(target, str | URL | None):
        return target
    if _is(target, _ASYNC, "AsyncEngine"):
        engine: Engine = target.sync_engine
        return engine
    hint = "; for that, use Ledger" * isinstance(target, Engine)
    raise InvalidTypeError(f"the database must be a URL or an AsyncEngine, not {_name(target)}{hint}")


def lender_for(caller: Any) -> Lender:
    if _is_synchronous(caller):
        return partial(from_sqlalchemy, caller)
    if hasattr(caller, "in_atomic_block"):
        return partial(from_django, caller)
    hint = "; for that, use AsyncLedger" * _is(caller, _ASYNC, *_ASYNC_CALLERS)
    raise InvalidTypeError(
        f"within needs Django's connection, or SQLAlchemy's Session or a Connection, not {_name(caller)}{hint}"
    )


def check_async_caller(caller: object) -> None:
    if not _is(caller, _ASYNC, *_ASYNC_CALLERS):
        hint = "; for that, use Ledger" * (_is_synchronous(caller) or hasattr(caller, "in_atomic_block"))
        raise InvalidTypeError(
            f"within needs SQLAlchemy's AsyncSession or an AsyncConnection, not {_name(caller)}{hint}"
        )


def _is_synchronous(caller: object) -> bool:
    if _is(caller, _ASYNC, *_ASYNC_CALLERS):
        return False
    return isinstance(caller, Connection) or callable(getattr(caller, "get_bind", None))


def _is(thing: object, module: str, *classes: str) -> bool:
    """Importing the module would need greenlet, and whoever has one of its objects has imported it."""
    found = sys.modules.get(module)
    return found is not None and isinstance(thing, tuple(getattr(found, name) for name in classes))


def _name(thing: object) -> str:
    """A driver's class may be called `Connection` too."""
    kind = type(thing)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in ("builtins", "sqlalchemy") else f"{package}.{kind.__name__}"
