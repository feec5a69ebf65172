"""After an import: the decisions that it leaves with nothing to be graded on, and the likely reasons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from advice_ledger.analysis.effect.conclusion import is_counted
from advice_ledger.batches import ColumnBatch
from advice_ledger.ledger.import_names import Names
from advice_ledger.ledger.import_states import States, say_what_to_set
from advice_ledger.records import Kind
from advice_ledger.store.bulk.matches import Match, load_matches
from advice_ledger.store.grades.settings import load_meanings
from advice_ledger.store.records.bookkeeping import SeriesKey
from advice_ledger.text import listed, plural, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# These are hints, so they get a bounded share of an import's time and memory.
_MAX_KEYS = 20_000
_EXAMPLES = 3


class Touched:
    """The decisions and series that an import names."""

    def __init__(self) -> None:
        self._recommendation_ids: set[str] = set()
        self._keys: set[SeriesKey] = set()
        self._names, self.states = Names(), States()

    def note(self, batch: ColumnBatch) -> None:
        self.states.note(batch)
        if batch.kind is Kind.DECISIONS and len(self._recommendation_ids) < _MAX_KEYS:
            self._recommendation_ids.update(batch.columns["recommendation_id"])
        elif batch.kind is Kind.OBSERVATIONS and len(self._keys) < _MAX_KEYS:
            # Their names are taken from the keys at the end, which spares two passes over every row.
            self._keys.update(zip(batch.columns["subject_id"], batch.columns["check_key"], strict=True))
        else:
            self._names.note(batch)

    def warnings(self, connection: "Connection") -> list[str]:
        matches = load_matches(connection, recommendation_ids=self._recommendation_ids, keys=self._keys)
        unmeasured, meanings = self.states.find_unmeasured(connection), load_meanings(connection, {})
        warnings = [say_what_to_set(unmeasured)] if unmeasured else []
        # In a log of events, a subject with no row has had none, and no verdict is to be expected.
        checks = {match.check_key for match in matches}.difference(unmeasured)
        checks = {each for each in checks if not is_counted(meanings.for_check(each).measure)}
        graded = [match for match in matches if match.check_key in checks]
        if unmatched := [match for match in graded if not match.has_readings]:
            warnings.append(f"no readings have the subject and check of {_decisions(unmatched)}")
        self._names.note_series({*self._keys, *((each.subject_id, each.check_key) for each in matches)})
        warnings += self._names.warnings(connection)
        if unflagged := [match for match in graded if match.has_readings and not match.has_exposure_flag]:
            warnings.append(
                f"no reading has an exposure flag for {_decisions(unflagged)}, so grades will be refused; "
                "import the readings again with --update and an exposed column, "
                "or with --update --set exposed=true if the advice applied throughout"
            )
        if warnings and max(len(self._recommendation_ids), len(self._keys)) >= _MAX_KEYS:
            warnings.append("only the first decisions and series of this large import were checked for these")
        return warnings


def _decisions(matches: Sequence[Match]) -> str:
    examples = listed((show(match.decision_id) for match in matches), most=_EXAMPLES)
    return f"{plural(len(matches), 'decision')} ({examples})"
