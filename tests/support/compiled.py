"""One cache of compiled SQL for all the ledgers in a process.

SQLAlchemy keeps one for each engine. An application pays for it once, but each test opens a new ledger. A statement
from the cache runs with its own values, on its own database.
"""

from functools import partial

from sqlalchemy import create_engine
from sqlalchemy.util import LRUCache

from advice_ledger.store.db import engines

# What a dialect learns from its server or its options, and then compiles by.
_TRAITS = "__class__", "server_version_info", "paramstyle", "default_schema_name", "_backslash_escapes"


class _AmongEngines(LRUCache):
    def get(self, key, default=None):
        return super().get(_for_any_engine(*key), default)

    def __setitem__(self, key, compiled):
        super().__setitem__(_for_any_engine(*key), compiled)


def _for_any_engine(dialect, *statement):
    return *(getattr(dialect, name, None) for name in _TRAITS), *statement


SHARED = {"execution_options": {"compiled_cache": _AmongEngines(3000)}}


def share():
    engines.create_engine = partial(create_engine, **SHARED)
