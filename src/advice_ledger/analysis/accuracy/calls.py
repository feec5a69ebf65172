"""An engine's calls as they are counted, and whether the labelled ones look like the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

# Confidences are counted in bands. These are finer near 1, where language models put most of theirs.
BAND_EDGES = (
    *(step / 20 for step in range(1, 16)),
    *(step / 50 for step in range(40, 50)),
    *(0.99, 0.995, 0.998, 0.999, 0.9999, 0.99999, 1.0),
)
BAND_MIDDLES = tuple((low + high) / 2 for low, high in pairwise((0, *BAND_EDGES, 1)))

CONFIDENCES = "their confidences"
_KOLMOGOROV_AT_1_PERCENT = 1.63
_RARE = 1e-4  # stricter, since every value of every trait is tested
_SMALLEST_DIFFERENCE = 0.05
_CALLS: Callable[["CallCell"], int] = attrgetter("calls")


class Stratum(NamedTuple):
    """Calls that had the same chance of review.

    `gate` names the policy, its terms and its ruling. `samples` are those that could have drawn the call, and
    `word` is the engine's, if one of them drew by it. With neither a gate nor a sample, nobody knows how the
    labels were chosen, and each source is taken by itself.
    """

    source: str | None = None
    gate: Hashable = None
    audited_at_random: bool = False
    samples: tuple[int, ...] = ()
    word: Hashable = None

    @property
    def is_random(self) -> bool:
        return self.audited_at_random or bool(self.samples)


class CallCell(NamedTuple):
    """Calls that are alike. They were `drawn` if chance picked them, and `correct` is `None` with no label.

    They were `picked` if a comparison queued them, for a disagreement that makes them unlike the rest.
    """

    calls: int
    correct: bool | None
    stratum: Stratum
    drawn: bool = False
    band: int | None = None
    source: str | None = None
    group: str | None = None
    engine: str | None = None
    agreed: bool | None = None
    name: str | None = None
    period: str | None = None
    truth: str | None = None
    picked: bool = False


def count(cells: Iterable[CallCell]) -> int:
    return sum(map(_CALLS, cells))


def count_correct(cells: Iterable[CallCell]) -> int:
    return sum(cell.calls for cell in cells if cell.correct)


def tally(cells: Iterable[CallCell], trait: Callable[[CallCell], _Key]) -> Counter[_Key]:
    counts: Counter[_Key] = Counter()
    for cell in cells:
        counts[trait(cell)] += cell.calls
    return counts


def gather(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    found: defaultdict[_Key, list[_Item]] = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return found


def split_by_label(cells: Sequence[CallCell]) -> tuple[list[CallCell], list[CallCell]]:
    labelled = [each for each in cells if each.correct is not None]
    return labelled, [each for each in cells if each.correct is None]


_TRAITS: dict[str, Callable[[CallCell], Hashable]] = {
    "their agreement with people": attrgetter("agreed"),
    "the engine's judgments": attrgetter("engine"),
    "their sources": attrgetter("source"),
    "their groups": attrgetter("group"),
}


def find_difference(labelled: Sequence[CallCell], rest: Sequence[CallCell]) -> str | None:
    """Name a way in which the labelled calls differ from the rest, by enough to matter and more than chance."""
    if not labelled or not rest:
        return None
    if _confidences_differ(labelled, rest):
        return CONFIDENCES
    return next((name for name, trait in _TRAITS.items() if shares_differ(labelled, rest, trait)), None)


def _confidences_differ(*sides: Sequence[CallCell]) -> bool:
    """The Kolmogorov-Smirnov test, which also notices labels that were taken from both ends."""
    counts = [tally(side, attrgetter("band")) for side in sides]
    first, second = (each.total() for each in counts)
    gaps = accumulate(
        counts[0][band] / first - counts[1][band] / second for band in (None, *range(len(BAND_MIDDLES)))
    )
    by_chance = _KOLMOGOROV_AT_1_PERCENT * math.sqrt(1 / first + 1 / second)
    return max(map(abs, gaps)) > max(by_chance, _SMALLEST_DIFFERENCE)


def shares_differ(
    first: Sequence[CallCell], second: Sequence[CallCell], trait: Callable[[CallCell], Hashable]
) -> bool:
    from scipy.special import bdtr, bdtrc

    few, many = sorted((tally(first, trait), tally(second, trait)), key=Counter.total)
    size, others = few.total(), many.total()
    for value in few.keys() | many.keys():
        if abs(few[value] / size - many[value] / others) > _SMALLEST_DIFFERENCE:
            share = (few[value] + many[value]) / (size + others)
            if min(bdtr(few[value], size, share), bdtrc(few[value] - 1, size, share)) < _RARE:
                return True
    return False
