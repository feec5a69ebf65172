import asyncio
import inspect
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_origin

import anyio
import pytest
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import async_scoped_session, async_sessionmaker, create_async_engine

import advice_ledger
from advice_ledger import AsyncJournal, AsyncLedger, ConflictError, Ledger
from advice_ledger.ledger.track_records import LedgerJournal
from tests.gate.support import FRAUD, evidence
from tests.support.async_parts import part_behind
from tests.support.builders import a_holding_log, an_observation

OUT_OF_DATE = "run: make pin"
# These do no work in the database.
NOT_AWAITED = {"open", "within", "acting_as", "journal"}


def public(kind):
    return {name: member for name, member in inspect.getmembers(kind) if not name.startswith("_")}


def arguments(method):
    return [(each.name, each.kind, each.default) for each in inspect.signature(method).parameters.values()]


def check_equal(plain, awaited):
    assert public(plain).keys() == public(awaited).keys(), OUT_OF_DATE
    for name, member in public(plain).items():
        twin = public(awaited)[name]
        if part := part_behind(member):
            assert getattr(advice_ledger, f"Async{part.__name__}") is twin.fget.__annotations__["return"]
            check_equal(part, twin.fget.__annotations__["return"])
            continue
        if isinstance(member, property):
            assert twin.fget.__annotations__ == member.fget.__annotations__, name
            continue
        assert arguments(member) == arguments(twin), name
        iterates = get_origin(member.__annotations__["return"]) is Iterator
        is_awaited = (inspect.isasyncgenfunction if iterates else inspect.iscoroutinefunction)(twin)
        assert is_awaited != (plain is Ledger and name in NOT_AWAITED), name


def test_the_async_ledger_and_its_parts_have_the_ledgers_methods_and_arguments():
    check_equal(Ledger, AsyncLedger)
    check_equal(LedgerJournal, AsyncJournal)
    assert AsyncLedger.open("sqlite://").acting_as("ana").reviews.reviewer == "ana"


def async_engine(url):
    driver = "sqlite+aiosqlite" if url.startswith("sqlite") else "postgresql+asyncpg"
    return create_async_engine(make_url(url).set(drivername=driver))


@pytest.mark.parametrize("given", ["url", "engine"])
def test_a_new_ledger_is_set_up_by_gathered_calls_and_every_part_works(blank_url, given):
    async def main():
        engine = async_engine(blank_url)
        async with AsyncLedger.open(engine if given == "engine" else engine.url) as ledger:
            results = await asyncio.gather(*(ledger.add(*a_holding_log()) for _ in range(4)))
            assert sum(each.added for each in results) == 8
            assert (await ledger.regrade()).changed == 1
            assert [each.grade.verdict async for each in ledger.iter_grades()] == ["holding"]
            await ledger.gate.save_policy("fraud", FRAUD)
            ruling = await ledger.acting_as("api").gate.decide("fraud", "a", "suspicious", evidence())
            assert ruling.recorded_by == "api"
            assert [item.id for item in (await ledger.reviews.queue()).items] == [ruling.id]
            await ledger.journal().append({"id": "run", "outcome": "success", "timestamp": "2026-01-01"})
            assert [run["id"] for run in await ledger.journal().load()] == ["run"]
        await engine.dispose()

    asyncio.run(main())


@pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize("given", ["url", "engine", "session"])
def test_the_loop_goes_on_during_an_import_and_cancelling_it_stores_nothing(url, given):
    Path("observations.csv").write_text("subject_id,check_key,observed_at,state\ns,c,2026-01-01,bad\n")
    is_reading, loop_went_on = threading.Event(), threading.Event()

    def read_slowly(_records):
        is_reading.set()
        assert loop_went_on.wait(10)

    async def main():
        engine = async_engine(url)
        async with (
            AsyncLedger.open(url if given == "url" else engine) as ledger,
            engine.begin() as connection,
        ):
            ledger = ledger.within(connection) if given == "session" else ledger
            task = asyncio.create_task(ledger.import_files("observations.csv", progress=read_slowly))
            await asyncio.to_thread(is_reading.wait, 10)
            task.cancel()
            await asyncio.sleep(0)
            loop_went_on.set()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await ledger.import_files("observations.csv")).added == 1
        await engine.dispose()

    asyncio.run(main())


