"""What waits for a person, and in what order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import partial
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
    or_,
    select,
    tuple_,
)

from advice_ledger.analysis.agreement import TwoOpinions
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.records import Kind
from advice_ledger.store import review_order
from advice_ledger.store.db.dialects import CHUNK_SIZE, same
from advice_ledger.store.effect.trials import is_withheld
from advice_ledger.store.gate.policies import load_open_breaks, require_head
from advice_ledger.store.pairs import matching
from advice_ledger.store.records.rows import standing
from advice_ledger.store.review_leases import Desk, is_open_elsewhere, last_leased_a_hold
from advice_ledger.store.review_order import LANE_OF_RULING, Turn
from advice_ledger.store.review_settings import has_blind_policy, setting_of
from advice_ledger.store.reviews import (
    IS_CALL,
    IS_OPEN_OPINION,
    IS_STANDING_CALL,
    SETTLES,
    ItemKey,
    ItemKind,
    written_by,
)
from advice_ledger.store.samples import require_sample
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import pairs, recommendation_heads, recommendations
from advice_ledger.store.tables.reviews import (
    AUDITS,
    OTHER_PAIRS,
    review_settings,
    reviews,
    waiting_pairs,
)
from advice_ledger.store.tables.samples import draws, samples
from advice_ledger.values import check_name, check_word, set_fields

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


class Place(NamedTuple):
    """An item's place in the queue. A ruling's also says how far the `other` lane had come, if that is known."""

    kind: ItemKind
    id: str
    other: str | None = None

    @property
    def key(self) -> ItemKey:
        return self.kind, self.id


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
    return query.where(~_in_force("skip_with_outcome", pairs.c.later_outcome != "")) if skipping else query


def select_waiting(connection: Connection, kind: ItemKind) -> Select[str]:
    """Return a query for the ids of all the items of one kind that wait."""
    return _waiting(connection, kind, QueueFilter())


def _in_force(option: str, *where: ColumnElement[bool]) -> ColumnElement[bool]:
    """Say whether an option is on for a waiting pair. The same rule as in `load_rules_in_force`."""
    setting = partial(setting_of, option)
    its_sample = select(samples.c.name).join(draws, samples.c.number == draws.c.sample)
    name = its_sample.where(draws.c.pair_id == pairs.c.id).correlate(pairs).scalar_subquery()
    wider: ColumnElement[bool] = func.coalesce(setting("group", pairs.c.group), setting("ledger", ""))
    if option == "skip_with_outcome":
        wider = case((name.is_(None), wider))
    its_pair = exists().where(same(pairs, waiting_pairs, "id", "revision")).correlate(waiting_pairs)
    return its_pair.where(*where, func.coalesce(setting("sample", name), wider, false()))


def blind_pair_waits(connection: Connection, reviewer: str | None) -> bool:
    """Say whether a pair that is reviewed blind has yet to get this reviewer's call."""
    rule, id_ = review_settings.c, waiting_pairs.c.id
    names = select(rule.name).where(rule.blind).correlate(None)
    drawn = select(draws.c.pair_id).join(samples, samples.c.number == draws.c.sample)
    # Each scope says where to look, so that a long queue of other pairs is not read through.
    conditions = {
        "sample": _in_force("blind") & id_.in_(drawn.where(samples.c.name.in_(names))),
        "group": _in_force("blind", pairs.c.group.in_(names)),
        "ledger": _in_force("blind"),
    }
    for scope in connection.scalars(select(rule.scope).where(rule.blind).distinct()).all():
        answered = exists().where(reviews.c.item_id == id_, IS_CALL, written_by(connection, reviewer))
        waiting = select_waiting(connection, ItemKind.PAIR)
        if connection.scalar(waiting.where(conditions[scope], ~answered).limit(1)):
            return True
    return False


def _opinions_on(id: ColumnElement[str]) -> Any:
    return exists().where(reviews.c.item_id == id, IS_OPEN_OPINION)


class _Stretch(NamedTuple):
    """A part of the queue, which is in the order of its `key`. The rulings have an order of their own."""

    kind: ItemKind
    ids: Select[str]
    key: Sequence[ColumnElement[Any]] = ()


_DRAWN, _RULINGS, _BEFORE_A_BREAK, _OTHER_PAIRS, _ADVICE = range(5)


def _before_a_break(connection: Connection) -> list[ColumnElement[bool]]:
    """Each condition picks rulings that cannot count towards the certificate that their policy now lacks."""
    return [
        and_(
            rulings.c.policy == policy,
            rulings.c.recorded_at < each.broken_at,
            *([] if each.source is None else [rulings.c.source == each.source]),
        )
        for policy, each in load_open_breaks(connection)
    ]


