"""The six checks: their arithmetic, which learning shares, and a line that says what each found."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import log

from advice_ledger.gate.certificate import round_threshold
from advice_ledger.gate.chart import Chart
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.parity import winning_states
from advice_ledger.gate.settings import GateSettings
from advice_ledger.results import Result
from advice_ledger.text import listed, plural, show

WIDEST_EDGE = 0.5
_LN_5 = log(5)


def strength(evidence: Evidence) -> float:
    agreement = evidence.agreement
    return evidence.degree * agreement**2 if agreement > 0 else 0.0


def cases_agree(evidence: Evidence, min_strength: float) -> bool:
    return strength(evidence) > min_strength


def edge_width(n: int, scale: float) -> float:
    """Return how near the cut-off a density of `n` cases can be and still fall either side of it."""
    width = scale * _LN_5 / log(n) ** 2 if n >= 2 else WIDEST_EDGE
    return width if width < WIDEST_EDGE else WIDEST_EDGE


def clears_edge(evidence: Evidence, scale: float) -> bool:
    width = edge_width(evidence.n, scale)
    return width < WIDEST_EDGE and abs(evidence.density - evidence.density_cutoff) > width


def familiarity(evidence: Evidence, learned_scores: Sequence[float] | None) -> float | None:
    """Return the conformal p-value of the case's score, or `None` when it cannot be measured."""
    scores = learned_scores or evidence.calibration_scores
    if evidence.score is None or not scores:
        return None
    count = len(scores)
    return (1 + count - bisect_left(scores, evidence.score)) / (count + 1)


def is_familiar(p: float | None, alpha: float, require_calibration: bool) -> bool:
    if p is None:
        return not require_calibration and alpha < 1
    return p > alpha


def is_supported(evidence: Evidence, min_support: float) -> bool:
    return evidence.support is None or evidence.support >= min_support


def passes_checks(evidence: Evidence, settings: GateSettings, action: str) -> bool:
    """Whether the evidence clears its four checks."""
    return (
        cases_agree(evidence, settings.min_strength)
        and clears_edge(evidence, settings.knife_edge_scale)
        and is_supported(evidence, settings.min_support)
        and is_familiar(
            familiarity(evidence, settings.calibration_scores.get(action)),
            settings.alpha,
            settings.require_calibration,
        )
    )


class Trust(StrEnum):
    """Whether a check rests on a published result or is a working rule. None is machine-proved."""

    PAPER = "paper"
    OPERATIONAL = "operational"


# Each check's plain question, and what it rests on.
_CHECKS = {
    "analysable": ("Is the policy simple enough to analyse?", Trust.OPERATIONAL),
    "progress": ("Can the workflow keep going?", Trust.PAPER),
    "agreement": ("Do the related cases agree?", Trust.PAPER),
    "knife_edge": ("Are we clear of the knife-edge?", Trust.OPERATIONAL),
    "familiarity": ("Have we seen cases like this?", Trust.PAPER),
    "support": ("Do the related cases support this action?", Trust.OPERATIONAL),
}
CHECK_NAMES = tuple(_CHECKS)


@dataclass(frozen=True, kw_only=True, slots=True)
class Check(Result):
    """One question's answer. `value` is what was measured, and `bar` is what it had to clear."""

    name: str
    question: str
    passed: bool
    value: float | None
    bar: float | None
    trust: Trust
    summary: str


def check_chart(chart: Chart) -> tuple[Check, ...]:
    return _analysable(chart), _progress(chart)


def check_evidence(evidence: Evidence, settings: GateSettings, action: str | None) -> tuple[Check, ...]:
    return (
        _agreement(evidence, settings.min_strength),
        _knife_edge(evidence, settings.knife_edge_scale),
        _familiarity(evidence, settings, action),
        _support(evidence, settings.min_support),
    )


def check_confidence(confidence: float, threshold: float) -> Check:
    """A threshold policy's one check."""
    shown, needed = _apart(confidence, threshold, len(round_threshold(threshold)) - 2)
    passed = confidence >= threshold
    return Check(
        name="confidence",
        question="Is the model confident enough?",
        passed=passed,
        value=confidence,
        bar=threshold,
        trust=Trust.PAPER,
        summary=f"the confidence of {shown} {'reaches' if passed else 'is below'} "
        f"the certified threshold of {needed}",
    )


