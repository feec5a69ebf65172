"""Which of a source's logged pairs and audits speak for all of its calls."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

LABELS_PICKED = "labels_picked"
# Up to this share of blanks, the rest are taken for all of the calls, and the blanks for wrong ones.
_FEW_BLANKS = 0.05
_KOLMOGOROV_ONE_SIDED_AT_1_PERCENT = 1.52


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


def fair_audits(rows: Sequence[PastRow], *, vouched: bool) -> tuple[list[PastRow], list[Caveat]]:
    """Leave out a source's audits that a sample passed over, and labels that were picked by hand.

    The rows are in ruling order. Labelling them from the oldest on is no picking.
    """
    blanks = enumerate(accumulate(not row.label for row in rows), start=1)
    in_turn = max((size for size, count in blanks if count <= _FEW_BLANKS * size), default=0)
    pool = {at: row.drawn for at, row in enumerate(rows) if row.drawn is not None}
    sampled = max(in_turn, max(pool, default=-1) + 1)
    chance = sum(pool.values()) / (len(pool) or 1)
    picked = {
        row.id
        for row in rows[in_turn:sampled]
        if row.label and not (_lucky(row, chance) if row.drawn is None else row.drawn)
    }
    if _surer_ones_were_labelled(rows[sampled:]):
        picked.update(row.id for row in rows[sampled:] if row.label)
    kept = [row for row in rows if row.label or row.drawn is not False]
    if vouched or not picked:
        return kept, []
    message = (
        f"{plural(len(picked), 'label')} took no part: no random sample drew those calls, and they may not "
        "speak for the ones that still wait. Label the rest, or draw more with `review sample`."
    )
    return [row for row in kept if row.id not in picked], [Caveat(code=LABELS_PICKED, message=message)]


def _surer_ones_were_labelled(rows: Sequence[PastRow]) -> bool:
    """Such labels flatter a threshold. Calls below every labelled one are safe, since none would act."""
    labelled = sorted(row.confidence or 0.0 for row in rows if row.label)
    if not labelled:
        return False
    waiting = sorted(
        score for row in rows if not row.label and (score := row.confidence or 0.0) >= labelled[0]
    )
    if len(waiting) <= _FEW_BLANKS * len(rows):
        return False
    gap = max(
        rank / len(waiting) - bisect_right(labelled, score) / len(labelled)
        for rank, score in enumerate(waiting, start=1)
    )
    return gap > _KOLMOGOROV_ONE_SIDED_AT_1_PERCENT * math.sqrt(1 / len(labelled) + 1 / len(waiting))


def _lucky(row: PastRow, chance: float) -> bool:
    return bool(row.label) and int.from_bytes(hashlib.sha256(row.id.encode()).digest()[:6]) < chance * 2**48
