"""A grade in plain words."""

from collections.abc import Mapping
from typing import Any

from advice_ledger.analysis.evidence import FINDING_SENTENCES, Finding, can_be_conclusive, find_change
from advice_ledger.analysis.grading.grade import Grade, Window, grade_from_dict, question_of
from advice_ledger.analysis.grading.rule import Refusal, Rule, Verdict, window_bounds
from advice_ledger.instants import LATEST, format_instant
from advice_ledger.records import Status
from advice_ledger.text import listed, plural, show

EVIDENCE_CAVEAT = (
    "The finding assumes independent readings with one bad rate in each window, so a season or a trend "
    'also shows up as a change. "Not known yet" never means no effect.'
)

_FELL_BUT_NOT_HOLDING = (
    "The bad rate fell, yet the verdict is not-holding, because the rule counts bad readings "
    "and a long enough log reaches any fixed count."
)
_TOO_SHORT = "The windows are too short for any result to be conclusive."
_NO_USE_WAITING = "Waiting cannot help: no future reading can make this gradeable."
REFUSAL_CAUSES = {
    Refusal.MISMATCH: "the wrong recommendation",
    Refusal.NO_CHECK_KEY: "no check key",
    Refusal.BASIS: "model-proposed advice",
    Refusal.BASELINE: "too few readings before",
    Refusal.NO_NEGATIVE_SIGNAL: "no earlier failure, or too few",
    Refusal.RESULT: "too few readings after",
    Refusal.EXPOSED_RESULT: "too few readings marked as exposed",
}
_STRUCTURAL_REASONS = {
    Refusal.MISMATCH: "the decision is about another recommendation",
    Refusal.NO_CHECK_KEY: "the recommendation has no check key to match readings by",
    Refusal.BASIS: "the recommendation is model-proposed, and the settings require an observed basis",
}


def describe_grade(grade: Grade | Mapping[str, Any]) -> str:
    """Return one paragraph: the verdict, the counts behind it, and what it does not show."""
    if not isinstance(grade, Grade):
        grade = grade_from_dict(grade)
    advice = f"The {grade.status} recommendation {show(grade.recommendation_id)} for {show(grade.subject_id)}"
    if grade.rule is Rule.STRUCTURE:
        reasons = listed(_STRUCTURAL_REASONS[code] for code in grade.refusal_codes)
        return f"{advice} cannot be graded, so the verdict is refused: {reasons}. Waiting cannot help."
    advice += f" on the check {show(grade.check_key)}"
    if grade.rule is Rule.FLOORS:
        lack = _baseline_lack(grade) if _lacks_only_failures(grade) else "too little evidence"
        sentences = [f"{advice} has {lack}, so the verdict is refused.", _against_floors(grade)]
        sentences += [*notes_on(grade), *_what_to_check(grade)]
    else:
        sentences = [f"{advice} is {grade.verdict.replace('-', ' ')}.", _counts(grade), _why(grade)]
        sentences += notes_on(grade)
    return " ".join([*sentences, "A before-and-after comparison shows association, not cause."])


def rule_in_brief(grade: Grade) -> str:
    """Return the rule that decided, or what a refusal lacks, in a few words for a list."""
    threshold = grade.thresholds.refute_threshold
    match grade.rule:
        case Rule.STRUCTURE:
            return "no check key" if Refusal.NO_CHECK_KEY in grade.refusal_codes else "basis not gradeable"
        case Rule.FLOORS if _baseline_needs(grade):
            return _baseline_lack(grade)
        case Rule.FLOORS:
            return f"needs {listed(_result_needs(grade))}"
        case Rule.COUNT:
            return f"{threshold}+ bad after"
        case Rule.RATE:
            return "rate rose"
        case Rule.COUNT_AND_RATE:
            return f"{threshold}+ bad after, rate rose"
        case Rule.WITHIN_LIMITS:
            return f"under {threshold} bad, no rise"


def notes_on(grade: Grade) -> list[str]:
    """Return what a reader should know beyond the verdict and the counts."""
    notes = []
    if grade.superseded_at is not None:
        notes.append(f"A later decision superseded this one at {format_instant(grade.superseded_at)}.")
    if grade.rule is Rule.FLOORS:
        notes.append(_remedy(grade))
    elif grade.verdict is not Verdict.REFUSED:
        notes += warnings_on(grade)
        if _TOO_SHORT not in notes:
            notes.append(FINDING_SENTENCES[finding_of(grade)])
    return notes


def warnings_on(grade: Grade) -> list[str]:
    """Return the sentences without which a line in a list would mislead. Many grades share each."""
    before, after = grade.baseline, grade.result
    if grade.verdict is Verdict.REFUSED:
        return (
            [_NO_USE_WAITING]
            if grade.rule is Rule.STRUCTURE or _baseline_needs(grade) or grade.superseded_at
            else []
        )
    warnings = []
    if grade.rule is Rule.COUNT and after.bad * before.observations < before.bad * after.observations:
        warnings.append(_FELL_BUT_NOT_HOLDING)
    if not can_be_conclusive(before.observations, after.observations):
        warnings.append(_TOO_SHORT)
    return warnings


