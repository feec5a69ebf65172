"""The verdict: a rule on counts, with floors under it."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.grading.windows import Counts, Question
from advice_ledger.records import Basis
from advice_ledger.text import is_blank

# Raise this when the same readings and settings could give another grade. Every head then turns stale.
RULES_VERSION = 1


class Verdict(StrEnum):
    HOLDING = "holding"
    NOT_HOLDING = "not-holding"
    REFUSED = "refused"


class Refusal(StrEnum):
    MISMATCH = "decision_recommendation_mismatch"
    NO_CHECK_KEY = "no_gradeable_check_key"
    BASIS = "basis_not_gradeable"
    BASELINE = "baseline_below_minimum"
    NO_NEGATIVE_SIGNAL = "baseline_lacks_negative_signal"
    RESULT = "result_below_minimum"
    EXPOSED_RESULT = "exposed_result_below_minimum"


STRUCTURAL = frozenset({Refusal.MISMATCH, Refusal.NO_CHECK_KEY, Refusal.BASIS})


class Rule(StrEnum):
    """The part of the rule that settled a verdict."""

    STRUCTURE = "not_gradeable"
    FLOORS = "too_few_readings"
    COUNT = "bad_count_reached"
    RATE = "bad_rate_rose"
    COUNT_AND_RATE = "bad_count_reached_and_rate_rose"
    WITHIN_LIMITS = "within_limits"


class Judgment(NamedTuple):
    verdict: Verdict
    refusal_codes: tuple[Refusal, ...]
    would_be_verdict: Verdict


# There are few, and a regrade that shares them leaves the garbage collector less to visit.
_judgment = cache(Judgment)


def structural_refusals(question: Question, settings: GradeSettings) -> tuple[Refusal, ...]:
    """Return the reasons for which no reading could make this gradeable."""
    codes: tuple[Refusal, ...] = (Refusal.NO_CHECK_KEY,) if is_blank(question.check_key) else ()
    if settings.require_observed_basis and question.basis == Basis.MODEL_PROPOSED:
        codes += (Refusal.BASIS,)
    return codes


def refuse(codes: tuple[Refusal, ...]) -> Judgment:
    return _judgment(Verdict.REFUSED, codes, Verdict.REFUSED)


def judge(counts: Counts, settings: GradeSettings) -> Judgment:
    codes = _floors_missed(counts, counts.result_observations, settings)
    if codes and _floors_missed(counts, counts.after_observations, settings):
        return refuse(codes)
    would_be = _verdict(counts, counts.after_bad, counts.after_observations, settings)
    if codes:
        return _judgment(Verdict.REFUSED, codes, would_be)
    return _judgment(_verdict(counts, counts.result_bad, counts.result_observations, settings), (), would_be)


def deciding_rule(counts: Counts, judgment: Judgment, settings: GradeSettings) -> Rule:
    if judgment.refusal_codes:
        return Rule.STRUCTURE if judgment.refusal_codes[0] in STRUCTURAL else Rule.FLOORS
    rose = _rate_rose(counts, counts.result_bad, counts.result_observations)
    if counts.result_bad >= settings.refute_threshold:
        return Rule.COUNT_AND_RATE if rose else Rule.COUNT
    return Rule.RATE if rose else Rule.WITHIN_LIMITS


def _floors_missed(counts: Counts, exposed: int, settings: GradeSettings) -> tuple[Refusal, ...]:
    codes: tuple[Refusal, ...] = ()
    if counts.baseline_observations < settings.min_baseline_observations:
        codes += (Refusal.BASELINE,)
    if counts.baseline_bad < settings.min_baseline_bad_observations:
        codes += (Refusal.NO_NEGATIVE_SIGNAL,)
    if counts.after_observations < settings.min_result_observations:
        codes += (Refusal.RESULT,)
    if exposed < settings.min_exposed_result_observations:
        codes += (Refusal.EXPOSED_RESULT,)
    return codes


def _verdict(counts: Counts, bad: int, observations: int, settings: GradeSettings) -> Verdict:
    refuted = bad >= settings.refute_threshold or _rate_rose(counts, bad, observations)
    return Verdict.NOT_HOLDING if refuted else Verdict.HOLDING


def _rate_rose(counts: Counts, bad: int, observations: int) -> bool:
    # In whole numbers: two rates can differ by less than their rounding.
    return bad * counts.baseline_observations > counts.baseline_bad * observations
