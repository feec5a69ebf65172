"""Samples of pairs for review, and how one is shared out among the engine's words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Self

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import plural, show


class SampledBy(StrEnum):
    """What a pair's chance depended on: the engine's word, or a comparison's two sources differing on its case."""

    WORD = "engine_judgment"
    DISAGREEMENT = "disagreement"


@dataclass(frozen=True, kw_only=True, slots=True)
class SampledWord(Result):
    word: str
    size: int
    drawn_from: int
    chance: float


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewSample(Result):
    """`size` pairs, drawn from the `drawn_from` that waited, so each had this `chance`. Some are still `waiting`.

    If it was drawn `by` the engine's judgment, each of its `words` had a chance of its own.
    """

    number: int
    name: str
    source: str | None
    group: str | None
    seed: int
    size: int
    drawn_from: int
    chance: float
    waiting: int
    recorded_at: datetime
    recorded_by: str | None
    by: SampledBy | None = None
    words: tuple[SampledWord, ...] = ()

    def for_word(self, word: str | None) -> Self:
        """Return it with the `chance` of a pair that has this word. For any other, that is the mean chance."""
        chances = {each.word: each.chance for each in self.words}
        return replace(self, chance=chances.get(word or "", self.size / self.drawn_from))

    def describe(self) -> str:
        among = plural(
            self.drawn_from, "disagreement" if self.by is SampledBy.DISAGREEMENT else "waiting pair"
        )
        evenly = f", as evenly as can be from {plural(len(self.words), 'word')}" if self.words else ""
        return f"Drew {self.size:,} of {among} as {show(self.name)}{evenly}. They are first in the queue."


@dataclass(frozen=True, kw_only=True, slots=True)
class DrawnSample(Result):
    """`ids` are in the order of the queue."""

    sample: ReviewSample | None
    ids: list[str]

    @classmethod
    def of(cls, ids: list[str], sample_of: Callable[[str], ReviewSample | None]) -> Self:
        """The first pair's own chance is not the sample's, and would tell a blind reviewer its word."""
        sample = sample_of(ids[0])
        return cls(sample=sample and sample.for_word(None), ids=ids)


def share_out(size: int, waiting: Mapping[str, int]) -> tuple[SampledWord, ...]:
    """Give each word an equal part. What a rare word cannot fill goes to the others."""
    if size < len(waiting):
        raise InvalidValueError(
            f"the pairs that wait have {plural(len(waiting), 'word')}, and each needs a chance; "
            f"draw at least {len(waiting):,}, or choose one source or group",
            field="size",
        )
    found = []
    for done, word in enumerate(sorted(waiting, key=lambda word: (waiting[word], word))):
        part = min(waiting[word], size // (len(waiting) - done))
        found.append(SampledWord(word=word, size=part, drawn_from=waiting[word], chance=part / waiting[word]))
        size -= part
    return tuple(sorted(found, key=lambda each: each.word))
