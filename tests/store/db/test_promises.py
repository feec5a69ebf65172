"""What the ledger promises about an application's transactions, on every driver."""

import asyncio
import sqlite3
import time
import uuid
from pathlib import Path

import psycopg
import pytest

from advice_ledger import (
    AsyncLedger,
    BusyError,
    ConflictError,
    InvalidValueError,
    Ledger,
    LedgerError,
    SchemaError,
)
from tests.faults.harness import query, wait_until
from tests.gate.support import FRAUD, evidence
from tests.support import postgres
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of
from tests.support.drivers import ASYNC, DJANGO, DRIVERS, ON_POSTGRESQL, SYNC, meanwhile

ORDER = "INSERT INTO orders VALUES (1)"
ON_SQLITE = [driver for driver in DRIVERS if driver not in ON_POSTGRESQL]


def on(drivers, among=DRIVERS):
    return pytest.mark.parametrize("driver", [driver for driver in drivers if driver in among])


def stored(url):
    """Return the number of orders, and the ids of the readings."""
    readings = query(url, "SELECT id FROM ledger_observations ORDER BY id")
    return len(query(url, "SELECT id FROM orders")), [id for (id,) in readings]


def test_advice_is_kept_by_a_commit_and_goes_with_a_rollback(app, shop_url):
    for session, ending, readings in [(True, "rollback", 0), (False, "rollback", 0), (True, "commit", 6)]:
        transaction = app.begin(session=session)
        assert transaction.ledger.add(*a_holding_log()).added == 8
        transaction.execute(ORDER)
        assert counts_of(transaction.ledger.grade("d1")) == ("holding", 3, 3, 1, 3)
        assert stored(shop_url) == (0, [])
        transaction.end(ending)
        assert len(stored(shop_url)[1]) == readings

    only_ours = app.begin(session=False)
    only_ours.ledger.add(an_observation(id="z"))
    only_ours.end("commit")
    assert stored(shop_url) == (1, ["o1", "o2", "o3", "o4", "o5", "o6", "z"])


def test_a_failed_call_undoes_only_itself(app, shop_url):
    transaction = app.begin()
    transaction.execute(ORDER)
    transaction.ledger.add(an_observation(id="a"))

    with pytest.raises(ConflictError):
        transaction.ledger.add(an_observation(id="b"), an_observation(id="a", state="good"))
    transaction.end("commit")
    with pytest.raises(ConflictError):
        app.ledger.add(an_observation(id="c"), an_observation(id="a", state="good"))

    assert stored(shop_url) == (1, ["a"])


def test_a_second_writer_waits_for_the_first_or_ends_in_a_busy_error(start, shop_url):
    patient, impatient = start(), start(lock_timeout=0.05)
    first, second = patient.begin(), impatient.begin()
    first.ledger.add(an_observation(id="a"))

    for ledger in (second.ledger, impatient.ledger):
        with pytest.raises(BusyError):
            ledger.add(an_observation(id="b"))
    second.end("commit")
    with meanwhile(patient.ledger.add, an_observation(id="a"), an_observation(id="c")) as waiting:
        time.sleep(0.05)
        assert not waiting.done()
        first.end("commit")

    assert (waiting.result().duplicates, stored(shop_url)) == (1, (0, ["a", "c"]))


def test_an_autocommit_connection_is_refused_before_anything_begins(start, shop_url):
    app = start(engine_options={"isolation_level": "AUTOCOMMIT"})
    caller = app.begin(session=False)

    with pytest.raises(InvalidValueError, match="autocommit"):
        caller.ledger.add(an_observation(id="a"))
    assert caller.ledger.grades() == []
    assert caller.ledger.verify().ok  # which streams its rows where it can
    caller.execute(ORDER)
    caller.end("close")

    assert stored(shop_url) == (1, [])


