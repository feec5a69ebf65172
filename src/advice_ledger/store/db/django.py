"""Borrowing Django's connection. Django is never imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

from sqlalchemy import URL, Engine, create_engine

from advice_ledger.errors import InvalidValueError
from advice_ledger.store.db.driver_errors import connecting
from advice_ledger.store.db.guest import Loan
from advice_ledger.store.db.stand_ins import Borrowed, stand_in

_URLS = {"psycopg": "postgresql+psycopg://", "psycopg2": "postgresql+psycopg2://", "sqlite3": "sqlite://"}
_NOT_ATOMIC = (
    "within needs a transaction, but Django is in autocommit mode; call it inside transaction.atomic()"
)

_engines: dict[tuple[str, str], Engine] = {}


class DjangoConnection(Protocol):
    """`django.db.connection`, or one of `django.db.connections`."""

    @property
    def in_atomic_block(self) -> bool: ...


@contextmanager
def from_django(django: Any) -> Iterator[Loan]:
    driver = django.Database.__name__.partition(".")[0]
    if driver not in _URLS:
        raise InvalidValueError(
            f"the ledger cannot work on Django's {django.vendor} backend; it works on PostgreSQL and SQLite"
        )
    if django.needs_rollback:
        raise InvalidValueError(
            "an earlier error has broken Django's transaction; leave the atomic block first"
        )
    django.validate_thread_sharing()
    with connecting(URL.create(django.vendor, database=str(django.settings_dict["NAME"]))):
        autocommit = django.get_autocommit()  # which connects
    key = (django.alias, driver)
    engine = _engines.get(key) or create_engine(
        _URLS[driver], **({} if driver == "sqlite3" else {"use_native_hstore": False})
    )
    with stand_in(engine, Borrowed(django.connection)) as connection:
        if key not in _engines:
            engine.dialect.initialize(connection)
            _engines[key] = engine
        abandon = partial(django.set_rollback, True) if django.in_atomic_block else django.close
        yield Loan(connection, abandon, _NOT_ATOMIC if autocommit else None)
