"""The calls that a policy learns from."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import chain, starmap
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, exists, func, or_, select

from advice_ledger.gate.kinds import Audit
from advice_ledger.gate.limits import GROUP, segment_of
from advice_ledger.gate.ruling import Cause, Outcome
from advice_ledger.gate.sampling import Call
from advice_ledger.gate.scope import Certificate, Truth
from advice_ledger.instants import EARLIEST
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import same
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR, LABELS, label_of, to_evidence
from advice_ledger.store.records.rows import standing
from advice_ledger.store.samples import drawn_at_random
from advice_ledger.store.tables.gate import AUDITED, rulings
from advice_ledger.store.tables.records import pairs, retractions
from advice_ledger.store.tables.samples import samples

_LOGGED = standing(Kind.PAIRS), pairs.c.engine_judgment != "", ~exists().where(rulings.c.id == pairs.c.id)
_MOST_SOURCES = 50


def load_audits(
    connection: Connection,
    policy: str,
    truth: Truth,
    *,
    source: str | None = None,
    since: datetime | None = None,
    by: str | None = None,
) -> list[Call]:
    """Return a policy's audited rulings, oldest first: those of one `source`, if it is given."""
    query = select(
        *rulings.c["id", "proposed_action", "confidence"],
        label_of(truth),
        rulings.c.policy,
        drawn_at_random(),
        *rulings.c["recorded_at", "audit", "source", "evidence", "event", "certificate", "cause", "outcome"],
        *[rulings.c.metadata] * (by is not None),
    ).where(rulings.c.recorded_at >= (since or EARLIEST))
    if source is not None:
        query = query.where(rulings.c.source == source)
    return [
        Call(*row[:7])._replace(
            segment=by and segment_of(by, json.loads(row.metadata or "{}"), policy),
            even=row.audit != Audit.EXTRA,
            ruled=True,
            source=row.source,
            evidence=to_evidence(row.evidence) if row.event else None,
            event=row.event,
            under=row.certificate,
            outside=row.cause == Cause.OUTSIDE_CERTIFICATE,
            acted=row.outcome == Outcome.ACT,
        )
        for row in connection.execute(_of_audits(query, policy).order_by(rulings.c.id))
    ]


def count_labels(connection: Connection, policy: str, truth: Truth) -> dict[str | None, int]:
    """Count the labelled audits of each source that has any audit, in the order in which the sources came."""
    query = _of_audits(select(rulings.c.source, func.count(label_of(truth))), policy).group_by(
        rulings.c.source
    )
    return dict(connection.execute(query.order_by(func.min(rulings.c.id))).all())


def count_changed_labels(connection: Connection, policy: str, certificate: Certificate) -> int:
    """Count the labelled calls that a certificate could learn from, and that were corrected or retracted since."""
    live, label = pairs.alias("live"), LABELS[certificate.terms.truth]
    as_it_was = exists().where(
        same(live, pairs, "id", label.name, "engine_judgment"),
        live.c.confidence.is_not_distinct_from(pairs.c.confidence),
        standing(Kind.PAIRS, live),
    )
    query = select(func.count()).join_from(retractions, pairs, same(retractions, pairs, "id", "revision"))
    query = query.where(
        retractions.c.kind == Kind.PAIRS.value,
        retractions.c.recorded_at > certificate.earned_at,
        pairs.c.recorded_at <= certificate.earned_at,
        label != "",
        func.coalesce(pairs.c.source, "").in_(["", *filter(None, certificate.sources or ())]),
        _in_groups([policy, *certificate.groups]),
        ~as_it_was,
    )
    return connection.execute(query).scalar_one()


