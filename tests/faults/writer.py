"""A process that writes in every way at random, and prints each answer that it gets.

All writers draw from the same batches, whose series and recommendations overlap. Every third writer is async.
"""

import asyncio
import inspect
import json
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from advice_ledger import (
    AsyncLedger,
    Decision,
    JudgmentPair,
    Ledger,
    LedgerError,
    Observation,
    Recommendation,
)
from tests.faults.harness import FICKLE, wait_for_go

SUBJECTS = [f"s{number}" for number in range(8)]


def batch_readings(batch):
    draw = random.Random(batch)
    return [
        Observation(
            id=f"{batch}/{number}",
            subject_id=draw.choice(SUBJECTS),
            check_key="c",
            observed_at=f"2026-01-{draw.randint(1, 28):02}",
            state=draw.choice(["good", "bad"]),
            exposed=True,
        )
        for number in range(draw.randint(1, 12))
    ]


def batch_advice(batch):
    number = batch % 24
    return (
        Recommendation(id=f"r{number}", subject_id=SUBJECTS[number % len(SUBJECTS)], check_key="c"),
        Decision(
            id=str(batch),
            recommendation_id=f"r{number}",
            status="adopted",
            decided_at=f"2026-01-{batch % 19 + 5:02}",
        ),
    )


def import_batch(ledger, batch):
    recommendation, decision = batch_advice(batch)
    files = {
        "recommendations": [recommendation],
        "decisions": [decision],
        "observations": batch_readings(batch),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, records in files.items():
            Path(folder, f"{name}.jsonl").write_text(
                "".join(json.dumps(each.to_dict()) + "\n" for each in records)
            )
        return ledger.import_files(folder)


def sync_batch(ledger, batch):
    recommendation, decision = batch_advice(batch)
    tables = {
        "recommendations": [recommendation],
        "decisions": [decision],
        "observations": batch_readings(batch),
    }
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(f"{folder}/plant.db", isolation_level=None)) as source:
            for name, records in tables.items():
                rows = [{key: value for key, value in each.to_dict().items() if value} for each in records]
                source.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
                source.executemany(f"INSERT INTO {name} VALUES (:{', :'.join(rows[0])})", rows)
        queries = {name: {"query": f"SELECT * FROM {name}", "missing": "retract"} for name in tables}
        return ledger.sync({"name": f"batch {batch}", "source": f"sqlite:///{folder}/plant.db", **queries})


def add_batch(ledger, batch):
    return ledger.add(*batch_advice(batch), *batch_readings(batch))


def assign(ledger, batch):
    ledger.trials.start("trial", check_key="c", withhold=0.5, follow_up_days=7)
    return {"assigned": [f"t{batch}", ledger.trials.assign("trial", f"t{batch}").withheld]}


def propose(ledger, batch):
    gate = ledger.gate
    gate.save_threshold("judge")
    ruling = gate.propose(
        "judge", f"e{batch}", "approve", batch % 10 / 10, source="model", idempotency_key=str(batch)
    )
    gate.review(ruling.id, human_judgment="approve")
    if batch % 4 == 0:
        gate.learn("judge", 0.5)
    return {"ruled": [f"e{batch}", ruling.id]}


def drift(ledger, batch):
    """A model that is certified, and then errs until its certificate breaks."""
    source, gate = f"v{batch % 2}", ledger.gate
    if source not in (each.source for each in gate.save_threshold("drifting").certificates):
        labels = {
            "engine_judgment": "approve",
            "human_judgment": "approve",
            "confidence": 0.9,
            "source": source,
        }
        ledger.add(*(JudgmentPair(id=f"{source}/{number}", **labels) for number in range(30)))
        gate.set_settings("drifting", {"audit_rate": 1})
        gate.learn("drifting", 0.3, source=source)
    for case in (f"w{batch}/{number}" for number in range(3)):
        ruling = gate.propose("drifting", case, "approve", 0.9, source=source, idempotency_key=case)
        gate.review(ruling.id, human_judgment="reject")
    return {"ruled": [case, ruling.id]}


def refresh(ledger, batch):
    """A follow-up that has not ended changes one check's answer."""
    ledger.settings.set({"follow_up_days": 3650 if batch % 2 else None}, check_key=FICKLE)
    return {"failed_steps": ledger.refresh().errors}


class Awaited:
    """An `AsyncLedger` that is called like a `Ledger`. Some calls are first cancelled on their way."""

    def __init__(self, part, runner, draw):
        self._part, self._runner, self._draw = part, runner, draw

    def __getattr__(self, name):
        found = getattr(self._part, name)
        if not inspect.iscoroutinefunction(found):
            return Awaited(found, self._runner, self._draw)

        async def call(*arguments, **options):
            if self._draw.random() < 0.3:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(found(*arguments, **options), self._draw.uniform(0, 0.02))
            return await found(*arguments, **options)

        return lambda *arguments, **options: self._runner.run(call(*arguments, **options))


BATCH_WRITES = {"add": add_batch, "import": import_batch, "sync": sync_batch}
OTHER_WRITES = {"assign": assign, "propose": propose, "drift": drift, "refresh": refresh}
ACTIONS = ["add", *BATCH_WRITES, "add one", "retract", "grade", "regrade", *OTHER_WRITES]


def step(ledger, draw, batches, written):
    action = draw.choice(ACTIONS) if written else "add"
    if action in BATCH_WRITES:
        batch = draw.randrange(batches)
        result = BATCH_WRITES[action](ledger, batch)
        written.append(batch)
        return {"batch": batch, "added": result.added}
    if action in OTHER_WRITES:
        return OTHER_WRITES[action](ledger, draw.randrange(min(batches, 200)))
    batch = draw.choice(written)
    reading = draw.choice(batch_readings(batch))
    if action == "add one":
        return {"batch": batch, "added": ledger.add(reading).added}
    if action == "retract":
        ledger.retract("observation", reading.id, subject_id=reading.subject_id, check_key="c", reason="test")
        return {"retracted": [reading.subject_id, reading.id]}
    return {"graded": ledger.grade(str(batch)).number if action == "grade" else ledger.regrade().graded}


def main(url, seed, steps, batches):
    draw, written = random.Random(seed), []
    with asyncio.Runner() as runner:
        ledger = (
            Awaited(AsyncLedger.open(url), runner, random.Random(seed))
            if int(seed) % 3 == 1
            else Ledger.open(url)
        )
        wait_for_go()
        for _ in range(int(steps)):
            try:
                event = step(ledger, draw, int(batches), written)
            except LedgerError as error:
                event = {"error": error.code, "message": str(error)}
                time.sleep(0.1)
            sys.stdout.write(json.dumps(event) + "\n")  # in one piece, in case of a kill
            sys.stdout.flush()
        ledger.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
