"""Drawing pairs at random for review, so that a few labels can speak for all of an engine's calls."""

import random
import secrets
from typing import TYPE_CHECKING

from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.ledger.context import HasContext
from advice_ledger.store.samples import (
    ReviewSample,
    fill_pool,
    find_sample,
    find_sample_of,
    insert_sample,
    load_samples,
    next_sample_number,
)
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
    ) -> list[str]:
        """Draw `size` waiting pairs at random, or all if fewer wait, and put them first in the queue.

        Return their ids in the queue's order, which is random too. No pair is drawn twice, so a second
        sample adds to the first. Samples are named `sample-1`, `sample-2` and so on, unless you give a `name`.
        """
        size = check_integer(size, "size", minimum=1, maximum=MAX_SAMPLE_SIZE)
        wanted = PairFilter(source=source, group=group)
        chosen = secrets.randbits(32) if seed is None else check_integer(seed, "seed", maximum=_MAX_SEED)
        name = None if name is None else check_id(name, "name")

        def work(connection: "Connection") -> list[str]:
            number = next_sample_number(connection)
            if name is not None and find_sample(connection, name):
                raise ConflictError(f"there is already a sample named {show(name)}; choose another name")
            waiting, reviewed = fill_pool(connection, wanted, number)
            if not waiting:
                raise _nothing_to_draw(wanted)
            dice = random.Random(chosen)
            queued = dice.sample(waiting, min(size, len(waiting)))
            sample = ReviewSample(
                number=number,
                name=name or _free_name(connection, number),
                source=wanted.source,
                group=wanted.group,
                seed=chosen,
                size=len(queued),
                drawn_from=len(waiting),
                chance=len(queued) / len(waiting),
                waiting=len(queued),
                **self._context.stamp()._asdict(),
            )
            # Pairs that people picked out since an earlier sample get the same chance, at no cost in reviews.
            # Otherwise this sample would lack their kind, and could not be pooled with that one.
            insert_sample(
                connection, sample, queued, [id_ for id_ in reviewed if dice.random() < sample.chance]
            )
            return queued

        return self._context.database.write(work)

    def samples(self, *, limit: int = 50) -> list[ReviewSample]:
        """Return the samples, newest first, each with how many of its pairs still wait."""
        limit = check_integer(limit, "limit", minimum=1, maximum=1000)
        return self._context.database.read(lambda each: load_samples(each, limit=limit))

    def sample_of(self, pair_id: str) -> ReviewSample | None:
        """Return the sample that drew a pair, which has the pair's `chance` of being drawn."""
        pair_id = check_id(pair_id, "pair_id")
        return self._context.database.read(lambda each: find_sample_of(each, pair_id))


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
