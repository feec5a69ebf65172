"""`effect` and `track-record`, counted afresh, against the bare SQL aggregate. Each decision has 100 readings.

python -m benchmarks.effect_speed [--decisions N] [--rounds N]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import psycopg

from advice_ledger import Ledger
from benchmarks.speed import report, rivals
from benchmarks.speed.data import CHECKS, write_log
from benchmarks.timing import median_seconds
from tests.support import postgres


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--decisions", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with postgres.find_server() as server, tempfile.TemporaryDirectory() as folder:
        if server is None:
            parser.exit(1, "No PostgreSQL was found: set ADVICE_LEDGER_TEST_URL or install it.\n")
        write_log(Path(folder), options.decisions)
        with postgres.scratch_database(server) as url:
            measure(url, folder, options.rounds)


def measure(url, folder, rounds):
    with Ledger.open(url) as ledger, psycopg.connect(url, autocommit=True) as bare:
        ledger.import_files(folder)
        print("Before any grade is saved")
        compare(ledger, bare, rounds)
        ledger.regrade()
        print("After a regrade")
        compare(ledger, bare, rounds)


def compare(ledger, bare, rounds):
    bare.execute("VACUUM ANALYZE")
    sides = {
        "bare": lambda: bare.execute(rivals.AGGREGATE).fetchall(),
        "effect": ledger.effect,
        "track-record": ledger.track_record,
        "one": partial(ledger.effect, groups=CHECKS[:1]),
    }
    times = median_seconds(sides, rounds=rounds)
    for name in ("effect", "track-record"):
        report.ratio(f"{name} / bare aggregate", times[name], times["bare"], at_most=3)
    report.ratio("effect for one check of four / for all", times["one"], times["effect"], at_most=0.4)


if __name__ == "__main__":
    main()
