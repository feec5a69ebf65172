"""The rows that follow the facts and order their writers: series versions, and the heads of advice."""

import secrets
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    FromClause,
    Integer,
    Select,
    bindparam,
    case,
    exists,
    false,
    func,
    literal_column,
    null,
    or_,
    select,
    true,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, upsert
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import decisions, recommendation_heads, recommendations, series

SeriesKey = tuple[str, str]
_RESTORE = (
    update(series)
    .where(series.c.subject_id == bindparam("subject"), series.c.check_key == bindparam("check"))
    .values(version=series.c.version - 1)
)
_IDS = bindparam("ids", expanding=True, type_=recommendations.c.id.type)
_LOCK = (
    select(recommendation_heads)
    .where(recommendation_heads.c.id.in_(_IDS))
    .order_by(recommendation_heads.c.id)
    .with_for_update(key_share=True)
)


def raise_versions(connection: Connection, keys: Collection[SeriesKey]) -> dict[SeriesKey, int]:
    """Lock these series until the transaction ends, and return the version that its writes carry."""
    rows = connection.execute(_raise_given(connection.dialect.name), as_given(list(keys)))
    return {(subject_id, check_key): version for subject_id, check_key, version in rows}


def raising_versions(dialect: str, rows: FromClause) -> postgresql.Insert | sqlite.Insert:
    """Return the statement that raises the version of every series that `rows` mention."""
    key = (rows.c.subject_id, rows.c.check_key)
    # In key order, or two batches could each hold a series that the other waits for.
    keys = select(*key, literal_column("1", Integer)).where(true()).group_by(*key).order_by(*key)
    insert = upsert(dialect, series).from_select(list(series.c), keys)
    raised = {"version": series.c.version + literal_column("1")}
    return insert.on_conflict_do_update(index_elements=list(series.primary_key), set_=raised)


def lock_series(connection: Connection, key: SeriesKey) -> None:
    query = select(series.c.version).filter_by(subject_id=key[0], check_key=key[1])
    connection.execute(query.with_for_update(key_share=True))


def restore_versions(connection: Connection, keys: Collection[SeriesKey]) -> None:
    """Undo `raise_versions` where nothing was written after all, so that no grade turns stale."""
    if keys:
        connection.execute(_RESTORE, [{"subject": subject, "check": check} for subject, check in keys])


@cache
def _raise_given(dialect: str) -> Executable:
    return raising_versions(dialect, given_rows(dialect, subject_id=Key, check_key=Key)).returning(*series.c)


class RecommendationHead(NamedTuple):
    revision: int
    state: str


def lock_recommendations(connection: Connection, ids: Iterable[str]) -> dict[str, RecommendationHead]:
    """Lock those that exist, in id order, against other writers of them and of their decisions."""
    return {
        id_: RecommendationHead(revision, state)
        for chunk in chunks(sorted(set(ids)))
        for id_, revision, state in connection.execute(_LOCK, {"ids": chunk})
    }


def open_recommendations(connection: Connection, ids: Iterable[str]) -> None:
    """Give new recommendations their heads."""
    for chunk in chunks(ids):
        connection.execute(
            recommendation_heads.insert(), [{"id": id_, "revision": 1, "state": "open"} for id_ in chunk]
        )


def refresh_heads(connection: Connection, recommendation_ids: Iterable[str]) -> None:
    """Bring the heads of locked recommendations, and of their decisions, in line with the facts."""
    for chunk in chunks(sorted(set(recommendation_ids))):
        for statement in _refreshing(connection.dialect.name):
            connection.execute(statement, {"ids": chunk})


@cache
def _refreshing(dialect: str) -> tuple[Executable, ...]:
    return _refresh_recommendations(), _refresh_standing_decisions(dialect), _refresh_retracted_decisions()


def _refresh_recommendations() -> Executable:
    head = recommendation_heads.c
    its_revisions = recommendations.c.id == head.id
    stands = exists().where(its_revisions, standing(Kind.RECOMMENDATIONS))
    decided = exists().where(decisions.c.recommendation_id == head.id, standing(Kind.DECISIONS))
    return (
        update(recommendation_heads)
        .where(head.id.in_(_IDS))
        .values(
            revision=select(func.max(recommendations.c.revision)).where(its_revisions).scalar_subquery(),
            state=case((~stands, "retracted"), (decided, "decided"), else_="open"),
        )
    )


def heads_from_facts() -> Select[*tuple[Any, ...]]:
    """Return what the head of each standing decision must say, under the heads' own column names."""
    decision, recommendation, later = decisions.c, recommendations.c, decisions.alias("later")
    next_decided_at = select(func.min(later.c.decided_at)).where(
        later.c.recommendation_id == decision.recommendation_id,
        later.c.decided_at > decision.decided_at,
        standing(Kind.DECISIONS, later),
    )
    facts: dict[str, ColumnElement[Any]] = {
        "decision_id": decision.id,
        "decision_revision": decision.revision,
        "recommendation_id": recommendation.id,
        "recommendation_revision": recommendation.revision,
        "subject_id": recommendation.subject_id,
        "check_key": func.coalesce(recommendation.check_key, ""),
        "status": decision.status,
        "basis": recommendation.basis,
        "decided_at": decision.decided_at,
        "superseded_at": next_decided_at.scalar_subquery(),
        "source": recommendation.source,
        "retracted": false(),
    }
    return (
        select(*(value.label(name) for name, value in facts.items()))
        .join_from(decisions, recommendations, recommendation.id == decision.recommendation_id)
        .where(standing(Kind.DECISIONS), standing(Kind.RECOMMENDATIONS))
    )


def _refresh_standing_decisions(dialect: str) -> Executable:
    rows = heads_from_facts().where(decisions.c.recommendation_id.in_(_IDS)).order_by(decisions.c.id)
    _, *facts = rows.selected_columns.keys()
    # A head made again after an erasure must not pass for the one that a grader read before it.
    generation = bindparam("first_generation", type_=BigInteger, callable_=lambda: secrets.randbits(52))
    insert = upsert(dialect, heads).from_select(
        ["decision_id", *facts, "number", "generation"], rows.add_columns(literal_column("0"), generation)
    )
    return insert.on_conflict_do_update(
        index_elements=[heads.c.decision_id],
        set_={name: insert.excluded[name] for name in facts}
        | {"series_version": null(), "generation": heads.c.generation + 1},
        where=or_(*(heads.c[name].is_distinct_from(insert.excluded[name]) for name in facts)),
    )


def _refresh_retracted_decisions() -> Executable:
    ever = decisions.alias("ever")
    stands = exists().where(decisions.c.id == heads.c.decision_id, standing(Kind.DECISIONS))
    return (
        update(heads)
        .where(heads.c.decision_id.in_(select(ever.c.id).where(ever.c.recommendation_id.in_(_IDS))))
        .where(~heads.c.retracted, ~stands)
        .values(retracted=True, generation=heads.c.generation + 1)
    )
