"""What is known about the case being decided."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from advice_ledger.results import Result
from advice_ledger.values import check_integer, check_items, check_number, check_share, set_fields


class CalibrationScores(Sequence[float]):
    """Scores of correct cases, checked and sorted once. Reuse one, and its size costs a ruling nothing."""

    def __init__(self, scores: Iterable[float]) -> None:
        self._sorted = check_scores(scores)

    def __len__(self) -> int:
        return len(self._sorted)

    def __getitem__(self, index: Any) -> Any:
        return self._sorted[index]


def check_scores(scores: object) -> tuple[float, ...]:
    """Return calibration scores, lowest first."""
    if type(scores) is CalibrationScores:
        return scores._sorted
    if scores is None or (type(scores) is tuple and not scores):
        return ()
    values = list(check_items(scores, "calibration_scores"))
    # A finite sum of floats vouches for every one of them, far faster than checking each.
    if set(map(type, values)) != {float} or not math.isfinite(sum(values)):
        values = [check_number(each, "calibration_scores") for each in values]
    return tuple(sorted(values))


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence(Result):
    """The shape of a case's related cases, how far they back the action, and how unusual the case is."""

    n: int
    density: float
    density_cutoff: float
    degree: float
    agreement: float
    support: float | None = None
    score: float | None = None
    calibration_scores: Sequence[float] = ()

    def __post_init__(self) -> None:
        set_fields(
            self,
            n=check_integer(self.n, "n", maximum=2**53),
            density=check_share(self.density, "density"),
            density_cutoff=check_share(self.density_cutoff, "density_cutoff"),
            degree=check_number(self.degree, "degree", minimum=0),
            agreement=check_number(self.agreement, "agreement", minimum=-1, maximum=1),
            support=None if self.support is None else check_share(self.support, "support"),
            score=None if self.score is None else check_number(self.score, "score"),
            calibration_scores=check_scores(self.calibration_scores),
        )
