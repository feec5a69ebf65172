"""Random histories of a source with untrustworthy cursors, and of a ledger in which people retract and erase."""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from advice_ledger import ConflictError, NotFoundError
from tests.support.citus import CITUS_URL

LONG = bool(os.environ.get("ADVICE_LEDGER_TEST_LONG"))
SUBJECTS = ["pump", "fan", "mill"]
COLUMNS = {
    "recommendations": ("subject_id", "check_key"),
    "decisions": ("recommendation_id", "status"),
    "observations": ("subject_id", "state"),
    "pairs": ("engine_judgment", "human_judgment"),
}
SIZES = {"recommendations": 4, "decisions": 6, "observations": 12, "pairs": 4}
CONSTANTS = {
    "decisions": {"decided_at": "2026-02-01"},
    "observations": {"check_key": "leak", "observed_at": "2026-02-01"},
}
YEAR_2062 = 19_000_000
CURSOR_TYPES = {
    "integer": str,
    "numeric(12, 1)": str,
    "varchar(20)": "'v{}'".format,  # in which 10 comes before 9
    "timestamp": lambda minutes: f"'{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes):%F %T}'",
}


class History:
    """`rows` is what the source holds. `overruled` has what it said of each record that a person then retracted."""

    def __init__(self, draw, source, ledger):
        self.draw, self.source, self.ledger = draw, source, ledger
        self.rows, self.cursors, self.overruled, self.clock = {}, {}, {}, 95
        self.cursor_type, self.id_type, self.spare_columns = draw.choice(list(CURSOR_TYPES)), "integer", 0
        self.keys = [(kind, id) for kind, size in SIZES.items() for id in range(size)]
        for key in self.keys:
            if draw.random() < 0.8 or key[1] < 3:
                self._write(key, self._tick(), is_first=True)

    def rises(self):
        self._write(self.draw.choice(self.keys), self._tick())

    def goes_backwards(self):
        self._write(self.draw.choice(self.keys), self.draw.randrange(90))

    def lies_in_the_future(self):
        self._write(self.draw.choice(self.keys), YEAR_2062)

    def commits_late(self):
        self._write(self.draw.choice(self.keys), self.clock - self.draw.randint(0, 2))

    def stays_or_is_empty(self):
        key = self.draw.choice(self.keys)
        self._write(key, self.draw.choice([None, self.cursors.get(key)]))

    def changes_type(self):
        self.cursor_type = self.draw.choice(sorted(CURSOR_TYPES.keys() - {self.cursor_type}))

    def ids_change_type(self):
        self.id_type = self.draw.choice(sorted({"integer", "numeric(10, 2)", "varchar(9)"} - {self.id_type}))

    def new_column(self):
        self.spare_columns += 1

    def deletion(self):
        self.rows.pop(self.draw.choice(self.keys), None)

    def retraction(self):
        key = self.draw.choice(self.keys)
        for record in self._standing(key):
            try:
                self.ledger.retract(key[0], record.id, reason="wrong", **self._series(key, record))
            except ConflictError:  # it has decisions
                return
            self.overruled[key] = self._values(key, record)

    def erasure(self):
        self.ledger.erase(self.draw.choice(SUBJECTS), reason="on request")
        self.overruled = {key: said for key, said in self.overruled.items() if self._revisions(key, said[0])}

    def publish(self):
        spares = [f"note{number}" for number in range(self.spare_columns)]
        cursor_type = self.cursor_type
        if cursor_type == "timestamp" and self.source.url.startswith("mysql"):
            cursor_type = "datetime"  # its TIMESTAMP ends in 2038
        statements = []
        for kind, names in COLUMNS.items():
            texts = "".join(f", {name} varchar(20)" for name in (*names, *spares))
            statements += [
                f"DROP TABLE IF EXISTS {kind}",
                f"CREATE TABLE {kind} (id {self.id_type}, edited {cursor_type}{texts})",
            ]
            for key, values in self.rows.items():
                cursor = (
                    "NULL" if self.cursors[key] is None else CURSOR_TYPES[self.cursor_type](self.cursors[key])
                )
                cells = ", ".join(map(repr, (*values, *spares)))
                statements += [f"INSERT INTO {kind} VALUES ({key[1]}, {cursor}, {cells})"] * (key[0] == kind)
        self.source.run(*statements)

    def check(self, synced):
        """Every difference between the two must be a person's retraction, or have been spoken of."""
        ledger = {key: [self._values(key, each) for each in self._standing(key)] for key in self.keys}
        said, left_out = " ".join(synced.warnings), Counter()
        for key in self.keys:
            kind, row = key[0], self.rows.get(key)
            if row is not None and self.overruled.get(key) == row:
                assert ledger[key] == [], f"{key} was retracted by a person"
                continue
            if ledger[key] == ([] if row is None else [row]):
                self.overruled.pop(key, None)
            elif row is None:
                assert kind == "recommendations"
                assert "stays until its decisions are retracted" in said
            else:
                assert self._cannot_be_stored(key, row, ledger), (key, row, ledger[key], said)
                left_out[kind] += 1
                assert f": the query for {kind}, row" in said
        assert synced.left_out == left_out.total(), said

    def _cannot_be_stored(self, key, row, ledger):
        if key[0] not in ("recommendations", "decisions"):
            return False
        has_moved = any(self._values(key, each.record)[0] != row[0] for each in self._revisions(key))
        return has_moved or (key[0] == "decisions" and not ledger["recommendations", int(row[0])])

    def _tick(self):
        self.clock += 1
        return self.clock

    def _write(self, key, cursor, *, is_first=False):
        (kind, id), choice = key, self.draw.choice
        moves = int(not is_first and self.draw.random() < 0.15)
        self.cursors[key] = cursor
        self.rows[key] = {
            "recommendations": (SUBJECTS[(id + moves) % 3], choice(["leak", "noise"])),
            "decisions": (str((id + moves) % 4), choice(["adopted", "dismissed"])),
            "observations": (SUBJECTS[(id + moves) % 3], choice(["good", "bad"])),
            "pairs": (choice("ab"), choice("ab")),
        }[kind]

    def _revisions(self, key, subject=None):
        series = {"subject_id": subject, "check_key": "leak"} if key[0] == "observations" else {}
        try:
            return self.ledger.revisions(key[0], str(key[1]), **series)
        except NotFoundError:
            return []

    def _standing(self, key):
        subjects = (
            [SUBJECTS[(key[1] + moves) % 3] for moves in (0, 1)] if key[0] == "observations" else [None]
        )
        latest = (revision for subject in subjects for revision in self._revisions(key, subject)[-1:])
        return [revision.record for revision in latest if revision.reason is None]

    def _series(self, key, record):
        return {"subject_id": record.subject_id, "check_key": "leak"} if key[0] == "observations" else {}

    def _values(self, key, record):
        return tuple(str(getattr(record, name)) for name in COLUMNS[key[0]])


