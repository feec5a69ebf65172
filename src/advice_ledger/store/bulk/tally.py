"""What a merge has done and noticed. `ledger/merge_warnings.py` puts it into words."""

from collections import Counter
from enum import Enum, auto

from advice_ledger.records import Kind
from advice_ledger.row_changes import RowAction, RowChange
from advice_ledger.store.records.rows import KEY_FIELDS, Row, differences, key_of, name_of, to_record

MAX_EXAMPLES = 20


class Doubt(Enum):
    """Why a record may not be as the user expects."""

    UNDONE = auto()
    EMPTIED = auto()
    CALL_EMPTIED = auto()
    NO_CALL = auto()
    STILL_RETRACTED = auto()
    MAY_HAVE_MOVED = auto()
    KEPT = auto()
    STILL_DECIDED = auto()
    RESPELT = auto()
    MAY_BE_GONE = auto()


class Tally:
    """`changes` counts all but additions. `doubts` has a count of records, and the name of the first."""

    def __init__(self) -> None:
        self.added: dict[Kind, int] = {}
        self.changes: Counter[tuple[Kind, RowAction]] = Counter()
        self.examples: list[RowChange] = []
        self.doubts: dict[Doubt, tuple[int, str]] = {}
        # Of rows without ids: stored ones that still count beside their edits, those that their edits
        # have replaced, and the kinds in which an edit cannot be told from a new row.
        self.lookalikes: Counter[Kind] = Counter()
        self.replaced: Counter[Kind] = Counter()
        self.uncorrectable: list[Kind] = []
        # Pairs without ids that were taken for stored ones, beside others that may be edits.
        self.pairs_in_doubt = 0
        self.repeats_an_import = False

    def total(self, *actions: RowAction) -> int:
        return sum(count for (_, action), count in self.changes.items() if action in actions)

    def add(self, kind: Kind, count: int) -> None:
        self.added[kind] = self.added.get(kind, 0) + count

    def note(self, kind: Kind, action: RowAction, latest: Row, row: Row) -> None:
        self.changes[kind, action] += 1
        if self.changes[kind, action] <= MAX_EXAMPLES:
            self.note_example(kind, action, latest, row)

    def note_example(self, kind: Kind, action: RowAction, latest: Row, row: Row) -> None:
        changed = differences(kind, latest, row)
        before, after = (
            {name: getattr(to_record(kind, each), name) for name in changed} for each in (latest, row)
        )
        key = {name: row[name] for name in KEY_FIELDS[kind]}
        self.examples.append(RowChange(kind=kind, action=action, before=before, after=after, **key))

    def doubt(self, doubt: Doubt, kind: Kind, row: Row, records: int = 1) -> None:
        count, name = self.doubts.get(doubt) or (0, name_of(kind, key_of(kind, row)))
        self.doubts[doubt] = count + records, name
