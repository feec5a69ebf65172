"""Random samples of pairs for review."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Integer, cast, exists, func, select

from advice_ledger.analysis.filters import PairFilter
from advice_ledger.errors import NotFoundError
from advice_ledger.results import Result
from advice_ledger.store.db.dialects import same, take_lock
from advice_ledger.store.db.statistics import analyse
from advice_ledger.store.pairs import matching
from advice_ledger.store.tables.records import pairs
from advice_ledger.store.tables.reviews import waiting_pairs
from advice_ledger.store.tables.samples import draws, pool, samples
from advice_ledger.text import show, suggest

_WAITS = exists().where(same(waiting_pairs, pairs, "id", "revision"))
_MANY_PAIRS = 2000


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewSample(Result):
    """`size` pairs, drawn from the `drawn_from` that waited, so each had this `chance`. Some are still `waiting`."""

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


def next_sample_number(connection: Connection) -> int:
    """Keep other samplers out until the transaction ends."""
    take_lock(connection, "sample")
    return (connection.scalar(select(func.max(samples.c.number))) or 0) + 1


def fill_pool(connection: Connection, wanted: PairFilter, number: int) -> tuple[list[str], list[str]]:
    """Pool the pairs that wait. Return the pool's undrawn ids, in order: those that wait, and the others."""
    pooled = exists().where(pool.c.pair_id == pairs.c.id)
    newcomers = select(pairs.c.id, cast(number, Integer)).where(*matching(wanted), _WAITS, ~pooled)
    adding = pool.insert().from_select(["pair_id", "since"], newcomers)
    if connection.execute(adding.execution_options(preserve_rowcount=True)).rowcount > _MANY_PAIRS:
        analyse(connection, pool)
    drawn = exists().where(draws.c.pair_id == pairs.c.id)
    query = select(pairs.c.id, _WAITS).where(*matching(wanted), pooled, ~drawn).order_by(pairs.c.id)
    waiting: list[str] = []
    reviewed: list[str] = []
    for id_, waits in connection.execute(query):
        (waiting if waits else reviewed).append(id_)
    return waiting, reviewed


def insert_sample(
    connection: Connection, sample: ReviewSample, queued: Sequence[str], reviewed: Sequence[str]
) -> None:
    stored = (each.name for each in fields(sample) if each.name in samples.c)
    connection.execute(samples.insert(), {name: getattr(sample, name) for name in stored})
    positions = dict.fromkeys(reviewed) | {id_: position for position, id_ in enumerate(queued)}
    rows = [{"pair_id": id_, "sample": sample.number, "position": at} for id_, at in positions.items()]
    connection.execute(draws.insert(), rows)


def load_samples(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[ReviewSample]:
    """Return samples, newest first."""
    waiting = select(func.count()).where(
        draws.c.sample == samples.c.number, exists().where(waiting_pairs.c.id == draws.c.pair_id)
    )
    query = select(samples, waiting.scalar_subquery().label("waiting")).where(*conditions)
    rows = connection.execute(query.order_by(samples.c.number.desc()).limit(limit))
    return [ReviewSample(**row._asdict(), chance=row.size / row.drawn_from) for row in rows]


def find_sample(connection: Connection, name: str) -> ReviewSample | None:
    return next(iter(load_samples(connection, samples.c.name == name)), None)


def require_sample(connection: Connection, name: str) -> ReviewSample:
    if (sample := find_sample(connection, name)) is None:
        known = connection.scalars(select(samples.c.name))
        raise NotFoundError(f"there is no sample {show(name)}{suggest(name, known)}")
    return sample


def find_sample_of(connection: Connection, pair_id: str) -> ReviewSample | None:
    drew_it = samples.c.number.in_(select(draws.c.sample).where(draws.c.pair_id == pair_id))
    return next(iter(load_samples(connection, drew_it)), None)
