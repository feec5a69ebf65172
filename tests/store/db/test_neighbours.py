"""Living beside other processes, roles and transactions."""

import asyncio
import multiprocessing
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from sqlalchemy import make_url

from advice_ledger import AsyncLedger, BusyError, InvalidValueError, JudgmentPair, Ledger, SchemaError
from advice_ledger.ledger.reviews.team import leave_desk
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.db.migrations import migrate
from advice_ledger.store.db.opening import wait_for_writers
from tests.faults.harness import query, wait_until
from tests.support import postgres
from tests.support.builders import a_holding_log, a_recommendation, an_observation
from tests.support.drivers import meanwhile

WAITERS = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("given", ["url", "engine", "async"])
def test_workers_that_are_forked_from_a_used_ledger_all_write(url, engine, given):
    ledger = AsyncLedger.open(url) if given == "async" else Ledger.open(url if given == "url" else engine)
    finish = asyncio.run if given == "async" else lambda result: result
    finish(ledger.add(an_observation()))

    def work(name):
        for number in range(10):
            assert finish(ledger.add(an_observation(id=f"{name}{number}", subject_id=name))).added == 1

    workers = [multiprocessing.get_context("fork").Process(target=work, args=name) for name in "abcd"]
    for worker in workers:
        worker.start()
    work("e")
    finish(ledger.close())
    for worker in workers:
        worker.join(60)

    assert [worker.exitcode for worker in workers] == [0] * 4
    assert query(url, "SELECT count(*) FROM ledger_observations") == [(51,)]


@pytest.mark.parametrize("upgrade", ["directly", "by script"])
def test_a_ledger_in_its_owners_own_schema_works_for_another_role(postgres_server, upgrade):
    owner, guest = (f"{name}_{uuid.uuid4().hex}" for name in ("owner", "guest"))
    with postgres.scratch_database(postgres_server) as url, psycopg.connect(url, autocommit=True) as admin:
        owners, guests = (postgres.plain_url(url, username=role, password="x") for role in (owner, guest))
        admin.execute(f"CREATE ROLE {owner} LOGIN PASSWORD 'x'; CREATE ROLE {guest} LOGIN PASSWORD 'x'")
        admin.execute(f"CREATE SCHEMA AUTHORIZATION {owner}")
        engine = make_engine(owners)
        with engine.begin() as connection:
            migrate(connection, "0005")
        engine.dispose()
        for function in ("ledger_pairs_enqueue", "ledger_retractions_dequeue"):  # as a release left them
            admin.execute(f'ALTER FUNCTION {owner}.{function} SET search_path = "$user", public')
        with Ledger.open(owners) as ledger, psycopg.connect(owners, autocommit=True) as as_owner:
            ledger.upgrade() if upgrade == "directly" else as_owner.execute(ledger.upgrade_sql())
        admin.execute(f"GRANT USAGE ON SCHEMA {owner} TO {guest}")
        admin.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA {owner} TO {guest}")

        with Ledger.open(guests, schema=owner) as ledger:
            assert ledger.add(*a_holding_log(), JudgmentPair(id="p", engine_judgment="keep")).added == 9
            assert ledger.retract("pair", "p", reason="wrong")
        assert query(url, "SELECT proname FROM pg_proc WHERE CAST(proconfig AS text) LIKE '%$user%'") == []
        admin.execute(f"DROP OWNED BY {owner}, {guest} CASCADE; DROP ROLE {owner}, {guest}")


@pytest.fixture
def holder(postgres_url):
    """An open transaction that holds the series of subject s."""
    engine = make_engine(postgres_url)
    with Ledger.open(engine) as ledger, engine.connect() as connection:
        ledger.add(an_observation(subject_id="other"))
        ledger.within(connection).add(an_observation())
        yield connection
    engine.dispose()


def test_more_waiters_than_the_pool_has_connections_leave_room_for_others(postgres_url, holder):
    with Ledger.open(postgres_url) as ledger, ThreadPoolExecutor(20) as pool:
        waiters = [pool.submit(ledger.add, an_observation()) for _ in range(20)]
        wait_until(lambda: len(query(postgres_url, WAITERS)) >= 10)

        assert ledger.schema_status().state == "current"
        assert ledger.add(an_observation(subject_id="other")).added == 1
        assert not any(waiter.done() for waiter in waiters)
        holder.commit()
        assert sum(waiter.result().added for waiter in waiters) == 20


def test_an_erasure_that_waits_for_an_open_transaction_lets_other_writers_by(postgres_url, holder):
    with (
        Ledger.open(postgres_url) as ledger,
        meanwhile(lambda: ledger.erase("other", reason="asked")) as erasure,
    ):
        wait_until(lambda: query(postgres_url, WAITERS))

        assert ledger.add(a_recommendation(subject_id="third"), an_observation(subject_id="third")).added == 2
        assert not erasure.done()
        holder.commit()
        assert erasure.result().counts["observations"] == 1


