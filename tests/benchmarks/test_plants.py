import numpy
import pytest

from benchmarks.plants import measure_halved, measure_useless


@pytest.mark.parametrize("world", ["streak", "ignored", "trial"])
def test_one_plant_shows_a_halved_rate_and_no_effect_of_useless_advice(world):
    random = numpy.random.default_rng(0)

    found, _, in_range = measure_halved(random, world, 1)

    assert (found, in_range, measure_useless(random, world, 1)) == (1, 1, (0, 0))
