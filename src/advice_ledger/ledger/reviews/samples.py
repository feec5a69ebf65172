"""Drawing pairs at random for review, so that a few labels can speak for all of an engine's calls."""

import random
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from advice_ledger.analysis.accuracy.cases import Frame
from advice_ledger.analysis.accuracy.samples import ReviewSample, SampledBy, SampledWord, share_out
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.ledger.context import HasContext
from advice_ledger.store.samples import (
    Candidate,
    can_draw,
    fill_pool,
    find_sample,
    find_sample_of,
    insert_sample,
    load_samples,
    next_sample_number,
)
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show
from advice_ledger.values import check_id, check_integer

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_SAMPLE_SIZE = 100_000
_MAX_SEED = 2**53 - 1  # JSON's readers keep this much exactly


class SampleMethods(HasContext):
    def sample(
        self,
        size: int,
        *,
        source: str | None = None,
        group: str | None = None,
        seed: int | None = None,
        name: str | None = None,
        by: Literal["engine_judgment"] | None = None,
    ) -> list[str]:
        """Draw `size` waiting pairs at random, or all if fewer wait, and put them first in the queue.

        Return their ids in the queue's order, which is random too. No pair is drawn twice, so a second
        sample adds to the first. Samples are named `sample-1`, `sample-2` and so on, unless you give a `name`.
        With `by="engine_judgment"` it draws equally from each of the engine's words, to reach a rare one.
        """
        size = check_integer(size, "size", minimum=1, maximum=MAX_SAMPLE_SIZE)
        wanted = PairFilter(source=source, group=group)
        chosen = secrets.randbits(32) if seed is None else check_integer(seed, "seed", maximum=_MAX_SEED)
        name = None if name is None else check_id(name, "name")
        if by not in (None, SampledBy.WORD):
            raise InvalidValueError(f"by must be 'engine_judgment', not {show(by)}", field="by")

        def work(connection: "Connection") -> list[str]:
            number = next_sample_number(connection)
            if name is not None and find_sample(connection, name):
                raise ConflictError(f"there is already a sample named {show(name)}; choose another name")
            pooled, dice = fill_pool(connection, wanted, number), random.Random(chosen)
            if not (waiting := [each for each in pooled if each.waits]):
                raise _nothing_to_draw(wanted)
            drawn, words = _draw(dice, waiting, size, by_word=by is not None)
            sample = ReviewSample(
                number=number,
                name=name or _free_name(connection, number),
                source=wanted.source,
                group=wanted.group,
                seed=chosen,
                size=len(drawn),
                drawn_from=len(waiting),
                chance=len(drawn) / len(waiting),
                waiting=len(drawn),
                by=SampledBy.WORD if words else None,
                words=words,
                **self._context.stamp()._asdict(),
            )
            # Pairs that people picked out since an earlier sample get the same chance, at no cost in reviews.
            # Otherwise this sample would lack their kind, and could not be pooled with that one.
            chances = {each.word: each.chance for each in words}
            lucky = [
                each
                for each in pooled
                if not each.waits and dice.random() < chances.get(each.word, sample.chance)
            ]
            insert_sample(
                connection,
                sample,
                [each.id for each in drawn if not each.picked],
                reviewed=[each.id for each in lucky if not each.picked],
                redrawn=[each.id for each in drawn + lucky if each.picked],
            )
            return [each.id for each in drawn]

        return self._context.database.write(work)

    def samples(self, *, limit: int = 50) -> list[ReviewSample]:
        """Return the samples, newest first, each with how many of its pairs still wait."""
        limit = check_integer(limit, "limit", minimum=1, maximum=1000)
        return self._context.database.read(lambda each: load_samples(each, limit=limit))

    def can_sample(self, *, source: str | None = None, group: str | None = None) -> bool:
        """Whether `sample` would find anything to draw."""
        wanted = PairFilter(source=source, group=group)
        return self._context.database.read(lambda each: can_draw(each, wanted))

    def sample_of(self, pair_id: str) -> ReviewSample | None:
        """Return the sample that drew a pair, which has the pair's `chance` of being drawn."""
        pair_id = check_id(pair_id, "pair_id")
        return self._context.database.read(lambda each: find_sample_of(each, pair_id))


def _draw(
    dice: random.Random, waiting: Sequence[Candidate], size: int, *, by_word: bool
) -> tuple[list[Candidate], tuple[SampledWord, ...]]:
    if not by_word:
        return dice.sample(waiting, min(size, len(waiting))), ()
    alike: dict[str, list[Candidate]] = {}
    for each in waiting:
        alike.setdefault(each.word, []).append(each)
    words = share_out(size, {word: len(own) for word, own in alike.items()})
    drawn = [pair for each in words for pair in dice.sample(alike[each.word], each.size)]
    dice.shuffle(drawn)
    return drawn, words


def queue_disagreements(
    connection: "Connection", frame: Frame, size: int, *, number: int, stamp: Stamp
) -> list[str]:
    """Draw from the cases on which two sources differ. The caller took the `number` before it read them."""
    seed = secrets.randbits(32)
    if queued := random.Random(seed).sample(frame.open, min(size, len(frame.open))):
        sample = ReviewSample(
            number=number,
            name=_free_name(connection, number),
            source=None,
            group=None,
            seed=seed,
            size=len(queued),
            drawn_from=len(frame.open),
            chance=len(queued) / len(frame.open),
            waiting=len(queued),
            by=SampledBy.DISAGREEMENT,
            **stamp._asdict(),
        )
        insert_sample(connection, sample, queued, frame=frame.open + frame.drawn)
    return queued


def _free_name(connection: "Connection", number: int) -> str:
    while find_sample(connection, f"sample-{number}"):
        number += 1
    return f"sample-{number}"


def _nothing_to_draw(wanted: PairFilter) -> NotFoundError:
    given = {"source": wanted.source, "group": wanted.group}
    of = " and".join(f" of the {field} {show(value)}" for field, value in given.items() if value is not None)
    return NotFoundError(
        f"there is nothing to draw: no pair{of} waits for review outside a sample. "
        "Log the engine's calls as pairs with no human_judgment first"
    )
