"""Trials and their assignments. Of two writers of one key, the first wins and the second reads its row."""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, and_, select

from advice_ledger.analysis.effect.trials import Allocation, TrialTerms
from advice_ledger.errors import NotFoundError
from advice_ledger.store.db.dialects import chunks, fenced, upsert
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.records import recommendation_heads, recommendations
from advice_ledger.store.tables.trials import assignments, stops, trials
from advice_ledger.text import show, suggest

_TRIALS = (
    select(
        *trials.c["name", "check_key", "withhold", "follow_up_days", "planned_subjects"],
        trials.c.recorded_at.label("started_at"),
        stops.c.recorded_at.label("stopped_at"),
        trials.c.salt.label("draw_salt"),
    )
    .outerjoin_from(trials, stops)
    .order_by(trials.c.name)
)
_ALLOCATIONS = select(*assignments.c[Allocation._fields]).order_by(assignments.c.subject_id)


def insert_trial(connection: Connection, terms: TrialTerms, stamp: Stamp) -> None:
    row = terms.to_dict() | {"salt": terms.draw_salt, **stamp._asdict()}
    insert = upsert(connection.dialect.name, trials).on_conflict_do_nothing()
    connection.execute(insert, {column.name: row[column.name] for column in trials.c})


def insert_stop(connection: Connection, name: str, stamp: Stamp) -> None:
    insert = upsert(connection.dialect.name, stops).on_conflict_do_nothing()
    connection.execute(insert, {"trial": name, **stamp._asdict()})


def load_trials(connection: Connection) -> list[TrialTerms]:
    return [TrialTerms(**row) for row in connection.execute(_TRIALS).mappings()]


def require_trial(connection: Connection, name: str) -> TrialTerms:
    if (row := connection.execute(_TRIALS.where(trials.c.name == name)).mappings().first()) is None:
        known = connection.scalars(select(trials.c.name))
        raise NotFoundError(f"there is no trial {show(name)}{suggest(name, known)}")
    return TrialTerms(**row)


def insert_allocations(connection: Connection, name: str, new: Iterable[Allocation], stamp: Stamp) -> int:
    """Return how many subjects had no arm before."""
    insert = upsert(connection.dialect.name, assignments).on_conflict_do_nothing()
    added = 0
    # In key order, or two imports could each hold a subject that the other waits for.
    for chunk in chunks(sorted(new, key=lambda each: each.subject_id)):
        rows = [{"trial": name, **each._asdict(), **stamp._asdict()} for each in chunk]
        added += len(connection.execute(insert.returning(assignments.c.subject_id), rows).all())
    return added


def load_allocations(connection: Connection, name: str, subject_id: str | None = None) -> list[Allocation]:
    query = _ALLOCATIONS.where(assignments.c.trial == name)
    if subject_id is not None:
        query = query.where(assignments.c.subject_id == subject_id)
    return list(map(Allocation._make, connection.execute(query)))


def is_withheld(*, one_by_one: bool = False) -> ColumnElement[bool]:
    """Return the condition, over recommendation heads, that a running trial keeps this advice from people.

    Ask `one_by_one` for a page in id order, where PostgreSQL's join would walk through all the ledger's advice.
    """
    advice, head = recommendations.alias("withheld_advice"), recommendation_heads.c
    withholding = (
        select(advice.c.id)
        .where(advice.c.id == head.id, advice.c.revision == head.revision)
        .where(assignments.c.subject_id == advice.c.subject_id, assignments.c.withheld)
        .where(and_(trials.c.name == assignments.c.trial, trials.c.check_key == advice.c.check_key))
        .where(trials.c.name.not_in(select(stops.c.trial)))
    )
    return (fenced(withholding) if one_by_one else withholding).exists()


def load_withheld(connection: Connection, recommendation_ids: Collection[str]) -> set[str]:
    id_ = recommendation_heads.c.id
    query = select(id_).where(is_withheld())
    return {
        each for ids in chunks(recommendation_ids) for each in connection.scalars(query.where(id_.in_(ids)))
    }
