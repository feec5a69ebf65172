"""How well people agree with each other, beside how well the engine agrees with them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from advice_ledger.analysis.accuracy.intervals import wilson
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, unrounded_percent

_FEW_ITEMS = 30


class TwoOpinions(NamedTuple):
    """The first two calls on a pair. `None` is a reviewer who could not confirm, or an engine that was silent."""

    engine: str | None
    first: str | None
    second: str | None
    blind: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Agreement(Result):
    """Two judges of the same `items`, with 95% intervals. Krippendorff's `alpha` is 1 for perfect agreement
    and 0 for that of chance. It is `None` when only one word was used."""

    items: int
    agreed: int
    share: float
    interval: tuple[float, float]
    alpha: float | None
    alpha_interval: tuple[float, float] | None

    def describe(self) -> str:
        return f"The two agreed on {_figures(self)}."


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewerAgreement(Result):
    """`people` compares each item's first two reviewers, and `engine` the engine with the first of them."""

    summary: str
    people: Agreement | None
    engine: Agreement | None
    warnings: tuple[Caveat, ...]

    def describe(self) -> str:
        return self.summary


def measure_agreement(calls: Mapping[tuple[str, str], int]) -> Agreement | None:
    """`calls` counts the items on which two judges said each pair of words."""
    items = sum(calls.values())
    if not items:
        return None
    uses: Counter[str] = Counter()
    for (one, other), count in calls.items():
        uses[one] += count
        uses[other] += count
    agreed = sum(count for (one, other), count in calls.items() if one == other)
    low, high = wilson(agreed / items, items)
    # The chance that two of all these calls, drawn at random, differ.
    expected = sum(count * (2 * items - count) for count in uses.values()) / (2 * items * (2 * items - 1))

    def alpha_at(share: float) -> float:
        return max(-1.0, 1 - (1 - share) / expected)

    return Agreement(
        items=items,
        agreed=agreed,
        share=agreed / items,
        interval=(low, high),
        alpha=alpha_at(agreed / items) if expected else None,
        # From the share's interval, since resampling gives no width at all when everyone agrees.
        alpha_interval=(alpha_at(low), alpha_at(high)) if expected else None,
    )


def compare_reviewers(opinions: Iterable[TwoOpinions]) -> ReviewerAgreement:
    """A third call is left out: only disagreements get one, so it would weigh them more."""
    between_people: Counter[tuple[str, str]] = Counter()
    with_engine: Counter[tuple[str, str]] = Counter()
    unsure = seen = 0
    for engine_call, first, second, blind in opinions:
        if not (first and second):
            unsure += 1
            continue
        between_people[first, second] += 1
        if engine_call:
            with_engine[engine_call, first] += 1
            seen += not blind
    people, engine = measure_agreement(between_people), measure_agreement(with_engine)
    warnings = {
        "few_items": people
        and people.items < _FEW_ITEMS
        and f"With only {plural(people.items, 'item')}, these figures are rough.",
        "one_word": people
        and people.alpha is None
        and "People used only one word, so agreement cannot be told from chance, and there is no alpha.",
        "not_blind": seen
        and f"On {plural(seen, 'item')}, a reviewer could see the engine's call. That tends to raise both "
        "figures. Blind review prevents it, in the console or with review tokens.",
        "could_not_confirm": unsure
        and f"Left out: {plural(unsure, 'item')} that a reviewer could not confirm.",
    }
    return ReviewerAgreement(
        summary=_describe(people, engine),
        people=people,
        engine=engine,
        warnings=tuple(Caveat(code=code, message=message) for code, message in warnings.items() if message),
    )


def _describe(people: Agreement | None, engine: Agreement | None) -> str:
    if people is None:
        return (
            "No item has two people's judgments yet. Ask for second opinions on a share of the items, "
            "and have two people review them."
        )
    sentence = f"Two people agreed on {_figures(people)}."
    return (
        f"{sentence} The engine agreed with the first of them on {_figures(engine)}." if engine else sentence
    )


def _figures(found: Agreement) -> str:
    share, low, high = map(unrounded_percent, (found.share, *found.interval))
    return f"{found.agreed:,} of {plural(found.items, 'item')} ({share}, likely {low} to {high})"
