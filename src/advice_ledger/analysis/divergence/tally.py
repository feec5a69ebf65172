"""The counts from which every divergence figure follows, whether Python or a database made them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from advice_ledger.records import JudgmentPair

Calls = tuple[str, str, str]
"""The engine's judgment, the human's and the outcome. The outcome is empty until it is known."""

Table = Mapping[Calls, int]


@dataclass(slots=True)
class Tally:
    """One group's pairs. `table` counts the comparable ones, and `examples` are the first divergent ones."""

    total: int = 0
    table: Counter[Calls] = field(default_factory=Counter)
    examples: list[JudgmentPair] = field(default_factory=list)

    def count(self, engine: str | None, human: str | None, outcome: str | None, pairs: int = 1) -> None:
        self.total += pairs
        if engine and human:
            self.table[engine, human, outcome or ""] += pairs

    @property
    def divergent(self) -> int:
        return sum(pairs for (engine, human, _), pairs in self.table.items() if engine != human)


def diverges(pair: JudgmentPair) -> bool:
    return bool(pair.engine_judgment and pair.human_judgment and pair.engine_judgment != pair.human_judgment)
