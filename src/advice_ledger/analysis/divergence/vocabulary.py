"""Signs that the three columns do not speak the same language. Judgments are still compared exactly."""

from collections.abc import Iterable

from advice_ledger.analysis.caveats import Caveat
from advice_ledger.analysis.divergence.tally import Table
from advice_ledger.text import plural, show

_WORDS_SHOWN = 4


def check_vocabulary(table: Table) -> tuple[Caveat, ...]:
    return tuple(caveat for caveat in (_foreign_outcomes(table), _near_agreements(table)) if caveat)


def _foreign_outcomes(table: Table) -> Caveat | None:
    judgments = {word for engine, human, _ in table for word in (engine, human)}
    outcomes = {outcome for _, _, outcome in table if outcome}
    if not outcomes or outcomes & judgments:
        return None
    return Caveat(
        code="outcomes_use_other_words",
        message=f"No outcome ({_some(outcomes)}) uses the judgments' words ({_some(judgments)}), so neither "
        "side can ever be right. Record each outcome as the judgment that would have been right.",
    )


def _near_agreements(table: Table) -> Caveat | None:
    near = {
        (engine, human, outcome): pairs
        for (engine, human, outcome), pairs in table.items()
        if engine != human and engine.strip().casefold() == human.strip().casefold()
    }
    if not near:
        return None
    engine, human, _ = min(near)
    return Caveat(
        code="judgments_differ_only_in_spelling",
        message=f"In {plural(sum(near.values()), 'disagreement')} the judgments differ only by letter case "
        f"or outer spaces, such as {show(engine)} and {show(human)}. Judgments are compared exactly.",
    )


def _some(words: Iterable[str]) -> str:
    ordered = sorted(words)
    return ", ".join(map(show, ordered[:_WORDS_SHOWN])) + (", ..." if len(ordered) > _WORDS_SHOWN else "")
