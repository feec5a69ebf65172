"""Which of a source's logged pairs speak for all of its calls."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

# Up to this share of blanks, the rest are taken for all of the calls, and the blanks for wrong ones.
_FEW_BLANKS = 0.05


class PastRow(NamedTuple):
    """A ruling or a logged pair, with its label. `drawn` is `None` unless a random sample could have drawn it."""

    id: str
    source: str | None
    action: str
    confidence: float | None
    label: str | None
    made_at: datetime
    drawn: bool | None
    evidence: str | None = None
    event: str | None = None


def fair_rows(
    rows: Sequence[PastRow], source: str, *, vouched: bool
) -> tuple[Sequence[PastRow], list[Caveat]]:
    """Return all of the rows, or a random sample. One with no label is pending, or is marked as wrong."""
    labelled = [row for row in rows if row.label]
    blanks = len(rows) - len(labelled)
    if vouched or not blanks:
        message = (
            f"This takes the {plural(len(labelled), 'labelled pair')} of {show(source)} to be all of its calls, "
            "or a random sample. If they were picked, such as the doubtful ones, the certificate does not hold."
        )
        return labelled, [Caveat(code="assumes_random_sample", message=message)] if labelled else []
    if blanks <= _FEW_BLANKS * len(rows):
        message = f"{plural(blanks, 'pair')} of {show(source)} had no label, and counted as wrong."
        marked = [row if row.label else row._replace(label=f"not {row.action}") for row in rows]
        return marked, [Caveat(code="blanks_count_as_wrong", message=message)]
    pool = [row for row in rows if row.drawn is not None]
    if drawn := sum(bool(row.drawn) for row in pool):
        # Pairs that were labelled before the draw were no part of it, so they get the same chance now.
        chance = drawn / len(pool)
        return [row for row in rows if row.drawn or (row.drawn is None and _lucky(row, chance))], []
    raise InvalidValueError(
        f"only {len(labelled):,} of the {plural(len(rows), 'pair')} of {show(source)} have a label, and no "
        "random sample drew them, so they may not speak for the rest; draw one with `review sample` and label "
        "it, or pass random_sample (--random-sample) if you drew these at random yourself",
        field="source",
        code="not_a_random_sample",
    )


def _lucky(row: PastRow, chance: float) -> bool:
    return bool(row.label) and int.from_bytes(hashlib.sha256(row.id.encode()).digest()[:6]) < chance * 2**48
