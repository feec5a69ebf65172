"""A first import fills its table and then builds the indexes, but only where nobody can be the worse for it."""

import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import make_url, text

from advice_ledger import ConflictError, Ledger
from advice_ledger.store.bulk import indexes
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.db import waits
from tests.support.builders import an_observation
from tests.support.sources import Plant

HEADER = "id,subject_id,check_key,observed_at,state\n"
DEFINITIONS = """
    SELECT CAST(indexrelid AS bigint), pg_get_indexdef(indexrelid) FROM pg_index
    WHERE CAST(CAST(indrelid AS regclass) AS text) LIKE 'ledger%'
    UNION ALL SELECT CAST(oid AS bigint), conname || pg_get_constraintdef(oid) FROM pg_constraint
    WHERE conname LIKE 'ledger%'
"""


@pytest.fixture
def url(postgres_url, monkeypatch):
    monkeypatch.setattr(indexes, "WORTHWHILE_ROWS", range(2, 100))
    Path("readings.csv").write_text(HEADER + "b,pump,leak,2026-02-01,bad\na,fan,leak,2026-02-01,good\n")
    return postgres_url


def definitions(engine):
    with engine.connect() as connection:
        return dict(connection.execute(text(DEFINITIONS)).all())


def stored(engine):
    with engine.connect() as connection:
        return connection.execute(text("SELECT subject_id, id, version FROM ledger_observations")).all()


def test_a_first_import_leaves_the_same_indexes_and_keys(ledger, engine):
    before = definitions(engine)

    ledger.import_files("readings.csv")

    after = definitions(engine)
    assert len(after.keys() - before.keys()) == 4  # two indexes, the key, and the retractions' foreign key
    assert sorted(after.values()) == sorted(before.values())
    assert stored(engine) == [("fan", "a", 1), ("pump", "b", 1)]


@pytest.mark.parametrize("keys", [{}, {"cursor": "id"}])
def test_a_first_sync_does_too_and_remembers_its_rows(ledger, engine, keys):
    (plant := Plant("sqlite:///plant.db")).inspect([1, 2, 3])
    before = definitions(engine)

    ledger.sync(path := plant.file(**keys))

    after = definitions(engine)
    assert len(after.keys() - before.keys()) == 6
    assert sorted(after.values()) == sorted(before.values())
    assert ledger.sync(path).duplicates == (1 if keys else 3)
    plant.run("DELETE FROM inspections WHERE id = 1")
    assert ledger.sync(path).retracted == 1


def test_on_citus_a_first_import_and_a_first_sync_still_work(url, citus_url):
    (plant := Plant("sqlite:///plant.db")).inspect([1, 2, 3])

    with Ledger.open(citus_url) as ledger:
        runs = [ledger.sync(plant.file()), ledger.import_files("readings.csv"), ledger.sync(plant.file())]

    assert [(each.added, each.duplicates) for each in runs] == [(3, 0), (2, 0), (0, 3)]


def test_a_repeated_id_is_still_a_duplicate_or_a_conflict(ledger, engine):
    before, first = definitions(engine), HEADER + "a,fan,leak,2026-02-01,good\na,fan,leak,2026-02-01,"
    Path("readings.csv").write_text(first + "bad\n")
    with pytest.raises(ConflictError, match="line 3"):
        ledger.import_files("readings.csv")
    Path("readings.csv").write_text(first + "good\n")

    assert ledger.import_files("readings.csv").duplicates == 1
    assert definitions(engine) == before


@pytest.mark.parametrize("case", ["not empty", "being read", "the caller's transaction"])
def test_the_indexes_stay_where_others_would_be_held_up(ledger, engine, case):
    before = definitions(engine)
    if case == "not empty":
        ledger.add(an_observation())
    with engine.begin() as connection:
        if case == "being read":
            connection.execute(text("SELECT * FROM ledger_observations"))
        importer = ledger.within(connection) if case == "the caller's transaction" else ledger

        assert importer.import_files("readings.csv").added == 2

    assert definitions(engine) == before


@pytest.mark.parametrize("grant", ["SELECT 1", "ALTER TABLE ledger_observations OWNER TO {role}"])
def test_the_indexes_stay_for_a_role_that_could_not_make_them_again(url, engine, grant):
    role, before = f"importer_{uuid.uuid4().hex}", definitions(engine)
    with engine.begin() as connection:
        connection.exec_driver_sql(
            f"CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}; "
            f"REVOKE CREATE ON SCHEMA public FROM PUBLIC; {grant.format(role=role)}"
        )
    try:
        with Ledger.open(make_url(url).set(username=role, password="x")) as ledger:
            assert ledger.import_files("readings.csv").added == 2
        assert definitions(engine) == before
    finally:
        with engine.begin() as connection:
            connection.exec_driver_sql(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


def test_an_import_that_is_killed_without_its_indexes_leaves_them_in_place(url, ledger, engine):
    before = definitions(engine)
    program = (
        "import os, sys, advice_ledger\n"
        "from advice_ledger.store.bulk import indexes, insert\n"
        "indexes.WORTHWHILE_ROWS = range(2, 100)\n"
        "insert._ranked_series = lambda: os.kill(os.getpid(), 9)\n"
        "advice_ledger.Ledger.open(sys.argv[1]).import_files('readings.csv')"
    )

    assert subprocess.run([sys.executable, "-c", program, url], check=False).returncode == -signal.SIGKILL

    assert (stored(engine), definitions(engine)) == ([], before)
    assert ledger.import_files("readings.csv").added == 2


def test_other_writers_wait_for_a_first_import_beyond_their_usual_patience(ledger, engine, monkeypatch):
    monkeypatch.setattr(waits, "POSTGRESQL_LOCK_SECONDS", 1.5)
    Path("observations.csv").write_text(HEADER + "c,mill,leak,2026-02-01,bad\n")
    drop, others = Stage.drop, []

    def be_slow_to_commit(stage):
        if not others:
            others.append(pool.submit(ledger.add, an_observation()))
            others.append(pool.submit(ledger.import_files, "observations.csv"))
            time.sleep(2.2)
            assert not any(each.done() for each in others)
        drop(stage)

    monkeypatch.setattr(Stage, "drop", be_slow_to_commit)
    with ThreadPoolExecutor(2) as pool:
        ledger.import_files("readings.csv")

    assert [each.result().added for each in others] == [1, 1]
    assert len(stored(engine)) == 4
