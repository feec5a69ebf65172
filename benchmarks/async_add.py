"""One async `add` against one synchronous `add`, for each way of reaching the database.

python -m benchmarks.async_add [--rounds 600] [--no-fsync]
"""

import argparse
import asyncio
import itertools
import statistics
import tempfile
import time

from sqlalchemy import create_engine, make_url
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from advice_ledger import AsyncLedger, Ledger, Observation
from tests.support import postgres

TARGET = 1.5
DRIVERS = {"postgresql": ("psycopg", "asyncpg", "psycopg_async"), "sqlite": ("pysqlite", "aiosqlite")}
_numbers = itertools.count()


def reading():
    number = next(_numbers)
    return Observation(
        id=str(number), subject_id=f"s{number % 100}", check_key="c", observed_at="2026-01-01", state="good"
    )


def synchronous(ledger, engine=None):
    async def add():
        if engine is None:
            return ledger.add(reading())
        with Session(engine) as session, session.begin():
            return ledger.within(session).add(reading())

    return add


def awaited(ledger, engine=None):
    async def add():
        if engine is None:
            return await ledger.add(reading())
        async with AsyncSession(engine) as session, session.begin():
            return await ledger.within(session).add(reading())

    return add


async def medians(sides, rounds):
    """The sides take turns, so that whatever else runs slows them alike."""
    times = {name: [] for name in sides}
    for _ in range(rounds):
        for name, add in sides.items():
            started = time.perf_counter()
            await add()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(each) for name, each in times.items()}


async def measure(url, rounds):
    database = url.get_backend_name()
    plain, *others = DRIVERS[database]
    engine = create_engine(url.set(drivername=f"{database}+{plain}"))
    engines = {name: create_async_engine(url.set(drivername=f"{database}+{name}")) for name in others}
    with Ledger.open(url) as own, Ledger.open(engine) as theirs:
        async with AsyncLedger.open(url) as async_own:
            own.upgrade()
            sides = {("a URL", None): synchronous(own), ("a URL", plain): awaited(async_own)}
            sides |= {
                ("an engine", None): synchronous(theirs),
                ("a session", None): synchronous(theirs, engine),
            }
            for name, each in engines.items():
                ledger = AsyncLedger.open(each)
                sides |= {("an engine", name): awaited(ledger), ("a session", name): awaited(ledger, each)}
            found = await medians(sides, rounds)
    for (way, driver), seconds in found.items():
        if driver is not None:
            rival = found[way, None]
            verdict = "" if seconds <= TARGET * rival else f"  over {TARGET}"
            print(
                f"{database:<11}{way:<10}{driver:<14}{seconds * 1000:5.2f} ms / {rival * 1000:.2f} ms"
                f" = {seconds / rival:.2f}{verdict}"
            )
    engine.dispose()
    for each in engines.values():
        await each.dispose()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=600)
    parser.add_argument(
        "--no-fsync", action="store_true", help="PostgreSQL's commits do not wait for the disk."
    )
    options = parser.parse_args()
    settings = {"fsync": "off"} if options.no_fsync else {}
    with postgres.find_server(**settings) as server, postgres.scratch_database(server) as url:
        asyncio.run(measure(make_url(url), options.rounds))
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(make_url(f"sqlite:///{folder}/ledger.db"), options.rounds))


if __name__ == "__main__":
    main()
