"""From an address as people write it to a URL of our own drivers, and back to a name that is safe to print."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import printable, show

EXAMPLES = "sqlite:///advice-ledger.db or postgresql://user@host/database"

# An application's URL names its own driver. The ledger's connections use the two that are always installed.
_POSTGRESQL = re.compile(r"postgres(?:ql)?(?:\+(?:psycopg|psycopg2|psycopg_async|asyncpg))?")
_SQLITE = re.compile(r"sqlite(?:\+(?:pysqlite|aiosqlite))?")
_KEYWORDS = re.compile(r"\s*\w+\s*=")
# Several hosts, or a socket's folder with its slashes escaped.
_LIBPQ_HOSTS = re.compile(r"(?:[^@/]*@)?[^@/?]*[,%][^@/?]*(?:[/?][^@]*)?")
_ASYNCPG_NAMES = {"ssl": "sslmode", "timeout": "connect_timeout"}
_ASYNCPG_ONLY = ("prepared_statement_cache_size", "statement_cache_size", "command_timeout", "async_fallback")


def parse_url(address: str | URL) -> URL:
    try:
        url = _from_text(address) if isinstance(address, str) else address
    except (ArgumentError, ValueError):
        # Not echoed: it may hold a password.
        raise InvalidValueError(f"the database URL cannot be read; write it like {EXAMPLES}") from None
    if _SQLITE.fullmatch(url.drivername):
        return url.set(drivername="sqlite")
    if not _POSTGRESQL.fullmatch(url.drivername):
        raise InvalidValueError(f"{show(url.drivername)} databases are not supported; use {EXAMPLES}")
    if "@" in f"{url.host}" or (url.password and "@" in f"{url.database}"):
        # Part of the password would otherwise be taken for the host, and printed.
        raise InvalidValueError("the database URL has more than one @; write an @ in a password as %40")
    query = {_ASYNCPG_NAMES.get(name, name): value for name, value in url.query.items()}
    return url.set(drivername="postgresql+psycopg", query=query).difference_update_query(_ASYNCPG_ONLY)


def display_name(url: URL) -> str:
    secrets = [name for name in url.query if re.search("pass|secret|key", name, re.IGNORECASE)]
    shown = url.difference_update_query(secrets).set(drivername=url.get_backend_name())
    return printable(shown.render_as_string(hide_password=True))


def is_in_memory(url: URL) -> bool:
    nameless = url.database in (None, "", ":memory:", "file::memory:")
    return url.get_backend_name() == "sqlite" and (nameless or url.query.get("mode") == "memory")


def sqlite_path(url: URL) -> Path | None:
    """Return the file behind a SQLite URL, or `None` if it is anything else."""
    if url.get_backend_name() != "sqlite" or is_in_memory(url) or "uri" in url.query:
        return None
    return Path(str(url.database))


def _from_text(address: str) -> URL:
    if _KEYWORDS.match(address):
        return _from_libpq(address)
    scheme, _, rest = address.partition("://")
    if _POSTGRESQL.fullmatch(scheme) and _LIBPQ_HOSTS.fullmatch(rest):
        return _from_libpq(f"postgresql://{rest}")
    return make_url(address)


def _from_libpq(address: str) -> URL:
    from psycopg import ProgrammingError, conninfo

    try:
        given = {name: str(value) for name, value in conninfo.conninfo_to_dict(address).items()}
    except ProgrammingError as error:
        raise ValueError from error
    user, password, database = (given.pop(name, None) for name in ("user", "password", "dbname"))
    if "port" in given and "," not in given["port"]:  # SQLAlchemy wants a port for each host
        given["port"] = ",".join([given["port"]] * len(given.get("host", "").split(",")))
    return URL.create("postgresql", user, password, database=database, query=given)