def _analysable(chart: Chart) -> Check:
    for state in chart.states:
        if state.rival_actions:
            actions = listed(map(show, (state.action, *state.rival_actions)))
            return _check(
                "analysable", False, f"the policy proposes {actions} at once, in state {show(state.name)}"
            )
    for (source, event), count in Counter(arrow[:2] for arrow in chart.arrows).items():
        if count > 1:
            return _check(
                "analysable", False, f"state {show(source)} has {count} arrows on the event {show(event)}"
            )
    return _check("analysable", True, "each event leads to one state, with at most one action")


def _progress(chart: Chart) -> Check:
    if chart.start in winning_states(chart):
        return _check("progress", True, "the workflow can always finish or keep making progress")
    return _check("progress", False, "the workflow can loop forever without making progress")


def _agreement(evidence: Evidence, bar: float) -> Check:
    found, passed = strength(evidence), cases_agree(evidence, bar)
    finding = "agree" if passed else "do not agree strongly enough"
    shown, needed = _apart(found, bar)
    summary = f"the related cases {finding} (strength {shown}, needs more than {needed})"
    return _check("agreement", passed, summary, found, bar)


def _knife_edge(evidence: Evidence, scale: float) -> Check:
    gap, width = evidence.density - evidence.density_cutoff, edge_width(evidence.n, scale)
    passed = clears_edge(evidence, scale)
    side = "above" if gap > 0 else "below" if gap < 0 else "at"
    density, cutoff = _apart(evidence.density, evidence.density_cutoff)
    place = f"density {density} is {side} the cut-off of {cutoff}"
    if width == WIDEST_EDGE:
        summary = f"too few related cases ({evidence.n:,}) to tell a real cluster from chance ({place})"
    else:
        finding = "clear of the knife-edge" if passed else "too close to call whether this is a real cluster"
        distance, needed = _apart(abs(gap), width)
        summary = f"{finding} ({place} by {distance}, needs more than {needed})"
    return _check("knife_edge", passed, summary, abs(gap), width)


def _familiarity(evidence: Evidence, settings: GateSettings, action: str | None) -> Check:
    learned = settings.calibration_scores.get(action or "")
    p = familiarity(evidence, learned)
    passed = is_familiar(p, settings.alpha, settings.require_calibration)
    if p is None:
        missing = "this case has no score" if evidence.score is None else "there are no calibration scores"
        summary = f"familiarity not measured: {missing}{'' if passed else ', and the settings require it'}"
        return _check("familiarity", passed, summary, 1.0, settings.alpha)
    past = plural(len(learned or evidence.calibration_scores), "correct case")
    shown, needed = _apart(p, settings.alpha)
    summary = (
        f"this case is {'not ' if passed else ''}unusual beside {past} (p {shown}, needs more than {needed})"
    )
    return _check("familiarity", passed, summary, p, settings.alpha)


def _support(evidence: Evidence, bar: float) -> Check:
    if evidence.support is None:
        return _check("support", True, "support not measured", None, bar)
    passed = is_supported(evidence, bar)
    shown, needed = _apart(evidence.support, bar)
    finding = "the related cases support" if passed else "too few of the related cases support"
    summary = f"{finding} this action (support {shown}, needs at least {needed})"
    return _check("support", passed, summary, evidence.support, bar)


def _check(
    name: str, passed: bool, summary: str, value: float | None = None, bar: float | None = None
) -> Check:
    question, trust = _CHECKS[name]
    return Check(
        name=name, question=question, passed=passed, value=value, bar=bar, trust=trust, summary=summary
    )


def _apart(value: float, bar: float, fewest: int = 2) -> tuple[str, str]:
    """Round to two decimals, or to as many as it takes for a near miss not to look like a tie."""
    for decimals in range(max(2, fewest), 18):
        shown = f"{value:.{decimals}f}", f"{bar:.{decimals}f}"
        # Nor may 0.9999 pass for 1.
        whole = any(float(text) == 1 != each for text, each in zip(shown, (value, bar), strict=True))
        if (shown[0] != shown[1] or value == bar) and not whole:
            break
    return shown
