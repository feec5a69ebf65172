"""The overview, `status`, /metrics and `refresh` on a large ledger: python -m benchmarks.alerts [DECISIONS]"""

import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import psycopg

from advice_ledger import Ledger
from advice_ledger.ledger import saved_answers
from advice_ledger.ledger.demo import fill_demo
from advice_ledger.ledger.metrics import Meter
from benchmarks.pages import fetch, print_row, write_log
from benchmarks.timing import median_seconds, seconds
from tests.support import postgres
from tests.support.serving import client_for

ROUNDS = 11


def settle(url):
    if not url.startswith("sqlite"):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # as autovacuum soon would


def fill(url, decisions):
    """The demo is refreshed, and what is added to it is not."""
    with Ledger.open(url) as ledger, tempfile.TemporaryDirectory() as folder:
        fill_demo(ledger)
        ledger.refresh()
        for delivery in write_log(Path(folder), decisions) if decisions else ():
            ledger.import_files(delivery)
    settle(url)


def time_refresh(ledger, url):
    def refresh():
        if errors := ledger.refresh().errors:
            sys.exit(f"refresh failed: {errors}")

    first = seconds(refresh)
    settle(url)
    again = median_seconds({"again": refresh}, rounds=5)["again"]
    print(f"{'':<34}{'First ms':>9}{'Again ms':>10}{'Ratio':>8}")
    print_row("refresh", first, again, target=0.1)


def time_first_visits(ledgers, *, minutes):
    """Each visit comes that long after a refresh, and finds no result in memory."""
    clocks = {}

    def on_its_clock(side):
        return Ledger(replace(ledgers[side]._context, now=lambda: clocks[side]))

    for side, ledger in ledgers.items():
        clocks[side] = ledger.status().answers_as_of + timedelta(minutes=minutes)
    clients = {side: client_for(on_its_clock(side)) for side in ledgers}

    def start(side):
        saved_answers._read.cache_clear()
        clients[side].app.state.meter = Meter()

    visits = {
        "Overview": lambda side: fetch(clients[side], "/"),
        "status": lambda side: clients[side].app.state.ledger.status(),
        "/metrics": lambda side: fetch(clients[side], "/metrics"),
    }
    for name, visit in visits.items():
        times = median_seconds(
            {side: partial(visit, side) for side in ledgers}, rounds=ROUNDS, before_each=start
        )
        print_row(f"{name}, {minutes} minutes on" if minutes else name, *times.values())


def measure(demo_url, large_url):
    with Ledger.open(demo_url) as demo, Ledger.open(large_url) as large:
        ledgers = {"demo": demo, "large": large}
        demo.refresh()
        time_refresh(large, large_url)
        print(f"{'First visit':<34}{'Demo ms':>9}{'Large ms':>10}{'Ratio':>8}")
        # `serve` confirms the saved answers all the time. After a scheduler, a reader looks for changes itself.
        for minutes in (0, 5):
            time_first_visits(ledgers, minutes=minutes)


def run(database, demo_url, large_url, decisions):
    print(f"{database}: the demo, and the same plus {decisions:,} decisions and {10 * decisions:,} readings")
    fill(demo_url, 0)
    fill(large_url, decisions)
    measure(demo_url, large_url)


def main(decisions=100_000):
    with postgres.find_server() as server:
        if server is None:
            sys.exit("This needs PostgreSQL: set ADVICE_LEDGER_TEST_URL, start Docker or install it.")
        with postgres.scratch_database(server) as demo_url, postgres.scratch_database(server) as large_url:
            run("PostgreSQL", demo_url, large_url, decisions)
    with tempfile.TemporaryDirectory() as folder:
        run("SQLite", f"sqlite:///{folder}/demo.db", f"sqlite:///{folder}/large.db", decisions)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
