"""After an import: the decisions that it leaves with nothing to be graded on, and the likely reasons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from advice_ledger.batches import ColumnBatch
from advice_ledger.ledger.import_names import Names
from advice_ledger.records import Kind
from advice_ledger.store.bulk.matches import Match, SeriesKey, load_matches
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
        self._names = Names()

    def note(self, batch: ColumnBatch) -> None:
        self._names.note(batch)
        if batch.kind is Kind.DECISIONS and len(self._recommendation_ids) < _MAX_KEYS:
            self._recommendation_ids.update(batch.columns["recommendation_id"])
        elif batch.kind is Kind.OBSERVATIONS and len(self._keys) < _MAX_KEYS:
            self._keys.update(zip(batch.columns["subject_id"], batch.columns["check_key"], strict=True))

    def warnings(self, connection: "Connection") -> list[str]:
        matches = load_matches(connection, recommendation_ids=self._recommendation_ids, keys=self._keys)
        warnings = []
        if unmatched := [match for match in matches if not match.has_readings]:
            warnings.append(f"no readings have the subject and check of {_decisions(unmatched)}")
        self._names.note_series(matches)
        warnings += self._names.warnings(connection)
        if unflagged := [match for match in matches if match.has_readings and not match.has_exposure_flag]:
            warnings.append(
                f"no reading has an exposure flag for {_decisions(unflagged)}, so grades will be refused; "
                "import the readings again with --update and an exposed column, "
                "or with --update --set exposed=true if the advice applied throughout"
            )
        if warnings and max(len(self._recommendation_ids), len(self._keys)) >= _MAX_KEYS:
            warnings.append("only the first decisions and series of this large import were checked for these")
        return warnings


def _decisions(matches: Sequence[Match]) -> str:
    examples = [show(match.decision_id) for match in matches[:_EXAMPLES]]
    more = [f"{len(matches) - _EXAMPLES:,} more"] if len(matches) > _EXAMPLES else []
    return f"{plural(len(matches), 'decision')} ({listed([*examples, *more])})"
