import json
import math
import pickle

import pytest

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate import CalibrationScores, Chart, Evidence, Gate
from tests.gate.support import FRAUD, check, evidence, rule
from tests.support.shared import check_vector, vectors


@pytest.mark.parametrize("case", vectors("gate"))
def test_the_reference_rulings(case):
    def gate_checks(evidence, settings):
        gate = Gate.from_policy(FRAUD, settings)
        return gate.decide(gate.start, "suspicious", evidence)

    check_vector(gate_checks, case)


def test_an_act_reports_six_checks_and_what_each_rests_on():
    ruling = json.loads(json.dumps(rule(support=0.9).to_dict()))

    assert (ruling["outcome"], ruling["proposed_action"], ruling["reason"]) == ("act", "block", "")
    assert (ruling["state_before"], ruling["state_after"]) == ("s0", "s1")
    assert [(each["name"], each["trust"], each["passed"]) for each in ruling["checks"]] == [
        ("analysable", "operational", True),
        ("progress", "paper", True),
        ("agreement", "paper", True),
        ("knife_edge", "operational", True),
        ("familiarity", "paper", True),
        ("support", "operational", True),
    ]


def test_a_hold_moves_the_entity_and_explains_itself():
    ruling = rule(support=3 / 16)

    assert (ruling.outcome, ruling.proposed_action, ruling.state_after) == ("hold", "block", "s1")
    assert (
        ruling.reason
        == "too few of the related cases support this action (support 0.19, needs at least 0.50)"
    )
    assert ruling.explanation.startswith(
        "The gate held 'block' for a person to decide. Do the related cases support this action? No: too few"
    )


def test_an_act_owns_up_to_what_was_not_measured():
    ruling = rule()

    assert check(ruling, "support").summary == "support not measured"
    assert ruling.explanation.endswith("passed by default: familiarity and support.")


def test_an_event_with_no_arrow_is_held_and_moves_nothing():
    gate = Gate.from_policy(FRAUD)

    ruling = gate.decide(gate.start, "refund\x1b", evidence())

    assert (ruling.outcome, ruling.cause, ruling.proposed_action) == ("hold", "not_handled", None)
    assert ruling.state_after == gate.start
    assert ruling.reason == r"the event 'refund\x1b' is not handled in state 's0'"


def test_a_state_with_no_action_is_held_as_proposing_nothing():
    gate = Gate.from_policy("test(seen) ; test(again) ; act(block)")

    first = gate.decide(gate.start, "seen", evidence())
    second = gate.decide(first.state_after, "again", evidence())

    assert (first.outcome, first.reason) == ("hold", "the policy proposes nothing in state 's1'")
    assert (second.outcome, second.state_after) == ("act", "s2")


def test_two_arrows_on_one_event_hold_everything():
    states = [{"name": "new"}, {"name": "a", "action": "x"}, {"name": "b", "action": "y"}]
    gate = Gate(Chart(states=states, arrows=[("new", "e", "a"), ("new", "e", "b")]))

    ruling = gate.decide(gate.start, "e", evidence())

    assert (ruling.outcome, ruling.failed, ruling.state_after) == ("hold", ("analysable",), "a")


def test_a_hold_reason_holds_what_the_checks_would_pass():
    ruling = rule({"hold_reason": "an incident is open"})

    assert (ruling.outcome, ruling.cause, ruling.failed) == ("hold", "holding_everything", ())
    assert "an incident is open" in ruling.reason


@pytest.mark.parametrize(("n", "width"), [(0, 0.5), (1, 0.5), (6, 0.5), (10, 0.30), (40, 0.12), (80, 0.08)])
def test_the_knife_edge_narrows_as_cases_grow(n, width):
    edge = check(rule(n=n, density=1), "knife_edge")

    assert round(edge.bar, 2) == width
    assert ("too few related cases" in edge.summary) == (not edge.passed) == (width == 0.5)


@pytest.mark.parametrize(
    ("density", "side", "passed"), [(0.9, "above", True), (0.45, "below", False), (0.1, "below", True)]
)
def test_the_knife_edge_names_the_side_of_the_cut_off(density, side, passed):
    edge = check(rule(density=density, density_cutoff=0.5), "knife_edge")

    assert (f"is {side} the cut-off" in edge.summary, edge.passed) == (True, passed)