@on(["postgresql+psycopg", "postgresql+psycopg_async", "sqlite+pysqlite", "sqlite+aiosqlite"])
def test_a_drivers_own_autocommit_gets_whole_batches_and_stays_on(start, driver, shop_url):
    if driver in ON_SQLITE and not hasattr(sqlite3.Connection, "autocommit"):
        arguments = {"isolation_level": None}  # all that Python 3.11 has
    else:
        arguments = {"autocommit": True}
    app = start(engine_options={"connect_args": arguments})

    app.ledger.add(an_observation(id="a"))
    with pytest.raises(ConflictError):
        app.ledger.add(an_observation(id="b"), an_observation(id="a", state="good"))
    caller = app.begin(session=False)
    with pytest.raises(InvalidValueError, match="autocommit"):
        caller.ledger.add(an_observation(id="c"))
    caller.execute(ORDER)
    caller.end("close")

    assert stored(shop_url) == (1, ["a"])


@on(ON_POSTGRESQL)
def test_a_read_that_fails_leaves_the_order_and_the_callers_lock_timeout(app, shop_url):
    app.ledger.add(*a_holding_log())
    transaction = app.begin()
    transaction.execute(ORDER)
    transaction.ledger.add(an_observation(id="a"))
    assert transaction.execute("SHOW lock_timeout") == "0"
    transaction.execute("SET LOCAL lock_timeout = '20ms'")

    with psycopg.connect(shop_url) as other, pytest.raises(BusyError):  # noqa: PT012
        other.execute("LOCK TABLE ledger_heads")
        transaction.ledger.grade("d1")
    transaction.ledger.grade("d1")

    assert transaction.execute("SHOW lock_timeout") == "20ms"
    transaction.end("commit")
    assert stored(shop_url)[0] == 1


