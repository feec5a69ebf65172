"""From a decision and its readings to a grade, as users see it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from advice_ledger.analysis.grading.rule import (
    Counts,
    Judgment,
    Question,
    Reading,
    Refusal,
    Rule,
    Verdict,
    count_readings,
    deciding_rule,
    judge,
    refuse,
    structural_refusals,
)
from advice_ledger.analysis.grading.settings import GradeSettings, SettingsLike
from advice_ledger.analysis.numbers import rounded_rate
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.records import Basis, Decision, Observation, Recommendation, Status
from advice_ledger.results import Result
from advice_ledger.values import check_items, convert, convert_settings


@dataclass(frozen=True, kw_only=True, slots=True)
class Window(Result):
    """The readings on one side of a decision. `bad_rate` is rounded to thousandths, halves up."""

    observations: int
    bad: int
    good: int
    bad_rate: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Secondary(Window):
    """Every post-decision reading, exposed or not. Never the headline."""

    would_be_verdict: Verdict
    label: str = "secondary-not-the-headline"
    interpretation: str = "exposure_unaligned_descriptive_only"


@dataclass(frozen=True, kw_only=True, slots=True)
class Grade(Result):
    recommendation_id: str
    subject_id: str
    check_key: str
    status: Status
    basis: Basis
    decided_at: datetime
    superseded_at: datetime | None
    verdict: Verdict
    rule: Rule
    refusal_codes: tuple[Refusal, ...]
    baseline: Window
    result: Window
    bad_rate_delta: float | None
    secondary: Secondary
    at_boundary_observations: int
    outside_window_observations: int
    thresholds: GradeSettings
    method: str = "exposure_aligned_before_after_on_matched_check"
    interpretation: str = "association_not_causation"

    def describe(self) -> str:
        from advice_ledger.analysis.grading.prose import describe_grade  # which imports this module

        return describe_grade(self)


def build_grade(question: Question, counts: Counts, judgment: Judgment, settings: GradeSettings) -> Grade:
    baseline = Window(**_window(counts.baseline_bad, counts.baseline_observations))
    result = Window(**_window(counts.result_bad, counts.result_observations))
    delta = None
    if baseline.bad_rate is not None and result.bad_rate is not None:
        delta = round(result.bad_rate - baseline.bad_rate, 3)
    return Grade(
        recommendation_id=question.recommendation_id,
        subject_id=question.subject_id,
        check_key=question.check_key,
        status=Status(question.status),
        basis=Basis(question.basis),
        decided_at=question.decided_at,
        superseded_at=question.superseded_at,
        verdict=judgment.verdict,
        rule=deciding_rule(counts, judgment, settings),
        refusal_codes=judgment.refusal_codes,
        baseline=baseline,
        result=result,
        bad_rate_delta=delta,
        secondary=Secondary(
            **_window(counts.after_bad, counts.after_observations), would_be_verdict=judgment.would_be_verdict
        ),
        at_boundary_observations=counts.at_boundary_observations,
        outside_window_observations=counts.outside_window_observations,
        thresholds=settings,
    )


def question_of(grade: Grade) -> Question:
    return Question(*(getattr(grade, name) for name in Question._fields))


def grade_from_dict(plain: Mapping[str, Any]) -> Grade:
    """Undo `Grade.to_dict`."""
    try:
        superseded_at = plain.get("superseded_at")
        question = Question(
            plain["recommendation_id"],
            plain["subject_id"],
            plain["check_key"],
            plain["status"],
            plain["basis"],
            parse_instant(plain["decided_at"], "decided_at"),
            None if superseded_at is None else parse_instant(superseded_at, "superseded_at"),
        )
        windows = [plain["baseline"], plain["result"], plain["secondary"]]
        counts = Counts._make(
            [window[count] for window in windows for count in ("observations", "bad")]
            + [plain["at_boundary_observations"], plain.get("outside_window_observations", 0)]
        )
        judgment = Judgment(
            Verdict(plain["verdict"]),
            tuple(Refusal(code) for code in plain["refusal_codes"]),
            Verdict(plain["secondary"]["would_be_verdict"]),
        )
        return build_grade(question, counts, judgment, convert_settings(GradeSettings, plain["thresholds"]))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InvalidValueError(f"grade must be a Grade or what its to_dict() gave: {error!r}") from error


def _window(bad: int, observations: int) -> dict[str, Any]:
    rate = rounded_rate(bad, observations)
    return {"observations": observations, "bad": bad, "good": observations - bad, "bad_rate": rate}


def grade_decision(
    decision: Decision | Mapping[str, Any],
    recommendation: Recommendation | Mapping[str, Any],
    observations: Iterable[Observation | Mapping[str, Any]],
    settings: SettingsLike = None,
    *,
    superseded_at: InstantLike | None = None,
) -> Grade:
    """Compare the readings after a decision with those before it, or refuse if there are too few.

    Only observations of the recommendation's subject and check are read. `superseded_at` is the instant of a
    later decision on the same recommendation, which ends this one's post-decision window.
    """
    checked_settings = convert_settings(GradeSettings, settings)
    decision = convert(Decision, decision, "decision")
    recommendation = convert(Recommendation, recommendation, "recommendation")
    observations = check_items(observations, "observations")
    question = ask(decision, recommendation, superseded_at)
    if decision.recommendation_id != recommendation.id:
        codes = (Refusal.MISMATCH, *structural_refusals(question, checked_settings))
        return build_grade(question, Counts(), refuse(codes), checked_settings)
    counts, judgment = assess(question, _matching(observations, question), checked_settings)
    return build_grade(question, counts, judgment, checked_settings)


def ask(decision: Decision, recommendation: Recommendation, superseded_at: InstantLike | None) -> Question:
    ends = None if superseded_at is None else parse_instant(superseded_at, "superseded_at")
    if ends is not None and ends <= decision.decided_at:
        raise InvalidValueError("superseded_at must be later than decided_at", field="superseded_at")
    return Question(
        recommendation.id,
        recommendation.subject_id,
        recommendation.check_key or "",
        decision.status,
        recommendation.basis,
        decision.decided_at,
        ends,
    )


def assess(
    question: Question, readings: Iterable[Reading], settings: GradeSettings
) -> tuple[Counts, Judgment]:
    if codes := structural_refusals(question, settings):
        return Counts(), refuse(codes)
    counts = count_readings(question, readings, settings)
    return counts, judge(counts, settings)


def _matching(observations: Iterable[object], question: Question) -> Iterator[Observation]:
    subject_id, check_key = question.subject_id, question.check_key
    for position, each in enumerate(observations):
        if isinstance(each, Observation):
            if each.subject_id == subject_id and each.check_key == check_key:
                yield each
        elif not isinstance(each, Mapping) or (
            each.get("subject_id") == subject_id and each.get("check_key") == check_key
        ):
            try:
                yield convert(Observation, each, "an observation")
            except InvalidValueError as error:
                raise type(error)(f"observations[{position}]: {error}", field=error.field) from None
