"""How much more often one source is right than another, from labels on the cases where they differ."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from advice_ledger.analysis.accuracy.calls import CallCell, count, count_correct
from advice_ledger.analysis.accuracy.intervals import Part, Z, mean_share, score_interval
from advice_ledger.analysis.accuracy.strata import Spoken, Weighing, steadied
from advice_ledger.analysis.divergence.counts import sign_test


class Difference(NamedTuple):
    """The second's accuracy minus the first's. It is `weighted` if the labels had unequal chances."""

    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    weighted: bool = False


def paired_difference(found: Weighing, cases: int) -> Difference:
    """`found` weighs the second's calls where the two differ. Elsewhere neither gains, whatever the label."""
    strata = [*found.spoken, *([Spoken(found.seen, found.seen)] if found.seen else [])]
    if not strata:
        return Difference() if found.unspoken else _unweighted((), cases)
    if len(strata) == 1 and not found.unspoken:
        ((speakers, cells),) = strata
        return _unweighted(speakers, cases * count(speakers) / count(cells))
    parts = steadied([_as_part(each) for each in found.spoken]) + [
        _as_part(each) for each in strata[len(found.spoken) :]
    ]
    share = sum(each.calls for each in parts) / cases
    gain, low, high = (2 * each - 1 for each in (mean_share(parts), *score_interval(parts)))
    # On other cases like these, the two would have differed somewhat more or less often.
    noise = Z * abs(gain) * math.sqrt(share * (1 - share) / cases)
    below, above = (math.hypot(share * (end - gain), noise) for end in (low, high))
    # For all that the labels show, the disagreements that none speaks for all go one way.
    difference, unknown = share * gain, found.unspoken / cases
    return Difference(
        difference,
        (max(-1.0, difference - below - unknown), min(1.0, difference + above + unknown)),
        p_value_from(math.copysign(max(0.0, abs(difference) - unknown), difference), below, above),
        weighted=True,
    )


def p_value_from(difference: float, below: float, above: float) -> float:
    """Return the p-value that is under 0.05 just when the interval of these margins leaves out 0."""
    margin = below if difference > 0 else above
    return math.erfc(abs(difference) * Z / margin / math.sqrt(2)) if difference else 1.0


def _worse_and_better(labelled: Sequence[CallCell]) -> tuple[int, int]:
    return count(cell for cell in labelled if cell.name == cell.truth), count_correct(labelled)


def _unweighted(labelled: Sequence[CallCell], cases: float) -> Difference:
    """McNemar's exact test, and Bonett and Price's adjusted interval for the difference of paired shares."""
    worse, better = _worse_and_better(labelled)
    down, up = ((each + 1) / (cases + 2) for each in (worse, better))
    margin = Z * math.sqrt((up + down - (up - down) ** 2) / (cases + 2))
    test = sign_test(engine_right=worse, human_right=better)
    interval = max(-1.0, up - down - margin), min(1.0, up - down + margin)
    return Difference((better - worse) / cases, interval, test.p_value if test else 1.0)


def _as_part(stratum: Spoken) -> Part:
    """Score a case 1 if it got better, 0 if it got worse, and a half if both sources were wrong."""
    labels, (worse, better) = count(stratum.speakers), _worse_and_better(stratum.speakers)
    # Halves vary less than a share does, which is worth more labels. One more case each way steadies that.
    down, up = ((each + 1) / (labels + 2) for each in (worse, better))
    worth = (1 - (up - down) ** 2) / (up + down - (up - down) ** 2)
    return Part(count(stratum.cells), (1 + (better - worse) / labels) / 2, labels * worth)