def load_logged(
    connection: Connection,
    source: str | None,
    groups: Collection[str | None] | None,
    truth: Truth,
    *,
    dated: bool,
    by: str | None,
) -> list[Call]:
    """Return the pairs that came from a source by any door but the gate, in id order.

    There can be very many, so the later fields of a `Call` are fetched only when they are needed.
    """
    chosen = [*_LOGGED, pairs.c.source == source, *([] if groups is None else [_in_groups(groups)])]
    query = select(*pairs.c["id", "engine_judgment", "confidence"], label_of(truth), pairs.c.group).where(
        *chosen
    )
    dated = dated or _differ_in_age(connection, chosen)
    if dated or connection.scalar(select(samples.c.number).limit(1)):
        found = connection.scalars(select(pairs.c.group).where(*chosen).distinct().limit(2)).all()
        # A sample of one group does not speak for the others.
        whole = or_(samples.c.group.is_(None), samples.c.group.in_(found if len(found) == 1 else []))
        query = query.add_columns(drawn_at_random(whole))
    if dated:
        first = pairs.alias("first")
        earlier = pairs.c.judged_at < first.c.recorded_at
        made_at = case((earlier, pairs.c.judged_at), else_=first.c.recorded_at)
        # A review dates a pair too, but that says nothing of the call's age.
        undated = case((earlier, False), else_=first.c.judged_at.is_(None))
        query = query.add_columns(made_at, undated).join_from(
            pairs, first, and_(first.c.id == pairs.c.id, first.c.revision == 1)
        )
    query = query.order_by(pairs.c.id)
    if by is None:
        # A few at a time, so that the rows are gone before the garbage collector looks at them.
        return list(starmap(Call, chain.from_iterable(connection.execute(query).partitions(200))))
    if by == GROUP:
        return [Call(*row)._replace(segment=row.group or None) for row in connection.execute(query)]
    rows = connection.execute(query.add_columns(pairs.c.metadata))
    return [
        Call(*row)._replace(segment=segment_of(by, json.loads(case or "{}"), None)) for *row, case in rows
    ]


def load_logged_groups(connection: Connection, source: str | None) -> list[str | None]:
    query = select(pairs.c.group).where(*_LOGGED, pairs.c.source == source).distinct()
    return sorted(connection.scalars(query), key=lambda name: name or "")


def load_logged_sources(connection: Connection) -> list[str]:
    query = select(pairs.c.source).where(*_LOGGED, pairs.c.source != "").distinct().order_by(pairs.c.source)
    return list(connection.scalars(query.limit(_MOST_SOURCES)))


def has_logged_sources(connection: Connection) -> bool:
    return connection.scalar(select(pairs.c.id).where(*_LOGGED, pairs.c.source != "").limit(1)) is not None


def has_ruled(connection: Connection, policy: str, source: str) -> bool:
    return bool(
        connection.scalar(select(exists().where(rulings.c.policy == policy, rulings.c.source == source)))
    )


def load_ruled_sources(connection: Connection, policy: str, *, until: datetime) -> tuple[str | None, ...]:
    query = select(rulings.c.source).where(rulings.c.policy == policy, rulings.c.recorded_at <= until)
    return tuple(sorted(connection.scalars(query.distinct()), key=lambda name: name or ""))


def load_first_source(connection: Connection, policy: str) -> tuple[str | None, ...]:
    """Return the source of a policy's first ruling, or nothing if it has made none."""
    query = select(rulings.c.source).where(rulings.c.policy == policy).order_by(rulings.c.id)
    return tuple(connection.scalars(query.limit(1)))


def _differ_in_age(connection: Connection, chosen: Sequence[ColumnElement[bool]]) -> bool:
    query = select(pairs.c.recorded_at).where(*chosen).limit(1)
    other = or_(pairs.c.recorded_at != connection.scalar(query), pairs.c.judged_at.is_not(None))
    return connection.scalar(query.where(other | (pairs.c.revision > 1))) is not None


def _in_groups(groups: Collection[str | None]) -> ColumnElement[bool]:
    return func.coalesce(pairs.c.group, "").in_([each or "" for each in groups])


def _of_audits(query: Select[*tuple[Any, ...]], policy: str) -> Select[*tuple[Any, ...]]:
    return query.join_from(rulings, pairs, ITS_LIVE_PAIR).where(AUDITED, rulings.c.policy == policy)
