import pytest

from advice_ledger import GradeSettings, InvalidValueError, describe_grade, grade_decision
from tests.support.builders import a_decision, a_recommendation, an_observation
from tests.support.shared import check_vector, vectors


def grade(before, after, settings=None, *, unexposed=0, **recommendation):
    """Grade (bad, readings) before and after the decision."""
    log = [an_observation(observed_at="2026-03-01", state="good")] * unexposed
    for (bad, total), day in ((before, "2026-01-01"), (after, "2026-03-01")):
        log += [
            an_observation(observed_at=day, state="bad" if n < bad else "good", exposed=True)
            for n in range(total)
        ]
    return grade_decision(a_decision(), a_recommendation(**recommendation), log, settings)


@pytest.mark.parametrize("case", vectors("grading"))
def test_vector(case):
    check_vector(grade_decision, case)


@pytest.mark.parametrize(
    ("before", "after", "verdict", "rule"),
    [
        ((3, 3), (1, 3), "holding", "within_limits"),
        ((1, 4), (1, 4), "holding", "within_limits"),
        ((3, 3), (2, 30), "not-holding", "bad_count_reached"),
        ((1, 5), (1, 4), "not-holding", "bad_rate_rose"),
        ((1, 5), (2, 4), "not-holding", "bad_count_reached_and_rate_rose"),
        ((0, 3), (0, 3), "refused", "too_few_readings"),
    ],
)
def test_the_verdict_names_the_rule_that_decided(before, after, verdict, rule):
    made = grade(before, after)

    assert (made.verdict, made.rule) == (verdict, rule)


def test_rates_that_only_look_equal_are_compared_exactly_and_said_to_be():
    made = grade((81, 650), (1, 8))

    assert (made.baseline.bad_rate, made.result.bad_rate, made.verdict) == (0.125, 0.125, "not-holding")
    assert "only look equal" in describe_grade(made)


def test_every_floor_that_fails_is_listed_in_order():
    assert grade((0, 0), (0, 0)).refusal_codes == (
        "baseline_below_minimum",
        "baseline_lacks_negative_signal",
        "result_below_minimum",
        "exposed_result_below_minimum",
    )


def test_unexposed_readings_reach_only_the_secondary_verdict():
    made = grade((3, 3), (0, 1), unexposed=4)

    assert (made.verdict, made.secondary.would_be_verdict, made.secondary.observations) == (
        "refused",
        "holding",
        5,
    )


def test_windows_keep_their_far_ends_and_count_what_they_leave_out():
    instants = [
        "2026-01-29T23:59:59.999999Z",
        "2026-01-30",
        "2026-02-01",
        "2026-02-02",
        "2026-02-02T00:00:00.000001Z",
    ]
    log = [an_observation(observed_at=each, exposed=True) for each in instants]

    made = grade_decision(a_decision(), a_recommendation(), log, {"baseline_days": 2, "result_days": 1})

    assert (made.baseline.observations, made.at_boundary_observations, made.result.observations) == (1, 1, 1)
    assert made.outside_window_observations == 2


def test_a_window_longer_than_the_calendar_is_unbounded():
    assert grade((3, 3), (0, 3), {"baseline_days": 10**12, "result_days": 10**12}).verdict == "holding"


@pytest.mark.parametrize(
    ("settings", "bad"),
    [({}, 4), ({"bad_above": 2}, 2), ({"bad_below": 2}, 2), ({"bad_below": 1, "bad_above": 3}, 1)],
)
def test_strict_limits_decide_the_state_of_each_reading_that_has_a_value(settings, bad):
    log = [an_observation(value=value, state="bad") for value in (1, 2, 3, None)]

    assert grade_decision(a_decision(), a_recommendation(), log, settings).baseline.bad == bad


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_baseline": 2}, "did you mean"),
        ({"result_days": 0}, "at least 1"),
        ({"bad_above": float("nan")}, "finite"),
        ({"bad_above": 1, "bad_below": 2}, "every reading would be bad"),
        ({"propose_threshold": 3, "refute_threshold": 2}, "no easier"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(InvalidValueError, match=cause):
        grade((0, 0), (0, 0), settings)


def test_the_refute_threshold_follows_the_propose_threshold():
    assert GradeSettings(propose_threshold=4).refute_threshold == 4


@pytest.mark.parametrize("fields", [{"exposed": "yes"}, {"exposd": True}])
def test_a_mistake_in_a_matching_observation_names_its_position(fields):
    with pytest.raises(InvalidValueError, match=r"observations\[1\]: .*expos"):
        grade_decision(a_decision(), a_recommendation(), [{}, an_observation().to_dict() | fields])


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ((3, 3), (0, 1), "2 more exposed readings after the decision would make it gradeable"),
        ((1, 1), (0, 5), "Waiting cannot help: the baseline is too thin, and needs 2 more readings"),
        ((20, 20), (2, 40), "The bad rate fell, yet the verdict is not-holding"),
        ((20, 20), (2, 40), "more than chance explains"),
        ((3, 3), (0, 3), "too short for any result to be conclusive"),
        ((3, 3), (0, 3), "association, not cause"),
    ],
)
def test_the_description_says_what_the_verdict_leaves_out(before, after, words):
    made = grade(before, after)

    assert words in describe_grade(made) == describe_grade(made.to_dict())


def test_a_structural_refusal_prints_no_counts():
    description = describe_grade(grade((3, 3), (0, 3), id="r", check_key=None))

    assert "another recommendation and the recommendation has no check key" in description
    assert not any(character.isdigit() for character in description)
