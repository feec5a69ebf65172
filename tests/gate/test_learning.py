import math
import random
from dataclasses import replace

import pytest

from advice_ledger import __version__
from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import Gate, learn_settings, watch_certificate
from advice_ledger.gate.certificate import acts_needed
from advice_ledger.gate.learning import _split
from advice_ledger.gate.watch import compare_act_rate
from benchmarks.gate_risk import simulate
from benchmarks.gate_world import POLICY, World
from tests.gate.support import evidence, flawless, rule


@pytest.fixture(scope="module")
def history():
    return World(seed=1).history(2000)


@pytest.mark.parametrize(
    ("max_risk", "error_rate", "acts"), [(0.05, 0, 59), (0.02, 0, 149), (0.01, 0, 299), (0.05, 0.025, 153)]
)
def test_the_acts_needed_for_a_certificate(max_risk, error_rate, acts):
    assert acts_needed(max_risk, error_rate=error_rate) == acts


@pytest.mark.parametrize(("cases", "certified"), [(0, False), (1, False), (116, False), (118, True)])
def test_fifty_nine_flawless_test_cases_certify_five_percent(cases, certified):
    learned = learn_settings(flawless(cases), 0.05)

    assert (learned.certified, rule(learned.settings).outcome == "act") == (certified, certified)


def test_a_failure_says_how_many_cases_are_needed():
    learned = learn_settings(flawless(20), 0.05)

    assert (learned.acts_needed, learned.acts_needed_at_half_risk) == (59, 153)
    assert "needs 59 acted-on cases with none wrong, or 153 with 2.5% wrong" in learned.summary


def test_bars_that_the_history_says_nothing_about_keep_their_defaults():
    settings = learn_settings(flawless(200), 0.05, base={"audit_rate": 0.2, "hold_reason": "paused"}).settings

    assert (settings.min_strength, settings.alpha, settings.min_support) == (1.05, 0.1, 0.5)
    assert (settings.audit_rate, settings.hold_reason) == (0.2, None)


def test_every_count_in_the_provenance_is_what_the_gate_itself_would_do(history):
    learned = learn_settings(history, 0.05, seed=3)
    _, testing = _split(history, 3)

    assert len(learned.provenance.tested) > 3
    for test in learned.provenance.tested:
        bars = {
            name: getattr(test, name) for name in ("min_strength", "knife_edge_scale", "alpha", "min_support")
        }
        gate = Gate.from_policy(POLICY, replace(learned.settings, **bars))
        acts = [
            case for case in testing if gate.decide(gate.start, case.action, case.evidence).outcome == "act"
        ]
        k, e = len(acts), sum(not case.correct for case in acts)
        assert (test.acts, test.wrong) == (k, e)
        assert test.p_value == pytest.approx(
            sum(math.comb(k, i) * 0.05**i * 0.95 ** (k - i) for i in range(e + 1))
        )


def test_testing_stops_at_the_first_failure_and_keeps_what_acts_most(history):
    provenance = learn_settings(history, 0.05, seed=3).provenance
    *passed, last = provenance.tested

    assert all(test.certified and test.p_value <= 0.05 for test in passed)
    assert not last.certified
    assert provenance.act_rate == max(test.acts for test in passed) / 1000


def test_the_testing_half_has_no_say_in_the_scores_or_the_order(history):
    tested = set(map(id, _split(history, 0)[1]))
    spoilt = [replace(case, correct=False) if id(case) in tested else case for case in history]

    honest, other = learn_settings(history, 0.05), learn_settings(spoilt, 0.05)

    assert not other.certified
    assert other.settings.calibration_scores == honest.settings.calibration_scores != {}
    assert other.provenance.tested[0].acts == honest.provenance.tested[0].acts


def test_the_same_history_and_seed_learn_the_same_settings(history):
    learned = learn_settings(history, 0.05, 7)
    provenance = learned.provenance

    assert learn_settings((case.to_dict() for case in history), 0.05, 7) == learned
    assert learn_settings(history, 0.05, 8).provenance.tested != provenance.tested
    assert learn_settings(history[1:], 0.05, 7).provenance.history_hash != provenance.history_hash
    assert (provenance.seed, provenance.ordering_cases, provenance.package_version) == (7, 1000, __version__)
    assert Gate.from_policy(POLICY, learned.to_dict()["settings"]).settings == learned.settings


def test_certified_settings_seldom_exceed_their_risk():
    rates = simulate(histories=40, size=1000, max_risk=0.05)

    assert len(rates) >= 12  # about 45% of such histories certify
    assert sum(risk > 0.05 for _, risk in rates) <= 2


def test_a_past_case_may_be_one_flat_row():
    flat = [evidence(action="block", correct=True)] * 4

    assert learn_settings(flat, 0.1) == learn_settings(flawless(4), 0.1)


def test_a_bad_past_case_is_named_by_its_place():
    with pytest.raises(InvalidValueError, match=r"history\[2\]: correct must be true or false"):
        learn_settings([*flawless(2), evidence(action="block", correct="yes")], 0.05)


@pytest.mark.parametrize("max_risk", [0, 1, 5, -0.1, math.nan, "0.05"])
def test_a_risk_must_be_a_share(max_risk):
    with pytest.raises(InvalidValueError, match="max_risk"):
        learn_settings([], max_risk)


def test_the_watch_starts_four_bets_on_a_higher_risk_at_every_audit():
    risks = [0.05 + 0.95 * excess for excess in (0.02, 0.05, 0.15, 0.4)]
    unstaked = [1] + [1 / math.log2(n + 4) for n in range(1, 33)]
    level = unstaked[32] + sum(
        (unstaked[start] - unstaked[start + 1])
        * (a / 0.05) ** min(2, 32 - start)
        * ((1 - a) / 0.95) ** max(0, 30 - start)
        / 4
        for a in risks
        for start in range(32)
    )

    watch = watch_certificate([True] * 30 + [False] * 2, 0.05)

    assert (watch.right, watch.wrong, watch.level, watch.broken) == (30, 2, pytest.approx(level), False)


def test_a_broken_certificate_stays_broken():
    watch = watch_certificate([False] * 3 + [True] * 500, 0.05)

    assert (watch.broken, watch.level < 1) == (True, True)


def test_a_long_run_of_errors_does_not_overflow():
    assert math.isfinite(watch_certificate([False] * 2000, 0.01).level)


def test_a_history_made_up_with_the_same_seed_is_not_split_by_its_own_values():
    draw = random.Random(0)
    supports = [draw.uniform(0.3, 1) for _ in range(240)]
    cases = [evidence(support=each, action="block", correct=each > 0.6) for each in supports]

    learned = learn_settings(cases, 0.1, seed=0)

    assert learned.provenance.act_rate == pytest.approx(0.4 / 0.7, abs=0.1)


def test_an_act_rate_is_all_or_none_only_when_it_is():
    assert (
        "on 100% of the last 50 calls, against 99.98% when"
        in compare_act_rate([True] * 50, 0.9998, 5000).summary
    )
    assert not compare_act_rate([False] * 50, 0.0, 5000).moved
