"""The states in an import: whether a check is a log of events, and whether rows with no state can be one."""

import shlex
from collections import Counter
from itertools import repeat
from typing import TYPE_CHECKING

from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.batches import ColumnBatch
from advice_ledger.errors import InvalidValueError
from advice_ledger.records import Kind, State
from advice_ledger.store.effect.cases import has_good_reading
from advice_ledger.store.grades.settings import load_meanings, load_policy
from advice_ledger.text import plural, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# A hint gets a bounded share of an import's time.
_MOST_CHECKS_HINTED, _READINGS_SAMPLED = 50, 200
# A few bad readings may just be a check's first.
_MANY_BAD = 10


class States:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str | None]] = Counter()  # by check, and the state if one was given

    def note(self, batch: ColumnBatch) -> None:
        if batch.kind is not Kind.OBSERVATIONS:
            return
        checks = batch.columns["check_key"]
        if batch.header is not None and "state" in batch.header.lacking:
            self._counts.update(zip(checks, repeat(None)))
        # Once a check has a good reading, its other states tell nothing more.
        elif any((each, State.GOOD.value) not in self._counts for each in set(checks)):
            self._counts.update(zip(checks, batch.columns["state"], strict=True))

    def refuse_stray_events(self, connection: "Connection") -> None:
        """A row with no state is stored as bad, which would mislead among readings whose state matters."""
        if not (checks := sorted(check for check, state in self._counts if state is None)):
            return
        meanings, policy = load_meanings(connection, {}), load_policy(connection)
        for check_key in checks:
            meaning, limits = meanings.for_check(check_key), policy.for_check(check_key)
            counts_good = meaning.measure is Measure.EVENTS and meaning.higher_is_better
            has_limits = limits.bad_above is not None or limits.bad_below is not None
            needs_states = not has_limits and (counts_good or meaning.measure is Measure.BAD_RATE)
            if needs_states and self._has_good(connection, check_key, limits):
                raise InvalidValueError(
                    f"observations of the check {show(check_key)} need a column for state, since some of its "
                    "readings are good. Name one with --rename COLUMN=state, or give every row the same with "
                    "--set state=bad or --set state=good"
                )

    def find_unmeasured(self, connection: "Connection") -> list[str]:
        """Return the checks that seem to be logs of events, but are still measured by their bad rate."""
        seen = {
            check for (check, state), count in self._counts.items() if state is None or count >= _MANY_BAD
        }
        doubted = sorted(each for each in seen if (each, State.GOOD.value) not in self._counts)
        if not doubted:
            return []
        meanings, policy = load_meanings(connection, {}), load_policy(connection)
        return [
            each
            for each in doubted[:_MOST_CHECKS_HINTED]
            if meanings.for_check(each).measure is Measure.BAD_RATE
            and not has_good_reading(connection, each, policy.for_check(each), among=_READINGS_SAMPLED)
        ]

    def _has_good(self, connection: "Connection", check_key: str, limits: GradeSettings) -> bool:
        return (check_key, State.GOOD.value) in self._counts or has_good_reading(
            connection, check_key, limits
        )


def say_what_to_set(checks: list[str]) -> str:
    more = f" (like {plural(len(checks) - 1, 'other check')})" if checks[1:] else ""
    return (
        f"the check {show(checks[0])} has no good readings{more}, so it has no bad rate. If each row is an event, "
        f"such as a failure, run `advice-ledger settings set --check={shlex.quote(checks[0])} --measure events "
        "--follow-up-days 28`. For rows with values, such as orders, --measure total adds them up"
    )
