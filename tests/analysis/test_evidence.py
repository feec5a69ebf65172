import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advice_ledger.analysis.evidence import can_be_conclusive, find_change, weigh_evidence
from advice_ledger.errors import InvalidValueError
from tests.support.shared import check_vector, vectors

windows = st.integers(0, 60).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total)))


def exact_mixture(bad, total):
    """Predict each reading from those before it, which needs no gamma function."""
    halves = [Fraction(2 * seen + 1, 2) for count in (bad, total - bad) for seen in range(count)]
    return Fraction(math.prod(halves), math.factorial(total))


def likelihood(bad, total, rate):
    return rate**bad * (1 - rate) ** (total - bad)


@pytest.mark.parametrize("case", vectors("evidence", "weigh_evidence"))
def test_reference_vectors(case):
    check_vector(weigh_evidence, case)


@pytest.mark.parametrize(
    ("counts", "finding"),
    [((3, 3, 1, 3), "inconclusive"), ((30, 60, 4, 60), "improved"), ((4, 60, 30, 60), "worsened")],
)
def test_a_finding_needs_strong_evidence_and_has_a_direction(counts, finding):
    assert weigh_evidence(*counts).finding == finding


@given(windows, windows)
def test_the_e_value_agrees_with_exact_arithmetic(baseline, result):
    bad, total = baseline[0] + result[0], baseline[1] + result[1]
    pooled = likelihood(bad, total, Fraction(bad, total or 1))
    exact = exact_mixture(*baseline) * exact_mixture(*result) / pooled

    evidence = weigh_evidence(*baseline, *result)

    assert evidence.log_e_value == pytest.approx(math.log(exact), abs=1e-10)
    assert (evidence.finding != "inconclusive") == (exact >= 20)


@given(windows, st.sampled_from([0.01, 0.05, 0.5]))
def test_an_interval_ends_where_a_rate_becomes_implausible(window, alpha):
    bad, total = window
    floor = exact_mixture(bad, total) * alpha

    low, high = weigh_evidence(bad, total, 0, 0, alpha).baseline_interval

    assert low == 0 if bad == 0 else likelihood(bad, total, low) / floor == pytest.approx(1)
    assert high == 1 if bad == total else likelihood(bad, total, high) / floor == pytest.approx(1)
    assert low <= bad / (total or 1) <= high


def test_an_empty_window_is_inconclusive_and_allows_every_rate():
    evidence = weigh_evidence(900, 1000, 0, 0, alpha=0.999).to_dict()

    assert (evidence["finding"], evidence["result_interval"]) == ("inconclusive", [0, 1])


def test_a_million_readings_do_not_overflow():
    evidence = weigh_evidence(500_000, 10**6, 100_000, 10**6)

    assert evidence.finding == "improved"
    assert evidence.log_e_value == pytest.approx(203_484, abs=1)
    assert evidence.result_interval == pytest.approx((0.1, 0.1), abs=0.002)


def test_an_e_value_of_exactly_one_over_alpha_is_a_finding():
    assert weigh_evidence(2, 2, 0, 2, alpha=4 / 9).finding == "improved"


def test_windows_are_too_short_exactly_when_no_outcome_is_a_finding():
    for before in range(12):
        for after in range(12):
            outcomes = {find_change(b, before, a, after) for b in range(before + 1) for a in range(after + 1)}
            assert can_be_conclusive(before, after) == (outcomes != {"inconclusive"})


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ((-1, 4, 0, 3), "baseline_bad"),
        ((5, 4, 0, 3), "baseline_bad"),
        ((1, 4, 1.5, 3), "result_bad"),
        ((1, 4, True, 3), "result_bad"),
        ((1, "4", 0, 3), "baseline_total"),
        ((1, 4, 0, 10**400), "result_total"),
        *(((1, 4, 0, 3, alpha), "alpha") for alpha in (0, 1, -0.1, math.nan)),
    ],
)
def test_impossible_input_is_refused_by_name(arguments, field):
    with pytest.raises(InvalidValueError, match=field):
        weigh_evidence(*arguments)
