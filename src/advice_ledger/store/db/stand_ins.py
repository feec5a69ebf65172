"""A SQLAlchemy `Connection` over a driver's connection that someone else looks after."""

from typing import Any

from sqlalchemy import Connection, Engine, NullPool


class Borrowed:
    """The driver's connection, without the power to end its transaction or close it."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    def commit(self) -> None:
        pass

    def rollback(self) -> None:
        pass

    def close(self) -> None:
        pass


def stand_in(engine: Engine, borrowed: Any) -> Connection:
    """`engine` gives only its dialect and its cache of compiled statements."""
    return Connection(engine, NullPool(lambda: borrowed, reset_on_return=None).connect())
