"""Optional dependencies, and what to say when one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from advice_ledger.errors import LedgerError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional library, so that its absence says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LedgerError(
            f"{purpose} needs the '{extra}' extra ({error.name} is not installed); "
            f'in a checkout of advice-ledger, run: pip install ".[{extra}]"',
            code="missing_extra",
        ) from error
