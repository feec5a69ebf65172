"""The order in which the gate's holds and audits are reviewed.

Drift makes holds, and only audits can show it, so the two take turns. Where review is blind, turns would say which
an item is. They are then listed in an order that has nothing to do with that, and handed out by the toss of a coin.
"""

import secrets
from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, case, func, literal, or_, select, tuple_

from advice_ledger.store.reviews import CALLS_ON_PAIRS, ItemKind
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.reviews import AUDITS, HOLDS, reviews, waiting_pairs

_ID, _LANE = waiting_pairs.c["id", "lane"]
_OTHER_LANE = {HOLDS: AUDITS, AUDITS: HOLDS}
# A ruling's id is "ruling-", 16 digits of time, and 12 random ones.
_RANDOM_FROM = 23
_SHUFFLED = (func.substr(_ID, _RANDOM_FROM + 1), _ID)
_LATEST_REVIEWS = 50
# As in the trigger that queues a ruling: a hold that the watch counts is an audit.
LANE_OF_RULING = case((or_(rulings.c.outcome == "act", rulings.c.audit == "watched"), AUDITS), else_=HOLDS)


class Turn(NamedTuple):
    """A place among the rulings: at `id`, having come as far as `other` in the other lane, if that is known."""

    id: str
    lane: int
    other: str | None = None


def leading_lane(connection: Connection, reviewer: str | None) -> int:
    """An audit is due if the last ruling that this reviewer judged was a hold, or the last that anyone did."""
    for whose in ([], [reviews.c.recorded_by == reviewer]):
        latest = select(reviews).where(*whose).order_by(reviews.c.id.desc()).limit(_LATEST_REVIEWS).subquery()
        query = select(LANE_OF_RULING).join_from(latest, rulings, rulings.c.id == latest.c.item_id)
        query = query.where(latest.c.kind == ItemKind.PAIR.value, latest.c.action.in_(CALLS_ON_PAIRS))
        if connection.scalar(query.order_by(latest.c.id.desc()).limit(1)) == HOLDS:
            return AUDITS
    return HOLDS


def load_in_turns(
    connection: Connection, waiting: Select[str], lead: int, start: Turn | None, limit: int
) -> list[Turn]:
    """Return the rulings after `start`, a hold and an audit by turns, and each lane oldest first."""
    reached = {HOLDS: "", AUDITS: ""}
    if start is not None:
        other = start.other
        if other is None:
            other = max(_before(connection, waiting, lead, start)[_OTHER_LANE[start.lane]], default="")
        lead = _OTHER_LANE[start.lane]
        reached = {start.lane: start.id, lead: other}
    lanes = {lane: _oldest(connection, waiting, lane, limit, id_ < _ID) for lane, id_ in reached.items()}
    found = []
    for id_, lane in _by_turns(lanes, lead)[:limit]:
        reached[lane] = id_
        found.append(Turn(id_, lane, reached[_OTHER_LANE[lane]]))
    return found


def load_in_turns_backwards(
    connection: Connection, waiting: Select[str], lead: int, start: Turn | None, limit: int
) -> list[Turn]:
    if start is None:
        lanes = {lane: _oldest(connection, waiting, lane, None) for lane in _OTHER_LANE}
    else:
        lanes = _before(connection, waiting, lead, start)
    return [Turn(*each) for each in _by_turns(lanes, lead)[: -limit - 1 : -1]]


def load_shuffled(
    connection: Connection, waiting: Select[str], start: str | None, limit: int, *, backwards: bool
) -> list[str]:
    query = waiting.where(_LANE.in_(_OTHER_LANE))
    if start is not None:
        here, there = tuple_(*_SHUFFLED), tuple_(literal(start[_RANDOM_FROM:]), literal(start))
        query = query.where(here < there if backwards else here > there)
    query = query.order_by(*(each.desc() if backwards else each for each in _SHUFFLED))
    return list(connection.scalars(query.limit(limit)))


def draw_ruling(connection: Connection, waiting: Select[str]) -> list[str]:
    """Return a hold or an audit with equal chances, and from anywhere in its lane, since age would tell too."""
    first, passed = secrets.choice((HOLDS, AUDITS)), _SHUFFLED[0] < secrets.token_hex(6)
    for lane in (first, _OTHER_LANE[first]):
        if drawn := connection.scalar(_in_lane(waiting, lane).order_by(passed, *_SHUFFLED).limit(1)):
            return [drawn]
    return []


def _in_lane(waiting: Select[str], lane: int) -> Select[str]:
    return waiting.where(waiting_pairs.c.lane == lane)


def _oldest(
    connection: Connection, waiting: Select[str], lane: int, limit: int | None, *where: ColumnElement[bool]
) -> list[str]:
    return list(connection.scalars(_in_lane(waiting, lane).where(*where).order_by(_ID).limit(limit)))


def _before(connection: Connection, waiting: Select[str], lead: int, start: Turn) -> dict[int, list[str]]:
    """Return what each lane has before `start`, which may have left the queue."""
    own, other = _oldest(connection, waiting, start.lane, None, start.id >= _ID), _OTHER_LANE[start.lane]
    waits = own[-1:] == [start.id]
    own = own[:-1] if waits else own
    return {start.lane: own, other: _oldest(connection, waiting, other, len(own) + (waits and lead == other))}


def _by_turns(lanes: dict[int, list[str]], lead: int) -> list[tuple[str, int]]:
    def tagged(lane: int) -> Iterable[tuple[str, int]]:
        return ((id_, lane) for id_ in lanes[lane])

    return list(filter(None, chain(*zip_longest(tagged(lead), tagged(_OTHER_LANE[lead])))))
