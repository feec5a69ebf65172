"""What people have said about the items of the review queue."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    RowMapping,
    Select,
    and_,
    exists,
    false,
    func,
    or_,
    select,
)

from advice_ledger.analysis.words import same_name
from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind, Recommendation
from advice_ledger.store.db.dialects import same
from advice_ledger.store.grades.search import has_word
from advice_ledger.store.records.rows import Row, retraction_of, standing
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import decisions, observations, pairs, recommendations
from advice_ledger.store.tables.reviews import reviews
from advice_ledger.stored.reviews import Action as Action
from advice_ledger.stored.reviews import ActionLike as ActionLike
from advice_ledger.stored.reviews import ItemKind as ItemKind
from advice_ledger.stored.reviews import ItemKindLike as ItemKindLike
from advice_ledger.stored.reviews import ReviewEvent as ReviewEvent
from advice_ledger.text import show

ItemKey = tuple[ItemKind, str]


# `judge` is stored as whichever of the first two it came to.
CALLS_ON_PAIRS = (Action.AFFIRM, Action.OVERRIDE, Action.COULD_NOT_CONFIRM)
WHAT_WAS_DONE = {
    Action.ADOPT: "Adopted",
    Action.DISMISS: "Dismissed",
    Action.AFFIRM: "Affirmed",
    Action.OVERRIDE: "Overrode with",
    Action.COULD_NOT_CONFIRM: "Could not confirm",
    Action.OUTCOME: "Reported the outcome",
    Action.NOTE: "Added a note",
    Action.UNDO: "Undid a review",
    Action.JUDGE: "Gave an opinion",
}


def _undos_of(events: FromClause) -> Any:
    undo = reviews.alias()
    found = select(undo.c.id).where(same(undo, events, "kind", "item_id"), undo.c.undoes == events.c.id)
    return found.correlate(events)


def _is_call(events: FromClause) -> ColumnElement[bool]:
    calls = [each.value for each in CALLS_ON_PAIRS]
    return and_(events.c.kind == ItemKind.PAIR.value, events.c.action.in_(calls))


def _is_standing_call(events: FromClause) -> ColumnElement[bool]:
    return and_(_is_call(events), ~_undos_of(events).exists())


_SELECT = select(reviews, _undos_of(reviews).limit(1).scalar_subquery().is_not(None).label("undone"))
_later = reviews.alias("later")
IS_CALL = _is_call(reviews)
IS_STANDING_CALL = _is_standing_call(reviews)
# A call that waits for another person's: neither it nor a later one has settled its pair.
IS_OPEN_OPINION = and_(
    IS_STANDING_CALL,
    ~exists()
    .where(
        _later.c.item_id == reviews.c.item_id,
        _later.c.revision >= reviews.c.revision,
        _later.c.pair_revision.is_not(None),
        _is_standing_call(_later),
    )
    .correlate(reviews),
)
SETTLES = and_(
    reviews.c.action.in_([each.value for each in (Action.ADOPT, Action.DISMISS, *CALLS_ON_PAIRS)]),
    ~_undos_of(reviews).exists(),
)


def count_facts(rows: Sequence[Row], events: Sequence[ReviewEvent]) -> int:
    """Return an item's revision. Facts are only added, so no writer has a counter to keep."""
    return len(rows) + sum(row["reason"] is not None for row in rows) + len(events)


def insert_event(connection: Connection, event: ReviewEvent) -> None:
    row = event.to_dict() | {"recorded_at": event.recorded_at, "pair_revision": event.pair_revision}
    connection.execute(reviews.insert(), {column.name: row[column.name] for column in reviews.c})


def require_event(connection: Connection, event_id: str) -> ReviewEvent:
    if (row := connection.execute(_SELECT.where(reviews.c.id == event_id)).first()) is None:
        raise NotFoundError(f"there is no review {show(event_id)}")
    return _to_event(row._mapping)


def written_by(connection: Connection, reviewer: str | None) -> ColumnElement[bool]:
    """Return the condition that a review is this person's, however they spelt their name."""
    if reviewer is None:
        return reviews.c.recorded_by.is_(None)
    names = connection.scalars(_reviewers())
    return reviews.c.recorded_by.in_({reviewer, *(each for each in names if same_name(each, reviewer))})


