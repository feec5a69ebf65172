"""What waits for a person, in what order, and who has which item open."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from itertools import dropwhile, groupby, islice, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    case,
    exists,
    false,
    func,
    literal,
    literal_column,
    select,
    tuple_,
)

from advice_ledger.analysis.agreement import TwoOpinions
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import CHUNK_SIZE, same, take_lock, upsert
from advice_ledger.store.effect.trials import is_withheld
from advice_ledger.store.gate.policies import require_head
from advice_ledger.store.pairs import matching
from advice_ledger.store.records.rows import standing
from advice_ledger.store.reviews import IS_OPEN_OPINION, IS_STANDING_CALL, SETTLES, ItemKind
from advice_ledger.store.samples import require_sample
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs, recommendation_heads, recommendations
from advice_ledger.store.tables.reviews import (
    AUDITS,
    HOLDS,
    OTHER_PAIRS,
    leases,
    review_settings,
    reviews,
    waiting_pairs,
)
from advice_ledger.store.tables.samples import draws, samples
from advice_ledger.values import check_name, check_word, set_fields

ItemKey = tuple[ItemKind, str]

_QUEUED = draws.c.position.is_not(None)
_ITS_DRAW = exists().where(draws.c.pair_id == waiting_pairs.c.id, _QUEUED).correlate(waiting_pairs)


@dataclass(frozen=True, kw_only=True, slots=True)
class QueueFilter:
    """Only pairs have a group, a policy or a sample."""

    kind: ItemKind | None = None
    source: str | None = None
    group: str | None = None
    policy: str | None = None
    sample: str | None = None

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            if (value := getattr(self, name)) is not None:
                checked = check_word(value, name, ItemKind) if name == "kind" else check_name(value, name)
                set_fields(self, **{name: checked})

    @property
    def kinds(self) -> list[ItemKind]:
        only_pairs = (self.group, self.policy, self.sample) != (None, None, None)
        return [each for each in ([ItemKind.PAIR] if only_pairs else ItemKind) if self.kind in (None, each)]


class Desk(NamedTuple):
    """Where a reviewer sits. People who share a name, or have none, differ by `name`."""

    reviewer: str
    name: str


def require_known(connection: Connection, wanted: QueueFilter) -> None:
    """A mistyped policy or sample must not look like a cleared queue."""
    if wanted.policy is not None:
        require_head(connection, wanted.policy)
    if wanted.sample is not None:
        require_sample(connection, wanted.sample)


def passing(kind: ItemKind, id: ColumnElement[str], wanted: QueueFilter) -> list[ColumnElement[bool]]:
    """Return the conditions that the item whose id is in this column passes the filter."""
    found: list[ColumnElement[bool]] = []
    if kind is ItemKind.RECOMMENDATION:
        its_source = exists().where(recommendations.c.id == id, recommendations.c.source == wanted.source)
        return [] if wanted.source is None else [its_source.where(standing(Kind.RECOMMENDATIONS))]
    if (wanted.source, wanted.group) != (None, None):
        alike = matching(PairFilter(source=wanted.source, group=wanted.group))
        found.append(exists().where(pairs.c.id == id, *alike).correlate_except(pairs))
    if wanted.policy is not None:
        found.append(exists().where(rulings.c.id == id, rulings.c.policy == wanted.policy))
    if wanted.sample is not None:
        drawn = select(draws.c.pair_id).where(draws.c.sample == _number_of(wanted.sample), _QUEUED)
        found.append(id.in_(drawn.correlate(None)))
    return found


def _number_of(sample: str) -> ColumnElement[int]:
    return select(samples.c.number).where(samples.c.name == sample).scalar_subquery()


def _waiting(
    connection: Connection, kind: ItemKind, wanted: QueueFilter, *, paged: bool = False
) -> Select[str]:
    if kind is ItemKind.RECOMMENDATION:
        # Spelt as in its partial index. A bound value would keep SQLite from using that.
        is_open = recommendation_heads.c.state == literal_column("'open'")
        id_ = recommendation_heads.c.id
        return select(id_).where(is_open, ~is_withheld(one_by_one=paged), *passing(kind, id_, wanted))
    query = select(waiting_pairs.c.id).where(*passing(kind, waiting_pairs.c.id, wanted))
    skipping = connection.scalar(select(exists().where(review_settings.c.skip_with_outcome)))
    return query.where(~_is_skipped()) if skipping else query


def _is_skipped() -> ColumnElement[bool]:
    """The same rule as in `load_rules_in_force`."""

    def setting(scope: str, name: object) -> ColumnElement[bool]:
        found = select(review_settings.c.skip_with_outcome).filter_by(scope=scope, name=name)
        return found.correlate_except(review_settings).scalar_subquery()

    its_sample = select(samples.c.name).join(draws, samples.c.number == draws.c.sample)
    name = its_sample.where(draws.c.pair_id == pairs.c.id).correlate(pairs).scalar_subquery()
    skips = case(
        (name.is_not(None), setting("sample", name)),
        else_=func.coalesce(setting("group", pairs.c.group), setting("ledger", "")),
    )
    its_pair = exists().where(same(pairs, waiting_pairs, "id", "revision")).correlate(waiting_pairs)
    return its_pair.where(pairs.c.later_outcome != "", func.coalesce(skips, false()))


def _opinions_on(id: ColumnElement[str]) -> Any:
    return exists().where(reviews.c.item_id == id, IS_OPEN_OPINION)


class _Stretch(NamedTuple):
    """A part of the queue, which is in the order of its `key`."""

    kind: ItemKind
    ids: Select[str]
    key: Sequence[ColumnElement[Any]]


def _stretches(connection: Connection, wanted: QueueFilter) -> dict[int, _Stretch]:
    """Drawn pairs, the newest sample first; then the other pairs; then advice."""
    found = {}
    if ItemKind.PAIR in wanted.kinds:
        waiting = _waiting(connection, ItemKind.PAIR, replace(wanted, sample=None))
        drawn = waiting.join(draws, and_(draws.c.pair_id == waiting_pairs.c.id, _QUEUED))
        if wanted.sample is not None:
            drawn = drawn.where(draws.c.sample == _number_of(wanted.sample))
        # Naming the samples lets SQLite start from the draws, and not from everything that waits.
        drawn = drawn.where(draws.c.sample.in_(select(samples.c.number)))
        found[0] = _Stretch(ItemKind.PAIR, drawn, (-draws.c.sample, draws.c.position))
        if wanted.sample is None:
            key = (waiting_pairs.c.lane, waiting_pairs.c.id)
            found[1] = _Stretch(ItemKind.PAIR, waiting.where(~_ITS_DRAW), key)
    if ItemKind.RECOMMENDATION in wanted.kinds:
        advice = _waiting(connection, ItemKind.RECOMMENDATION, wanted, paged=True)
        found[2] = _Stretch(ItemKind.RECOMMENDATION, advice, (recommendation_heads.c.id,))
    return found


def _place_of(connection: Connection, kind: ItemKind, id: str) -> tuple[int, Sequence[object]]:
    """Return an item's stretch and key. They come from the facts, since it may have left the queue."""
    if kind is ItemKind.RECOMMENDATION:
        return 2, (id,)
    if draw := connection.execute(select(draws).where(draws.c.pair_id == id, _QUEUED)).first():
        return 0, (-draw.sample, draw.position)
    # If it was erased, repeat items rather than skip any.
    ruled = select(case((rulings.c.outcome == "hold", HOLDS), else_=AUDITS)).where(rulings.c.id == id)
    stored = select(literal(OTHER_PAIRS)).where(pairs.c.id == id).limit(1)
    lane = connection.scalar(select(func.coalesce(ruled.scalar_subquery(), stored.scalar_subquery(), HOLDS)))
    return 1, (lane, id)


