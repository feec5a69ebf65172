import itertools
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import Chart, Gate
from advice_ledger.gate.policy import compile_policy
from tests.gate.support import FRAUD, check, evidence


def test_a_choice_of_two_actions_is_a_chart_of_three_states():
    chart = compile_policy(FRAUD)

    assert [(each.name, each.action, each.priority, each.environment) for each in chart.states] == [
        ("s0", None, 1, True),
        ("s1", "block", 2, True),
        ("s2", "approve", 2, True),
    ]
    assert chart.arrows == (("s0", "suspicious", "s1"), ("s0", "clean", "s2"))


def test_branches_that_start_with_the_same_event_merge():
    chart = compile_policy("test(a) ; test(b) ; act(x) | test(a) ; test(c) ; act(y)")

    assert chart.arrows == (("s0", "a", "s1"), ("s1", "b", "s2"), ("s1", "c", "s3"))


@pytest.mark.parametrize(("second", "analysable"), [("x", True), ("y", False)])
def test_merged_branches_must_propose_the_same_action(second, analysable):
    gate = Gate.from_policy(f"test(a) ; act(x) | test(a) ; act({second})")

    ruling = gate.decide(gate.start, "a", evidence())

    assert (check(ruling, "analysable").passed, ruling.outcome == "act") == (analysable, analysable)


policies = st.recursive(
    st.sampled_from(["test(a)", "test(b)", "(test(a);act(x))", "(test(b);act(y))"]),
    lambda parts: (
        st.builds("({};{})".format, parts, parts)
        | st.builds("({}|{})".format, parts, parts)
        | st.builds("({}*)".format, parts)
    ),
    max_leaves=5,
)


def prefixes_matched_by(policy):
    """An oracle: the policy as a regular expression, each of whose letters may give way to the end."""
    pattern = re.sub(r"test\((.)\)", r"(?:\1|$)", policy)
    return re.compile(re.sub(r"act\((.)\)", r"(?:\1|(?![xy]))", pattern).replace(";", ""))


@given(policies)
def test_a_chart_handles_and_proposes_exactly_what_its_policy_spells(policy):
    gate, oracle = Gate.from_policy(policy), prefixes_matched_by(policy)
    states = {each.name: each for each in gate.chart.states}

    for events in itertools.product("ab", repeat=3):
        state = gate.start
        for length, event in enumerate(events, 1):
            ruling, word = gate.decide(state, event, evidence()), "".join(events[:length])
            assert (ruling.cause != "not_handled") == bool(oracle.fullmatch(word))
            if ruling.cause == "not_handled":
                break
            state = ruling.state_after
            actions = {states[state].action, *states[state].rival_actions} - {None}
            assert actions == {action for action in "xy" if oracle.fullmatch(word + action)}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("", "line 1, column 1: expected 'test(', 'act(' or '(', not the end of the policy"),
        ("test(a) ;\n  tset(b)", "line 2, column 3: expected 'test(', 'act(' or '(', not 'tset(b)'"),
        ("test(a) act(b)", "column 9: expected '*', ';', '|' or the end of the policy, not 'act(b)'"),
        ("(test(a)\n", "line 1, column 9: expected ')', '*', ';' or '|', not the end of the policy"),
        ("test(a))", "column 8: expected '*', ';', '|' or the end of the policy, not ')'"),
        ("test()", "column 6: expected a name, not ')'"),
        ("test(a b)", "column 8: expected ')', not 'b)'"),
        ("test(a)**", "column 9: expected ';', '|' or the end of the policy, not '*'"),
        ("test(a);\x1b[2J", r"column 9: expected 'test(', 'act(' or '(', not '\x1b[2J'"),
        ("act(x)", "column 1: expected a test just before this act"),
        ("test(a)* ; act(x)", "column 12: expected a test just before this act"),
        ("test(a) ; act(x) ; act(y)", "column 20: expected a test just before this act"),
        ("test(a) ; act(x)*", "column 11: expected a test just before this act"),
        ("test(a) ; act(x) ; test(b)* ;\nact(y)", "line 2, column 1: expected a test just before this act"),
    ],
)
def test_a_syntax_error_says_where_and_what_was_expected(policy, message):
    with pytest.raises(InvalidValueError, match=re.escape(message)):
        Gate.from_policy(policy)


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda size: "test(a)".ljust(size), 65536, "the limit is 65,536"),
        (lambda depth: "(" * depth + "test(a)" + ")*" * depth, 64, "nested more than 64"),
        (lambda states: ";".join(["test(a)"] * (states - 1)), 4096, "more than 4,096 states"),
        (lambda size: f"test({'a' * size})", 512, "at most 512 bytes"),
    ],
)
def test_a_policy_may_reach_each_limit_but_not_pass_it(make, limit, message):
    Gate.from_policy(make(limit))

    with pytest.raises(InvalidValueError, match=message):
        Gate.from_policy(make(limit + 1))


