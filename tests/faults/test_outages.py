import json
import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psycopg
import pytest
from sqlalchemy import create_engine, event

from advice_ledger import BusyError, Ledger, LedgerError
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.db.urls import parse_url
from tests.faults.harness import (
    LONG,
    check_grades,
    check_promises,
    hearing_events,
    processes,
    query,
    sized,
    wait_until,
)
from tests.support import postgres
from tests.support.builders import a_holding_log, an_observation, counts_of

THE_OTHERS = (
    "FROM pg_stat_activity "
    "WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
)
DROP_THE_OTHERS = "SELECT pg_terminate_backend(pid, 5000) " + THE_OTHERS
A_BREAK_AND_A_CHANGE = (
    "SELECT 1 FROM ledger_gate_alarms, ledger_answer_history WHERE finding <> previous_finding"
)


def under_load(url, fault, times):
    with hearing_events(url):
        strike(url, fault, times)


def strike(url, fault, times):
    """Run writers until the fault has struck so many times, with new writes before and after each.

    A long run goes on until there have been events to lose.
    """
    events = []

    def listen(writer):
        for line in writer.stdout:
            events.append(json.loads(line))

    def wait_for(key):
        heard = len(events)
        wait_until(lambda: any(key in event for event in events[heard:]))

    endless = [(url, seed, 10**9, 100_000) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool, processes("tests.faults.writer", endless) as writers:
        listeners = [pool.submit(listen, writer) for writer in writers]
        for struck in range(1, 20 * times):
            wait_for("batch")
            fault(wait_for)
            if struck >= times and (not LONG or query(url, A_BREAK_AND_A_CHANGE)):
                break
        wait_for("batch")
        for writer in writers:
            writer.kill()
        for listener in listeners:
            listener.result()
    assert {event["error"] for event in events if "error" in event} <= {"database_unreachable"}, events
    wait_until(lambda: not query(url, "SELECT 1 " + THE_OTHERS))  # a last commit may still be under way
    check_promises(url, events)


def test_a_server_stopped_in_immediate_mode_keeps_every_acknowledged_write(local_binaries):
    with postgres.Cluster(local_binaries) as cluster:

        def crash(wait_for):
            cluster.stop("immediate")
            wait_for("error")
            cluster.start()

        under_load(cluster.url, crash, sized(quick=1, long=15))


def test_dropped_connections_lose_nothing(postgres_url):
    under_load(postgres_url, lambda _: query(postgres_url, DROP_THE_OTHERS), sized(quick=2, long=30))


def test_a_connection_that_died_in_the_pool_is_replaced_unnoticed(postgres_url):
    with Ledger.open(postgres_url) as ledger:
        for call in (
            lambda: ledger.add(*a_holding_log()),
            lambda: ledger.add(an_observation()),
            ledger.regrade,
            ledger.verify,
        ):
            call()
            query(postgres_url, DROP_THE_OTHERS)

        assert counts_of(ledger.grade("d1")) == ("holding", 4, 4, 1, 3)


@pytest.mark.parametrize("make", [make_engine, create_engine])
def test_a_socket_that_closes_before_psycopg_calls_it_broken_is_a_lost_connection(postgres_url, make, caplog):
    engine, faults = make(parse_url(postgres_url)), [psycopg.OperationalError("connection socket closed")]

    def hang_up(cursor, *_):
        """As when a crash lands between sending a statement and reading its answer, which is rare."""
        if faults:
            cursor.connection.pgconn.send_query(b"SELECT 1")
            raise faults.pop()

    with Ledger.open(engine) as ledger:
        ledger.add(*a_holding_log())
        event.listen(engine, "do_execute", hang_up)

        assert (ledger.add(an_observation()).added, faults) == (1, [])
    engine.dispose()
    if make is make_engine:  # an application's pool logs as it likes
        assert caplog.text == ""


def test_a_full_disk_on_sqlite_is_a_clear_error_and_nothing_is_half_written(sqlite_url):
    engine = make_engine(sqlite_url)
    # SQLite then reports SQLITE_FULL as soon as the file has to grow.
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1"))
    with Ledger.open(engine) as ledger:
        ledger.add(*a_holding_log())

        with pytest.raises(LedgerError, match="disk is full"):
            ledger.add(*(an_observation() for _ in range(500)))

        assert counts_of(ledger.grade("d1")) == ("holding", 3, 3, 1, 3)
    engine.dispose()
    check_grades(sqlite_url)


def test_an_import_that_the_disk_refuses_exits_1_and_can_be_run_again(sqlite_url, tmp_path):
    rows = (f"{n},s,c,2026-01-01,bad\n" for n in range(8000))
    (tmp_path / "observations.csv").write_text("id,subject_id,check_key,observed_at,state\n" + "".join(rows))
    command = [sys.executable, "-m", "advice_ledger", "--db", sqlite_url, "import", "observations.csv"]
    small_disk = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500_000, 500_000))

    failed = subprocess.run(command, preexec_fn=small_disk, capture_output=True, text=True, check=False)

    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1), failed.stderr
    assert "disk" in failed.stderr
    with Ledger.open(sqlite_url) as ledger:
        assert ledger.import_files(tmp_path / "observations.csv").added == 8000


def test_a_wait_for_sqlites_lock_hears_signals_and_otherwise_ends_in_a_busy_error(sqlite_url):
    with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with Ledger.open(f"{sqlite_url}?timeout=0") as impatient, pytest.raises(BusyError):
            impatient.add(an_observation())

        # The write gets the lock only if this handler runs while it waits, as Ctrl-C's must.
        previous = signal.signal(signal.SIGALRM, lambda *_: holder.rollback())
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            with Ledger.open(f"{sqlite_url}?timeout=20") as patient:
                assert patient.add(an_observation()).added == 1
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
