import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg

from advice_ledger import Ledger
from benchmarks import pairs
from benchmarks.speed import local, on_postgresql, on_sqlite, report
from benchmarks.speed.data import READINGS_PER_DECISION, write_log
from benchmarks.speed.single_calls import ROUNDS, SingleCalls
from benchmarks.timing import median_seconds
from tests.support import postgres


def main():
    parser = argparse.ArgumentParser(description="Measure the ledger against the bare database.")
    parser.add_argument(
        "--decisions", type=int, nargs="+", default=[10_000, 100_000], help="100 readings each"
    )
    parser.add_argument("--skip", nargs="+", default=[], choices=["pandas", "sqlite", "pairs"])
    options = parser.parse_args()
    local.measure()
    with ExitStack() as stack:
        server = stack.enter_context(postgres.find_server())
        if server is None:
            parser.exit(1, "No PostgreSQL was found: set ADVICE_LEDGER_TEST_URL or install it.\n")
        urls = {size: stack.enter_context(postgres.scratch_database(server)) for size in options.decisions}
        for decisions, url in urls.items():
            _measure_size(url, decisions, options.skip)
        _measure_single_calls(stack, urls)
    if "pairs" not in options.skip:
        pairs.main()


def _measure_size(url, decisions, skip):
    size = f"{decisions * READINGS_PER_DECISION:,} observations and {decisions:,} decisions"
    with tempfile.TemporaryDirectory() as name:
        write_log(Path(name), decisions)
        print(f"PostgreSQL, {size}")
        on_postgresql.measure(url, Path(name), decisions, with_pandas="pandas" not in skip)
        if "sqlite" not in skip:
            print(f"SQLite, {size}")
            on_sqlite.measure(Path(name), decisions)


def _measure_single_calls(stack, urls):
    """Every size takes its turn in each round, so that they can be compared."""
    sides = {}
    for size, url in urls.items():
        calls = SingleCalls(
            stack.enter_context(Ledger.open(url)), size, stack.enter_context(psycopg.connect(url))
        )
        sides |= {(size, name): side for name, side in calls.sides().items()}
    times = median_seconds(sides, rounds=ROUNDS)
    smallest = min(urls)
    for size in urls:
        print(f"PostgreSQL, single calls beside {size:,} decisions")
        insert, select = times[size, "bare insert"], times[size, "bare select"]
        for name, rival, theirs in (
            ("add", "bare insert", insert),
            ("grade, unchanged", "bare select", select),
            ("grade, saving a snapshot", "bare select and insert", select + insert),
        ):
            report.ratio(f"{name} / {rival}", times[size, name], theirs, at_most=4)
            if size != smallest:
                report.ratio(
                    f"{name} / at {smallest:,}", times[size, name], times[smallest, name], at_most=1.3
                )


if __name__ == "__main__":
    main()
