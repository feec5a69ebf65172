"""Whatever is given as a policy, the answer is a working gate or an error that says where."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import Gate

PIECES = ["test(", "act(", "test(a)", "act(b)", "(", ")", "*", ";", "|", " ", "\n", "a", "\u0301", "\u3164"]
scraps = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", min_codepoint=1), max_size=6).map(
    "".join
)
policies = st.recursive(
    st.sampled_from(["test(a)", "test(b)", "test(a);act(x)", "test(b);act(y)"]),
    lambda part: (
        st.builds("({})*".format, part) | st.builds("({}{}{})".format, part, st.sampled_from(";|"), part)
    ),
    max_leaves=6,
)


@st.composite
def damaged_policies(draw):
    policy = draw(policies)
    start = draw(st.integers(0, len(policy)))
    return policy[:start] + draw(scraps) + policy[start + draw(st.integers(0, 3)) :]


@settings(max_examples=300)
@given(scraps | policies | damaged_policies())
@example("test(\u3164)")
def test_any_text_is_a_gate_or_an_error_with_a_place_inside_the_text(text):
    try:
        gate = Gate.from_policy(text)
    except InvalidValueError as error:
        message = str(error)
    else:
        assert Gate(gate.chart.to_dict()).fingerprint == gate.fingerprint
        return
    line, column = map(int, re.match(r"policy, line (\d+), column (\d+): expected ", message).groups())
    assert 1 <= column <= len(text.split("\n")[line - 1]) + 1
    assert not re.search(r"[\x00-\x1f\x7f-\x9f]", message)


@given(policies, st.text(" \t\r\n\u00a0", min_size=1, max_size=3))
def test_spacing_never_changes_a_fingerprint(text, space):
    spaced = re.sub(r"[()*;|]", lambda mark: space + mark[0] + space, text)

    assert Gate.from_policy(spaced).fingerprint == Gate.from_policy(text).fingerprint
