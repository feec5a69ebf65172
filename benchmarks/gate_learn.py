"""`gate learn` against fetching its confidences and labels: python -m benchmarks.gate_learn [PAIRS]

It uses a scratch database on the PostgreSQL server that the tests use.
"""

import itertools
import random
import sys
import tempfile
from pathlib import Path

from sqlalchemy import select

from advice_ledger import Ledger
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.tables.records import pairs
from benchmarks.speed import report
from benchmarks.timing import median_seconds
from tests.support import postgres


def fill(ledger, count):
    dice, lines = random.Random(0), ["engine_judgment,human_judgment,confidence,source"]
    for _ in range(count):
        sure = dice.uniform(0.5, 1)
        lines.append(f"yes,{'yes' if dice.random() < sure else 'no'},{sure:.6f},model")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "pairs.csv")).write_text("\n".join(lines))
        ledger.import_files(path)
    ledger.gate.save_threshold("p")


def compare(url, count):
    engine, risks = make_engine(url), itertools.count(0.1, 0.001)  # another risk makes each a new attempt
    with Ledger.open(url) as ledger, engine.connect() as connection:
        fill(ledger, count)
        query = select(*pairs.c["confidence", "engine_judgment", "human_judgment"]).filter_by(source="model")
        sides = {
            "learn": lambda: ledger.gate.learn("p", next(risks), source="model"),
            "fetch": lambda: connection.execute(query).all(),
        }
        report.ratio(
            f"gate learn on {count:,} pairs / fetching them",
            *median_seconds(sides, rounds=5).values(),
            at_most=3,
        )
    engine.dispose()


def main():
    with postgres.find_server() as server, postgres.scratch_database(server) as url:
        compare(url, int(sys.argv[1]) if sys.argv[1:] else 200_000)


if __name__ == "__main__":
    main()
