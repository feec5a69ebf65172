from random import Random

import pytest

from benchmarks import error_rates


@pytest.mark.parametrize("bad_rate", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("baseline", [4, 26])
def test_regrading_after_every_reading_finds_a_false_change_at_most_once_in_twenty(bad_rate, baseline):
    share = error_rates.false_alarm_share(
        Random(1), 300, bad_rate, error_rates.evidence_finds_change, baseline=baseline, looks=52
    )

    assert share <= 0.05


def test_the_same_looks_fool_a_classical_test():
    share = error_rates.false_alarm_share(
        Random(1), 300, 0.3, error_rates.fisher_finds_fall, baseline=12, looks=104
    )

    assert share > 0.05


def test_a_fall_from_a_half_to_a_tenth_is_usually_found_in_a_year_though_it_is_seldom_holding():
    assert min(error_rates.found_shares(Random(1), 200, 52)) > 0.75
    assert error_rates.holding_share(Random(1), 200, 0.5, 0.1, 52) < 0.1


def test_a_season_fools_before_and_after_but_not_the_effect():
    naive, helps = error_rates.credited_shares(Random(1), 100, 0.4, adopted=0.2, dismissed=0.2)

    assert naive > 0.95
    assert helps <= 0.05


def test_the_effect_finds_advice_that_halves_the_bad_rate():
    _, helps = error_rates.credited_shares(Random(1), 50, 0.4, adopted=0.2, dismissed=0.4)

    assert helps > 0.9
