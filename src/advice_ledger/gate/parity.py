"""The progress check's parity game, solved by Zielonka's algorithm."""

from collections.abc import Generator

from advice_ledger.gate.chart import Chart

# A player wins the runs whose highest recurring priority has the player's parity.
_SERVICE, _ENVIRONMENT = 0, 1

_Regions = tuple[set[str], set[str]]  # the states from which each player wins


def winning_states(chart: Chart) -> set[str]:
    """Return the states from which the service can make every run end, or recur at an even priority."""
    game = _Game(chart)
    # The recursion is as deep as there are priorities, so it runs on a stack of its own.
    calls = [game.solve({state.name for state in chart.states})]
    regions: _Regions = (set(), set())
    fresh = True
    while calls:
        try:
            subgame = next(calls[-1]) if fresh else calls[-1].send(regions)
        except StopIteration as returned:
            calls.pop()
            regions, fresh = returned.value, False
        else:
            calls.append(game.solve(subgame))
            fresh = True
    return regions[_SERVICE]


class _Game:
    def __init__(self, chart: Chart) -> None:
        self.owner = {each.name: _ENVIRONMENT if each.environment else _SERVICE for each in chart.states}
        self.priority = {each.name: each.priority for each in chart.states}
        self.successors: dict[str, set[str]] = {name: set() for name in self.owner}
        self.predecessors: dict[str, set[str]] = {name: set() for name in self.owner}
        for source, _, target in chart.arrows:
            self._connect(source, target)
        for name, successors in self.successors.items():
            if not successors:  # a run that ends is won, just like one that stays at priority 0
                self._connect(name, name)
                self.priority[name] = 0

    def solve(self, arena: set[str]) -> Generator[set[str], _Regions, _Regions]:
        """Split the arena between the players. Yields each subgame, and is sent its solution."""
        won: _Regions = (set(), set())
        while arena:
            player, top = self._top(arena)
            opponent = 1 - player
            rest = yield arena - self._attractor(player, top, arena)
            if not rest[opponent]:
                won[player].update(arena)
                break
            lost = self._attractor(opponent, rest[opponent], arena)
            won[opponent].update(lost)
            arena = arena - lost
        return won

    def _top(self, arena: set[str]) -> tuple[int, set[str]]:
        """Return who likes the highest priority, and the states above every one that the other likes."""
        priorities = {self.priority[name] for name in arena}
        player = max(priorities) % 2
        floor = max((each for each in priorities if each % 2 != player), default=-1)
        return player, {name for name in arena if self.priority[name] > floor}

    def _attractor(self, player: int, goal: set[str], arena: set[str]) -> set[str]:
        """Return the states of the arena from which the player can force a visit to the goal."""
        attracted, frontier = set(goal), list(goal)
        escapes: dict[str, int] = {}
        while frontier:
            for name in (self.predecessors[frontier.pop()] & arena) - attracted:
                if self.owner[name] != player:
                    escapes[name] = (escapes.get(name) or len(self.successors[name] & arena)) - 1
                    if escapes[name]:
                        continue
                attracted.add(name)
                frontier.append(name)
        return attracted

    def _connect(self, source: str, target: str) -> None:
        self.successors[source].add(target)
        self.predecessors[target].add(source)