@cache
def _reviewers() -> Select[str]:
    """It takes one step in the index for each name."""
    first = select(func.min(reviews.c.recorded_by).label("name"))
    found = first.cte("reviewers", recursive=True)
    following = first.where(reviews.c.recorded_by > found.c.name).scalar_subquery()
    found = found.union_all(select(following).where(found.c.name.is_not(None)))
    return select(found.c.name).where(found.c.name.is_not(None))


def load_events_by_item(
    connection: Connection, kind: ItemKind, ids: Collection[str]
) -> dict[str, list[ReviewEvent]]:
    """Return each item's events, oldest first."""
    query = _SELECT.where(reviews.c.kind == kind.value, reviews.c.item_id.in_(ids))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(reviews.c.item_id, reviews.c.revision)):
        found[row.item_id].append(_to_event(row._mapping))
    return found


def load_recent_events(
    connection: Connection,
    *,
    reviewer: str | None,
    terms: Collection[str],
    undoable: bool,
    after: str | None,
    limit: int,
) -> list[ReviewEvent]:
    query = _SELECT.order_by(reviews.c.id.desc()).limit(limit)
    if reviewer is not None:
        query = query.where(written_by(connection, reviewer))
    if undoable:
        query = query.where(reviews.c.undoes.is_(None), ~_undos_of(reviews).exists())
    if after is not None:
        query = query.where(reviews.c.id < after)
    query = query.where(*(_mentions(connection.dialect.name, term) for term in terms))
    return [_to_event(row._mapping) for row in connection.execute(query)]


def _mentions(dialect: str, term: str) -> ColumnElement[bool]:
    """This looks at what blind review hides too, so the caller must check what it finds."""

    def within(*columns: ColumnElement[str]) -> ColumnElement[bool]:
        return or_(*(has_word(dialect, each, term) for each in columns))

    event, advice, folded = reviews.c, recommendations.c, term.casefold()
    actions = [each.value for each, said in WHAT_WAS_DONE.items() if folded in f"{each} {said}".casefold()]
    on_pair = event.kind == ItemKind.PAIR.value
    its_pair = exists().where(pairs.c.id == event.item_id, within(*pairs.c["group", "source", "metadata"]))
    about = advice["subject_id", "check_key", "source", "text", "metadata"]
    its_advice = exists().where(advice.id == event.item_id, within(*about))
    its_ruling = exists().where(rulings.c.id == event.item_id)
    badges = {
        "undone": _undos_of(reviews).exists(),
        "advice": ~on_pair,
        "audit": and_(on_pair, its_ruling.where(rulings.c.audited, rulings.c.outcome == "act")),
    }
    return or_(
        event.action.in_(actions),
        within(event.item_id, event.recorded_by, event.value, event.note),
        badges.get(folded, false()),
        and_(on_pair, its_pair),
        and_(on_pair, its_ruling.where(within(rulings.c.entity_id))),
        and_(~on_pair, its_advice),
    )


def _to_event(row: RowMapping) -> ReviewEvent:
    cells = {each.name: row[each.name] for each in fields(ReviewEvent)}
    cells |= {"kind": ItemKind(row["kind"]), "action": Action(row["action"]), "blind": bool(row["blind"])}
    return ReviewEvent(**cells)


def count_readings_since(connection: Connection, advice: Recommendation, since: datetime) -> int:
    query = select(func.count()).where(
        observations.c.subject_id == advice.subject_id,
        observations.c.check_key == advice.check_key,
        observations.c.observed_at >= since,
        standing(Kind.OBSERVATIONS),
    )
    return connection.execute(query).scalar_one()


def load_decision_rows(connection: Connection, recommendation_ids: Collection[str]) -> dict[str, list[Row]]:
    """Return every revision of the decisions on each recommendation, with its retraction's `reason`."""
    retracted, joined = retraction_of(Kind.DECISIONS, decisions)
    query = (
        select(decisions, select(retracted.c.reason).where(joined).scalar_subquery().label("reason"))
        .where(decisions.c.recommendation_id.in_(recommendation_ids))
        .order_by(decisions.c.decided_at, decisions.c.id, decisions.c.revision)
    )
    found: dict[str, list[Row]] = defaultdict(list)
    for row in connection.execute(query):
        found[row.recommendation_id].append(row._asdict())
    return found
