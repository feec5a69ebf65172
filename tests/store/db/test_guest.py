import multiprocessing

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, create_engine, make_url, text
from sqlalchemy.orm import Session
from sqlalchemy.pool import QueuePool, SingletonThreadPool, StaticPool

from advice_ledger import BusyError, ConflictError, InvalidValueError, Ledger, NotFoundError
from advice_ledger.store.db.transactions import set_our_options
from tests.support.builders import a_holding_log, an_observation


def application_engine(url, **options):
    """An engine as an application would make it, with none of our options."""
    parsed = make_url(url)
    return create_engine(
        parsed.set(drivername=parsed.drivername.replace("postgresql", "postgresql+psycopg")), **options
    )


@pytest.fixture
def theirs(url):
    engine = application_engine(url)
    yield engine
    engine.dispose()


@pytest.mark.parametrize("begin", [Session, lambda engine: engine.connect()], ids=["session", "connection"])
@pytest.mark.parametrize(("ending", "kept"), [("commit", 8), ("rollback", 0)])
def test_advice_is_logged_with_the_callers_action_or_not_at_all(ledger, theirs, begin, ending, kept):
    with begin(theirs) as caller:
        inside = ledger.within(caller)
        inside.add(*a_holding_log())
        assert inside.grade("d1").grade.verdict == "holding"
        getattr(caller, ending)()

    assert ledger.add(*a_holding_log()).duplicates == kept


def test_a_failed_call_undoes_only_itself(ledger, theirs):
    with theirs.begin() as caller:
        inside = ledger.within(caller)
        inside.add(an_observation(id="a"))
        with pytest.raises(ConflictError):
            inside.add(an_observation(id="b"), an_observation(id="a", state="good"))

    assert [ledger.add(an_observation(id=name)).added for name in "ab"] == [0, 1]


def test_a_ledger_set_up_inside_a_transaction_goes_with_its_rollback(blank_url):
    engine = application_engine(blank_url)
    with Ledger.open(engine) as ledger:
        with engine.connect() as caller:
            ledger.within(caller).add(*a_holding_log())
            ledger.within(caller).add(an_observation())

        with pytest.raises(NotFoundError, match="no ledger"):
            ledger.grades()
        assert ledger.add(*a_holding_log()).added == 8
    engine.dispose()


def test_an_autocommit_engine_still_gets_whole_batches(url):
    engine = application_engine(url, isolation_level="AUTOCOMMIT")
    with Ledger.open(engine) as ledger:
        with pytest.raises(ConflictError):
            ledger.add(*a_holding_log(), an_observation(id="o1", state="good"))

        assert ledger.add(*a_holding_log()).added == 8
    engine.dispose()


def test_the_callers_connection_keeps_its_own_schema_and_search_path(postgres_url):
    engine = application_engine(postgres_url)
    with Ledger.open(engine, schema="Advice log") as ledger, engine.begin() as caller:
        search_path = caller.scalar(text("SHOW search_path"))

        ledger.within(caller).add(*a_holding_log())

        assert caller.scalar(text("SHOW search_path")) == search_path
        assert caller.get_execution_options().get("schema_translate_map") is None
        assert caller.scalar(text('SELECT count(*) FROM "Advice log".ledger_observations')) == 6
        assert caller.scalar(text("SELECT count(*) FROM ledger_observations")) == 0
    engine.dispose()


@pytest.mark.parametrize("begin", [Session, lambda engine: engine.connect()], ids=["session", "connection"])
def test_the_callers_later_statements_still_reach_the_schema_that_they_name(postgres_url, begin):
    orders = Table("orders", MetaData(), Column("id", Integer))
    for_tenant = orders.insert().values(id=1).execution_options(schema_translate_map={None: "tenant"})
    engine = application_engine(postgres_url)
    with Ledger.open(engine) as ledger, begin(engine) as caller:
        caller.execute(
            text("CREATE TABLE orders (id int); CREATE SCHEMA tenant CREATE TABLE orders (id int)")
        )

        ledger.within(caller).add(an_observation())
        caller.execute(for_tenant)

        assert caller.scalar(text("SELECT count(*) FROM tenant.orders")) == 1
    engine.dispose()


@pytest.mark.parametrize("options", [{"stream_results": True}, {"yield_per": 10}])
def test_an_engine_that_streams_its_results_is_used_and_goes_on_streaming(postgres_url, options):
    engine = application_engine(postgres_url, execution_options=options)
    with Ledger.open(engine) as ledger, engine.begin() as caller:
        assert ledger.add(an_observation(id="a")).added == 1
        assert ledger.within(caller).add(an_observation(id="b")).added == 1
        assert caller.get_execution_options() == options
    engine.dispose()


def test_sqlalchemy_still_keeps_a_connections_options_where_we_set_them(sqlite_url):
    """Run this before raising the cap on SQLAlchemy's version: the attribute is private."""
    engine = application_engine(sqlite_url, execution_options={"yield_per": 10, "tenant": "a"})
    with engine.connect() as connection:
        set_our_options(connection, {None: "main"})

        used = connection.execute(text("SELECT 1")).context.execution_options

    assert (used["tenant"], used["schema_translate_map"][None], used.get("yield_per")) == ("a", "main", None)
    engine.dispose()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("pool", [QueuePool, SingletonThreadPool, StaticPool])
def test_a_fork_leaves_the_applications_open_transaction_alone(sqlite_url, pool):
    engine = application_engine(sqlite_url, poolclass=pool)
    ledger = Ledger.open(engine)
    with engine.begin() as caller:
        ledger.within(caller).add(an_observation(id="a"))
        child = multiprocessing.get_context("fork").Process()
        child.start()
        child.join()

    assert ledger.add(an_observation(id="a")).duplicates == 1
    engine.dispose()


def test_a_lock_that_the_caller_will_not_wait_for_is_a_busy_error(postgres_url):
    engine = application_engine(postgres_url)
    with Ledger.open(engine) as ledger, engine.connect() as first, engine.connect() as second:
        ledger.within(first).add(an_observation())
        second.execute(text("SET LOCAL lock_timeout = '20ms'"))

        with pytest.raises(BusyError):
            ledger.within(second).add(an_observation())

        assert ledger.within(second).add(an_observation(subject_id="other")).added == 1
    engine.dispose()


def test_within_takes_only_a_session_or_a_connection(ledger, theirs):
    with pytest.raises(InvalidValueError, match="Session or a Connection, not Engine"):
        ledger.within(theirs)


def test_a_closed_connection_or_an_unbound_session_is_a_clear_error(ledger, theirs):
    closed = theirs.connect()
    closed.close()

    for caller in (closed, Session()):
        with pytest.raises(InvalidValueError, match="open Connection, or a Session with one bind"):
            ledger.within(caller).add(an_observation())
