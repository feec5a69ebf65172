"""A grade, as users see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from advice_ledger.analysis.grading.rule import Judgment, Refusal, Rule, Verdict, deciding_rule
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.grading.windows import Counts, Question
from advice_ledger.analysis.rates import rounded_rate
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import parse_instant
from advice_ledger.records import Basis, Status
from advice_ledger.results import Result
from advice_ledger.values import convert_settings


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