def test_strength_is_degree_times_squared_agreement_and_disagreement_has_none():
    assert check(rule(degree=5, agreement=0.55), "agreement").value == pytest.approx(1.5125)
    assert check(rule(degree=500, agreement=-0.9), "agreement").value == 0


def test_support_may_equal_its_bar_but_strength_must_exceed_it():
    assert rule(support=0.5, degree=1.05, agreement=1).failed == ("agreement",)


def test_a_near_miss_is_not_rounded_into_a_tie():
    assert "support 0.4999, needs at least 0.5000" in rule(support=0.4999).reason


@pytest.mark.parametrize(("count", "outcome"), [(8, "act"), (9, "hold")])
def test_familiarity_cannot_fail_with_fewer_than_nine_scores(count, outcome):
    assert rule(score=0.9, calibration_scores=[0.1] * count).outcome == outcome


def test_equal_scores_count_towards_familiarity():
    assert check(rule(score=0, calibration_scores=[0.5, 0, -1]), "familiarity").value == 3 / 4


@pytest.mark.parametrize("given", [{}, {"score": 0.1}, {"calibration_scores": [0.1]}])
def test_missing_calibration_passes_unless_it_is_required(given):
    assert rule(**given).outcome == "act"
    assert rule({"require_calibration": True}, **given).failed == ("familiarity",)


def test_a_caller_cannot_talk_past_learned_scores_with_its_own():
    settings = {"calibration_scores": {"block": [0.1] * 50}}

    assert rule(settings, score=0.9, calibration_scores=[1.0] * 50).failed == ("familiarity",)


def test_checked_scores_are_reused_and_not_copied():
    scores = CalibrationScores([0.3, 0.1])

    one, other = (Evidence(**evidence(calibration_scores=scores)) for _ in range(2))

    assert one.calibration_scores is other.calibration_scores
    assert list(scores) == [0.1, 0.3]


@pytest.mark.parametrize(
    "field", ["n", "density", "density_cutoff", "degree", "agreement", "support", "score"]
)
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, True, "1"])
def test_evidence_that_is_no_finite_number_is_an_error_never_a_pass(field, value):
    with pytest.raises(InvalidValueError, match=field):
        rule(**{field: value})


@pytest.mark.parametrize(
    "change",
    [
        {"n": -1},
        {"n": 2.5},
        {"density": 1.01},
        {"degree": -1},
        {"agreement": 1.01},
        {"support": -0.1},
        {"calibration_scores": [0.1, math.nan]},
        {"calibration_scores": [math.inf, -math.inf]},
        {"calibration_scores": [0.1, True]},
        {"suport": 1},
    ],
)
def test_evidence_out_of_range_is_an_error(change):
    with pytest.raises(InvalidValueError, match=next(iter(change))):
        rule(**change)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 2},
        {"min_strength": math.nan},
        {"knife_edge_scale": -1},
        {"calibration_scores": [1]},
        {"alfa": 0},
    ],
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(InvalidValueError, match=next(iter(settings))):
        Gate.from_policy(FRAUD, settings)


def test_a_state_saved_under_another_policy_is_refused():
    old, edited = Gate.from_policy(FRAUD), Gate.from_policy(f"test(vip) ; act(approve) | {FRAUD}")
    saved = pickle.loads(pickle.dumps(old.start))
    edited.decide(edited.start, "clean", evidence())

    assert old.decide(saved, "clean", evidence()).outcome == "act"
    for attempt in (
        lambda: edited.decide(saved, "clean", evidence()),
        lambda: edited.restore("s0", old.fingerprint),
    ):
        with pytest.raises(ConflictError) as refused:
            attempt()
        assert refused.value.code == "policy_version_mismatch"


@pytest.mark.parametrize(("state", "event"), [("s9", "clean"), ([], "clean"), ("s0", ""), ("s0", {})])
def test_an_unknown_state_or_a_blank_event_is_an_error(state, event):
    with pytest.raises(InvalidValueError):
        Gate.from_policy(FRAUD).decide(state, event, evidence())


def test_new_settings_leave_the_old_gate_as_it_was():
    gate = Gate.from_policy(FRAUD)
    before = gate.decide(gate.start, "clean", evidence(support=0.6))

    strict = gate.with_settings({"min_support": 0.9}).decide(gate.start, "clean", evidence(support=0.6))

    assert strict.failed == ("support",)
    assert gate.decide(gate.start, "clean", evidence(support=0.6)) == before
