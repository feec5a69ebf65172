"""From a decision and its readings to a grade."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from advice_ledger.analysis.grading.grade import Grade, build_grade
from advice_ledger.analysis.grading.rule import Judgment, Refusal, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.settings import GradeSettings, SettingsLike
from advice_ledger.analysis.grading.windows import Counts, Question, Reading, count_readings
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.records import Decision, Observation, Recommendation
from advice_ledger.values import check_items, convert, convert_settings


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
    return grade_readings(question, _matching(observations, question), checked_settings)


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


def grade_readings(question: Question, readings: Iterable[Reading], settings: GradeSettings) -> Grade:
    """Grade from readings that are already checked and known to be of the right series."""
    return build_grade(question, *assess(question, readings, settings), settings)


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
