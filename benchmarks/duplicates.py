"""A half-known file against a short and a long history: python -m benchmarks.duplicates [STORED] [ROUNDS]"""

import statistics
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from advice_ledger import Ledger
from benchmarks.timing import seconds
from tests.support import postgres

KNOWN = 10_000


def write(path, ids):
    rows = (f"{id_},subject-{number % 1000},check,2026-01-15,bad\n" for number, id_ in ids)
    path.write_text("id,subject_id,check_key,observed_at,state\n" + "".join(rows))
    return path


def send(ledger, path):
    imported = ledger.import_files(path)
    if (imported.added, imported.duplicates) != (KNOWN, KNOWN):
        raise SystemExit(f"wrong counts: {imported}")


def measure(urls, sizes, folder, rounds):
    """Return the median seconds for each size of history."""
    with ExitStack() as stack:
        ledgers = [stack.enter_context(Ledger.open(url)) for url in urls]
        for ledger, size in zip(ledgers, sizes, strict=True):
            ledger.import_files(write(folder / "old.csv", ((n, f"o{n}") for n in range(size))))
        times = []
        for turn in range(rounds):
            ids = ((n, id_) for n in range(KNOWN) for id_ in (f"o{n}", f"o{n}-{turn}"))
            path = write(folder / "new.csv", ids)
            times.append([seconds(partial(send, ledger, path)) for ledger in ledgers])
    return map(statistics.median, zip(*times, strict=True))


def main(stored=200_000, rounds=5):
    sizes = (stored // 10, stored)
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres.find_server() as server,
        postgres.scratch_database(server) as one,
        postgres.scratch_database(server) as other,
    ):
        databases = {"PostgreSQL": [one, other], "SQLite": [f"sqlite:///{folder}/{n}.db" for n in sizes]}
        for name, urls in databases.items():
            short, long = measure(urls, sizes, Path(folder), rounds)
            print(
                f"{name}: {short:.2f} s on {sizes[0]:,} rows, {long:.2f} s on {stored:,}: {long / short:.2f} times"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
