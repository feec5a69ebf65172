"""What an application may hand the ledger, and what it is told when it hands something else."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine, make_url
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from advice_ledger import AsyncLedger, InvalidValueError, Ledger
from advice_ledger.store.db.urls import parse_url
from tests.support.builders import an_observation


@pytest.mark.parametrize(
    "form",
    [
        "postgresql+psycopg2://{login}@{host}:{port}/{database}",
        "postgresql+asyncpg://{login}@{host}:{port}/{database}?ssl=prefer&prepared_statement_cache_size=0",
        "postgresql://{login}@{host}:{port},{host}:{port}/{database}?target_session_attrs=read-write",
        "host={host},{host} port={port} user={user} password='{password}' dbname = '{database}'",
    ],
)
def test_an_address_works_as_an_application_or_libpq_writes_it(postgres_url, form):
    url = make_url(postgres_url)
    password = url.password or "s3cret"
    parts = {"host": url.host, "port": url.port or 5432, "database": url.database, "user": url.username}

    with Ledger.open(form.format(login=f"{url.username}:{password}", password=password, **parts)) as ledger:
        assert ledger.add(an_observation()).added == 1
        assert "s3cret" not in repr(ledger)


def test_a_sockets_folder_and_an_escaped_password_are_read_as_libpq_reads_them():
    url = parse_url("postgresql://ana:p%40ss,word@%2Frun%2Fpostgresql/shop")
    plain = parse_url("postgresql://ana:p%40ss,word@db/shop")

    assert (url.password, url.query["host"], url.database) == ("p@ss,word", "/run/postgresql", "shop")
    assert (plain.password, plain.host) == ("p@ss,word", "db")


@pytest.mark.parametrize("address", ["host=a password=s3cret nonsense=1", "postgresql://u:s3cret@a,b/db?x=1"])
def test_an_unreadable_address_is_not_echoed(address):
    with pytest.raises(InvalidValueError, match="write it like") as raised:
        Ledger.open(address)

    assert "s3cret" not in str(raised.value)


def test_an_unsupported_connection_is_named_with_what_works():
    plain, awaited = Ledger.open("sqlite://"), AsyncLedger.open("sqlite+aiosqlite://")
    engine, async_engine = create_engine("sqlite://"), create_async_engine("sqlite+aiosqlite://")
    cipher = create_engine("sqlite+pysqlcipher://", module=sqlite3)

    with closing(sqlite3.connect(":memory:")) as raw:
        for call, given, message in [
            (
                plain.within,
                raw,
                "Django's connection, or SQLAlchemy's Session or a Connection, not sqlite3.Conn",
            ),
            (plain.within, None, "not NoneType"),
            (plain.within, AsyncSession(async_engine), "not AsyncSession; for that, use AsyncLedger"),
            (plain.within, async_engine.connect(), "not AsyncConnection; for that, use AsyncLedger"),
            (awaited.within, Session(engine), "AsyncConnection, not Session; for that, use Ledger"),
            (awaited.within, async_engine, "AsyncSession or an AsyncConnection, not AsyncEngine"),
            (Ledger.open, async_engine, "not AsyncEngine; for that, use AsyncLedger"),
            (Ledger.open, raw, "a URL or a synchronous Engine, not sqlite3.Connection"),
            (Ledger.open, cipher, "cannot work on sqlite.pysqlcipher; it works on PostgreSQL with psycopg"),
            (AsyncLedger.open, engine, "a URL or an AsyncEngine, not Engine; for that, use Ledger"),
        ]:
            with pytest.raises(InvalidValueError, match=message):
                call(given)
