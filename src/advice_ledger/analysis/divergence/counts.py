"""The counts of judgments, whether Python or a database made them, and the figures that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from advice_ledger.analysis.breakdown import Breakdown
from advice_ledger.analysis.numbers import rounded_rate
from advice_ledger.records import JudgmentPair
from advice_ledger.results import Result

# The engine's judgment, the human's and the outcome. The outcome is empty until it is known.
Calls = tuple[str, str, str]
Table = Mapping[Calls, int]
LEVEL = 0.95


@dataclass(slots=True)
class JudgmentCounts:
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


class PairTally:
    """All of the pairs, and those of each name and period. Either of the two may be missing."""

    def __init__(self, breakdown: Breakdown, example_limit: int) -> None:
        self.breakdown, self._example_limit = breakdown, example_limit
        self.overall = JudgmentCounts()
        self.cells: defaultdict[tuple[str | None, str | None], JudgmentCounts] = defaultdict(JudgmentCounts)

    def count(
        self, name: str | None, period: str | None, labels: Sequence[str | None], pairs: int = 1
    ) -> None:
        engine, human, outcome = labels
        for counts in (self.overall, self.cells[name, period]):
            counts.count(engine, human, outcome, pairs)

    def offer(self, name: str | None, period: str | None, pair: JudgmentPair) -> None:
        """Keep a pair as an example if it is a disagreement, and there is room."""
        for counts in (self.overall, self.cells[name, period]):
            if len(counts.examples) < self._example_limit and diverges(pair):
                counts.examples.append(pair)


def diverges(pair: JudgmentPair) -> bool:
    return bool(pair.engine_judgment and pair.human_judgment and pair.engine_judgment != pair.human_judgment)


@dataclass(frozen=True, kw_only=True, slots=True)
class SignTest(Result):
    """Engine-right against human-right, over the disagreements that one of them won.

    `p_value` is exact and two-sided. `low` and `high` are the Clopper-Pearson interval for `engine_share`.
    """

    decisive_pairs: int
    engine_share: float
    low: float
    high: float
    level: float
    p_value: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Baseline(Result):
    """How always giving the commonest outcome scores on some pairs, beside each side's own score there."""

    outcome: str
    pairs: int
    right: int
    right_rate: float | None
    engine_right: int
    human_right: int


def cohens_kappa(table: Table) -> float | None:
    """Return agreement beyond chance, or `None` when chance alone would make every pair agree."""
    by_engine: Counter[str] = Counter()
    by_human: Counter[str] = Counter()
    agreements = 0
    for (engine, human, _), pairs in table.items():
        by_engine[engine] += pairs
        by_human[human] += pairs
        if engine == human:
            agreements += pairs
    total = by_engine.total()
    # Everything is scaled by total squared, so that only the last step leaves whole numbers.
    chance = sum(pairs * by_human[word] for word, pairs in by_engine.items())
    return None if chance == total**2 else (agreements * total - chance) / (total**2 - chance)


def sign_test(*, engine_right: int, human_right: int) -> SignTest | None:
    decisive = engine_right + human_right
    if not decisive:
        return None
    from scipy.special import betainc, betaincinv

    fewer, more = sorted((engine_right, human_right))
    tail = (1 - LEVEL) / 2
    return SignTest(
        decisive_pairs=decisive,
        engine_share=engine_right / decisive,
        low=float(betaincinv(engine_right, human_right + 1, tail)) if engine_right else 0.0,
        high=float(betaincinv(engine_right + 1, human_right, 1 - tail)) if human_right else 1.0,
        level=LEVEL,
        # With counts this close, the two tails cover every split.
        p_value=1.0 if more - fewer <= 1 else 2 * float(betainc(more, fewer + 1, 0.5)),
    )


def score_commonest_outcome(table: Table) -> Baseline | None:
    """Score the pairs that have an outcome. A tie goes to the first outcome by code point."""
    outcomes: Counter[str] = Counter()
    engine_right = human_right = 0
    for (engine, human, outcome), pairs in table.items():
        if outcome:
            outcomes[outcome] += pairs
            engine_right += pairs * (engine == outcome)
            human_right += pairs * (human == outcome)
    if not outcomes:
        return None
    commonest = min(outcomes, key=lambda outcome: (-outcomes[outcome], outcome))
    return Baseline(
        outcome=commonest,
        pairs=outcomes.total(),
        right=outcomes[commonest],
        right_rate=rounded_rate(outcomes[commonest], outcomes.total()),
        engine_right=engine_right,
        human_right=human_right,
    )
