"""Ten times the job may cost at most 12 times as much: python -m benchmarks.growth [SHAPE...]

A shape fills a ledger at a scale of 1 or 10, and returns the work to time on it.
"""

import sys
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

from advice_ledger import Decision, Ledger, Observation, Recommendation
from benchmarks.timing import median_seconds
from tests.support import postgres
from tests.support.serving import client_for

TARGET = 12
START = datetime(2026, 1, 1, tzinfo=UTC)


def readings(numbers, subject_id="pump"):
    return [
        Observation(
            subject_id=subject_id,
            check_key="vibration",
            observed_at=START + timedelta(minutes=number),
            state="good" if number % 7 else "bad",
            exposed=True,
        )
        for number in numbers
    ]


def decided(number, minutes, subject_id="pump", source=None):
    status = "adopted" if number % 2 else "dismissed"
    return (
        Recommendation(id=f"r{number}", subject_id=subject_id, check_key="vibration", source=source),
        Decision(
            id=f"d{number}",
            recommendation_id=f"r{number}",
            status=status,
            decided_at=START + timedelta(minutes=minutes),
        ),
    )


def snapshots(ledger, scale, get):
    """One decision, regraded after every 10 readings: 200 snapshots, then 2,000."""
    ledger.add(*decided(0, 5))
    for batch in range(200 * scale):
        ledger.add(*readings(range(10 * batch, 10 * batch + 10)))
        ledger.grade("d0")
    return {
        "history": partial(ledger.history, "d0"),
        "verify": ledger.verify,
        "its page": partial(get, "/decision?id=d0"),
        "its route": partial(get, "/api/v1/history/d0"),
    }


def one_series(ledger, scale, get):
    """50 decisions on one series of 20,000 readings, then 500 on 200,000."""
    for batch in range(scale):
        ledger.add(*readings(range(20_000 * batch, 20_000 * batch + 20_000)))
    ledger.add(*(record for number in range(50 * scale) for record in decided(number, 400 * number)))

    def regrade():
        ledger.add(*readings([1]))
        ledger.regrade()

    return {
        "regrade after one reading": regrade,
        "verify": ledger.verify,
        "effect": ledger.effect,
        "track_record": ledger.track_record,
    }


SHAPES = {shape.__name__: shape for shape in (snapshots, one_series)}


def measure(database, shape, urls):
    with ExitStack() as stack:
        work = []
        for scale, url in zip((1, 10), urls, strict=True):
            ledger = stack.enter_context(Ledger.open(url))
            ledger.upgrade()
            client = stack.enter_context(client_for(ledger))
            work.append(shape(ledger, scale, lambda path, client=client: client.get(path).raise_for_status()))
        for name in work[0]:
            small, large = median_seconds(dict(enumerate(each[name] for each in work)), rounds=5).values()
            verdict = "  over the target" if large > TARGET * small else ""
            print(
                f"{database:<12}{name:<32}{small:>8.3f} s{large:>8.3f} s{large / small:>7.1f}{verdict}",
                flush=True,
            )


def main(names):
    with postgres.find_server() as server:
        for shape in (SHAPES[name] for name in names or SHAPES):
            print(shape.__doc__)
            with postgres.scratch_database(server) as small, postgres.scratch_database(server) as large:
                measure("PostgreSQL", shape, (small, large))
            with tempfile.TemporaryDirectory() as folder:
                measure("SQLite", shape, [f"sqlite:///{folder}/{name}.db" for name in ("small", "large")])


if __name__ == "__main__":
    main(sys.argv[1:])
