"""Imports against loading a bare table and then indexing it, and syncs against that and each other.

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

COLUMNS = "id, subject_id, check_key, observed_at, state, exposed"
FLIP = "state = CASE state WHEN 'bad' THEN 'good' ELSE 'bad' END"


def on_postgresql(url, folder):
    """Leaves the observations in the ledger and in the table `bare`. Returns the first import's time."""
    with psycopg.connect(url, autocommit=True) as bare:

        def settle():
            bare.execute("VACUUM ANALYZE")  # or autovacuum would do it during the next job
            bare.execute("CHECKPOINT")

        rivals.make_bare_table(bare, indexed=False)
        settle()
        rival = seconds(lambda: rivals.copy_then_index(bare, folder / "observations.csv"))
        first = _import_twice(url, folder, settle, "COPY, then indexes", rival, at_most=1.8)
        with postgres.scratch_database(url) as mirror, psycopg.connect(mirror, autocommit=True) as other:

            def edit(statement):
                bare.execute(statement)
                other.execute("VACUUM ANALYZE")
                settle()

            _sync_twice(mirror, url, edit, first, "COPY, then indexes", rival, at_most=2.5)
            _follow_a_cursor(mirror, url, edit)
    return first


def on_sqlite(url, folder):
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        rivals.make_bare_sqlite_table(bare)
        rival = seconds(lambda: rivals.executemany_then_index(bare, folder / "observations.csv"))
        first = _import_twice(url, folder, lambda: None, "executemany, then indexes", rival, at_most=2)
        mirror, source = f"sqlite:///{folder}/mirror.db", f"sqlite:///{folder}/bare.db"
        _sync_twice(mirror, source, bare.execute, first, "executemany, then indexes", rival, at_most=None)
        _follow_a_cursor(mirror, source, bare.execute)


def _import_twice(url, folder, settle, rival_name, rival, *, at_most):
    settle()
    first, megabytes = in_a_new_process(jobs.import_observations, url, folder)
    report.ratio(f"first import / {rival_name}", first, rival, at_most=at_most)
    report.memory("memory of import", megabytes)
    settle()
    again, _ = in_a_new_process(jobs.import_observations, url, folder)
    report.ratio("the same file again / first import", again, first, at_most=0.5)
    return first


def _sync_twice(url, source, edit, first_import, rival_name, rival, *, at_most):
    keys = {"query": f"SELECT {COLUMNS} FROM bare"}
    (took, _), megabytes = in_a_new_process(jobs.sync, url, source, keys)
    report.ratio(f"first sync / {rival_name}", took, rival, at_most=at_most)
    report.memory("memory of first sync", megabytes)
    edit(f"UPDATE bare SET {FLIP} WHERE id LIKE '%00'")  # ids end in a running number
    (took, synced), megabytes = in_a_new_process(jobs.sync, url, source, keys)
    if synced["corrected"] * 99 != synced["duplicates"]:
        raise RuntimeError(f"the sync should have corrected 1 % of the rows: {synced}")
    report.ratio("full sync with 1 % edited / first import", took, first_import, at_most=1)
    report.memory("memory of sync", megabytes)


def _follow_a_cursor(url, source, edit):
    """The cursor's column has no index, since a run checks every row at the source anyway."""
    edit(f"CREATE TABLE tracked AS SELECT {COLUMNS}, row_number() OVER () AS edited FROM bare")
    keys, times = {"query": "SELECT * FROM tracked", "cursor": "edited"}, []
    (_, first), _ = in_a_new_process(jobs.sync, url, source, keys)
    for full in (False, True):
        edit(f"UPDATE tracked SET {FLIP}, edited = edited + {first['duplicates']} WHERE id LIKE '%000'")
        (took, synced), _ = in_a_new_process(jobs.sync, url, source, keys, full)
        if synced["corrected"] * 1000 != first["duplicates"]:
            raise RuntimeError(f"the sync should have corrected 0.1 % of the rows: {synced}")
        times.append(took)
    edit("DROP TABLE tracked")
    report.ratio("a cursor's run with 0.1 % edited / a full one", *times, at_most=0.2)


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
