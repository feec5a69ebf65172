"""Imports against loading a bare table and then indexing it, and a sync against the first import.

To run only this part: python -m benchmarks.speed.imports
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg

from advice_ledger import Ledger
from benchmarks.speed import jobs, report, rivals
from benchmarks.speed.data import write_log
from benchmarks.timing import in_a_new_process, seconds
from tests.support import postgres

# One row in a hundred, since ids end in a running number.
EDIT = "UPDATE bare SET state = CASE state WHEN 'bad' THEN 'good' ELSE 'bad' END WHERE id LIKE '%00'"


def on_postgresql(url, folder):
    """Leaves the observations in the ledger and in the table `bare`. Returns the first import's time."""
    with psycopg.connect(url, autocommit=True) as bare:

        def settle():
            bare.execute("VACUUM ANALYZE")  # or autovacuum would do it during the next job
            bare.execute("CHECKPOINT")

        rivals.make_bare_table(bare, indexed=False)
        settle()
        rival = seconds(lambda: rivals.copy_then_index(bare, folder / "observations.csv"))
        first = _import_twice(url, folder, settle, "COPY, then indexes", rival, at_most=2.5)
        with postgres.scratch_database(url) as mirror, psycopg.connect(mirror, autocommit=True) as other:
            _sync_twice(
                mirror, url, first, lambda: (bare.execute(EDIT), other.execute("VACUUM ANALYZE"), settle())
            )
    return first


def on_sqlite(url, folder):
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        rivals.make_bare_sqlite_table(bare)
        rival = seconds(lambda: rivals.executemany_then_index(bare, folder / "observations.csv"))
        first = _import_twice(url, folder, lambda: None, "executemany, then indexes", rival, at_most=2)
        _sync_twice(
            f"sqlite:///{folder}/mirror.db", f"sqlite:///{folder}/bare.db", first, lambda: bare.execute(EDIT)
        )


def _import_twice(url, folder, settle, rival_name, rival, *, at_most):
    settle()
    first, megabytes = in_a_new_process(jobs.import_observations, url, folder)
    report.ratio(f"first import / {rival_name}", first, rival, at_most=at_most)
    report.memory("memory of import", megabytes)
    settle()
    again, _ = in_a_new_process(jobs.import_observations, url, folder)
    report.ratio("the same file again / first import", again, first, at_most=0.5)
    return first


def _sync_twice(url, source, first_import, edit):
    (took, _), megabytes = in_a_new_process(jobs.sync, url, source)
    report.ratio("first sync / first import", took, first_import)
    report.memory("memory of first sync", megabytes)
    edit()
    (took, synced), megabytes = in_a_new_process(jobs.sync, url, source)
    if synced["corrected"] * 99 != synced["duplicates"]:
        raise RuntimeError(f"the sync should have corrected 1 % of the rows: {synced}")
    report.ratio("full sync with 1 % edited / first import", took, first_import, at_most=1)
    report.memory("memory of sync", megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=10_000, help="100 readings each")
    parser.add_argument("--skip", choices=["postgresql", "sqlite"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_log(folder := Path(name), options.decisions)
        if options.skip != "sqlite":
            print("SQLite")
            on_sqlite(_with_advice(f"sqlite:///{folder}/ledger.db", folder), folder)
        if options.skip != "postgresql":
            print("PostgreSQL")
            with postgres.find_server() as server, postgres.scratch_database(server) as url:
                on_postgresql(_with_advice(url, folder), folder)


def _with_advice(url, folder):
    with Ledger.open(url) as ledger:
        ledger.import_files(folder / "recommendations.csv", folder / "decisions.csv")
    return url


if __name__ == "__main__":
    main()
