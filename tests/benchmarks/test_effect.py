import os

import numpy
import pytest

from benchmarks.effect import SPEC_WORLDS, measure_comparison, measure_trial

# Few runs tell 5 % from the plain estimate's 36 % and more. Many tell it from 8 %.
RUNS, MOST_FALSE = (500, 0.06) if os.environ.get("ADVICE_LEDGER_TEST_LONG") else (20, 0.15)


@pytest.mark.parametrize("world", SPEC_WORLDS)
def test_repeated_looks_seldom_find_useless_advice_and_do_find_a_halved_rate(world):
    _, false, found = measure_comparison(numpy.random.default_rng(0), world, 200, RUNS)

    assert false <= MOST_FALSE
    assert found >= 0.9


def test_a_hidden_reason_for_adopting_fools_the_comparison_but_not_a_trial():
    random = numpy.random.default_rng(0)

    assert measure_comparison(random, "hidden", 200, RUNS)[1] > 0.5
    assert measure_trial(random, "hidden", 200, RUNS, 0.5)[0] <= MOST_FALSE
    assert measure_trial(random, "all", 200, RUNS, 0.2)[1] >= 0.9
