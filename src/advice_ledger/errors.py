"""The errors that callers can catch. Each `code` is stable, and the same at every front door."""

from typing import Any


class LedgerError(Exception):
    """The base of every error that advice-ledger raises on purpose."""

    code = "ledger_error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, unpickling would pass the message to `__init__`, and subclasses take other things.
        return _unpickled, (type(self), *self.args), self.__dict__


def _unpickled(kind: type[LedgerError], *args: object) -> LedgerError:
    error = kind.__new__(kind)
    error.args = args
    return error


class InvalidValueError(LedgerError, ValueError):
    """A value cannot be accepted. `field` names it, when one field is to blame."""

    code = "invalid_value"

    def __init__(self, message: str, *, field: str | None = None, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.field = field


class InvalidTypeError(InvalidValueError, TypeError):
    """An invalid value that is not even of the right type."""


class ConflictError(LedgerError):
    """A write contradicts what the ledger already holds."""

    code = "conflict"


class NotFoundError(LedgerError):
    """The ledger, or something asked of it, does not exist."""

    code = "not_found"


class SchemaError(LedgerError):
    """The database's schema is older or newer than this release."""

    code = "schema_mismatch"


class BusyError(LedgerError):
    """Another writer was in the way. The call wrote nothing; try again."""

    code = "busy"
