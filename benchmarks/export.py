"""Export and restore on PostgreSQL against bare COPY: python -m benchmarks.export [OBSERVATIONS] [ROUNDS]"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import psycopg

from advice_ledger import Ledger
from benchmarks.timing import in_a_new_process, seconds
from tests.support import postgres

FILL = """
    INSERT INTO ledger_observations
    SELECT 'subject-' || lpad((n / 100)::text, 6, '0'), 'check', 'reading-' || n, 1, 1,
        timestamptz '2026-01-01Z' + n * interval '1 second', CASE WHEN mod(n, 7) = 0 THEN 'bad' ELSE 'good' END,
        mod(n, 3) > 0, mod(n, 1000) / 10.0, NULL, now(), NULL
    FROM generate_series(1, %s) AS n
"""


def set_up(url):
    with Ledger.open(url) as ledger:
        ledger.upgrade()


def timed(method, url, folder):
    with Ledger.open(url) as ledger:
        return seconds(lambda: getattr(ledger, method)(folder))


def bare_out(url, path):
    query = "COPY ledger_observations TO STDOUT"
    with psycopg.connect(url) as connection, connection.cursor().copy(query) as copy, path.open("wb") as file:
        file.writelines(copy)


def bare_in(url, path):
    query = "COPY ledger_observations FROM STDIN"
    with psycopg.connect(url) as connection, connection.cursor().copy(query) as copy, path.open("rb") as file:
        shutil.copyfileobj(file, copy)


def one_round(server, source):
    """Yield each job's name, its seconds and peak memory, and the seconds of its bare rival."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, bare = Path(scratch, "export"), Path(scratch, "bare")
        rival = seconds(lambda: bare_out(source, bare))
        yield "export", *in_a_new_process(timed, "export", source, folder), rival
        with postgres.scratch_database(server) as url:
            set_up(url)
            rival = seconds(lambda: bare_in(url, bare))
        with postgres.scratch_database(server) as url:
            set_up(url)
            yield "restore", *in_a_new_process(timed, "restore", url, folder), rival


def main(count=1_000_000, rounds=3):
    figures = defaultdict(list)
    with postgres.find_server() as server, postgres.scratch_database(server) as source:
        set_up(source)
        with psycopg.connect(source, autocommit=True) as connection:
            connection.execute(FILL, [count])
            connection.execute("VACUUM ANALYZE ledger_observations")
        for _ in range(rounds):
            for name, *measured in one_round(server, source):
                figures[name].append(measured)
    for name, measured in figures.items():
        took, megabytes, rival = map(statistics.median, zip(*measured, strict=True))
        print(
            f"{name} of {count:,} rows: {took:.1f} s, {took / rival:.1f} times bare COPY, {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
