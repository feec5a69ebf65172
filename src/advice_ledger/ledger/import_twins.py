"""After an import: signs that it has added what the ledger already held under other ids."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.batches import ColumnBatch
from advice_ledger.files.importing.rows import digests
from advice_ledger.records import Kind
from advice_ledger.store.bulk.tally import Tally
from advice_ledger.store.records.twins import SAME_EVENT, find_pair, find_twin
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_ROWS_SAMPLED = 200
_LABELLED_LATER = (("human_judgment",), ("later_outcome",), ("human_judgment", "later_outcome"))
_KEEP_ONE = "retract one copy of each, or import into a new ledger"


class Twins:
    """Looks at a sample of each kind's first and last rows, since a file grows at one end or the other."""

    def __init__(self) -> None:
        self._ends: dict[Kind, list[ColumnBatch]] = {}

    def note(self, batch: ColumnBatch) -> None:
        self._ends.setdefault(batch.kind, [])[1:] = [batch]

    def warnings(self, connection: "Connection", tally: Tally) -> Iterator[str]:
        for kind in (kind for kind in self._ends if tally.added.get(kind)):
            samples = list(map(_sample, self._ends[kind]))
            twin = None
            if kind in SAME_EVENT:
                columns = ([each.columns[name] for name in SAME_EVENT[kind]] for each in samples)
                twin = find_twin(
                    connection, kind, {row for each in columns for row in zip(*each, strict=True)}
                )
            elif kind is Kind.PAIRS:
                named = (each for each in samples if each.derived is None)
                twin = find_pair(connection, {digest for each in named for digest in digests(each)})
                earlier = find_pair(connection, _before_labelling(self._ends[kind]))
                if earlier and kind not in tally.lookalikes:
                    yield (
                        f"new pairs without ids look like stored ones, such as {show(earlier)}, with a label "
                        f"filled in. If they are the same, they now count twice: give the rows ids, and {_KEEP_ONE}"
                    )
            if twin:
                yield (
                    f"some {kind} with ids match others that came without, such as {show(twin)}. "
                    f"If they are the same, they now count twice: {_KEEP_ONE}"
                )


def _sample(batch: ColumnBatch) -> ColumnBatch:
    some = slice(None, None, 1 + len(batch.lines) // _ROWS_SAMPLED)
    columns = {name: values[some] for name, values in batch.columns.items()}
    return replace(batch, lines=batch.lines[some], columns=columns)


def _before_labelling(batches: Sequence[ColumnBatch]) -> set[str]:
    """Return the digests that rows had without their labels. Labels alone would match by chance."""
    found: set[str] = set()
    for batch in (_sample(each) for each in batches if each.derived and all(each.derived)):
        marks: list[Sequence[Any]] = [
            batch.columns[n] for n in ("metadata", "judged_at") if n in batch.columns
        ]
        for labels in (labels for labels in _LABELLED_LATER if marks and batch.columns.keys() >= {*labels}):
            rest = {name: values for name, values in batch.columns.items() if name not in labels}
            rows = zip(digests(replace(batch, columns=rest)), *marks, strict=True)
            found.update(digest for digest, *marked in rows if any(marked))
    return found.difference(*(each.columns["id"] for each in batches))
