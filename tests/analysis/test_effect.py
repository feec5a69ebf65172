import math
from random import Random

import pytest

from advice_ledger.analysis.effect.plain import estimate_effect
from advice_ledger.errors import InvalidValueError
from tests.support.shared import check_vector, vectors

NOISE = [-0.1, -0.05, 0, 0.05, 0.1] * 2


def changes(adopted, dismissed):
    arms = {"adopted": adopted, "dismissed": dismissed}
    return [{"status": status, "change": change} for status, arm in arms.items() for change in arm]


@pytest.mark.parametrize("case", vectors("evidence", "estimate_effect"))
def test_reference_vectors(case):
    check_vector(estimate_effect, case)


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2])
def test_the_interval_is_welchs(alpha):
    from scipy.stats import ttest_ind

    random = Random(3)
    adopted, dismissed = (
        [random.gauss(-0.1, 0.3) for _ in range(11)],
        [random.gauss(0, 0.1) for _ in range(37)],
    )

    effect = estimate_effect(changes(adopted, dismissed), alpha=alpha)

    expected = ttest_ind(adopted, dismissed, equal_var=False).confidence_interval(1 - alpha)
    assert effect.interval == pytest.approx(tuple(expected), abs=1e-10)


@pytest.mark.parametrize(("shift", "finding"), [(-0.3, "helps"), (0.3, "harms"), (0.01, "inconclusive")])
def test_a_season_that_moves_both_arms_is_not_credited_to_the_advice(shift, finding):
    effect = estimate_effect(changes([each - 0.4 + shift for each in NOISE], [each - 0.4 for each in NOISE]))

    assert (effect.finding, effect.effect) == (finding, pytest.approx(shift))
    assert f"is {shift:+.4f}" in effect.describe()


def test_thin_arms_are_refused_with_how_many_more_subjects_each_needs():
    effect = estimate_effect(changes([0.5] * 9, []))

    assert effect.to_dict() == {
        "finding": "refused",
        "effect": None,
        "interval": None,
        "refusal_codes": ["adopted_below_minimum", "dismissed_below_minimum"],
        "adopted": {"subjects": 9, "mean_change": 0.5},
        "dismissed": {"subjects": 0, "mean_change": None},
    }
    assert "1 more subject that adopted the advice and 10 more subjects that dismissed" in effect.describe()


def test_float_noise_is_not_variation():
    effect = estimate_effect(changes([0.3 - 0.1, 0.2] * 5, [0.0] * 10))

    assert effect.refusal_codes == ("no_variation",)
    assert "same amount" in effect.describe()


def test_variation_in_one_arm_is_enough():
    assert estimate_effect(changes([-0.5] * 10, NOISE)).finding == "helps"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"changes": None}, "changes must be a list"),
        ({"changes": [0.1]}, r"changes\[0\] must be a mapping"),
        ({"changes": [{"status": "ignored", "change": 0}]}, r"changes\[0\].status"),
        ({"changes": changes([0, math.nan], [])}, r"changes\[1\].change"),
        ({"changes": changes([1e300], [])}, r"changes\[0\].change"),
        ({"changes": [], "min_per_arm": 1}, "min_per_arm must be at least 2"),
        ({"changes": [], "alpha": 1}, "alpha"),
        ({"changes": changes(NOISE, NOISE), "alpha": 5e-324}, "too small"),
    ],
)
def test_bad_input_is_refused_by_place(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        estimate_effect(**arguments)
