"""A sync's cursor, which is only a hint, and the checksums that show whether it has missed anything.

The source works out a checksum of each row. The ledger keeps each, and their sum. The rows that a later run does
not read must add up to that sum, less the old checksums of those that it does read. If they do not, some row was
added, edited or deleted behind the cursor, for whatever reason, and every row is read.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

SQLITE_CRC = "ledger_crc32"

# A position is saved with its type, so that the source compares like with like.
_TYPES: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "UUID": UUID,
    "bytes": bytes.fromhex,
}


def checksum_sql(dialect: str, columns: Sequence[str]) -> str | None:
    """Return a 32-bit hash of these quoted columns, if we know how to ask this database for one."""
    # A CRC is linear, so opposite edits of two rows could cancel out. That of its digits is not.
    if dialect == "sqlite":
        row = " || ',' || ".join(f"quote({each})" for each in columns)
        return f"{SQLITE_CRC}(CAST({SQLITE_CRC}(CAST({row} AS BLOB)) AS BLOB))"
    if dialect in ("mysql", "mariadb"):
        cells = ", ".join(f"QUOTE(CAST({each} AS BINARY))" for each in columns)
        return f"CRC32(CRC32(CONCAT_WS(',', {cells})))"
    if dialect == "postgresql":
        return f"hashtext(CAST(ROW({', '.join(columns)}) AS text))"
    if dialect == "duckdb":
        return f"hash(CAST(ROW({', '.join(columns)}) AS text)) >> 32"
    return None


def can_be_position(value: object) -> bool:
    return type(value).__name__ in _TYPES


def write_position(value: object) -> str:
    return f"{type(value).__name__} {value.hex() if isinstance(value, bytes) else value}"


def read_position(saved: str) -> Any:
    kind, _, value = saved.partition(" ")
    return _TYPES[kind](value)


def furthest(values: Sequence[Any]) -> Any:
    """Return the highest value that is not a time in the future, behind which new rows would hide."""
    with suppress(TypeError, ValueError, ArithmeticError):  # some are empty, or of another type
        if not _is_to_come(highest := max(values), datetime.now(UTC)):
            return highest
    now = datetime.now(UTC)
    usable = [each for each in values if each is not None and each == each and not _is_to_come(each, now)]
    return max((each for each in usable if type(each) is type(usable[0])), default=None)


def is_reread(value: Any, position: Any) -> bool:
    """Whether a run from `position` reads a row with this cursor. A wrong guess only costs a full read."""
    with suppress(TypeError, ArithmeticError):
        return value is None or position is None or bool(value >= position)
    return False


def _is_to_come(value: object, now: datetime) -> bool:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return False
    if isinstance(value, datetime):
        return value > (now if value.tzinfo else now.replace(tzinfo=None))
    return isinstance(value, date) and value > now.date()
