"""`propose` against a bare insert, and a ruling just after an outcome: python -m benchmarks.gate_propose [ROUNDS]

It uses temporary SQLite files, and scratch databases on the PostgreSQL server that the tests use.
"""

import itertools
import json
import sys
import tempfile
from contextlib import ExitStack, closing

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.store.db.engines import make_engine
from benchmarks.speed import report
from benchmarks.timing import median_seconds
from tests.support import postgres

AUDITS = (500, 20_000)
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
    for _ in range(acts):
        gate.review(propose(gate).id, human_judgment="yes")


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


def after_an_outcome(ledgers, rounds):
    for ledger, count in zip(ledgers, AUDITS, strict=True):
        audit(ledger.gate, count)
    sides = {at: (lambda gate=each.gate: propose(gate)) for at, each in enumerate(ledgers)}
    few, many = median_seconds(
        sides, rounds=rounds, before_each=lambda at: ledgers[at].fill_in(sides[at]().id, human_judgment="yes")
    ).values()
    report.ratio(f"a ruling after an outcome: {AUDITS[1]:,} audits / {AUDITS[0]:,}", many, few, at_most=1.3)


def compare(database, urls, rounds):
    print(database)
    with Ledger.open(urls[0]) as short, Ledger.open(urls[1]) as long:
        certify(short)
        certify(long)
        against_a_bare_insert(short, urls[0], rounds)
        after_an_outcome((short, long), rounds // 5)


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 1000
    with postgres.find_server() as server, ExitStack() as stack:
        if server is not None:
            compare(
                "PostgreSQL", [stack.enter_context(postgres.scratch_database(server)) for _ in AUDITS], rounds
            )
    with tempfile.TemporaryDirectory() as folder:
        compare("SQLite", [f"sqlite:///{folder}/{count}.db" for count in AUDITS], rounds)


if __name__ == "__main__":
    main()
