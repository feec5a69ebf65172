"""Bulk work on PostgreSQL does not go by statistics that were taken while the tables looked empty."""

import psycopg
import pytest

from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.files import write_rows

COUNT = 600
LOG = {
    "recommendations": [a_recommendation(id=f"r{n}", subject_id=f"s{n}") for n in range(COUNT)],
    "decisions": [a_decision(id=f"d{n}", recommendation_id=f"r{n}") for n in range(COUNT)],
    "observations": [an_observation(id="o", subject_id=f"s{n}") for n in range(COUNT)],
}
RECORDS = [record for records in LOG.values() for record in records]


@pytest.fixture
def url(postgres_url):
    return postgres_url


@pytest.fixture(autouse=True)
def _after_a_failed_first_load(ledger, engine):
    with engine.connect() as connection:
        for table in (*LOG, "recommendation_heads", "heads", "series"):  # or it races with the tests
            connection.exec_driver_sql(f"ALTER TABLE ledger_{table} SET (autovacuum_enabled = off)")
        connection.commit()
        ledger.within(connection).add(*RECORDS)
        connection.rollback()
        connection.exec_driver_sql("ANALYZE")
        connection.commit()


def believed_rows(url, *tables):
    with psycopg.connect(url) as connection:
        query = "SELECT reltuples FROM pg_class WHERE relname = %s"
        return {name: connection.execute(query, [f"ledger_{name}"]).fetchone()[0] for name in tables}


def test_an_import_tells_the_planner_of_its_rows(ledger, url, tmp_path):
    tables = (*LOG, "recommendation_heads", "heads", "series")
    for kind, records in LOG.items():
        write_rows(tmp_path / f"{kind}.csv", [record.to_dict() for record in records])
    assert believed_rows(url, *tables) == dict.fromkeys(tables, 0)

    ledger.import_files(tmp_path)

    assert believed_rows(url, *tables) == dict.fromkeys(tables, COUNT)


def test_a_large_regrade_does_so_too_but_a_dry_run_changes_nothing(ledger, url):
    ledger.add(*RECORDS)

    ledger.regrade(dry_run=True)
    assert believed_rows(url, "heads") == {"heads": 0}

    ledger.regrade()
    assert believed_rows(url, "heads", "series") == {"heads": COUNT, "series": COUNT}


def test_statistics_are_refreshed_when_a_table_has_doubled_and_no_sooner(ledger, url, tmp_path):
    believed = []
    for start, end in ((0, 2000), (2000, 2600), (2600, 5000)):
        rows = [an_observation(id=f"o{number}").to_dict() for number in range(start, end)]
        ledger.import_files(write_rows(tmp_path / "observations.csv", rows))
        believed += believed_rows(url, "observations").values()

    assert believed == [2000, 2000, 5000]


def test_erasing_many_readings_does_not_go_by_old_statistics(ledger, url):
    ledger.add(*[an_observation()] * 2500)

    ledger.erase("s", reason="asked")

    assert believed_rows(url, "observations") == {"observations": 2500}
