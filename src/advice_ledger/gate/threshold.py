"""Certifying a threshold on a model's confidence: fixed-sequence tests, restarted at four checkpoints."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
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
    show_threshold,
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


class Cut(NamedTuple):
    threshold: float
    acts: int
    wrong: int


def certify_threshold(
    confidences: Iterable[float], correct: Iterable[bool], max_risk: float, attempt: int = 1
) -> CertifiedThreshold:
    """Find the lowest confidence at which, with 95% confidence, at most `max_risk` of acts are wrong.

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
    wrong = [score for score, right in zip(scores, rights, strict=True) if not right]
    walk, confidence = Walk(max_risk, attempt), confidence_after(attempt)
    cuts = to_cuts(scores, wrong)
    best = walk.lowest_passing(cuts)
    needed, missing = (0, "") if best else walk.what_is_missing(cuts)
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
        summary=describe_cut(best, len(scores), max_risk, attempt) if best else f"Not certified: {missing}",
    )


def describe_cut(cut: Cut, cases: int, max_risk: float, attempt: int) -> str:
    return (
        f"Certified, with {percent(confidence_after(attempt))} confidence: at a confidence of "
        f"{show_threshold(cut.threshold)} or more, at most {percent(max_risk)} of acts are wrong. "
        f"{describe_acts([cut], cases, 'reach it')}"
    )


def describe_acts(cuts: Sequence[Cut], cases: int, verb: str) -> str:
    acts, wrong = sum(each.acts for each in cuts), sum(each.wrong for each in cuts)
    return (
        f"Of {plural(cases, 'labelled case')}, {acts:,} ({percent(acts / cases)}) {verb}, "
        f"and {wrong:,} of those {'was' if wrong == 1 else 'were'} wrong."
    )


def to_cuts(confidences: Iterable[float], of_wrong_calls: Iterable[float]) -> list[Cut]:
    """Return each threshold, highest first. Cases that tie with it act too."""
    scores, wrong = sorted(confidences), sorted(of_wrong_calls)
    thresholds = [scores[-math.ceil(len(scores) * step / _STEPS)] for step in range(1, _STEPS + 1) if scores]
    return [
        Cut(each, len(scores) - bisect_left(scores, each), len(wrong) - bisect_left(wrong, each))
        for each in thresholds
    ]


class Walk(NamedTuple):
    """The tests of one risk. It is one of `shared` limits, which split the attempt's significance equally."""

    max_risk: float
    attempt: int = 1
    shared: int = 1

    def lowest_passing(self, cuts: Sequence[Cut], *, above: float = -math.inf) -> Cut | None:
        """A pass hands its level on and a failure spends it, so the chance of any false pass is within their sum."""
        best, level = None, 0.0
        for step, cut in enumerate(cuts, start=1):
            level += self._gain() * (step in _CHECKPOINTS)
            if not level or risk_p_value(acts=cut.acts, wrong=cut.wrong, max_risk=self.max_risk) > level:
                level = 0.0
            elif cut.threshold > above:
                best = cut
        return best

    def could_pass(self, cuts: Sequence[Cut]) -> bool:
        """Whether these cases would certify anything if all were right. It looks at no label."""
        return self.lowest_passing([cut._replace(wrong=0) for cut in cuts]) is not None

    def fewest_labels(self) -> int:
        """Return how many labels certify a threshold if none is wrong."""
        return (acts_needed(self.max_risk, level=self._gain()) - 1) * _STEPS // _CHECKPOINTS[-1] + 1

    def what_is_missing(self, cuts: Sequence[Cut], of: str = "") -> tuple[int | None, str]:
        """Return about how many more labels it takes, and a sentence. `of` says which cases these are."""
        cases, risk = cuts[-1].acts if cuts else 0, percent(self.max_risk)
        opening, those = plural(cases, "labelled case") + of, " of those" * bool(of)
        if not self.could_pass(cuts):
            more = self.fewest_labels() - cases
            return more, (
                f"{opening} cannot show that at most {risk} of acts are wrong. Label at least "
                f"{more:,} more{those}, drawn at random, and certify again; it takes more if some prove wrong."
            )
        tried, level = (
            [cuts[step - 1] for step in _CHECKPOINTS],
            self._replace(attempt=self.attempt + 1)._gain(),
        )
        totals = {
            total: cut
            for cut in tried
            if (total := cases_needed(cut.acts / cases, cut.wrong / cut.acts, self.max_risk, level))
        }
        cut = totals[min(totals)] if totals else min(tried, key=lambda each: each.wrong / each.acts)
        found = (
            f"{opening} do not show that at most {risk} of acts are wrong. Of the {cut.acts:,} most "
            f"confident, {cut.wrong:,} ({percent(cut.wrong / cut.acts)}) were wrong."
        )
        if not totals:
            return (
                None,
                f"{found} At that rate more labels will not help: allow more risk, or improve the model.",
            )
        more = max(1, min(totals) - cases)
        return (
            more,
            f"{found} At that rate it takes about {plural(more, 'more label')}{those}, drawn at random.",
        )

    def _gain(self) -> float:
        return significance(self.attempt) / self.shared / len(_CHECKPOINTS)


def _check_verdict(value: object, at: int) -> bool:
    # By equality, so that NumPy's booleans and a column of 0 and 1 will do.
    if not isinstance(value, Hashable) or value not in {True, False}:
        raise InvalidValueError(f"correct[{at}] must be true or false, not {show(value)}", field="correct")
    return bool(value)
