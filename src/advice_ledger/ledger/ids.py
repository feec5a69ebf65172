"""Ids for what the ledger itself makes."""

import secrets
from datetime import datetime, timedelta

from advice_ledger.instants import EARLIEST


def time_sorted_id(now: datetime) -> str:
    """Return 28 hexadecimal digits that sort by time, and differ even within one microsecond."""
    return f"{(now - EARLIEST) // timedelta(microseconds=1):016x}{secrets.token_hex(6)}"
