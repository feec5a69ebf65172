import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pandas

from advice_ledger import BusyError, Observation
from tests.support.sources import QUERIES, Plant

ROUNDS = 40 if os.environ.get("ADVICE_LEDGER_TEST_LONG") else 2
MACHINES = [f"m{number}" for number in range(6)]


def test_syncs_that_race_each_other_and_other_writers_end_up_as_the_source(ledger, new_ledger):
    plant = Plant("sqlite:///plant.db")
    plant.run("PRAGMA journal_mode = WAL")
    for name in MACHINES:
        plant.run(f"INSERT INTO advice VALUES ('r{name}', '{name}', 'leak')")
        plant.run(f"INSERT INTO orders VALUES ('d{name}', 'r{name}', 'adopted', '2026-02-02')")
    ledger.sync(path := plant.file(*QUERIES))

    def edit_and_sync(draw):
        rows = (
            f"({id}, 'm{id % 6}', 'leak', '2026-02-0{id % 4 + 1}', '{draw.choice(['good', 'bad'])}', 1, 0)"
            for id in draw.sample(range(60), 45)
        )
        plant.run(
            "DELETE FROM inspections",
            f"INSERT INTO inspections VALUES {', '.join(rows)}",
            f"UPDATE orders SET status = '{draw.choice(['adopted', 'dismissed'])}'",
        )
        with suppress(BusyError):  # overtaken at every attempt
            ledger.sync(path)

    def add(draw):
        fields = {"observed_at": "2026-02-03", "state": "bad", "check_key": "leak", "exposed": True}
        added.extend(some := [Observation(subject_id=name, **fields) for name in draw.sample(MACHINES, 4)])
        ledger.add(*some)

    added, jobs = [], [edit_and_sync, edit_and_sync, add, add, lambda _: ledger.regrade()]
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job, seed: job(random.Random(seed)), jobs * ROUNDS, range(len(jobs) * ROUNDS)))
    ledger.sync(path)

    with new_ledger() as fresh:
        fresh.add(*added)
        for kind, query in QUERIES.items():
            fresh.import_frame(pandas.read_sql(query, plant.engine), kind=kind)
        for name in MACHINES:
            assert ledger.grade(f"d{name}").grade == fresh.grade(f"d{name}").grade
    assert ledger.verify().ok
