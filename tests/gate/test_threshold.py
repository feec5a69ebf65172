import math
import random

import numpy as np
import pytest

from advice_ledger import InvalidValueError
from advice_ledger.gate import certify_threshold, learn_settings
from advice_ledger.gate.watch import Bets, watch_certificate
from tests.gate.support import flawless


def spread(count):
    return [1 - number / (2 * count) for number in range(count)]


def by_the_book(confidences, correct, risk, attempt):
    best, level = None, 0
    for step in range(1, 51):
        threshold = sorted(confidences, reverse=True)[-(-len(confidences) * step // 50) - 1]
        acts = [right for score, right in zip(confidences, correct, strict=True) if score >= threshold]
        k = len(acts)
        p = sum(math.comb(k, e) * risk**e * (1 - risk) ** (k - e) for e in range(acts.count(False) + 1))
        level += 0.05 / attempt**2 / 4 * (step in (5, 10, 20, 30))
        best, level = (threshold, level) if level > 0 and p <= level else (best, 0)
    return best


def test_the_threshold_is_the_lowest_that_passes_the_walk():
    draw, found = random.Random(0), []
    for _ in range(40):
        confidences = [round(draw.uniform(0.6, 1), draw.choice([1, 6])) for _ in range(draw.randint(20, 300))]
        correct = [draw.random() < score for score in confidences]
        terms = draw.choice([0.15, 0.25]), draw.randint(1, 3)
        found.append(certify_threshold(confidences, correct, *terms).threshold)
        assert found[-1] == by_the_book(confidences, correct, *terms)
    assert 5 < found.count(None) < 35


@pytest.mark.parametrize(
    ("have", "risk", "attempt"), [(0, 0.15, 1), (20, 0.15, 1), (90, 0.02, 1), (9, 0.1, 4)]
)
def test_the_labels_asked_for_are_just_enough(have, risk, attempt):
    def attempt_with(count):
        return certify_threshold(spread(count), [True] * count, risk, attempt)

    more = attempt_with(have).labels_needed

    assert f"Label at least {more} more" in attempt_with(have).summary
    assert [attempt_with(have + more + extra).certified for extra in (-1, 0)] == [False, True]


def test_with_errors_the_estimate_allows_for_them_and_for_the_next_attempt():
    def attempt_with(count, attempt):
        return certify_threshold(spread(count), [n % 10 != 4 for n in range(count)], 0.15, attempt)

    total = 200 + attempt_with(200, 1).labels_needed

    assert [attempt_with(round(total * scale), 2).certified for scale in (0.85, 1.05)] == [False, True]


def test_a_model_that_is_too_often_wrong_is_not_told_to_label_more():
    found = certify_threshold(spread(500), [n % 3 != 0 for n in range(500)], 0.15)

    assert (found.threshold, found.labels_needed) == (None, None)
    assert "more labels will not help" in found.summary


def test_later_attempts_are_stricter_and_state_the_confidence_that_remains():
    thresholds = [certify_threshold(spread(50), [True] * 50, 0.15, attempt) for attempt in (1, 2)]
    settings = [learn_settings(flawless(120), 0.05, attempt=attempt) for attempt in (1, 2)]

    assert [(each.certified, each.confidence) for each in thresholds] == [(True, 0.95), (False, 0.9375)]
    assert [(each.certified, each.labels_needed) for each in settings] == [(True, 0), (False, 51)]


def test_arrays_will_do():
    assert certify_threshold(np.full(40, 0.5, dtype="float32"), np.ones(40) > 0, 0.15).threshold == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.5, 93], [True, True], 0.1), r"confidences\[1\] must be from 0 to 1"),
        (([math.nan], [True], 0.1), "finite"),
        (([0.5], ["no"], 0.1), r"correct\[0\] must be true or false"),
        (([0.5], [None], 0.1), r"correct\[0\]"),
        (([0.5], [], 0.1), "one of each"),
        (([], [], 15), "max_risk"),
        (([], [], 0.1, 0), "attempt"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        certify_threshold(*arguments)


def test_the_margin_is_the_run_of_errors_that_breaks_the_certificate():
    outcomes = [True] * 60 + [False]
    bets = Bets()
    for each in outcomes:
        bets = bets.after(0.1, correct=each)
    margin = bets.errors_to_break(0.1)

    broken = [watch_certificate(outcomes + [False] * run, 0.1).broken for run in (margin - 1, margin)]

    assert broken == [False, True]
