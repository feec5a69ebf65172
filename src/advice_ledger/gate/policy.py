"""Compiling a policy to a chart: Glushkov's position automaton, then the subset construction.

Each `test` and `act` in the text is a position, and a set of positions is the bits of an integer.
A state is the set of tests that the last event may have matched, which is how branches merge.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from advice_ledger.gate.chart import Arrow, Chart, ChartState, check_size

if TYPE_CHECKING:
    from lark import Token, Tree

_START = 1  # position 0 stands before the text


def compile_policy(text: str) -> Chart:
    from advice_ledger.gate.syntax import parse_policy, syntax_error

    positions = _Positions(parse_policy(text))
    if (stray := positions.first_stray_act()) is not None:
        raise syntax_error(stray, "expected a test just before this act, on every way of reaching it")
    return _to_chart(positions)


class _Fragment(NamedTuple):
    """Where a part of the policy can begin and end, and whether it can be skipped."""

    first: int
    last: int
    optional: bool


class _Positions:
    """A policy's tests and acts, in the order of the text, and which can follow which."""

    def __init__(self, tree: "Tree[Token]") -> None:
        self.names = [""]
        self.follows = [0]
        self.tests_of: defaultdict[str, int] = defaultdict(int)
        self.acts = 0
        self._keywords: dict[int, Token] = {}
        self._link(_START, self._visit(tree).first)

    def after(self, positions: int) -> int:
        following = 0
        for position in _members(positions):
            following |= self.follows[position]
        return following

    def first_stray_act(self) -> "Token | None":
        strays = self.after(_START | self.acts) & self.acts
        return self._keywords[next(_members(strays))] if strays else None

    def _visit(self, node: "Tree[Any]") -> _Fragment:
        if node.data in ("test", "act"):
            return self._add(node)
        parts = map(self._visit, node.children)
        if node.data == "sequence":
            return reduce(self._then, parts)
        if node.data == "choice":
            return reduce(_either, parts)
        body = next(parts)
        self._link(body.last, body.first)
        return body._replace(optional=True)

    def _add(self, node: "Tree[Any]") -> _Fragment:
        position, name = len(self.names), str(node.children[-1])
        bit = 1 << position
        self.names.append(name)
        self.follows.append(0)
        if node.data == "act":
            self.acts |= bit
            self._keywords[position] = cast("Token", node.children[0])
        else:
            self.tests_of[name] |= bit
        return _Fragment(bit, bit, optional=False)

    def _then(self, head: _Fragment, tail: _Fragment) -> _Fragment:
        self._link(head.last, tail.first)
        first = head.first | tail.first if head.optional else head.first
        last = head.last | tail.last if tail.optional else tail.last
        return _Fragment(first, last, head.optional and tail.optional)

    def _link(self, sources: int, targets: int) -> None:
        for position in _members(sources):
            self.follows[position] |= targets


def _either(one: _Fragment, other: _Fragment) -> _Fragment:
    return _Fragment(one.first | other.first, one.last | other.last, one.optional or other.optional)


def _to_chart(positions: _Positions) -> Chart:
    names, waiting = {_START: "s0"}, [_START]
    states: list[ChartState] = []
    arrows: list[Arrow] = []
    for matched in waiting:  # it grows as states are found, so they are numbered breadth first
        following = positions.after(matched)
        acts = following & positions.acts
        states.append(_state(names[matched], [positions.names[each] for each in _members(acts)]))
        tests = following & ~acts | positions.after(acts)
        while tests:
            event = positions.names[next(_members(tests))]
            target = tests & positions.tests_of[event]
            tests ^= target
            if target not in names:
                names[target] = f"s{len(names)}"
                waiting.append(target)
            arrows.append(Arrow(names[matched], event, names[target]))
        check_size(states=len(names), arrows=len(arrows))
    return Chart(states=states, arrows=arrows)


def _state(name: str, actions: list[str]) -> ChartState:
    if not actions:
        return ChartState(name=name, priority=1, environment=True)
    action, *rivals = actions
    return ChartState(name=name, action=action, rival_actions=tuple(rivals), priority=2, environment=True)


def _members(positions: int) -> Iterator[int]:
    while positions:
        lowest = positions & -positions
        yield lowest.bit_length() - 1
        positions ^= lowest