@pytest.mark.parametrize("leaving", ["closes the tab", "signs out"])
def test_a_lease_that_is_given_back_while_it_is_renewed_ends(postgres_url, holder, leaving):
    def leave():
        return (
            day.reviews.release("pair", "p", desk="d")
            if leaving == "closes the tab"
            else leave_desk(day, "d")
        )

    with Ledger.open(postgres_url) as ledger:
        ledger.add(JudgmentPair(id="p", engine_judgment="keep"))
        day = ledger.acting_as("day")
        assert day.reviews.lease("pair", "p", desk="d")
        assert day.within(holder).reviews.lease("pair", "p", desk="d")

        with meanwhile(leave) as left:
            wait_until(lambda: left.done() or query(postgres_url, WAITERS))
            holder.commit()
            assert left.result() is not False

        assert ledger.reviews.item("pair", "p").leased_to is None


def test_a_renewal_keeps_its_lease_while_another_desk_tries_the_item(postgres_url, holder):
    with Ledger.open(postgres_url) as ledger:
        ledger.add(JudgmentPair(id="p", engine_judgment="keep"))
        day = ledger.acting_as("day")
        assert day.reviews.lease("pair", "p")
        assert not ledger.acting_as("night").within(holder).reviews.lease("pair", "p")

        assert day.reviews.lease("pair", "p")
        assert ledger.reviews.item("pair", "p").leased_to == "day"


def test_a_renewal_gives_back_an_item_that_was_locked_when_the_desk_moved_on(postgres_url, holder):
    with Ledger.open(postgres_url) as ledger:
        ledger.add(*(JudgmentPair(id=each, engine_judgment="keep") for each in "pq"))
        day = ledger.acting_as("day")
        assert day.reviews.lease("pair", "p")
        holder.exec_driver_sql("SELECT 1 FROM ledger_review_leases FOR UPDATE")
        assert day.reviews.lease("pair", "q")
        holder.rollback()

        assert day.reviews.lease("pair", "q")
        assert [ledger.reviews.item("pair", each).leased_to for each in "pq"] == [None, "day"]


def test_an_import_and_the_command_line_heed_the_lock_timeout(postgres_url, holder, plain_cli, tmp_path):
    (tmp_path / "observations.csv").write_text("subject_id,check_key,observed_at,state\ns,c,2026-01-01,bad\n")

    done = plain_cli("--db", postgres_url, "--lock-timeout", 0.05, "import", "observations.csv", exit_code=1)

    assert "is busy" in done.output


def test_a_wait_for_the_pool_ends_in_a_busy_error():
    with Ledger.open("sqlite://", pool_timeout=0.05) as ledger:
        ledger.upgrade()
        with ledger._context.database.reading(), pytest.raises(BusyError, match="every connection"):
            ledger.grades()


@pytest.mark.parametrize("seconds", [-1, float("inf"), "5", True])
def test_a_timeout_must_be_a_number_of_seconds(seconds):
    for name in ("lock_timeout", "pool_timeout"):
        with pytest.raises(InvalidValueError, match=name):
            Ledger.open(**{name: seconds})


def test_a_write_that_meets_an_upgrade_under_way_waits_and_then_stops(postgres_url):
    engine = make_engine(postgres_url)
    with Ledger.open(postgres_url) as ledger, engine.connect() as upgrade:
        wait_for_writers(upgrade)
        upgrade.exec_driver_sql("UPDATE ledger_schema_version SET version_num = '9999'")
        with meanwhile(ledger.add, an_observation()) as write:
            time.sleep(0.1)
            assert ledger.grades() == []
            upgrade.commit()

        assert isinstance(write.exception(), SchemaError)
    engine.dispose()


def test_the_change_token_follows_every_write_whatever_the_writers_clocks(ledger):
    fast = Ledger(replace(ledger._context, now=lambda: datetime.now(UTC) + timedelta(minutes=5)))
    tokens = []

    for number, writer in enumerate([fast] * 20 + [ledger] * 3):
        writer.add(a_recommendation(id=str(number)))
        tokens.append(ledger.reviews.change_token())
    ledger.add(a_recommendation(id="0"))

    assert (len(set(tokens)), ledger.reviews.change_token()) == (23, tokens[-1])


def test_the_marks_of_closed_connections_are_cleared_away(postgres_url):
    others = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{make_url(postgres_url).database}' OFFSET 1"
    for number in range(3):
        with Ledger.open(postgres_url) as ledger:
            ledger.add(a_recommendation(id=str(number)))
        wait_until(lambda: not query(postgres_url, others))

    assert query(postgres_url, "SELECT count(*) FROM ledger_changes WHERE slot <> 0") == [(1,)]
