from datetime import timedelta
from random import Random

import pytest

from advice_ledger.analysis.effect import comparing
from advice_ledger.analysis.effect.settings import EffectSettings
from tests.support.effects import Subject, as_occasions
from tests.support.runs import NOW


def compare(subjects, settings):
    return comparing.compare(as_occasions(subjects), settings)


def arms(effect, count=40, *, seed=1):
    random = Random(seed)
    return [
        Subject(bool(each % 2), NOW, random.gauss(5, 1), random.gauss(5 + effect * (each % 2), 1), 10, 10)
        for each in range(count)
    ]


def judged(subjects, **options):
    return compare(subjects, EffectSettings(measure="value", **options))


@pytest.mark.parametrize(
    ("effect", "higher_is_better", "finding"),
    [
        (-4, False, "helps"),
        (-4, True, "harms"),
        (4, True, "helps"),
        (4, False, "harms"),
        (0, True, "inconclusive"),
    ],
)
def test_the_finding_and_the_savings_follow_which_way_is_better(effect, higher_is_better, finding):
    found = judged(arms(effect), higher_is_better=higher_is_better)

    assert (found.finding, found.savings.may_be_a_loss) == (finding, finding != "helps")
    assert abs(found.savings.avoided) == pytest.approx(200 * abs(found.effect))


@pytest.mark.parametrize(
    ("cost", "said"),
    [(1, "net saving of"), (80, "may be a loss"), (75, "best estimate is 44 saved"), (900, "net loss of")],
)
def test_the_net_saving_is_a_range_that_says_if_it_includes_a_loss(cost, said):
    found = judged(arms(-4), cost_per_unit=2, cost_per_adoption=cost)

    assert found.savings.net_interval == pytest.approx(
        [-400 * end - 20 * cost for end in found.interval[::-1]]
    )
    assert said in found.describe()


def test_as_many_more_subjects_as_it_asks_for_do_settle_it():
    few = arms(-0.6)
    first = judged(few)
    copies = 1 + first.needed.subjects / len(few)

    assert first.finding == "inconclusive"
    assert [judged(few * round(copies * share)).finding for share in (0.5, 1.2)] == ["inconclusive", "helps"]


def test_arms_that_decided_at_different_times_are_not_compared():
    subjects = sorted(arms(-4), key=lambda each: each.treated)
    apart = [each._replace(at=NOW + timedelta(days=90 * each.treated)) for each in subjects]

    found = judged(apart)

    assert (found.finding, found.plain.finding) == ("refused", "helps")
    assert "at about the same time" in found.describe()


def test_a_small_arm_that_has_no_bad_reading_by_luck_proves_nothing():
    subjects = [
        Subject(each >= 10, NOW, 0, 0.1 * (each >= 10 and each % 5 == 0), 10, 10) for each in range(400)
    ]

    assert compare(subjects, EffectSettings()).refusal_codes == ("smaller_arm_too_uniform",)


def test_a_baseline_that_decides_the_arm_leaves_nothing_to_compare():
    subjects = [each._replace(before=float(each.treated)) for each in arms(0)]

    assert judged(subjects).refusal_codes == ("baselines_do_not_overlap",)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"measure": "value"}, "Nobody has said which way is better"),
        ({"measure": "value", "higher_is_better": False}, "A lower value is taken to be better"),
        ({"measure": "value", "higher_is_better": True}, "A higher value is taken to be better"),
    ],
)
def test_a_finding_says_which_way_it_takes_to_be_better(options, said):
    assert said in compare(arms(4), EffectSettings(**options)).describe()
    assert "better" not in compare(arms(4), EffectSettings()).describe()
