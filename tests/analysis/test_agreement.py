import random
from collections import Counter

import krippendorff
import pytest

from advice_ledger.analysis.agreement import TwoOpinions, compare_reviewers, measure_agreement


def calls_of(draw, items, weights, care):
    """Each of two judges gives the truth with the chance `care`, and otherwise guesses. So alpha is care squared."""
    words = range(len(weights))
    truths = draw.choices(words, weights, k=items)
    return [
        [each if draw.random() < care else draw.choices(words, weights)[0] for each in truths] for _ in "ab"
    ]


@pytest.mark.parametrize("weights", [(1, 1), (9, 1), (5, 3, 1, 1), (1,) * 10])
@pytest.mark.parametrize("care", [0, 0.7, 1])
def test_alpha_is_that_of_the_krippendorff_package(weights, care):
    calls = calls_of(random.Random(1), 60, weights, care)

    found = measure_agreement(Counter(zip(*calls, strict=True)))

    assert found.alpha == pytest.approx(krippendorff.alpha(calls, level_of_measurement="nominal"), abs=1e-12)
    assert found.alpha_interval[0] < found.alpha <= found.alpha_interval[1] + 1e-12


@pytest.mark.parametrize("weights", [(1, 1), (9, 1), (5, 3, 1, 1)])
def test_the_interval_covers_the_true_alpha(weights):
    draw = random.Random(2)
    found = [
        measure_agreement(Counter(zip(*calls_of(draw, 100, weights, 0.8), strict=True))) for _ in range(400)
    ]

    assert sum(each.alpha_interval[0] <= 0.64 <= each.alpha_interval[1] for each in found) >= 0.92 * 400


def test_weak_evidence_is_named():
    found = compare_reviewers(
        [TwoOpinions("a", "a", "a", blind=False), TwoOpinions("a", None, "a", blind=True)]
    )

    assert (found.people.items, found.people.alpha) == (1, None)
    assert [each.code for each in found.warnings] == [
        "few_items",
        "one_word",
        "not_blind",
        "could_not_confirm",
    ]
    assert "Ask for second opinions" in compare_reviewers([]).summary
