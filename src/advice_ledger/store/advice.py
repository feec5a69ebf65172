"""Bookkeeping for recommendations and decisions: the lock on each, and heads that follow the facts."""

import secrets
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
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
    update,
)

from advice_ledger.records import Kind
from advice_ledger.store.rows import standing
from advice_ledger.store.sql import chunks, upsert
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import decisions, recommendation_heads, recommendations

_IDS = bindparam("ids", expanding=True, type_=recommendations.c.id.type)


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


_LOCK = (
    select(recommendation_heads)
    .where(recommendation_heads.c.id.in_(_IDS))
    .order_by(recommendation_heads.c.id)
    .with_for_update(key_share=True)
)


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
