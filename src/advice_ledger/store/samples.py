"""Random samples of pairs for review."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, Row, case, cast, exists, func, or_, select

from advice_ledger.analysis.accuracy.samples import ReviewSample, SampledBy, SampledWord
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import same, take_lock
from advice_ledger.store.db.statistics import analyse
from advice_ledger.store.pair_keys import word
from advice_ledger.store.pairs import matching
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.records import pairs
from advice_ledger.store.tables.reviews import waiting_pairs
from advice_ledger.store.tables.samples import draws, frames, pool, redraws, samples
from advice_ledger.text import show, suggest

WAITS = exists().where(same(waiting_pairs, pairs, "id", "revision"))
_MANY_PAIRS = 2000

_comparison = samples.alias("comparison")
# Of a row in `draws`.
IS_PICK = draws.c.sample.in_(
    select(_comparison.c.number).where(_comparison.c.drawn_by == word(SampledBy.DISAGREEMENT))
)
RANDOM_DRAWS = (
    select(*draws.c["pair_id", "sample"]).where(~IS_PICK).union_all(select(redraws)).subquery("drawn")
)
_DRAWN = exists().where(RANDOM_DRAWS.c.pair_id == pairs.c.id)
_POOLED = exists().where(pool.c.pair_id == pairs.c.id)


class Candidate(NamedTuple):
    """A pooled pair that no random sample has drawn. It was `picked` if a comparison has queued it."""

    id: str
    word: str
    waits: bool
    picked: bool


def drawn_at_random(*of_sample: ColumnElement[bool]) -> ColumnElement[bool | None]:
    """Return whether a sample that meets these conditions drew a pair, or null if none could have."""
    return case((_POOLED, _DRAWN.where(RANDOM_DRAWS.c.sample == samples.c.number, *of_sample)))


def sampled_by_word(connection: Connection, source: str | None) -> bool:
    """Whether the draws of a source's pairs are uniform only among those with the same engine's word."""
    its = or_(samples.c.source.is_(None), samples.c.source == source)
    return bool(connection.scalar(select(exists().where(its, samples.c.drawn_by == SampledBy.WORD.value))))


def can_draw(connection: Connection, wanted: PairFilter) -> bool:
    return bool(
        connection.scalar(select(exists(select(pairs.c.id).where(*matching(wanted), WAITS, ~_DRAWN))))
    )


def next_sample_number(connection: Connection) -> int:
    """Keep other samplers out until the transaction ends."""
    take_lock(connection, "sample")
    return (connection.scalar(select(func.max(samples.c.number))) or 0) + 1


def fill_pool(connection: Connection, wanted: PairFilter, number: int) -> list[Candidate]:
    """Pool the pairs that wait. Return those in the pool that are not drawn yet, in id order."""
    newcomers = select(pairs.c.id, cast(number, Integer)).where(*matching(wanted), WAITS, ~_POOLED)
    adding = pool.insert().from_select(["pair_id", "since"], newcomers)
    if connection.execute(adding.execution_options(preserve_rowcount=True)).rowcount > _MANY_PAIRS:
        analyse(connection, pool)
    picked = exists().where(draws.c.pair_id == pairs.c.id)
    query = select(pairs.c.id, func.coalesce(pairs.c.engine_judgment, ""), WAITS, picked)
    rows = connection.execute(query.where(*matching(wanted), _POOLED, ~_DRAWN).order_by(pairs.c.id))
    return list(map(Candidate._make, rows))


def insert_sample(
    connection: Connection,
    sample: ReviewSample,
    queued: Sequence[str],
    *,
    reviewed: Sequence[str] = (),
    redrawn: Sequence[str] = (),
    frame: Sequence[str] = (),
) -> None:
    words = json.dumps({each.word: [each.size, each.drawn_from] for each in sample.words})
    row = {name: getattr(sample, name, None) for name in samples.c.keys()}  # noqa: SIM118
    row |= {"drawn_by": sample.by and sample.by.value, "words": words if sample.words else None}
    connection.execute(samples.insert(), row)
    positions = dict.fromkeys(reviewed) | {id_: position for position, id_ in enumerate(queued)}
    for table, rows in (
        (draws, [{"pair_id": id_, "position": at} for id_, at in positions.items()]),
        (redraws, [{"pair_id": id_} for id_ in redrawn]),
        (frames, [{"pair_id": id_} for id_ in frame]),
    ):
        if rows:
            connection.execute(table.insert().values(sample=sample.number), rows)


def load_samples(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[ReviewSample]:
    """Return samples, newest first."""
    own, shared = (
        select(func.count())
        .where(table.c.sample == samples.c.number, exists().where(waiting_pairs.c.id == table.c.pair_id))
        .scalar_subquery()
        for table in (draws, redraws)
    )
    query = select(samples, (own + shared).label("waiting")).where(*conditions)
    return list(map(_to_sample, connection.execute(query.order_by(samples.c.number.desc()).limit(limit))))


def _to_sample(row: Row[*tuple[Any, ...]]) -> ReviewSample:
    fields = row._asdict()
    by, words = fields.pop("drawn_by"), json.loads(fields.pop("words") or "{}")
    return ReviewSample(
        **fields,
        chance=row.size / row.drawn_from,
        by=by and SampledBy(by),
        words=tuple(
            SampledWord(word=name, size=size, drawn_from=among, chance=size / among)
            for name, (size, among) in words.items()
        ),
    )


def find_sample(connection: Connection, name: str) -> ReviewSample | None:
    return next(iter(load_samples(connection, samples.c.name == name)), None)


def require_sample(connection: Connection, name: str) -> ReviewSample:
    if (sample := find_sample(connection, name)) is None:
        known = connection.scalars(select(samples.c.name))
        raise NotFoundError(f"there is no sample {show(name)}{suggest(name, known)}")
    return sample


def find_sample_of(connection: Connection, pair_id: str) -> ReviewSample | None:
    """Return the latest sample that drew a pair, with that pair's chance."""
    drew_it = (
        samples.c.number.in_(select(table.c.sample).where(table.c.pair_id == pair_id))
        for table in (draws, redraws)
    )
    found = load_samples(connection, or_(*drew_it), limit=1)
    its_word = select(pairs.c.engine_judgment).where(pairs.c.id == pair_id, standing(Kind.PAIRS))
    return found[0].for_word(connection.scalar(its_word)) if found else None
