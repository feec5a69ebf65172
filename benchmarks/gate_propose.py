"""`propose` against a bare insert and after many audits: python -m benchmarks.gate_propose [AUDITS]

It uses temporary SQLite files, and scratch databases on the PostgreSQL server that the tests use.
"""

import itertools
import json
import sys
import tempfile
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial

from sqlalchemy import select

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.store.db.dialects import chunks
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs
from benchmarks.speed import report
from benchmarks.timing import median_seconds
from tests.support import postgres

FEW, ONE_BY_ONE, ROUNDS = 100, 200, 150
CASE = {"question": "Which answer is better?", "answer": "The first, because it cites its sources. " * 5}
CASES = (f"case-{number}" for number in itertools.count())


def certify(ledger):
    said = {"engine_judgment": "yes", "human_judgment": "yes", "confidence": 0.9, "source": "model"}
    ledger.add(*(JudgmentPair(**said) for _ in range(100)))
    assert ledger.gate.certify("p", 0.1, source="model").certified


def propose(gate, confidence=0.95):
    return gate.propose("p", next(CASES), "yes", confidence, source="model", metadata=CASE)


def audit(gate, acts):
    gate.set_settings("p", {"audit_rate": 1})
    return [gate.review(propose(gate).id, human_judgment="yes") for _ in range(acts)]


def age(ledger, connection, count):
    """Most are copies of the first, since the ledger would take long to make so many. The watch reads them all."""
    gate = ledger.within(connection).gate
    first = audit(gate, 1)[0].id
    ruling = connection.execute(select(rulings).filter_by(id=first)).one()._asdict()
    pair = connection.execute(select(pairs).filter_by(id=first, revision=2)).one()._asdict()
    for numbers in chunks(range(count - ONE_BY_ONE), 1000):
        now = ledger._context.now()
        copies = [
            {"id": f"ruling-{n:028}", "recorded_at": now + timedelta(microseconds=n % 1000)} for n in numbers
        ]
        connection.execute(rulings.insert(), [ruling | each for each in copies])
        connection.execute(pairs.insert(), [pair | each | {"revision": 1} for each in copies])
        propose(gate)
    audit(gate, min(count, ONE_BY_ONE) - 1)


def against_a_bare_insert(ledger, url, rounds):
    engine = make_engine(url)
    marks = ", ".join(["?" if engine.name == "sqlite" else "%s"] * 5)
    with closing(engine.raw_connection()) as pooled:
        bare = pooled.driver_connection
        bare.execute(
            "CREATE TABLE bare (id text PRIMARY KEY, action text, confidence float, source text, metadata text)"
        )
        bare.commit()

        def insert():
            bare.execute(
                f"INSERT INTO bare VALUES ({marks})", (next(CASES), "yes", 0.95, "model", json.dumps(CASE))
            )
            bare.commit()

        sides = {
            "bare": insert,
            "an act": lambda: propose(ledger.gate),
            "a hold": lambda: propose(ledger.gate, 0.5),
        }
        times = median_seconds(sides, rounds=rounds)
    engine.dispose()
    for name in ("an act", "a hold"):
        report.ratio(f"propose, {name} / bare insert", times[name], times["bare"], at_most=4)


def against_a_young_one(name, gates):
    """Each timed ruling is the one that reads a new label, or else one that has nothing to read."""
    sides = {at: partial(propose, gate) for at, gate in enumerate(gates)}

    def label(at):
        gates[at].review(sides[at]().id, human_judgment="yes")
        sides[at]()

    for kind, rate, before_each in (("that reads", 1, label), ("plain", 0, None)):
        for gate in gates:
            gate.set_settings("p", {"audit_rate": rate})
        few, many = median_seconds(sides, rounds=ROUNDS, before_each=before_each).values()
        report.ratio(f"{name}, {kind}", many, few, at_most=1.2)


def compare(database, urls, many):
    print(database)
    engines = [make_engine(url) for url in urls]
    with Ledger.open(urls[0]) as young, Ledger.open(urls[1]) as old:
        certify(young)
        certify(old)
        against_a_bare_insert(young, urls[0], ROUNDS)
        with engines[0].begin() as short, engines[1].begin() as long:
            age(young, short, FEW)
            age(old, long, many)
            against_a_young_one(
                f"{many:,} audits / {FEW}, one transaction", [young.within(short).gate, old.within(long).gate]
            )
        for engine in (each for each in engines if each.name == "postgresql"):
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql(
                    "VACUUM ANALYZE"
                )  # as autovacuum does soon after so large a commit
        against_a_young_one(f"{many:,} audits / {FEW}", [young.gate, old.gate])
    for engine in engines:
        engine.dispose()


def main():
    many = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with postgres.find_server() as server, ExitStack() as stack:
        if server is not None:
            compare(
                "PostgreSQL", [stack.enter_context(postgres.scratch_database(server)) for _ in range(2)], many
            )
    with tempfile.TemporaryDirectory() as folder:
        compare("SQLite", [f"sqlite:///{folder}/{name}.db" for name in ("young", "old")], many)


if __name__ == "__main__":
    main()
