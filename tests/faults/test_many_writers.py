from tests.faults.harness import check_promises, events_of, hearing_events, processes, query, sized
from tests.support.citus import CITUS_URL


def run_writers(url, count, steps):
    with processes(
        "tests.faults.writer", [(url, seed, steps, count * steps // 4) for seed in range(count)]
    ) as writers:
        return events_of(writers)


def test_sixteen_writers_lose_nothing_and_see_no_deadlock(url):
    with hearing_events(url):
        events = run_writers(url, 16, sized(quick=10, long=200))

    assert [event for event in events if "error" in event or event.get("failed_steps")] == []
    check_promises(url, events)
    if url.startswith("postgresql") and url != CITUS_URL:
        # Retries would hide a wrong lock order, at a second for each deadlock.
        counted = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
        assert query(url, counted) == [(0,)]


def test_processes_that_migrate_at_once_all_succeed(blank_url):
    events = run_writers(blank_url, sized(quick=2, long=8), 2)

    assert [event for event in events if "error" in event] == []
    check_promises(blank_url, events)
