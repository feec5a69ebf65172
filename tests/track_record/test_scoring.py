import math

import pytest

from advice_ledger.track_record import age_decay_weight, efficiency_factor, score_history
from tests.support.runs import NOW, SCORING, a_run


@pytest.mark.parametrize("base", ["2", "e"])
@pytest.mark.parametrize(
    ("age", "half_life", "weight"),
    [(60, 30, 0.25), (-4, 30, 1), (1e9, 1, 0), (9, 0, 1), (9, -1, 1), (9, math.inf, 1), (9, math.nan, 1)],
)
def test_weight_halves_with_each_half_life(age, half_life, base, weight):
    assert age_decay_weight(age, half_life, base) == pytest.approx(weight)


def test_efficiency_reads_only_steps_that_are_positive_numbers():
    runs = [{"steps": steps} for steps in (2, 6, 0, -1, None, True, "1", math.nan, math.inf)]

    assert (efficiency_factor(runs), efficiency_factor([{}])) == (0.5, 1)


@pytest.mark.parametrize(("posture", "confidence"), [("skip", 0.25), ("suppress", 0.875)])
def test_little_evidence_tends_to_the_postures_safe_side(posture, confidence):
    runs = [a_run(), a_run(outcome="failure", days_ago=30)]

    score = score_history(runs, {**SCORING, "posture": posture})

    assert (score.weight_sum, score.raw, score.sample) == pytest.approx((1.5, 2 / 3, 0.375))
    assert score.confidence == pytest.approx(confidence)


def test_too_few_runs_or_weightless_ones_have_no_score():
    assert score_history([], SCORING) is None
    assert score_history([a_run()], {**SCORING, "min_runs": 2}) is None
    assert score_history([a_run(days_ago=100_000)], SCORING) is None


def test_an_efficiency_of_zero_is_a_value_and_a_function_is_given_the_successes():
    runs = [a_run(), a_run(outcome="failure")]

    assert score_history(runs, {**SCORING, "efficiency": 0}).raw == 0
    assert score_history(runs, {**SCORING, "efficiency": lambda won: 0.5 * (won == runs[:1])}).raw == 0.25


@pytest.mark.parametrize("timestamp", [NOW, "2026-06-01T02:00+0200", "2026-06-01T00:00:00.000000000Z"])
def test_a_time_can_be_spelt_in_any_way_that_has_a_zone(timestamp):
    assert score_history([a_run(timestamp=timestamp)], {**SCORING, "now": "2026-07-01"}).weight_sum == 0.5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("posture", "trust"),
        ("posture", None),
        ("decay_base", "10"),
        ("half_life_days", None),
        ("saturation_runs", None),
        ("saturation_runs", math.nan),
        ("efficiency", math.nan),
        ("efficiency", lambda runs: math.nan),
        ("now", "2026-06-01T00:00:00"),
        ("min_runs", -1),
    ],
)
def test_a_missing_or_unknown_setting_switches_nothing_off(name, value):
    with pytest.raises(ValueError, match=name):
        score_history([a_run()], {**SCORING, name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [("outcome", "timeout"), ("timestamp", "yesterday"), ("timestamp", "2026-06-01T00:00:00")],
)
def test_a_bad_run_is_named_by_its_place(name, value):
    with pytest.raises(ValueError, match=rf"runs\[1\].{name}"):
        score_history([a_run(), a_run(**{name: value})], SCORING)