def load_waiting(
    connection: Connection,
    wanted: QueueFilter,
    *,
    reviewer: str | None,
    limit: int,
    start: ItemKey | None = None,
    backwards: bool = False,
    free_for: tuple[Desk, datetime] | None = None,
    only: ItemKey | None = None,
) -> list[ItemKey]:
    """Return what waits for this reviewer past `start`. With `free_for`, leave out what other desks have open."""
    stretches, found = _stretches(connection, wanted), list[ItemKey]()
    first, place = _place_of(connection, *start) if start else (-1, ())
    for number in sorted(stretches, reverse=backwards):
        kind, query, key = stretches[number]
        id_ = query.selected_columns[0]
        if len(found) == limit or (number > first if backwards else number < first):
            continue
        if number == first:
            here, there = tuple_(*key), tuple_(*map(literal, place))
            query = query.where(here < there if backwards else here > there)
        if kind is ItemKind.PAIR and reviewer is not None:
            query = query.where(~_opinions_on(id_).where(reviews.c.recorded_by == reviewer))
        if free_for is not None:
            desk, now = free_for
            query = query.where(~_lease_on(kind, id_, now).where(~_at(desk)))
        if only is not None:
            query = query.where(id_ == only[1] if only[0] is kind else false())
        query = query.order_by(*(each.desc() if backwards else each for each in key))
        found += [(kind, each) for each in connection.scalars(query.limit(limit - len(found)))]
    return found


def count_waiting(connection: Connection, kind: ItemKind, wanted: QueueFilter, *, up_to: int) -> int:
    return _count(connection, _waiting(connection, kind, wanted), up_to) if kind in wanted.kinds else 0