def _stretches(connection: Connection, wanted: QueueFilter, reviewer: str | None) -> dict[int, _Stretch]:
    """Drawn pairs, the newest sample first; rulings, then those from before a break; other pairs; advice."""
    found, id_ = {}, waiting_pairs.c.id
    if ItemKind.PAIR in wanted.kinds:
        waiting = _waiting(connection, ItemKind.PAIR, replace(wanted, sample=None))
        if reviewer is not None:
            waiting = waiting.where(~_opinions_on(id_).where(written_by(connection, reviewer)))
        drawn = waiting.join(draws, and_(draws.c.pair_id == id_, _QUEUED))
        if wanted.sample is not None:
            drawn = drawn.where(draws.c.sample == _number_of(wanted.sample))
        # Naming the samples lets SQLite start from the draws, and not from everything that waits.
        drawn = drawn.where(draws.c.sample.in_(select(samples.c.number)))
        found[_DRAWN] = _Stretch(ItemKind.PAIR, drawn, (-draws.c.sample, draws.c.position))
        if wanted.sample is None:
            ruled = waiting.where(~_ITS_DRAW)
            if early := _before_a_break(connection):
                is_early = exists().where(rulings.c.id == id_, or_(*early))
                found[_BEFORE_A_BREAK] = _Stretch(ItemKind.PAIR, ruled.where(is_early))
                ruled = ruled.where(~is_early)
            found[_RULINGS] = _Stretch(ItemKind.PAIR, ruled)
            others = waiting.where(~_ITS_DRAW, waiting_pairs.c.lane == OTHER_PAIRS)
            found[_OTHER_PAIRS] = _Stretch(ItemKind.PAIR, others, (id_,))
    if ItemKind.RECOMMENDATION in wanted.kinds:
        advice = _waiting(connection, ItemKind.RECOMMENDATION, wanted, paged=True)
        found[_ADVICE] = _Stretch(ItemKind.RECOMMENDATION, advice, (recommendation_heads.c.id,))
    return found


def _locate(connection: Connection, place: Place) -> tuple[int, Sequence[Any]]:
    """Return an item's stretch and key. They come from the facts, since it may have left the queue."""
    kind, id_, other = place
    if place.key == (ItemKind.PAIR, ""):  # before everything
        return _DRAWN, ()
    if kind is ItemKind.RECOMMENDATION:
        return _ADVICE, (id_,)
    if draw := connection.execute(select(draws).where(draws.c.pair_id == id_, _QUEUED)).first():
        return _DRAWN, (-draw.sample, draw.position)
    stretch = case((or_(false(), *_before_a_break(connection)), _BEFORE_A_BREAK), else_=_RULINGS)
    if ruling := connection.execute(select(stretch, LANE_OF_RULING).where(rulings.c.id == id_)).first():
        return ruling[0], Turn(id_, ruling[1], other)
    if connection.scalar(select(exists().where(pairs.c.id == id_))):
        return _OTHER_PAIRS, (id_,)
    return _RULINGS, ()  # it was erased, so repeat items rather than skip any


def waits(connection: Connection, item: ItemKey, wanted: QueueFilter, reviewer: str | None) -> bool:
    return any(
        connection.scalar(ids.where(ids.selected_columns[0] == item[1]))
        for kind, ids, _ in _stretches(connection, wanted, reviewer).values()
        if kind is item[0]
    )


def load_waiting(
    connection: Connection,
    wanted: QueueFilter,
    *,
    reviewer: str | None,
    limit: int,
    start: Place | None = None,
    backwards: bool = False,
    free_for: tuple[Desk, datetime] | None = None,
    without: Collection[ItemKey] = (),
) -> list[Place]:
    """Return what waits for this reviewer past `start`. With `free_for`, it is to be handed to that desk."""
    stretches, found = _stretches(connection, wanted, reviewer), list[Place]()
    first, place = _locate(connection, start) if start else (None, ())
    for number in sorted(stretches, reverse=backwards):
        kind, query, key = stretches[number]
        id_, room, past = query.selected_columns[0], limit - len(found), place if number == first else ()
        if not room or (first is not None and (number > first if backwards else number < first)):
            continue
        if free_for is not None:
            query = query.where(~is_open_elsewhere(kind, id_, *free_for))
        if passed := [each for its_kind, each in without if its_kind is kind]:
            query = query.where(id_.not_in(passed))
        if number in (_RULINGS, _BEFORE_A_BREAK):
            turn, desk = Turn(*past) if past else None, free_for[0] if free_for else None
            found += _load_rulings(connection, query, wanted, reviewer, desk, turn, room, backwards=backwards)
            continue
        if past:
            here, there = tuple_(*key), tuple_(*map(literal, past))
            query = query.where(here < there if backwards else here > there)
        query = query.order_by(*(each.desc() if backwards else each for each in key))
        found += [Place(kind, each) for each in connection.scalars(query.limit(room))]
    return found


def _load_rulings(
    connection: Connection,
    waiting: Select[str],
    wanted: QueueFilter,
    reviewer: str | None,
    desk: Desk | None,
    start: Turn | None,
    limit: int,
    *,
    backwards: bool,
) -> list[Place]:
    if has_blind_policy(connection, wanted.policy or wanted.group):
        id_ = start.id if start else None
        browsing = backwards or (id_ and connection.scalar(waiting.where(waiting_pairs.c.id == id_)))
        if desk is None or browsing:
            ids = review_order.load_shuffled(connection, waiting, id_, limit, backwards=backwards)
        else:
            ids = review_order.draw_ruling(connection, waiting)
        return [Place(ItemKind.PAIR, each) for each in ids]
    owed = desk is not None and start is None and not backwards and last_leased_a_hold(connection, desk)
    lead = AUDITS if owed else review_order.leading_lane(connection, reviewer)
    load = review_order.load_in_turns_backwards if backwards else review_order.load_in_turns
    return [
        Place(ItemKind.PAIR, each.id, each.other) for each in load(connection, waiting, lead, start, limit)
    ]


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
    waiting = _waiting(connection, kind, QueueFilter())
    again = waiting.where(waiting.selected_columns[0] == reviews.c.item_id).exists()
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
