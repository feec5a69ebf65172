"""What must hold on a cluster. The other database tests also run there when its URL is set."""

import psycopg
import pytest
from sqlalchemy import event

from advice_ledger import Ledger, LedgerError
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.tables.records import observation_retractions, observations, series
from tests.support import citus
from tests.support.builders import a_holding_log, counts_of

BIG_TABLES = (observations, observation_retractions, series)


@pytest.mark.parametrize("table", BIG_TABLES, ids=lambda table: table.name)
def test_a_big_table_is_keyed_by_subject_and_tied_to_no_small_one(table):
    assert all(key.columns[0].name == "subject_id" for key in (table.primary_key, *table.indexes))
    assert all(key.referred_table in BIG_TABLES for key in table.foreign_key_constraints)


def test_distributing_without_citus_says_what_is_missing(postgres_url, sqlite_url):
    for url in (postgres_url, sqlite_url):
        with Ledger.open(url) as ledger, pytest.raises(LedgerError, match="Citus extension"):
            ledger.distribute()


def plan_of(url, call, marker):
    """Return the plan of the first statement with `marker` in it that the call sends."""
    engine, sent = make_engine(url), []
    event.listen(engine, "before_cursor_execute", lambda *arguments: sent.append(arguments[2:4]))
    with Ledger.open(engine) as ledger:
        ledger.add(*a_holding_log())
        call(ledger)
    engine.dispose()
    statement, parameters = next(each for each in sent if marker in each[0])
    with psycopg.connect(url) as connection:
        return "\n".join(line for (line,) in connection.execute(f"EXPLAIN {statement}", parameters))


def test_one_decisions_readings_come_from_one_shard(citus_url):
    plan = plan_of(citus_url, lambda ledger: ledger.grade("d1"), "ORDER BY ledger_observations.observed_at")

    assert "Task Count: 1\n" in plan


def test_regrade_counts_on_the_workers(citus_url):
    on_the_coordinator, _, on_a_worker = plan_of(citus_url, Ledger.regrade, "FILTER").rpartition("Node: host")

    assert "Task Count: 4\n" in on_the_coordinator
    assert "Aggregate" in on_a_worker
    assert "Aggregate" not in on_the_coordinator


def test_a_ledger_keeps_its_rows_when_distributed_and_others_lose_the_right_to_change_them(citus_url):
    citus.drop()
    with Ledger.open(citus_url) as ledger, psycopg.connect(citus_url, autocommit=True) as owner:
        ledger.add(*a_holding_log())
        ledger.retract("observation", "o1", reason="wrong")
        ledger.regrade()
        owner.execute("GRANT ALL ON ledger_observations TO PUBLIC")

        assert (ledger.distribute(shard_count=4), ledger.distribute()) == (True, False)

        assert counts_of(ledger.grade("d1")) == ("refused", 2, 2, 1, 3)
        assert ledger.verify().ok
        may = "SELECT has_table_privilege('public', 'ledger_observations', %s)"
        assert [owner.execute(may, [what]).fetchone()[0] for what in ("INSERT", "UPDATE", "DELETE")] == [
            True,
            False,
            False,
        ]
