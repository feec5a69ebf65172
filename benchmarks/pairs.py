"""Divergence, calibration and accuracy against bare SQL aggregates: python -m benchmarks.pairs [PAIRS]"""

import csv
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.store.db.engines import make_engine
from benchmarks.timing import in_a_new_process, median_seconds
from tests.support import postgres

ROUNDS = 5
CALLS = ("approve", "review", "escalate", "decline")
HEADER = "id,engine_judgment,human_judgment,later_outcome,group,source,confidence,judged_at"

# The least that answers each question: no examples, table, scores, skips or retractions.
BARE_DIVERGENCE = """
    SELECT "group", count(*),
        count(*) FILTER (WHERE engine_judgment <> human_judgment),
        count(*) FILTER (WHERE engine_judgment <> human_judgment AND later_outcome = engine_judgment),
        count(*) FILTER (WHERE engine_judgment <> human_judgment AND later_outcome = human_judgment)
    FROM ledger_pairs GROUP BY 1
"""
BARE_CALIBRATION = """
    SELECT source, "group", {bin}, count(*), count(*) FILTER (WHERE engine_judgment = human_judgment),
        sum(confidence)
    FROM ledger_pairs GROUP BY 1, 2, 3
"""
BARE_SOURCES = "SELECT source, count(*) FROM ledger_pairs GROUP BY source"
BARE_BIN = {"postgresql": "floor(confidence * 10)", "sqlite": "CAST(confidence * 10 AS INTEGER)"}
COMPARISONS = (
    ("divergence", "bare divergence"),
    ("calibration", "bare calibration"),
    ("calibration", "bare by source"),
    ("equal-count calibration", "bare by source"),
    ("accuracy", "bare by source"),
    ("accuracy by day", "bare by source"),
    ("accuracy of outcomes", "bare by source"),
)


def write_pairs(path, count):
    """Ten groups, five sources and four judgments. One pair in eight differs, and half have an outcome."""
    draw, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(HEADER.split(","))
        for number in range(count):
            confidence, engine = round(1 - 0.7 * draw.random() ** 3, 6), draw.choice(CALLS)
            human = engine if draw.random() < confidence else draw.choice(CALLS)
            outcome = draw.choice((engine, human, draw.choice(CALLS))) if draw.random() < 0.5 else ""
            names = f"group-{draw.randrange(10)}", f"source-{draw.randrange(5)}"
            judged_at = (start + timedelta(seconds=number)).isoformat()
            writer.writerow((f"pair-{number:08}", engine, human, outcome, *names, confidence, judged_at))


def measure(url, path, count):
    engine = make_engine(url)
    dialect = engine.dialect.name
    with Ledger.open(url) as ledger, engine.execution_options(isolation_level="AUTOCOMMIT").connect() as bare:
        ledger.import_files(path)
        # With no retraction at all, a planner could skip looking for them.
        for number in range(0, count, 1000):
            ledger.retract("pair", f"pair-{number:08}", reason="benchmark")
        bare.exec_driver_sql("VACUUM ANALYZE" if dialect == "postgresql" else "ANALYZE")
        bare_calibration = BARE_CALIBRATION.format(bin=BARE_BIN[dialect])
        sides = {
            "bare divergence": lambda: bare.exec_driver_sql(BARE_DIVERGENCE).all(),
            "divergence": ledger.divergence,
            "bare calibration": lambda: run_well_planned(bare, bare_calibration),
            "calibration": ledger.calibration,
            "equal-count calibration": lambda: ledger.calibration({"binning": "equal-count"}),
            "bare by source": lambda: bare.exec_driver_sql(BARE_SOURCES).all(),
            "accuracy": ledger.accuracy,
            "accuracy of outcomes": lambda: ledger.accuracy(label="outcome"),
            "accuracy by day": lambda: ledger.accuracy(every="day"),
        }
        median_seconds(sides, rounds=1)  # to warm up
        seconds = median_seconds(sides, rounds=ROUNDS)
    engine.dispose()
    for ours, theirs in COMPARISONS:
        times = f"{ours:<24}{seconds[ours]:5.2f} s  {theirs:<17}{seconds[theirs]:5.2f} s"
        print(f"{dialect:<11}{times}  ratio {seconds[ours] / seconds[theirs]:.2f}")


def run_well_planned(connection, query):
    """Left alone, PostgreSQL sorts the table to group by a computed bin, which would flatter the ledger."""
    if connection.dialect.name != "postgresql":
        return connection.exec_driver_sql(query).all()
    connection.exec_driver_sql("SET enable_sort = off; SET jit = off")
    rows = connection.exec_driver_sql(query).all()
    connection.exec_driver_sql("RESET enable_sort; RESET jit")
    return rows


def calibrate_small_groups(url):
    draw, start = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    pairs = (
        JudgmentPair(
            id=str(number),
            source=f"source-{draw.randrange(100)}",
            engine_judgment=CALLS[0],
            human_judgment=draw.choice(CALLS),
            confidence=draw.random(),
            judged_at=start + timedelta(days=draw.randrange(730)),
        )
        for number in range(20_000)
    )
    with Ledger.open(url) as ledger:
        ledger.add(*pairs)
        started = time.perf_counter()
        groups = ledger.calibration(by="source", every="day").groups
        return time.perf_counter() - started, len(groups)


def main(count=1_000_000):
    print(f"{count:,} pairs. Targets on PostgreSQL: divergence 2, calibration 3; against bare by source, 5.")
    with tempfile.TemporaryDirectory() as folder, postgres.find_server() as server:
        path = Path(folder) / "pairs.csv"
        write_pairs(path, count)
        if server is None:
            print("No PostgreSQL was found, so only SQLite is measured.")
        else:
            with postgres.scratch_database(server) as url:
                measure(url, path, count)
        measure(f"sqlite:///{folder}/ledger.db", path, count)
        (took, groups), peak = in_a_new_process(calibrate_small_groups, f"sqlite:///{folder}/small.db")
        print(
            f"Calibration by source and day, {groups:,} groups of 20,000 pairs: {took:.1f} s, {peak:.0f} MB"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