def test_a_scoped_session_is_the_calling_tasks_own(sqlite_url):
    async def main():
        engine = async_engine(sqlite_url)
        scoped = async_scoped_session(async_sessionmaker(engine), asyncio.current_task)
        ledger = AsyncLedger.open(engine).within(scoped)

        async def request(id, ending):
            await ledger.add(an_observation(id=id))
            await getattr(scoped, ending)()
            await scoped.remove()

        await asyncio.gather(request("kept", "commit"), request("dropped", "rollback"))
        await engine.dispose()

    asyncio.run(main())

    with Ledger.open(sqlite_url) as ledger:
        assert [ledger.add(an_observation(id=id)).added for id in ("kept", "dropped")] == [0, 1]


def test_calls_take_turns_on_the_one_connection_of_a_database_in_memory():
    async def main():
        engine = create_async_engine("sqlite+aiosqlite://")
        ledger = AsyncLedger.open(engine)
        await ledger.add(an_observation(id="0"))
        records = [an_observation(id=str(number * (number % 2)), state="good") for number in range(8)]
        results = await asyncio.gather(*map(ledger.add, records), return_exceptions=True)
        assert [isinstance(each, ConflictError) for each in results] == [True, False] * 4
        assert (await ledger.add(*records[1::2])).duplicates == 4
        await engine.dispose()

    asyncio.run(main())


def test_no_thread_outlives_its_call(sqlite_url):
    async def main():
        before = set(threading.enumerate())
        async with AsyncLedger.open(sqlite_url) as ledger:
            await asyncio.gather(ledger.add(an_observation()), ledger.verify())
        return set(threading.enumerate()) - before

    assert asyncio.run(main()) == set()


def test_the_loop_rests_while_a_call_that_anyio_cancelled_is_undone(sqlite_url):
    Path("observations.csv").write_text("subject_id,check_key,observed_at,state\ns,c,2026-01-01,bad\n")

    async def main():
        loop, turns = asyncio.get_running_loop(), []
        call_soon = loop.call_soon
        loop.call_soon = lambda *arguments, **keywords: turns.append(1) or call_soon(*arguments, **keywords)
        async with AsyncLedger.open(sqlite_url) as ledger:
            with anyio.move_on_after(0.05) as scope:
                await ledger.import_files("observations.csv", progress=lambda _: time.sleep(0.3))
            return (
                scope.cancelled_caught,
                len(turns) < 50,
                (await ledger.import_files("observations.csv")).added,
            )

    assert asyncio.run(main()) == (True, True, 1)


STOPPED_LOOP = """
import asyncio, sys, threading
from sqlalchemy.ext.asyncio import create_async_engine
from advice_ledger import AsyncLedger

loop, has_stopped = asyncio.new_event_loop(), threading.Event()

def stop(_records):
    loop.call_soon_threadsafe(loop.stop)
    has_stopped.wait()

ledger = AsyncLedger.open(create_async_engine(sys.argv[1]))
task = loop.create_task(ledger.import_files("observations.csv", progress=stop))
loop.run_forever()
has_stopped.set()
"""


def test_a_process_exits_when_its_loop_stops_with_a_call_in_flight(postgres_url):
    Path("observations.csv").write_text("subject_id,check_key,observed_at,state\ns,c,2026-01-01,bad\n")
    url = async_engine(postgres_url).url.render_as_string(hide_password=False)

    assert subprocess.run([sys.executable, "-c", STOPPED_LOOP, url], timeout=60, check=False).returncode == 0
