"""The ledger inside a caller's transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import InvalidRequestError

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.store.db import engines, schema, sqlite_locks
from advice_ledger.store.db.database import Database
from advice_ledger.store.db.driver_errors import cause_of, translated

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


_T = TypeVar("_T")
_Item = TypeVar("_Item")


class GuestDatabase(Database):
    """Works in a savepoint of the caller's transaction, and never commits or retries."""

    _attempts = 1

    def __init__(self, host: Database, caller: "Session | Connection") -> None:
        if not isinstance(caller, Connection) and not callable(getattr(caller, "get_bind", None)):
            raise InvalidTypeError(f"within needs a Session or a Connection, not {type(caller).__name__}")
        vars(self).update(vars(host))
        self._host = host
        self._caller = caller

    def close(self) -> None:
        """The connection is the caller's, and the engine the host's."""

    @contextmanager
    def _reading(self, *, consistent: bool) -> Iterator[Connection]:
        self._require_ledger(create=False)
        with self._connected() as connection:
            yield connection

    def _replace_dead_connections(self) -> None:
        """The connection is the caller's."""

    def overlapping(self, work: Callable[[_Item], _T], items: Sequence[_Item]) -> Iterator[_T]:
        return map(work, items)

    def commit_so_far(self, connection: Connection) -> None:
        raise InvalidValueError("the ledger cannot commit in chunks inside your transaction")

    def status(self) -> schema.SchemaStatus:
        with self._connected() as connection:
            return schema.status_of(self.name, schema.load_revision(connection))

    def upgrade(self) -> schema.SchemaStatus:
        self._host._was_set_up_by_guest = True
        with self._transaction("IMMEDIATE") as connection:
            return self._migrate(connection)

    def _require_ledger(self, *, create: bool) -> None:
        if not self._host._is_current:
            self._check_or_set_up(create=create)
            # Tables that were made in a caller's transaction go if the caller rolls back.
            self._host._is_current = not self._host._was_set_up_by_guest

    def _connect(self) -> Connection:
        caller = self._caller
        try:
            connection = caller if isinstance(caller, Connection) else caller.connection()
            connection.connection  # noqa: B018  (raises if it is closed, or must be rolled back)
        except InvalidRequestError as error:
            raise InvalidValueError(
                f"within needs an open Connection, or a Session with one bind: {cause_of(error)}"
            ) from error
        return connection

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with translated(self.name):
            connection = self._connect()
            engines.check_driver(connection.engine)
            theirs = connection.get_execution_options().get("schema_translate_map")
            connection.execution_options(schema_translate_map=self._schema_map)
            try:
                yield connection
            finally:
                connection.execution_options(schema_translate_map=theirs)

    @contextmanager
    def _transaction(self, sqlite_mode: str) -> Iterator[Connection]:
        with self._connected() as connection:
            if getattr(connection.connection.driver_connection, "autocommit", False) is True:
                raise InvalidValueError(
                    "within needs a transaction, but this connection is in autocommit mode"
                )
            # Otherwise our savepoint would be SQLite's outermost transaction, and releasing it would commit.
            sqlite_locks.begin(connection, sqlite_mode)
            with connection.begin_nested():
                yield connection
