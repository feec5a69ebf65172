"""Certifying a threshold on a model's confidence: fixed-sequence tests, restarted at four checkpoints."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from advice_ledger.errors import InvalidValueError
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
from advice_ledger.results import Result
from advice_ledger.text import plural, show
from advice_ledger.values import check_items, check_share

_STEPS = 50
# The highest thresholds act on too few cases to pass, and one early failure must not end the walk.
_CHECKPOINTS = (5, 10, 20, 30)


@dataclass(frozen=True, kw_only=True, slots=True)
class CertifiedThreshold(Result):
    """`acts` of the `cases` reach the `threshold`, and `wrong` of those were wrong.

    With no threshold, `summary` says what is missing. `labels_needed` is then about how many more it would
    take, or `None` if the calls are wrong too often for more labels to help.
    """

    certified: bool
    threshold: float | None
    max_risk: float
    confidence: float
    attempt: int
    cases: int
    acts: int
    wrong: int
    act_rate: float
    labels_needed: int | None
    summary: str


class _Cut(NamedTuple):
    threshold: float
    acts: int
    wrong: int


def certify_threshold(
    confidences: Iterable[float], correct: Iterable[bool], max_risk: float, attempt: int = 1
) -> CertifiedThreshold:
    """Find the lowest confidence at which, with 95 % confidence, at most `max_risk` of acts are wrong.

    The cases must be all of a model's calls, or a random sample. `attempt` counts the tries on overlapping
    cases, from 1: each later one must meet a stricter test.
    """
    max_risk, attempt = check_max_risk(max_risk), check_attempt(attempt)
    scores = [
        check_share(each, f"confidences[{at}]")
        for at, each in enumerate(check_items(confidences, "confidences"))
    ]
    rights = [_check_verdict(each, at) for at, each in enumerate(check_items(correct, "correct"))]
    if len(scores) != len(rights):
        raise InvalidValueError(
            f"confidences has {plural(len(scores), 'value')} but correct has {len(rights):,}; "
            "give one of each for every case",
            field="correct",
        )
    cuts, confidence = _cuts(scores, rights), confidence_after(attempt)
    if best := _walk(cuts, max_risk, attempt):
        needed: int | None = 0
        summary = (
            f"Certified, with {percent(confidence)} confidence: at a confidence of {best.threshold} or more, "
            f"at most {percent(max_risk)} of acts are wrong. Of {plural(len(scores), 'labelled case')}, "
            f"{best.acts:,} ({percent(best.acts / len(scores))}) reach it, and {best.wrong:,} of those were wrong."
        )
    else:
        needed, summary = _what_is_missing(cuts, len(scores), max_risk, attempt)
    return CertifiedThreshold(
        certified=best is not None,
        threshold=best.threshold if best else None,
        max_risk=max_risk,
        confidence=confidence,
        attempt=attempt,
        cases=len(scores),
        acts=best.acts if best else 0,
        wrong=best.wrong if best else 0,
        act_rate=best.acts / len(scores) if best else 0.0,
        labels_needed=needed,
        summary=summary,
    )


def could_certify(confidences: Sequence[float], max_risk: float, attempt: int) -> bool:
    """Whether these cases would certify anything if all were right. It looks at no label."""
    return _walk(_cuts(confidences, [True] * len(confidences)), max_risk, attempt) is not None


def fewest_labels(max_risk: float, attempt: int = 1) -> int:
    """Return how many labels certify a threshold if none is wrong."""
    acts = acts_needed(max_risk, level=_gain(attempt))
    return (acts - 1) * _STEPS // _CHECKPOINTS[-1] + 1


def _check_verdict(value: object, at: int) -> bool:
    # By equality, so that NumPy's booleans and a column of 0 and 1 will do.
    if not isinstance(value, Hashable) or value not in {True, False}:
        raise InvalidValueError(f"correct[{at}] must be true or false, not {show(value)}", field="correct")
    return bool(value)


def _gain(attempt: int) -> float:
    return significance(attempt) / len(_CHECKPOINTS)


def _cuts(confidences: Sequence[float], correct: Sequence[bool]) -> list[_Cut]:
    """Return each threshold, highest first. Cases that tie with it act too."""
    ranked = sorted(zip(confidences, correct, strict=True), reverse=True)
    falling, wrong = [-score for score, _ in ranked], [0, *accumulate(not right for _, right in ranked)]
    cuts = []
    for step in range(1, _STEPS + 1) if ranked else ():
        threshold = ranked[math.ceil(len(ranked) * step / _STEPS) - 1][0]
        acts = bisect_right(falling, -threshold)
        cuts.append(_Cut(threshold, acts, wrong[acts]))
    return cuts


def _walk(cuts: Sequence[_Cut], max_risk: float, attempt: int) -> _Cut | None:
    """A pass hands its level on and a failure spends it, so the chance of any false pass is within their sum."""
    best, level = None, 0.0
    for step, cut in enumerate(cuts, start=1):
        level += _gain(attempt) * (step in _CHECKPOINTS)
        if level and risk_p_value(acts=cut.acts, wrong=cut.wrong, max_risk=max_risk) <= level:
            best = cut
        else:
            level = 0.0
    return best


def _what_is_missing(
    cuts: Sequence[_Cut], cases: int, max_risk: float, attempt: int
) -> tuple[int | None, str]:
    opening = f"Not certified: {plural(cases, 'labelled case')}"
    if _walk([cut._replace(wrong=0) for cut in cuts], max_risk, attempt) is None:
        more = fewest_labels(max_risk, attempt) - cases
        return more, (
            f"{opening} cannot show that at most {percent(max_risk)} of acts are wrong. Label at least "
            f"{more:,} more, drawn at random, and learn again; it takes more if some prove wrong."
        )
    tried = [cuts[step - 1] for step in _CHECKPOINTS]
    totals = {
        total: cut
        for cut in tried
        if (total := cases_needed(cut.acts / cases, cut.wrong / cut.acts, max_risk, _gain(attempt + 1)))
    }
    cut = totals[min(totals)] if totals else min(tried, key=lambda each: each.wrong / each.acts)
    found = (
        f"{opening} do not show that at most {percent(max_risk)} of acts are wrong. Of the {cut.acts:,} most "
        f"confident, {cut.wrong:,} ({percent(cut.wrong / cut.acts)}) were wrong."
    )
    if not totals:
        return None, f"{found} At that rate more labels will not help: allow more risk, or improve the model."
    more = max(1, min(totals) - cases)
    return more, f"{found} At that rate it takes about {plural(more, 'more label')}, drawn at random."
