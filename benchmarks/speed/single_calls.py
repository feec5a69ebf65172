"""One `add` and one `grade`, as an application makes them."""

import itertools
import random
from datetime import timedelta

from advice_ledger import Observation
from benchmarks.speed import rivals
from benchmarks.speed.data import START, series_key

ROUNDS = 600


class SingleCalls:
    """Each round picks a series, adds a reading to it, and grades its decision twice."""

    _ids = (f"single-{number}" for number in itertools.count())

    def __init__(self, ledger, decisions, bare=None):
        self.ledger, self.decisions, self.bare = ledger, decisions, bare
        self.draw = random.Random(1)

    def sides(self):
        ours = {"add": self.add, "grade, saving a snapshot": self.grade, "grade, unchanged": self.grade}
        return ours | (
            {"bare insert": self.bare_insert, "bare select": self.bare_select} if self.bare else {}
        )

    def add(self):
        self.number = self.draw.randrange(self.decisions)
        subject_id, check_key = series_key(self.number)
        fields = {"observed_at": START + timedelta(days=200), "state": "good", "exposed": True}
        self.ledger.add(Observation(id=next(self._ids), subject_id=subject_id, check_key=check_key, **fields))

    def grade(self):
        self.ledger.grade(f"dec-{self.number:06}")

    def bare_insert(self):
        self.bare.execute(rivals.INSERT, (next(self._ids), *series_key(self.number), START, "good", True))
        self.bare.commit()

    def bare_select(self):
        self.bare.execute(rivals.READINGS, series_key(self.number)).fetchall()
        self.bare.commit()
