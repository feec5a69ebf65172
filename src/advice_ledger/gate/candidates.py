"""The settings that learning chooses among, and how each would have done on some cases."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from advice_ledger.gate import rules
from advice_ledger.gate.certificate import risk_p_value
from advice_ledger.gate.history import PastCase
from advice_ledger.gate.settings import GateSettings

# Each list starts at the default and works outwards: where a history cannot tell bars apart, the first wins.
_STRENGTHS = (1.05, 1.5, 0.5, 2.0, 3.0, 0.0, 5.0, 8.0, 13.0, 20.0)
_SCALES = (1.0, 0.5, 2.0, 0.25, 0.1, 0.0)
_ALPHAS = (0.1, 0.05, 0.2, 0.02, 0.3, 0.0, 0.4, 0.5, 0.65, 0.8)
_SUPPORTS = (0.5, 0.6, 0.7, 0.3, 0.8, 0.9, 0.0, 0.95, 1.0)
_GRID = (_STRENGTHS, _SCALES, _ALPHAS, _SUPPORTS)

_ROW_SIZE = 1 + sum(map(len, _GRID))
_AS_DIGITS = bytes.maketrans(b"\0\1", b"01")


class Candidate(NamedTuple):
    min_strength: float
    knife_edge_scale: float
    alpha: float
    min_support: float


class Tally:
    """Counts what any candidate would do. Each bar is tried on each case once, and kept as a bit."""

    def __init__(self, cases: Sequence[PastCase], base: GateSettings) -> None:
        # One pass over the cases, then columns by slicing: a pass for each bar would outgrow the cache.
        table = b"".join(bytes(_verdicts(case, base)) for case in cases).translate(_AS_DIGITS)
        columns = (int(b"0" + table[column::_ROW_SIZE], 2) for column in range(_ROW_SIZE))
        self._wrong = next(columns)
        self._agree, self._clear, self._familiar, self._supported = (
            {bar: next(columns) for bar in bars} for bars in _GRID
        )

    def count(self, candidate: Candidate) -> tuple[int, int]:
        """Return how many of the cases it acts on, and how many of those acts are wrong."""
        strength, scale, alpha, support = candidate
        acts = self._agree[strength] & self._clear[scale] & self._familiar[alpha] & self._supported[support]
        return acts.bit_count(), (acts & self._wrong).bit_count()


def order_candidates(tally: Tally, max_risk: float) -> list[Candidate]:
    """Return the candidates worth testing, the most surely certifiable first.

    One that is less sure than an earlier one and acts no more is left out: it could only end the tests early.
    """
    by_counts: dict[tuple[int, int], Candidate] = {}
    for candidate in map(Candidate._make, product(*_GRID)):
        by_counts.setdefault(tally.count(candidate), candidate)

    def doubt(counts: tuple[int, int]) -> tuple[float, float]:
        acts, wrong = counts
        # In a long history many p-values round to 0 or 1, and the error rate then tells them apart.
        return risk_p_value(acts=acts, wrong=wrong, max_risk=max_risk), (wrong + 1) / (acts + 1)

    ordered, most_acts = [], -1
    for acts, wrong in sorted(by_counts, key=doubt):
        if acts > most_acts:
            ordered.append(by_counts[acts, wrong])
            most_acts = acts
    return ordered


def _verdicts(case: PastCase, base: GateSettings) -> list[bool]:
    """Return whether the case was wrong, then whether it clears each bar of the grid."""
    evidence = case.evidence
    p = rules.familiarity(evidence, base.calibration_scores.get(case.action))
    return [
        not case.correct,
        *[rules.cases_agree(evidence, bar) for bar in _STRENGTHS],
        *[rules.clears_edge(evidence, bar) for bar in _SCALES],
        *[rules.is_familiar(p, bar, base.require_calibration) for bar in _ALPHAS],
        *[rules.is_supported(evidence, bar) for bar in _SUPPORTS],
    ]