EVENTS = [
    *[History.rises, History.goes_backwards, History.commits_late, History.retraction] * 2,
    History.lies_in_the_future,
    History.stays_or_is_empty,
    History.deletion,
] * 2 + [History.changes_type, History.ids_change_type, History.new_column, History.erasure]


@pytest.mark.parametrize("seed", range(20 if LONG else 1))
@pytest.mark.parametrize(
    ("url", "source"),
    [("sqlite", "sqlite"), ("postgresql", "postgresql"), ("sqlite", "mariadb")]
    + [("citus", "sqlite")] * bool(CITUS_URL),
    indirect=True,
)
def test_after_each_run_the_ledger_equals_the_source_or_says_what_it_left_out(ledger, source, seed):
    draw = random.Random(f"{source.engine.name} {seed}")
    history = History(draw, source, ledger)
    keys = {"cursor": "edited", "missing": "retract"}
    sync = source.sync(
        **{
            kind: {"query": f"SELECT * FROM {kind}", "set": CONSTANTS.get(kind, {}), **keys}
            for kind in COLUMNS
        }
    )
    # Every event happens in every history, two between each run and the next.
    events, partial_runs = draw.sample(EVENTS, len(EVENTS)), 0
    for step in range(-2, len(events), 2):
        for event in events[max(step, 0) : step + 2]:
            event(history)
        history.publish()

        synced = ledger.sync(sync)

        history.check(synced)
        partial_runs += (
            synced.added + synced.corrected + synced.restored + synced.duplicates < len(history.rows) / 2
        )
    assert partial_runs, "the cursors were never relied on"
    assert ledger.verify().ok
