import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advice_ledger.gate import Chart, ChartState, Gate
from advice_ledger.gate.parity import winning_states
from tests.gate.support import check, evidence


@st.composite
def charts(draw):
    names = [f"s{index}" for index in range(draw(st.integers(1, 6)))]
    states = [
        ChartState(name=name, priority=draw(st.integers(0, 5)), environment=draw(st.booleans()))
        for name in names
    ]
    arrows = [
        (name, target, target)
        for name in names
        for target in sorted(draw(st.sets(st.sampled_from(names), max_size=3)))
    ]
    return Chart(states=states, arrows=arrows)


def brute_force(chart):
    """Play every strategy against every other. In a parity game, neither side needs memory."""
    priority = {each.name: each.priority for each in chart.states}

    def strategies(environment):
        names = [each.name for each in chart.states if each.environment == environment]
        options = ([to for source, _, to in chart.arrows if source == name] or [None] for name in names)
        return [dict(zip(names, choice, strict=True)) for choice in itertools.product(*options)]

    def wins(state, moves):
        path = []
        while state is not None and state not in path:
            path.append(state)
            state = moves[state]
        return state is None or max(priority[each] for each in path[path.index(state) :]) % 2 == 0

    ours, theirs = strategies(False), strategies(True)
    return {
        name for name in priority if any(all(wins(name, one | other) for other in theirs) for one in ours)
    }


@settings(max_examples=400)
@given(charts())
def test_the_solver_agrees_with_brute_force(chart):
    assert winning_states(chart) == brute_force(chart)


@pytest.mark.parametrize(
    ("policy", "passes"),
    [
        ("(test(ping))*", False),
        ("test(ping)* ; test(done) ; act(close)", False),
        ("(test(ping) ; act(pong))*", True),
        ("(test(ping) ; test(ping) ; act(pong))*", True),
        ("test(ping)", True),
    ],
)
def test_a_policy_fails_progress_exactly_when_it_can_loop_proposing_nothing(policy, passes):
    gate = Gate.from_policy(policy)

    assert check(gate.decide(gate.start, "ping", evidence()), "progress").passed is passes


@pytest.mark.parametrize(("environment", "outcome"), [(False, "act"), (True, "hold")])
def test_the_service_can_leave_a_bad_loop_but_the_environment_will_not(environment, outcome):
    states = [
        {"name": "wait", "priority": 1, "environment": environment},
        {"name": "done", "action": "close"},
    ]
    gate = Gate(
        Chart(
            states=states,
            arrows=[("wait", "retry", "wait"), {"source": "wait", "event": "finish", "target": "done"}],
        )
    )

    assert gate.decide(gate.start, "finish", evidence()).outcome == outcome


def test_more_priorities_than_python_has_stack_frames_are_solved():
    names = [str(index) for index in range(1201)]
    states = [ChartState(name=name, priority=int(name)) for name in names]
    arrows = [(name, "next", str(max(int(name) - 1, 0))) for name in names]

    assert winning_states(Chart(states=states, arrows=arrows)) == set(names)
