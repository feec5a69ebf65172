"""A process that adds, imports, retracts and grades at random, and prints each answer that it gets.

All writers draw from the same batches, whose series and recommendations overlap.
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

from advice_ledger import Decision, Ledger, LedgerError, Observation, Recommendation
from tests.faults.harness import wait_for_go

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


def step(ledger, draw, batches, written):
    action = (
        draw.choice(["add", "add", "add one", "import", "retract", "grade", "regrade"]) if written else "add"
    )
    if action in ("add", "import"):
        batch = draw.randrange(batches)
        result = (
            import_batch(ledger, batch)
            if action == "import"
            else ledger.add(*batch_advice(batch), *batch_readings(batch))
        )
        written.append(batch)
        return {"batch": batch, "added": result.added}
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
    with Ledger.open(url) as ledger:
        wait_for_go()
        for _ in range(int(steps)):
            try:
                event = step(ledger, draw, int(batches), written)
            except LedgerError as error:
                event = {"error": error.code, "message": str(error)}
                time.sleep(0.1)
            sys.stdout.write(json.dumps(event) + "\n")  # in one piece, in case of a kill
            sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
