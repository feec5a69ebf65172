"""Warnings that travel with a result."""

from dataclasses import dataclass

from advice_ledger.results import Result


@dataclass(frozen=True, kw_only=True, slots=True)
class Caveat(Result):
    """A reason to doubt a result. `code` is stable; `message` is for people."""

    code: str
    message: str
