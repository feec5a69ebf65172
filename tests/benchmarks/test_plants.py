import numpy
import pytest

from benchmarks.plants import each_plant


@pytest.mark.parametrize("world", ["ignored", "trial"])
@pytest.mark.parametrize(("factor", "finding"), [(0.5, "helps"), (1, "inconclusive")])
def test_a_year_of_a_plant_tells_a_halved_rate_from_useless_advice(world, factor, finding):
    plants = each_plant(numpy.random.default_rng(0), world, 1, factor)

    assert [each.finding for _, looks in plants for each in next(looks)] == [finding]
