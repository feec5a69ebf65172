"""Compiling a policy to a chart: Glushkov's position automaton, then the subset construction.

Each `test` and `act` in the text is a position, and a set of positions is the bits of an integer.
A state is the set of tests that the last event may have matched, which is how branches merge.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.chart import Arrow, Chart, ChartState, check_size

if TYPE_CHECKING:
    from lark import Token, Tree

_START = 1  # position 0 stands before the text
_MAX_ACTIONS = 250_000  # only branches that merge by the thousand come near it
_BLOCK_BITS = 128
_BLOCK = (1 << _BLOCK_BITS) - 1


def compile_policy(text: str) -> Chart:
    from advice_ledger.gate.syntax import parse_policy, syntax_error

    positions = _Positions(parse_policy(text))
    if (stray := positions.first_stray_act()) is not None:
        raise syntax_error(stray, "expected a test just before this act, on every way of reaching it")
    return _to_chart(positions)


class _Part(NamedTuple):
    """A part of the policy: the positions that it can begin with, and whether it can be skipped."""

    kind: str
    parts: tuple["_Part", ...]
    first: int
    optional: bool

    def before(self, following: int) -> int:
        """Return what can come next when this part does, and after it `following`."""
        return self.first | following if self.optional else self.first


class _Positions:
    """A policy's tests and acts, in the order of the text, and which can follow which."""

    def __init__(self, tree: "Tree[Token]") -> None:
        self.names = [""]
        self.tests_of: defaultdict[str, int] = defaultdict(int)
        self.acts = 0
        self._keywords: dict[int, Token] = {}
        self._after_block: dict[tuple[int, int], int] = {}
        whole = self._visit(tree)
        self._follows = {0: whole.first}
        self._link(whole, following=0)

    def after(self, positions: int) -> int:
        # States can hold thousands of positions and differ in few, so each block's answer is remembered.
        following = 0
        for offset in range(0, positions.bit_length(), _BLOCK_BITS):
            block = (positions >> offset) & _BLOCK
            if (offset, block) not in self._after_block:
                each = (self._follows[offset + position] for position in _members(block))
                self._after_block[offset, block] = reduce(or_, each, 0)
            following |= self._after_block[offset, block]
        return following

    def by_event(self, tests: int) -> Iterator[tuple[str, int]]:
        """Split tests by the event that they wait for, in the order of the text."""
        while tests:
            event = self.names[(tests & -tests).bit_length() - 1]
            alike = tests & self.tests_of[event]
            tests ^= alike
            yield event, alike

    def first_stray_act(self) -> "Token | None":
        strays = self.after(_START | self.acts) & self.acts
        return self._keywords[next(_members(strays))] if strays else None

    def _visit(self, node: "Tree[Any]") -> _Part:
        kind = str(node.data)
        if kind in ("test", "act"):
            return _Part(kind, (), self._add(node), optional=False)
        parts = tuple(map(self._visit, node.children))
        if kind == "sequence":
            first = reduce(lambda following, part: part.before(following), reversed(parts), 0)
            return _Part(kind, parts, first, all(part.optional for part in parts))
        first = reduce(or_, (part.first for part in parts))
        return _Part(kind, parts, first, kind == "loop" or any(part.optional for part in parts))

    def _add(self, node: "Tree[Any]") -> int:
        position, name = len(self.names), str(node.children[-1])
        bit = 1 << position
        self.names.append(name)
        if node.data == "act":
            self.acts |= bit
            self._keywords[position] = cast("Token", node.children[0])
        else:
            self.tests_of[name] |= bit
        return bit

    def _link(self, whole: _Part, *, following: int) -> None:
        if not whole.parts:
            self._follows[whole.first.bit_length() - 1] = following
        if whole.kind == "loop":
            following |= whole.first
        for part in reversed(whole.parts):
            self._link(part, following=following)
            if whole.kind == "sequence":
                following = part.before(following)


def _to_chart(positions: _Positions) -> Chart:
    names, waiting = {_START: "s0"}, [_START]
    states: list[ChartState] = []
    arrows: list[Arrow] = []
    actions = 0

    @cache  # in a wide loop, every state has the same ways out
    def ways_out(tests: int) -> list[tuple[str, str]]:
        found = []
        for event, target in positions.by_event(tests):
            if target not in names:
                names[target] = f"s{len(names)}"
                waiting.append(target)
            found.append((event, names[target]))
        return found

    for matched in waiting:  # it grows as states are found, so they are numbered breadth first
        name, following = names[matched], positions.after(matched)
        acts = following & positions.acts
        states.append(_state(name, [positions.names[each] for each in _members(acts)]))
        arrows += [Arrow(name, *way) for way in ways_out(following & ~acts | positions.after(acts))]
        check_size(states=len(names), arrows=len(arrows))
        if (actions := actions + acts.bit_count()) > _MAX_ACTIONS:
            raise InvalidValueError(
                f"the policy's states propose more than {_MAX_ACTIONS:,} actions in all, which is the limit"
            )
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
