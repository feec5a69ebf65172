import math

import pytest

from advice_ledger.track_record import apply_probation, detect_drift, pool, should_retire
from tests.support.runs import a_run, history, ids

PROBATION = {"probation_runs": 3, "success_bonus": 0.25, "failure_ceiling": 0.1}
RETIREMENT = {"retire_threshold": 0.3, "min_runs": 3}


def test_drift_compares_the_newest_runs_with_all_of_them():
    drift = detect_drift(history("ssssssff"), {"recent_n": 2, "drift_threshold": 0.2})

    assert drift.to_dict() == {"recent_score": 0, "lifetime_score": 0.75, "drifted": True}


def test_a_drop_of_exactly_the_threshold_is_not_drift():
    drift = detect_drift(history("sssssssfsf"), {"recent_n": 5, "drift_threshold": 0.2})

    assert (drift.lifetime_score, drift.recent_score, drift.drifted) == (0.8, 0.6, False)


@pytest.mark.parametrize("settings", [{"recent_n": 0}, {"recent_n": -1}, {"recent_n": 1, "min_runs": 5}])
def test_drift_needs_a_window_and_enough_runs(settings):
    drift = detect_drift(history("sssf"), {**settings, "drift_threshold": 0})

    assert (drift.recent_score, drift.drifted) == (0.75, False)


@pytest.mark.parametrize(("outcomes", "health"), [("", 0.5), ("fs", 0.75), ("sf", 0.1), ("ssf", 0.5)])
def test_on_probation_the_latest_run_decides_wherever_it_is_listed(outcomes, health):
    for runs in (history(outcomes), history(outcomes)[::-1]):
        probation = apply_probation(0.5, runs, PROBATION)

        assert (probation.health, probation.on_probation) == (health, len(outcomes) < 3)


def test_of_two_runs_at_one_instant_the_later_in_the_list_decides():
    assert apply_probation(0.9, [a_run(outcome="failure"), a_run()], PROBATION).health == 1


def test_retirement_needs_both_poor_health_and_enough_runs():
    assert should_retire(0.29, history("fff"), RETIREMENT)
    assert not should_retire(0.3, history("fff"), RETIREMENT)
    assert not should_retire(0, history("ff"), RETIREMENT)


@pytest.mark.parametrize(
    ("function", "settings"), [(apply_probation, PROBATION), (should_retire, RETIREMENT)]
)
def test_nan_is_no_health_and_none_is_no_history(function, settings):
    with pytest.raises(ValueError, match="health"):
        function(math.nan, [], settings)
    with pytest.raises(TypeError, match="runs"):
        function(0.5, None, settings)


def test_a_pool_keeps_the_first_copy_of_a_run_and_is_newest_first():
    first_copy = a_run("shared", days_ago=2, extra="kept")
    runs_by_tag = {"a": [a_run("shared"), a_run("new")], "b": [first_copy], "c": [a_run("unasked")]}

    pooled = pool(runs_by_tag, ["b", "unknown", "a"])

    assert ids(pooled) == ["new", "shared"]
    assert pooled[1] is first_copy