@pytest.fixture
def role_url(shop_url):
    role = f"shop_{uuid.uuid4().hex}"
    with psycopg.connect(shop_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'secret'; GRANT ALL ON orders TO {role}")
        yield postgres.plain_url(shop_url, username=role, password="secret")
        owner.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


@on(ON_POSTGRESQL)
def test_a_role_with_no_grant_on_the_ledger_keeps_its_order(role_url, start, shop_url):
    transaction = start(role_url).begin()
    transaction.execute(ORDER)

    with pytest.raises(LedgerError, match="permission denied"):
        transaction.ledger.add(an_observation())
    transaction.end("commit")

    assert stored(shop_url) == (1, [])


@on(ON_SQLITE)
def test_a_transaction_that_a_full_disk_has_undone_cannot_go_on_as_if_it_had_not(app, shop_url):
    transaction = app.begin()
    transaction.execute(ORDER)
    transaction.execute(
        "CREATE TEMP TRIGGER full AFTER INSERT ON ledger_observations BEGIN SELECT RAISE(ROLLBACK, 'full'); END"
    )

    with pytest.raises(LedgerError, match="full"):
        transaction.ledger.add(an_observation())

    with pytest.raises(Exception, match=r"rolled back|can't execute queries"):
        transaction.execute("INSERT INTO orders VALUES (2)")


@on(ON_POSTGRESQL)
def test_a_transaction_that_reads_one_moment_is_right_or_told_to_retry(app, shop_url):
    app.ledger.add(*a_holding_log())
    app.ledger.gate.save_policy("fraud", FRAUD)
    calls = {
        "erase": lambda ledger: ledger.erase("s", reason="asked"),
        "decide": lambda ledger: ledger.gate.decide("fraud", "a", "suspicious", evidence()),
        "settings": lambda ledger: ledger.settings.set({"result_days": 9}),
        "add": lambda ledger: ledger.add(an_observation()),
    }
    rivals = {
        "erase": lambda ledger: ledger.add(a_recommendation(id="r2")),
        "decide": lambda ledger: ledger.gate.set_settings("fraud", {"hold_reason": "incident"}),
        "settings": lambda ledger: ledger.settings.set({"result_days": 8}),
        "add": calls["add"],
    }

    def begin(level):
        transaction = app.begin()
        transaction.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
        transaction.execute("SELECT count(*) FROM orders")
        return transaction

    for level, name in zip(["REPEATABLE READ", "SERIALIZABLE"] * 2, calls, strict=True):
        transaction = begin(level)
        rivals[name](app.ledger)
        with pytest.raises(LedgerError, match="use READ COMMITTED"):
            calls[name](transaction.ledger)
        transaction.end("commit")
    again = begin("REPEATABLE READ")
    app.ledger.add(a_recommendation(id="r3", subject_id="other"))

    assert calls["decide"](again.ledger).outcome == "hold"
    assert again.ledger.add(a_decision(id="d2"), an_observation()).added == 2
    assert app.ledger.gate.set_settings("fraud", {"hold_reason": None})  # which does not wait for it


@on(["postgresql+psycopg", "postgresql+asyncpg"])
def test_one_of_two_deadlocked_callers_is_told_so_and_the_other_goes_on(app, shop_url):
    first, second = app.begin(), app.begin()
    for transaction, subject in ((first, "a"), (second, "b")):
        transaction.execute("SET LOCAL deadlock_timeout = '50ms'")
        transaction.ledger.add(an_observation(id=subject, subject_id=subject))

    def cross(transaction, subject):
        try:
            transaction.ledger.add(an_observation(id="x", subject_id=subject))
        except BusyError as error:
            transaction.end("rollback")
            return "deadlock" in str(error)
        transaction.end("commit")
        return None

    with meanwhile(cross, first, "b") as other:
        assert {cross(second, "a"), other.result()} == {True, None}
    assert stored(shop_url)[1] in (["a", "x"], ["b", "x"])


def test_an_upgrade_by_another_process_stops_an_open_ledger(app, shop_url):
    app.ledger.add(an_observation(id="a"))
    Path("observations.csv").write_text("subject_id,check_key,observed_at,state\ns,c,2026-01-01,bad\n")
    upgrade = app.begin()
    upgrade.execute("UPDATE ledger_schema_version SET version_num = '9999'")
    upgrade.end("commit")
    transaction = app.begin()

    for ledger in (app.ledger, transaction.ledger):
        for call, arguments in (("add", [an_observation()]), ("import_files", ["."]), ("erasures", [])):
            with pytest.raises(SchemaError, match="newer"):
                getattr(ledger, call)(*arguments)
    transaction.execute(ORDER)
    transaction.end("commit")

    assert stored(shop_url) == (1, ["a"])


def test_bulk_work_and_every_kind_of_call_need_no_connection_of_their_own(start, driver, shop_url):
    rows = [f"s,c,2026-01-{day:02}T10:00:00Z,bad,0.1\n" for day in range(1, 9)]
    Path("observations.csv").write_text("subject_id,check_key,observed_at,state,value\n" + "".join(rows))
    app = start()
    transaction = app.begin()
    assert transaction.ledger.import_files("observations.csv").added == 8
    transaction.ledger.add(*a_holding_log())
    assert transaction.ledger.regrade().changed == 1
    assert transaction.ledger.verify().ok
    transaction.end("commit")
    app.ledger.retract("observation", "o1", reason="wrong")
    assert counts_of(app.ledger.grade("d1")) == ("holding", 10, 10, 1, 3)
    assert app.ledger.reviews.queue().items == ()

    app.ledger.export("export")
    with Ledger.open(shop_url) as plain:
        assert plain.restore("export").added == 0  # which compares every byte
    if driver in ON_POSTGRESQL:
        elsewhere = start(schema="Advice log").begin()
        assert elsewhere.ledger.restore("export").added == 16
        assert elsewhere.ledger.erase("s", reason="asked").counts["observations"] == 14


def test_an_import_sets_a_conflict_aside_and_keeps_the_first_and_last_instants(app, shop_url):
    first, last = "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"
    app.ledger.add(an_observation(id="a", observed_at=first))
    rows = f"a,s,c,2026-01-01T00:00:00Z,bad\nb,s,c,{last},bad\n"
    Path("observations.csv").write_text("id,subject_id,check_key,observed_at,state\n" + rows)

    imported = app.ledger.import_files("observations.csv", rejects="rejects.csv")

    assert (imported.added, imported.rejected) == (1, 1)
    with Ledger.open(shop_url) as plain:
        again = plain.add(an_observation(id="a", observed_at=first), an_observation(id="b", observed_at=last))
    assert again.duplicates == 2


async def cancelled_after(seconds, call):
    task = asyncio.ensure_future(call)
    await asyncio.sleep(seconds)
    task.cancel()
    await asyncio.wait([task])
    return task.cancelled()


@on(ASYNC)
def test_a_call_that_is_cancelled_while_it_waits_undoes_only_itself(start, driver, shop_url):
    app = start(engine_options={"pool_size": 2, "max_overflow": 0})
    holder = app.begin()
    holder.ledger.add(an_observation(id="a"))
    batch = (a_recommendation(), an_observation(id="b"))
    assert app.finish(cancelled_after(0.1, app.unawaited.add(*batch)))
    assert app.connections_in_use() == 1
    transaction = app.begin()
    if driver in ON_POSTGRESQL:
        transaction.execute(ORDER)

    assert app.finish(cancelled_after(0.1, transaction.ledger.unawaited.add(*batch)))
    assert app.finish(cancelled_after(0.1, app.unawaited.add(*batch)))  # which waits for the pool
    holder.end("commit")
    transaction.execute("INSERT INTO orders VALUES (2)")
    transaction.end("commit")

    assert stored(shop_url) == (1 + (driver in ON_POSTGRESQL), ["a"])
    assert (query(shop_url, "SELECT id FROM ledger_recommendations"), app.connections_in_use()) == ([], 0)


@on(ASYNC)
def test_a_call_that_is_cancelled_at_any_moment_is_whole_or_undone(app, shop_url):
    def batch(name):
        copies = 30 if name.endswith(tuple("13579")) else 1  # a small batch takes a shorter way
        return a_recommendation(id=name), *[an_observation(id=name)] * copies

    app.ledger.add(*batch("first"))
    cancellations = 0
    for step in range(12):
        cancellations += app.finish(cancelled_after(step / 2000, app.unawaited.add(*batch(f"own {step}"))))
        transaction = app.begin()
        transaction.execute(f"INSERT INTO orders VALUES ({step})")
        call = transaction.ledger.unawaited.add(*batch(f"guest {step}"))
        cancellations += app.finish(cancelled_after(step / 2000, call))
        transaction.end("commit")
        assert app.connections_in_use() == 0

    advice = [id for (id,) in query(shop_url, "SELECT id FROM ledger_recommendations ORDER BY id")]
    assert (cancellations > 0, stored(shop_url)) == (True, (12, advice))


@on(SYNC + DJANGO)
def test_an_interrupted_call_undoes_only_itself(app, shop_url, new_ledger):
    def interrupt(_done):
        raise KeyboardInterrupt

    with new_ledger() as source:
        source.add(*a_holding_log())
        source.export("export")
    transaction = app.begin()
    transaction.execute(ORDER)

    with pytest.raises(KeyboardInterrupt):
        transaction.ledger.restore("export", progress=interrupt)
    transaction.end("commit")

    assert (stored(shop_url), app.ledger.add(*a_holding_log()).added) == ((1, []), 8)


@on(ASYNC)
def test_calls_that_are_gathered_on_one_session_do_not_undo_each_other(app, shop_url):
    transaction = app.begin()
    transaction.ledger.add(an_observation(id="a"))
    ledger = transaction.ledger.unawaited

    async def gather():
        batches = [an_observation(id="a", state="good"), an_observation(id="b")] * 3
        return await asyncio.gather(*map(ledger.add, batches), return_exceptions=True)

    assert [isinstance(each, ConflictError) for each in app.finish(gather())] == [True, False] * 3
    transaction.end("commit")
    assert stored(shop_url) == (0, ["a", "b"])


@on(ASYNC)
def test_calls_may_be_gathered_on_a_session_that_has_yet_to_connect(app, shop_url):
    transaction = app.begin()
    ledger = transaction.ledger.unawaited

    async def gather():
        return await asyncio.gather(*(ledger.add(an_observation(id=id)) for id in "abc"))

    app.finish(gather())
    transaction.end("commit")
    assert stored(shop_url) == (0, ["a", "b", "c"])


@on(ASYNC)
@pytest.mark.parametrize(("ending", "kept"), [("rollback", ["a"]), ("commit", ["a", "b", "c"])])
def test_a_gathered_call_does_not_outlive_the_transaction_when_another_fails(app, shop_url, ending, kept):
    app.ledger.add(an_observation(id="a"))
    transaction = app.begin()
    batches = [an_observation(id="a", state="good"), an_observation(id="b"), an_observation(id="c")]

    async def request():
        calls = [asyncio.ensure_future(transaction.ledger.unawaited.add(each)) for each in batches]
        with pytest.raises(ConflictError):
            await asyncio.gather(*calls)  # which leaves the others running
        await getattr(transaction.caller, ending)()
        return [call.done() and call.result().added for call in calls[1:]]

    assert app.finish(request()) == [1, 1]
    next_request = app.begin()
    next_request.execute(ORDER)
    next_request.end("commit")
    assert stored(shop_url) == (1, kept)


@on(ON_POSTGRESQL, among=SYNC + ASYNC)
def test_an_engines_dead_connections_are_replaced_and_a_dead_server_is_named(start, shop_url):
    app = start()
    app.ledger.add(an_observation(id="a"))
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    query(shop_url, f"SELECT pg_terminate_backend(pid) {others}")
    wait_until(lambda: not query(shop_url, f"SELECT 1 {others}"))

    assert app.ledger.add(an_observation(id="b")).added == 1
    nowhere = start(postgres.plain_url(shop_url, database="no_such_database"))
    for ledger in (nowhere.ledger, nowhere.begin().ledger):
        with pytest.raises(LedgerError, match="no_such_database"):
            ledger.add(an_observation())


@on(["postgresql+django"])
def test_a_database_that_django_cannot_reach_is_named(start, shop_url):
    nowhere = postgres.plain_url(shop_url, database="no_such_database")
    caller = start(nowhere, engine_options={"isolation_level": "AUTOCOMMIT"}).begin()

    with pytest.raises(LedgerError, match="no_such_database") as raised:
        caller.ledger.grades()

    assert raised.value.code == "database_unreachable"


@on(["postgresql+asyncpg", "sqlite+aiosqlite"])
@pytest.mark.parametrize("given", ["engine", "url"])
def test_the_holder_of_a_lock_is_served_however_many_wait_for_it(start, driver, shop_url, given):
    app = start(engine_options={"pool_size": 5, "max_overflow": 0}, lock_timeout=20)
    ledger = app.unawaited if given == "engine" else AsyncLedger.open(shop_url, lock_timeout=20)
    holder = app.begin()
    holder.ledger.add(an_observation(id="held"))

    async def crowd():
        calls = [asyncio.ensure_future(ledger.add(an_observation(id=str(each)))) for each in range(70)]
        await asyncio.sleep(0.6)
        await ledger.verify()
        were_waiting = not any(call.done() for call in calls)
        await holder.caller.commit()
        added = sum(each.added for each in await asyncio.gather(*calls))
        await ledger.close()
        return were_waiting, added

    assert app.finish(crowd()) == (True, 70)


@on(["postgresql+asyncpg"])
def test_the_drivers_own_timeout_is_named_and_leaves_the_callers_transaction(start, shop_url):
    app = start(engine_options={"connect_args": {"command_timeout": 0.5}})
    app.ledger.add(an_observation(id="a"))
    transaction = app.begin()
    transaction.execute(ORDER)
    with psycopg.connect(shop_url) as connection:
        connection.execute(
            "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(9); END';"
            "CREATE TRIGGER slow BEFORE INSERT ON ledger_observations EXECUTE FUNCTION slow()"
        )

    for ledger in (transaction.ledger, app.ledger):
        with pytest.raises(LedgerError, match="took longer than the driver's command_timeout"):
            ledger.add(an_observation(id="b"))
    transaction.end("commit")

    assert (stored(shop_url), app.connections_in_use()) == ((1, ["a"]), 0)
