"""What is known about the case being decided, and about the past cases that settings are learned from."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.values import (
    canonical_json,
    check_boolean,
    check_id,
    check_integer,
    check_items,
    check_number,
    check_share,
    convert,
    set_fields,
)

_OWN_FIELDS = ("action", "correct")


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


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class PastCase(Result):
    """An action that was proposed on some evidence, and whether it turned out to be the right one."""

    evidence: Evidence
    action: str
    correct: bool

    def __init__(self, *, evidence: Evidence | Mapping[str, Any], action: str, correct: bool) -> None:
        set_fields(
            self,
            evidence=convert(Evidence, evidence, "evidence"),
            action=check_id(action, "action"),
            correct=check_boolean(correct, "correct"),
        )


def to_past_case(given: object) -> PastCase:
    """Accept the evidence under its own key, or beside the action as in a table's row."""
    if isinstance(given, Mapping) and "evidence" not in given:
        evidence = {key: value for key, value in given.items() if key not in _OWN_FIELDS}
        given = {"evidence": evidence} | {key: given.get(key) for key in _OWN_FIELDS}
    return convert(PastCase, given, "a past case")


def check_history(history: object) -> list[PastCase]:
    cases = []
    for index, given in enumerate(check_items(history, "history")):
        try:
            cases.append(to_past_case(given))
        except InvalidValueError as error:
            raise type(error)(f"history[{index}]: {error}", field=error.field) from None
    return cases


def hash_history(cases: Iterable[PastCase]) -> str:
    """Return the SHA-256 of the cases, in order, since their order decides the split."""
    digest = hashlib.sha256()
    for case in cases:
        seen = case.evidence
        shape = (seen.n, seen.density, seen.density_cutoff, seen.degree, seen.agreement)
        row = (case.action, case.correct, *shape, seen.support, seen.score, seen.calibration_scores)
        digest.update(canonical_json(row).encode())
    return digest.hexdigest()
