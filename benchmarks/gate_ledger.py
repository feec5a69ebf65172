"""Rulings and their pages in a long ledger against a short one: python -m benchmarks.gate_ledger

It uses temporary SQLite files, and scratch databases on the PostgreSQL server that the tests use.
"""

import itertools
import tempfile
from contextlib import ExitStack
from functools import partial

from sqlalchemy import select

from advice_ledger import Ledger
from advice_ledger.store.db.dialects import chunks
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs, retractions
from benchmarks.gate_speed import CASE
from benchmarks.gate_world import POLICY
from benchmarks.timing import median_seconds
from tests.support import postgres

SIZES = (2000, 200_000)
AUDIT_EVERY = 20
ENTITIES = (f"new-{number}" for number in itertools.count())


def fill(ledger, url, size):
    """Copy one audited act, so that every twentieth copy is audited and has proved right."""
    gate = ledger.gate
    gate.save_policy("p", POLICY)
    gate.set_settings("p", {"audit_rate": 1})
    gate.learn("p", 0.05, history=[{"evidence": CASE, "action": "block", "correct": True}] * 200)
    gate.review(gate.decide("p", "first", "block", CASE).id, later_outcome="block")
    gate.set_settings("p", {"audit_rate": 1 / AUDIT_EVERY})
    engine = make_engine(url)
    with engine.begin() as connection:
        ruling = connection.execute(select(rulings)).one()._asdict()
        pair = connection.execute(select(pairs).where(pairs.c.revision == 2)).one()._asdict()
        retraction = connection.execute(select(retractions)).one()._asdict()
        for numbers in chunks(range(size)):
            copies = [
                ruling
                | {"id": f"ruling-{n:028}", "entity_id": f"e{n // 10}", "audited": n % AUDIT_EVERY == 0}
                for n in numbers
            ]
            connection.execute(rulings.insert(), copies)
            for table, row in ((pairs, pair), (retractions, retraction)):
                connection.execute(
                    table.insert(), [row | {"id": each["id"]} for each in copies if each["audited"]]
                )
        connection.exec_driver_sql("ANALYZE")
    engine.dispose()


def tasks(gate):
    page = partial(gate.rulings, limit=50)
    return {
        "decide": lambda: gate.decide("p", next(ENTITIES), "block", CASE),
        "first page": page,
        "a deep page of one policy": partial(page, policy="p", after=f"ruling-{1000:028}"),
        "one entity": partial(page, entity_id="e7"),
        "holds, of which there are none": partial(page, policy="p", outcome="hold"),
        "audits": partial(page, audited=True),
    }


def compare(database, urls):
    with Ledger.open(urls[0]) as short, Ledger.open(urls[1]) as long:
        for ledger, url, size in zip((short, long), urls, SIZES, strict=True):
            fill(ledger, url, size)
        for (name, few), many in zip(tasks(short.gate).items(), tasks(long.gate).values(), strict=True):
            seconds = median_seconds({"few": few, "many": many}, rounds=100)
            small, large = (each * 1000 for each in seconds.values())
            print(f"{database}, {name}: {small:.1f} ms, then {large:.1f} ms ({large / small:.2f} times)")


def main():
    print(f"with {SIZES[0]:,} rulings, then with {SIZES[1]:,}")
    with tempfile.TemporaryDirectory() as folder:
        compare("SQLite", [f"sqlite:///{folder}/{size}.db" for size in SIZES])
    with postgres.find_server() as server, ExitStack() as stack:
        if server is not None:
            compare("PostgreSQL", [stack.enter_context(postgres.scratch_database(server)) for _ in SIZES])


if __name__ == "__main__":
    main()