def finding_of(grade: Grade) -> Finding:
    before, after = grade.baseline, grade.result
    return find_change(before.bad, before.observations, after.bad, after.observations)


def _counts(grade: Grade) -> str:
    occasions = "applied" if grade.status is Status.ADOPTED else "would have applied"
    return (
        f"Before the decision, {_share(grade.baseline)}; after it, where the advice {occasions}, "
        f"{_share(grade.result)}."
    )


def _share(window: Window) -> str:
    verb = "was" if window.bad == 1 else "were"
    return f"{window.bad:,} of {plural(window.observations, 'reading')} {verb} bad (rate {window.bad_rate:g})"


def _why(grade: Grade) -> str:
    threshold = f"the refute threshold of {plural(grade.thresholds.refute_threshold, 'bad reading')}"
    rose = "the bad rate is higher than before"
    if grade.baseline.bad_rate == grade.result.bad_rate:
        rose += " (the rates only look equal when rounded; the exact counts decide)"
    reasons = {
        Rule.COUNT: f"That reaches {threshold}.",
        Rule.RATE: f"That is under {threshold}, but {rose}.",
        Rule.COUNT_AND_RATE: f"That reaches {threshold}, and {rose}.",
        Rule.WITHIN_LIMITS: f"That is under {threshold}, and the bad rate is no higher than before.",
    }
    return reasons[grade.rule]


def _against_floors(grade: Grade) -> str:
    floors = grade.thresholds
    counts = [
        (grade.baseline.observations, "reading", "before", floors.min_baseline_observations),
        (grade.baseline.bad, "bad reading", "before", floors.min_baseline_bad_observations),
        (grade.secondary.observations, "reading", "after", floors.min_result_observations),
        (grade.result.observations, "exposed reading", "after", floors.min_exposed_result_observations),
    ]
    parts = (f"{plural(count, noun)} {side} (needs {floor:,})" for count, noun, side, floor in counts)
    return f"It has {listed(parts)}."


def _lacks_only_failures(grade: Grade) -> bool:
    return Refusal.NO_NEGATIVE_SIGNAL in grade.refusal_codes and Refusal.BASELINE not in grade.refusal_codes


def _baseline_lack(grade: Grade) -> str:
    if _lacks_only_failures(grade):
        return "too few earlier failures" if grade.baseline.bad else "no earlier failure"
    return "baseline too thin" if grade.baseline.observations else "no earlier reading"


def _remedy(grade: Grade) -> str:
    if _lacks_only_failures(grade):
        return (
            f"Waiting cannot help: with {_baseline_lack(grade)}, there is nothing for a verdict to improve on. "
            "Judge preventive advice by its effect across many decisions."
        )
    if needs := _baseline_needs(grade):
        return f"Waiting cannot help: the baseline is too thin, and needs {listed(needs)} from before the decision."
    needed = listed(_result_needs(grade))
    if grade.superseded_at is not None:
        return f"Waiting cannot help: it needs {needed} from between the two decisions."
    _, last = window_bounds(question_of(grade), grade.thresholds)
    deadline = "" if last == LATEST else f", dated no later than {format_instant(last)},"
    return f"{needed} after the decision{deadline} would make it gradeable."


def _baseline_needs(grade: Grade) -> list[str]:
    floors = grade.thresholds
    return _needs(
        floors.min_baseline_observations - grade.baseline.observations,
        floors.min_baseline_bad_observations - grade.baseline.bad,
        "bad",
    )


def _result_needs(grade: Grade) -> list[str]:
    floors = grade.thresholds
    return _needs(
        floors.min_result_observations - grade.secondary.observations,
        floors.min_exposed_result_observations - grade.result.observations,
        "exposed",
    )


def _needs(in_all: int, of_a_kind: int, kind: str) -> list[str]:
    """Readings of the special kind count towards both floors."""
    needs = [plural(of_a_kind, f"more {kind} reading")] if of_a_kind > 0 else []
    others = in_all - max(of_a_kind, 0)
    if others > 0:
        needs.append(plural(others, "more reading") + (" of any kind" if needs else ""))
    return needs


def _what_to_check(grade: Grade) -> list[str]:
    checks = ["Check that every reading is logged, with exactly this subject and check key."]
    if (
        Refusal.EXPOSED_RESULT in grade.refusal_codes
        and grade.secondary.observations > grade.result.observations
    ):
        checks.append("Check that readings taken while the advice applied are marked as exposed.")
    if grade.outside_window_observations:
        checks.append(f"The windows leave out {plural(grade.outside_window_observations, 'reading')}.")
    return checks