def count_awaiting_opinion(connection: Connection, wanted: QueueFilter, *, up_to: int) -> int:
    """Count, among the first pairs that wait, those that have one or two people's calls already."""
    if ItemKind.PAIR not in wanted.kinds:
        return 0
    first = _waiting(connection, ItemKind.PAIR, wanted).limit(up_to).subquery()
    return _count(connection, select(first.c.id).where(_opinions_on(first.c.id)), up_to)


def count_reviewed(connection: Connection, kind: ItemKind, wanted: QueueFilter, *, up_to: int) -> int:
    """Count the items that a review settled. Of a sample, count all that no longer wait."""
    if wanted.sample is not None:
        waiting = _waiting(connection, kind, QueueFilter()).where(waiting_pairs.c.id == draws.c.pair_id)
        query = select(draws.c.pair_id).where(*passing(kind, draws.c.pair_id, wanted), ~waiting.exists())
        return _count(connection, query, up_to)
    query = select(reviews.c.item_id).where(reviews.c.kind == kind.value, SETTLES)
    query = query.distinct().order_by(reviews.c.item_id)  # as in the index, so that counting can stop early
    waits = _waiting(connection, kind, QueueFilter())
    again = waits.where(waits.selected_columns[0] == reviews.c.item_id).exists()
    return _count(connection, query.where(*passing(kind, reviews.c.item_id, wanted), ~again), up_to)


def iter_two_opinions(connection: Connection, wanted: QueueFilter) -> Iterator[TwoOpinions]:
    """Yield the first two calls on each pair that had a second opinion."""
    waited = reviews.alias("waited")
    shared = select(waited.c.item_id).where(
        waited.c.kind == ItemKind.PAIR.value, waited.c.pair_revision.is_(None)
    )
    query = (
        select(*reviews.c["item_id", "value", "blind", "pair_revision"], pairs.c.engine_judgment)
        .join_from(reviews, pairs, and_(pairs.c.id == reviews.c.item_id, standing(Kind.PAIRS)))
        .where(
            IS_STANDING_CALL,
            reviews.c.item_id.in_(shared),
            *passing(ItemKind.PAIR, reviews.c.item_id, wanted),
        )
        .order_by(reviews.c.item_id, reviews.c.revision)
    )
    with connection.execute(query.execution_options(yield_per=CHUNK_SIZE)) as rows:
        for _, calls in groupby(rows, key=attrgetter("item_id")):
            # A call that settled its pair alone had no second, even if the pair was later reopened.
            for first, second in islice(pairwise(dropwhile(attrgetter("pair_revision"), calls)), 1):
                yield TwoOpinions(
                    first.engine_judgment, first.value, second.value, first.blind and second.blind
                )


def _count(connection: Connection, query: Select[str], up_to: int) -> int:
    return connection.execute(select(func.count()).select_from(query.limit(up_to).subquery())).scalar_one()


def _lease_on(kind: ItemKind, id: ColumnElement[str], now: datetime) -> Any:
    return exists().where(leases.c.kind == kind.value, leases.c.item_id == id, leases.c.expires_at > now)


def _at(desk: Desk) -> ColumnElement[bool]:
    return and_(leases.c.reviewer == desk.reviewer, leases.c.desk == desk.name)


def lock_leases(connection: Connection, desk: Desk, now: datetime) -> ItemKey | None:
    """Make desks take turns, or two would find the same item free. Return what this one has open."""
    take_lock(connection, "review leases")
    connection.execute(leases.delete().where(leases.c.expires_at <= now))
    row = connection.execute(select(leases).where(_at(desk))).first()
    return None if row is None else (ItemKind(row.kind), row.item_id)


def take_lease(connection: Connection, desk: Desk, item: ItemKey, until: datetime) -> bool:
    """After `lock_leases`, give up the desk's item for this one. Return `False` if another desk has it."""
    connection.execute(leases.delete().where(_at(desk)))
    row = dict(zip(leases.c.keys(), (item[0].value, item[1], *desk, until), strict=True))
    taking = upsert(connection.dialect.name, leases).on_conflict_do_nothing().returning(leases.c.item_id)
    return connection.scalar(taking, row) is not None


def end_lease(connection: Connection, item: ItemKey, desk: Desk | None = None) -> bool:
    ending = leases.delete().filter_by(kind=item[0].value, item_id=item[1])
    return connection.execute(ending if desk is None else ending.where(_at(desk))).rowcount > 0


def load_leaseholders(
    connection: Connection, kind: ItemKind, ids: Collection[str], now: datetime
) -> dict[str, str]:
    query = select(leases).where(leases.c.kind == kind.value, leases.c.item_id.in_(ids))
    rows = connection.execute(query.where(leases.c.expires_at > now))
    return {row.item_id: row.reviewer or row.desk for row in rows}
