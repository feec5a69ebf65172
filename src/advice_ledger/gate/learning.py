"""Learning settings whose error rate is certified: Learn-then-Test (Angelopoulos and others, 2021)."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from advice_ledger import __version__
from advice_ledger.gate.certificate import (
    acts_needed,
    cases_needed,
    check_attempt,
    check_max_risk,
    confidence_after,
    percent,
    risk_p_value,
    significance,
)
from advice_ledger.gate.checks import cases_agree, clears_edge, familiarity, is_familiar, is_supported
from advice_ledger.gate.evidence import PastCase, check_history, hash_history
from advice_ledger.gate.limits import Limit
from advice_ledger.gate.scope import Certificate
from advice_ledger.gate.settings import GateSettings, GateSettingsDict
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural
from advice_ledger.values import check_integer, convert_settings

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


class Performance:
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


@dataclass(frozen=True, kw_only=True, slots=True)
class CandidateTest(Result):
    """How one candidate did on the half of the history that had no say in choosing it."""

    min_strength: float
    knife_edge_scale: float
    alpha: float
    min_support: float
    acts: int
    wrong: int
    p_value: float
    certified: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Provenance(Result):
    """Enough to check learned settings, and to learn the same ones again.

    `cases_needed` is about how many cases it would take in all, or `None` if more would not help.
    `options` are the arguments of `learn` that chose the limits and the cases, where any were given.
    """

    history_hash: str
    seed: int
    max_risk: float
    confidence: float
    ordering_cases: int
    testing_cases: int
    tested: tuple[CandidateTest, ...]
    act_rate: float
    package_version: str
    attempt: int = 1
    cases_needed: int | None = None
    source: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class LearnedSettings(Result):
    """Settings and what they rest on. Unless they are `certified`, they hold everything.

    `acts_needed` is how many acts the testing half must have, none of them wrong, to certify the risk.
    `labels_needed` is about how many more labels it would take, or `None` if more would not help. The ledger
    adds the rest: a threshold policy's `limits` and, if one serves every call, its `threshold`; the
    `certificate` that it saved; and how many audits were `pending`.
    """

    certified: bool
    settings: GateSettings
    acts_needed: int
    acts_needed_at_half_risk: int
    summary: str
    provenance: Provenance
    labels_needed: int | None = None
    threshold: float | None = None
    certificate: Certificate | None = field(default=None, compare=False)
    pending: int = field(default=0, compare=False)
    warnings: tuple[Caveat, ...] = field(default=(), compare=False)
    limits: tuple[Limit, ...] = ()

    def describe(self) -> str:
        return self.summary


def learn_settings(
    history: Iterable[PastCase | Mapping[str, Any]],
    max_risk: float,
    seed: int = 0,
    *,
    base: GateSettings | GateSettingsDict | None = None,
    attempt: int = 1,
) -> LearnedSettings:
    """Find the settings that act most, with 95% confidence that at most `max_risk` of acts are wrong.

    What is not learned, `require_calibration` and `audit_rate`, is kept from `base`. `attempt` counts the
    tries on overlapping history, from 1: each later one must meet a stricter test.
    """
    max_risk, seed = check_max_risk(max_risk), check_integer(seed, "seed", maximum=2**63 - 1)
    kept, cases = convert_settings(GateSettings, base), check_history(history)
    attempt = check_attempt(attempt)
    level, (ordering, testing) = significance(attempt), _split(cases, seed)
    calibrated = replace(kept, calibration_scores=_scores_of_correct(ordering), hold_reason=None)
    candidates = order_candidates(Performance(ordering, calibrated), max_risk)
    tested = tuple(_test_in_order(candidates, Performance(testing, calibrated), max_risk, level))
    best = max((test for test in tested if test.certified), key=lambda test: test.acts, default=None)
    flawless, at_half = (acts_needed(max_risk, error_rate=rate, level=level) for rate in (0, max_risk / 2))
    if len(testing) < flawless:
        needed: int | None = 2 * flawless - 1
    else:
        needed = len(cases) if best else _cases_to_certify(tested[0], len(cases), max_risk, attempt + 1)
    provenance = Provenance(
        history_hash=hash_history(cases),
        seed=seed,
        max_risk=max_risk,
        confidence=confidence_after(attempt),
        ordering_cases=len(ordering),
        testing_cases=len(testing),
        tested=tested,
        act_rate=best.acts / len(testing) if best else 0.0,
        package_version=__version__,
        attempt=attempt,
        cases_needed=needed,
    )
    more = None if needed is None else needed - len(cases)
    return LearnedSettings(
        certified=best is not None,
        settings=_settings_for(best, calibrated, max_risk),
        acts_needed=flawless,
        acts_needed_at_half_risk=at_half,
        summary=_describe_success(best, provenance)
        if best
        else _describe_failure(provenance, flawless, at_half, more),
        provenance=provenance,
        labels_needed=more,
    )


def refuse_settings(
    learned: LearnedSettings, base: GateSettings, why: str, cases_needed: int | None
) -> LearnedSettings:
    """Take back settings that passed their test, for a reason that the test cannot see."""
    return replace(
        learned,
        certified=False,
        settings=_settings_for(None, base, learned.provenance.max_risk),
        summary=f"Not certified, so these settings hold everything. {why}",
        provenance=replace(learned.provenance, act_rate=0.0, cases_needed=cases_needed),
        labels_needed=cases_needed,
    )


def _cases_to_certify(surest: CandidateTest, cases: int, max_risk: float, attempt: int) -> int | None:
    total = cases_needed(
        surest.acts / cases, surest.wrong / (surest.acts or 1), max_risk, significance(attempt)
    )
    return total and max(total, cases + 1)


def _split(cases: Sequence[PastCase], seed: int) -> tuple[list[PastCase], list[PastCase]]:
    # Python promises the same numbers from a seed in every version only for `random()`, not for `shuffle`.
    # Salted, or a history that was made up with the same seed would be split by its own values.
    draw = random.Random(f"split:{seed}").random
    shuffled = sorted(range(len(cases)), key=lambda _: draw())
    half = len(cases) // 2
    # Each half keeps the history's order, which is far kinder to the processor's cache.
    return [cases[at] for at in sorted(shuffled[:half])], [cases[at] for at in sorted(shuffled[half:])]


def _scores_of_correct(cases: Iterable[PastCase]) -> dict[str, list[float]]:
    scores = defaultdict(list)
    for case in cases:
        if case.correct and case.evidence.score is not None:
            scores[case.action].append(case.evidence.score)
    return dict(sorted(scores.items()))


def _test_in_order(
    candidates: Iterable[Candidate], tally: Performance, max_risk: float, level: float
) -> Iterator[CandidateTest]:
    """Stopping at the first failure is what lets every test use the whole level."""
    for candidate in candidates:
        acts, wrong = tally.count(candidate)
        p_value = risk_p_value(acts=acts, wrong=wrong, max_risk=max_risk)
        certified = p_value <= level
        yield CandidateTest(
            **candidate._asdict(), acts=acts, wrong=wrong, p_value=p_value, certified=certified
        )
        if not certified:
            return


def _settings_for(best: CandidateTest | None, calibrated: GateSettings, max_risk: float) -> GateSettings:
    if best is None:
        reason = f"the history could not certify that at most {percent(max_risk)} of acts are wrong"
        return replace(calibrated, hold_reason=reason)
    return replace(calibrated, **{name: getattr(best, name) for name in Candidate._fields})


def _describe_success(best: CandidateTest, provenance: Provenance) -> str:
    return (
        f"Certified, with {percent(provenance.confidence)} confidence: "
        f"at most {percent(provenance.max_risk)} of acts are wrong. "
        f"On {plural(provenance.testing_cases, 'test case')} these settings acted on "
        f"{best.acts:,} ({percent(provenance.act_rate)}), and got {best.wrong:,} wrong."
    )


def _describe_failure(provenance: Provenance, flawless: int, at_half: int, more: int | None) -> str:
    risk, tried = provenance.max_risk, provenance.tested[0]
    if more is None:
        advice = "At this rate more labels will not help: allow more risk, or improve the model."
    else:
        about = "at least" if provenance.testing_cases < flawless else "about"
        advice = f"It takes {about} {plural(more, 'more label')}."
    return (
        f"Not certified, so these settings hold everything. The surest candidate acted on {tried.acts:,} of "
        f"{plural(provenance.testing_cases, 'test case')} and got {tried.wrong:,} wrong. Certifying "
        f"{percent(risk)} needs {plural(flawless, 'acted-on case')} with none wrong, or {at_half:,} with "
        f"{percent(risk / 2)} wrong, in the half of the history that is tested. {advice}"
    )


def order_candidates(tally: Performance, max_risk: float) -> list[Candidate]:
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
    p = familiarity(evidence, base.calibration_scores.get(case.action))
    return [
        not case.correct,
        *[cases_agree(evidence, bar) for bar in _STRENGTHS],
        *[clears_edge(evidence, bar) for bar in _SCALES],
        *[is_familiar(p, bar, base.require_calibration) for bar in _ALPHAS],
        *[is_supported(evidence, bar) for bar in _SUPPORTS],
    ]
