"""Whether the top of a ranking stands clear of the rest, and which entries deserve a second look."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, Literal, TypedDict

from advice_ledger.analysis.numbers import (
    FLOAT_NOISE,
    check_comparable,
    check_float,
    read_field,
)
from advice_ledger.errors import InvalidTypeError
from advice_ledger.options import check_fields, option
from advice_ledger.results import Result
from advice_ledger.text import listed, show
from advice_ledger.values import check_items, check_word, convert_settings

RANKING_CAVEAT = "A clear lead describes the scores only; it does not show that the leader is right."
_check_gap = partial(check_comparable, minimum=0)
_NAMES_IN_A_SENTENCE = 5


class RankingStrategy(StrEnum):
    MARGIN = "margin"
    RATIO = "ratio"


RankingStrategyLike = RankingStrategy | Literal["margin", "ratio"]


@dataclass(frozen=True, kw_only=True, slots=True)
class RankingSettings:
    """`strategy` is a name, or a function that judges all the usable scores, highest first."""

    strategy: RankingStrategyLike | Callable[[list[float]], bool] = option(
        RankingStrategy.MARGIN,
        "Strategy",
        "Measure the lead as a difference, or as a share of the top score.",
        check=lambda value, name: value if callable(value) else check_word(value, name, RankingStrategy),
    )
    threshold: float = option(0.05, "Clear lead", "The least lead that is clear.", check=_check_gap)
    shortlist_band: float = option(0.1, "Shortlist", "Shortlist scores this near the top.", check=_check_gap)

    def __post_init__(self) -> None:
        check_fields(self)


class RankingSettingsDict(TypedDict, total=False):
    strategy: RankingStrategyLike | Callable[[list[float]], bool] | None
    threshold: float | None
    shortlist_band: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class RankedScore(Result):
    """An entry of a ranking. A score that is missing, NaN or infinite is unusable, and held as `None`."""

    id: str
    score: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Ranking(Result):
    clear_winner: bool
    margin: float | None
    lead: str | None
    shortlist: tuple[str, ...]
    reason: str
    entries: tuple[RankedScore, ...]

    def describe(self) -> str:
        return f"{headline(self)}. {self.reason}"


def headline(ranking: Ranking) -> str:
    if ranking.clear_winner:
        return f"Clear winner: {ranking.lead}"
    if ranking.margin is None:
        return "No winner"
    return f"No clear winner. Shortlist: {listed(ranking.shortlist, most=_NAMES_IN_A_SENTENCE)}"


def ranking_confidence(
    scores: Iterable[Mapping[str, Any] | RankedScore],
    settings: RankingSettings | RankingSettingsDict | None = None,
) -> Ranking:
    """Order `{id, score}` entries, and say whether the first is a clear winner or only heads a shortlist.

    A clear lead describes the scores only; it does not show that the leader is right.
    """
    settings = convert_settings(RankingSettings, settings)
    entries = _put_in_order(scores)
    usable = [entry.score for entry in entries if entry.score is not None]
    clear = _stands_clear(usable, settings) if len(usable) > 1 else bool(usable)
    close = sum(usable[0] - score <= settings.shortlist_band + FLOAT_NOISE for score in usable)
    return Ranking(
        clear_winner=clear,
        margin=min(usable[0] - usable[1], sys.float_info.max) if len(usable) > 1 else None,
        lead=entries[0].id if entries else None,
        shortlist=tuple(entry.id for entry in entries[: max(close, 1 if clear else 2)]),
        reason=_explain(entries, usable, clear, settings),
        entries=entries,
    )


def _put_in_order(scores: object) -> tuple[RankedScore, ...]:
    """Highest first and unusable last, with only the best entry of each id."""
    entries = [_read(entry, f"scores[{index}]") for index, entry in enumerate(check_items(scores, "scores"))]
    best: dict[str, RankedScore] = {}
    for entry in sorted(entries, key=lambda entry: math.inf if entry.score is None else -entry.score):
        best.setdefault(entry.id, entry)
    return tuple(best.values())


def _read(entry: object, place: str) -> RankedScore:
    id, given = read_field(entry, "id", place), read_field(entry, "score", place)
    if not isinstance(id, str):
        raise InvalidTypeError(f"{place}.id must be text, not {show(id)}", field="id")
    score = math.nan if given is None else check_float(given, f"{place}.score")
    return RankedScore(id=id, score=score if math.isfinite(score) else None)


def _stands_clear(usable: Sequence[float], settings: RankingSettings) -> bool:
    first, second = usable[:2]
    if callable(settings.strategy):
        clear = bool(settings.strategy(list(usable)))
    elif settings.strategy is RankingStrategy.RATIO:
        clear = first != 0 and (first - second) / abs(first) >= settings.threshold - FLOAT_NOISE
    else:
        clear = first - second >= settings.threshold - FLOAT_NOISE
    return clear and not _is_tie(first, second)


def _is_tie(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=FLOAT_NOISE)


def _explain(
    entries: Sequence[RankedScore], usable: Sequence[float], clear: bool, settings: RankingSettings
) -> str:
    if not usable:
        return "No entry has a usable score." if entries else "There is nothing to rank."
    if len(usable) == 1:
        return f"Only {show(entries[0].id)} has a usable score."
    lead, runner_up = show(entries[0].id), show(entries[1].id)
    first, second = usable[:2]
    if _is_tie(first, second):
        return f"{lead} and {runner_up} are tied."
    gap = f"{lead} leads {runner_up} by {first - second:.4g}"
    if callable(settings.strategy):
        return f"{gap}, which the given strategy finds {'clear' if clear else 'too close'}."
    if settings.strategy is RankingStrategy.RATIO:
        if first == 0:
            return f"{gap}, but a top score of 0 gives no ratio."
        gap += f", or {(first - second) / abs(first):.4g} of its own score"
    return f"{gap}, which {'meets' if clear else 'is short of'} the threshold of {settings.threshold:g}."