@pytest.mark.parametrize(
    "policy",
    ["(" * 9000 + "test(a)" + ")*" * 9000, "(test(a)|test(b))*;test(a)" + ";(test(a)|test(b))" * 40, None],
    ids=["deep", "exponential", "not text"],
)
def test_a_policy_that_would_exhaust_the_machine_is_refused(policy):
    with pytest.raises(InvalidValueError):
        Gate.from_policy(policy)


def test_thousands_of_actions_in_each_of_thousands_of_states_are_refused():
    many_states = "(test(a)|test(b))*;test(a)" + ";(test(a)|test(b))" * 10
    many_actions = "|".join(f"test(a);act(x{number})" for number in range(2000))

    with pytest.raises(InvalidValueError, match="actions in all"):
        Gate.from_policy(f"{many_states}|(test(a)|test(b))*;({many_actions})")


@pytest.mark.parametrize("name", ["नमस्ते", "cafe\u0301", "承認"])
def test_a_name_can_be_in_any_script(name):
    assert Gate.from_policy(f"test({name}) ; act({name})").proposes("s0", name) == name


@pytest.mark.parametrize("name", ["\u3164", "a\u202eb", "a€"])
def test_a_name_that_is_invisible_or_not_a_word_is_refused_at_its_place(name):
    with pytest.raises(InvalidValueError, match="line 2, column 5: expected"):
        Gate.from_policy(f"test(a) ;\nact({name})")


def test_a_policy_of_thousands_of_optional_steps_compiles():
    assert len(compile_policy(";".join(["test(a)*"] * 7000)).states) == 2


def test_spacing_and_brackets_leave_the_fingerprint_alone_and_an_edit_does_not():
    fingerprint = compile_policy(FRAUD).fingerprint
    respaced = "(test ( suspicious );act(block))\n\t|test(clean);act(approve)\n"
    reordered = "test(clean) ; act(approve) | test(suspicious) ; act(block)"

    assert compile_policy(respaced).fingerprint == fingerprint
    assert compile_policy(reordered).fingerprint != fingerprint
    assert compile_policy(FRAUD.replace("block", "freeze")).fingerprint != fingerprint


def test_a_fingerprint_is_the_same_in_every_release():
    assert (
        compile_policy(FRAUD).fingerprint
        == "1d51009859407d8312ae9e36f1f4638fcd6b166f82b9c66dca9669990e0d12c5"
    )


def test_a_chart_survives_its_json_form_in_any_order():
    chart = compile_policy("test(a) ; (act(x) | act(y)) | test(b)")
    plain = chart.to_dict()

    again = Chart(states=plain["states"][::-1], arrows=plain["arrows"][::-1], start="s0")

    assert again.fingerprint == Gate(plain).fingerprint == chart.fingerprint


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        ({"states": [], "arrows": []}, "at least one state"),
        ({"states": [{"name": "a"}, {"name": "a"}], "arrows": []}, "two states named 'a'"),
        ({"states": [{"name": "open"}], "arrows": [("open", "e", "opne")]}, "did you mean 'open'"),
        ({"states": [{"name": "a"}], "arrows": [], "start": "b"}, "no state 'b'"),
        ({"states": [{"name": "a"}], "arrows": ["aea"]}, "a source, an event and a target"),
        ({"states": [{"name": "a"}], "arrows": [("a", " ", "a")]}, "event must not be blank"),
        ({"states": [{"name": "a", "priority": -1}], "arrows": []}, "priority must be"),
    ],
)
def test_a_faulty_chart_is_refused_by_name(chart, message):
    with pytest.raises(InvalidValueError, match=message):
        Gate(chart)


def test_importing_the_gate_loads_no_heavy_library():
    program = "import sys, advice_ledger.gate; print({'lark', 'scipy', 'sqlalchemy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
