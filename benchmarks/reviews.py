"""The review queue in a small and a large ledger, and what its indexes cost: python -m benchmarks.reviews [N]"""

import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from advice_ledger import JudgmentPair, Ledger, Recommendation
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.tables import metadata
from benchmarks.timing import median_seconds
from tests.support import postgres

CALLS = {
    "queue": lambda reviews: reviews.queue(),
    "counts": lambda reviews: reviews.counts(),
    "change_token": lambda reviews: reviews.change_token(),
}
INDEXES = [
    each.name for table in metadata.sorted_tables for each in table.indexes if "recorded_at" in each.name
]


@contextmanager
def new_ledger(server):
    with ExitStack() as stack:
        if server is None:
            url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/ledger.db"
        else:
            url = stack.enter_context(postgres.scratch_database(server))
        ledger = stack.enter_context(Ledger.open(url))
        ledger.upgrade()
        yield ledger, url


def run_sql(url, *statements):
    engine = make_engine(url)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()


def write_decided(folder, count):
    folder.mkdir()
    (folder / "recommendations.csv").write_text(
        "id,subject_id,check_key\n" + "".join(f"r{n},s{n},c\n" for n in range(count))
    )
    (folder / "decisions.csv").write_text(
        "id,recommendation_id,status,decided_at\n"
        + "".join(f"d{n},r{n},adopted,2026-02-01\n" for n in range(count))
    )
    return folder


def settle_pairs(url, count):
    """Add pairs that waited once and were then judged. They sort before those that still wait."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    at = "'2026-01-01T00:00:00.000000Z'"
    pairs = "INSERT INTO ledger_pairs (id, revision, human_judgment, auto_accepted, recorded_at)"
    run_sql(
        url,
        f"{numbers} {pairs} SELECT 'p' || i, 1, NULL, false, {at} FROM n",
        f"{numbers} {pairs} SELECT 'p' || i, 2, 'keep', false, {at} FROM n",
        f"{numbers} INSERT INTO ledger_retractions SELECT 'pairs', 'p' || i, 1, 'filled in', {at}, NULL FROM n",
    )


def compare_reads(label, small, large):
    for name, call in CALLS.items():
        sides = {"small": partial(call, small.reviews), "large": partial(call, large.reviews)}
        took = median_seconds(sides, rounds=21)
        print(f"  {name}, {label}: {took['large'] * 1000:.1f} ms, {took['large'] / took['small']:.2f} times")


def measure_reads(server, few, many, count):
    with new_ledger(server) as (small, _), new_ledger(server) as (large, url):
        for ledger, folder in ((small, few), (large, many)):
            ledger.import_files(folder)
            ledger.regrade()
            ledger.add(*(Recommendation(id=f"waits{n}", subject_id="s") for n in range(40)))
            ledger.add(*(JudgmentPair(id=f"waits{n}", engine_judgment="keep") for n in range(20)))
        tidy = ["VACUUM ANALYZE"] if server else []  # as autovacuum would
        run_sql(url, *tidy)
        compare_reads(f"{count:,} decided", small, large)
        settle_pairs(url, count)
        run_sql(url, *tidy)
        compare_reads(f"and {count:,} reviewed pairs", small, large)


def measure_indexes(server, folder):
    with ExitStack() as stack:
        ledgers = {}

        def start(side):
            ledgers[side], url = stack.enter_context(new_ledger(server))
            run_sql(url, *(f"DROP INDEX {name}" for name in INDEXES if side == "without"))

        def load_and_grade(side):
            ledgers[side].import_files(folder)
            ledgers[side].regrade()

        sides = {side: partial(load_and_grade, side) for side in ("with", "without")}
        took = median_seconds(sides, rounds=5, before_each=start)
    print(f"  import and regrade with the indexes: {took['with'] / took['without']:.2f} times without")


def main(count=100_000):
    with tempfile.TemporaryDirectory() as scratch, postgres.find_server() as server:
        few, some, many = (write_decided(Path(scratch, str(n)), n) for n in (20, count // 20, count))
        for name, where in {"SQLite": None, **({"PostgreSQL": server} if server else {})}.items():
            print(name)
            measure_reads(where, few, many, count)
            measure_indexes(where, some)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
