"""What people did with each piece of advice, as columns, and what that advice said."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy
from sqlalchemy import ColumnElement, Connection, FromClause, and_, func, literal, select

from advice_ledger.analysis.effect.choices import Choices
from advice_ledger.analysis.effect.occasions import DAY, Column
from advice_ledger.analysis.effect.windows import LAST_TICK
from advice_ledger.analysis.groups import METADATA, Grouping
from advice_ledger.instants import LATEST
from advice_ledger.records import Basis, Status
from advice_ledger.store.db.dialects import chunks, same
from advice_ledger.store.effect import packing
from advice_ledger.store.tables.base import Instant
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import recommendation_heads, recommendations
from advice_ledger.store.tables.trials import assignments

_advice, _head = recommendations.c, heads.c
_ADVICE = recommendations.join(
    recommendation_heads,
    and_(
        same(recommendations, recommendation_heads, "id", "revision"),
        recommendation_heads.c.state != "retracted",
    ),
)
_ITS_ADVICE = and_(_advice.id == _head.recommendation_id, _advice.revision == _head.recommendation_revision)
_IS_ADOPTED = _head.status == Status.ADOPTED.value


def load_unanswered(connection: Connection) -> dict[str, int]:
    """Return how many recommendations on each check have no decision."""
    query = select(_advice.check_key, func.count()).select_from(_ADVICE).group_by(_advice.check_key)
    rows = connection.execute(query.where(recommendation_heads.c.state == "open"))
    return {check_key: count for check_key, count in rows if check_key}


def load_decided(
    connection: Connection, check_keys: Collection[str], labels: Collection[str], *, with_ids: bool
) -> dict[str, Choices]:
    """Return each check's decisions that stand. A label is `source` or `metadata.KEY`."""
    dialect = connection.dialect.name
    columns = {
        "subject": packing.texts(dialect, _head.subject_id),
        "at": packing.instants(dialect, _head.decided_at),
        "until": packing.instants(dialect, _head.superseded_at, nullable=True),
        "adopted": packing.flags(dialect, _IS_ADOPTED),
        "model_proposed": packing.flags(dialect, _head.basis == Basis.MODEL_PROPOSED.value),
        **({"id": packing.texts(dialect, _head.decision_id)} if with_ids else {}),
        **_labels(dialect, labels, _head.source),
    }
    source = heads.join(recommendations, _ITS_ADVICE) if set(labels) - {Grouping.SOURCE} else heads
    return {
        check_key: _as_choices(check_key, found, labels, adopted_late=numpy.zeros_like(found["adopted"]))
        for check_key, found in _load(
            connection, source, _head.check_key, check_keys, columns, ~_head.retracted
        )
    }


def load_proposed(
    connection: Connection, check_keys: Collection[str], labels: Collection[str], decide_days: int
) -> dict[str, Choices]:
    """Return each check's recommendations, as they stood that many days after they were proposed."""
    dialect = connection.dialect.name
    adoptions = (
        select(
            _head.recommendation_id,
            func.min(_head.decided_at).label("since"),
            func.max(func.coalesce(_head.superseded_at, literal(LATEST, Instant))).label("until"),
        )
        .where(_IS_ADOPTED, ~_head.retracted)
        .group_by(_head.recommendation_id)
        .subquery()
    )
    columns = {
        "subject": packing.texts(dialect, _advice.subject_id),
        "at": packing.instants(dialect, _advice.proposed_at, nullable=True),
        "since": packing.instants(dialect, adoptions.c.since, nullable=True),
        "until": packing.instants(dialect, adoptions.c.until, nullable=True),
        "model_proposed": packing.flags(dialect, _advice.basis == Basis.MODEL_PROPOSED.value),
        "id": packing.texts(dialect, _advice.id),
        **_labels(dialect, labels, _advice.source),
    }
    source, choices = _ADVICE.outerjoin(adoptions, adoptions.c.recommendation_id == _advice.id), {}
    for check_key, found in _load(connection, source, _advice.check_key, check_keys, columns):
        at = found["at"] = numpy.minimum(found["at"] + decide_days * DAY, LAST_TICK)
        adopted = found["adopted"] = (found["since"] <= at) & (at < found["until"])
        found["until"] = numpy.where(adopted, found["until"], LAST_TICK)
        late = (at < found["since"]) & (found["since"] < LAST_TICK)
        choices[check_key] = _as_choices(check_key, found, labels, adopted_late=late)
    return choices


def _labels(dialect: str, labels: Collection[str], source: ColumnElement[str]) -> dict[str, packing.Packed]:
    return {
        label: packing.texts(dialect, source)
        if label == Grouping.SOURCE
        else packing.metadata_values(dialect, _advice.metadata, label.removeprefix(METADATA))
        for label in labels
    }


def _load(
    connection: Connection,
    source: FromClause,
    check: ColumnElement[str],
    check_keys: Collection[str],
    columns: Mapping[str, packing.Packed],
    *conditions: ColumnElement[bool],
) -> Iterator[tuple[str, dict[str, Column]]]:
    packed = list(columns.values())
    query = select(check, *(each.aggregate for each in packed)).select_from(source).where(*conditions)
    for some in chunks(check_keys):
        for row in connection.execute(query.where(check.in_(some)).group_by(check)):
            yield row[0], dict(zip(columns, packing.unpack(packed, [row]), strict=True))


def _as_choices(check_key: str, found: Mapping[str, Column], labels: Collection[str], **more: Any) -> Choices:
    checks = numpy.empty(len(found["at"]), dtype=object)
    checks.fill(check_key)
    return Choices(
        check=checks,
        id=found.get("id"),
        labels={label: found[label] for label in labels},
        **{name: found[name] for name in ("subject", "at", "until", "adopted", "model_proposed")},
        **more,
    )


def load_wordings(
    connection: Connection, check_key: str, subjects: Sequence[str]
) -> Mapping[str | None, int]:
    """Return how often each text was used in these subjects' advice."""
    query = select(_advice.text, func.count()).select_from(_ADVICE).group_by(_advice.text)
    rows = connection.execute(query.where(_advice.subject_id.in_(subjects), _advice.check_key == check_key))
    return {row[0]: row[1] for row in rows}


def load_some_keys(connection: Connection, trial: str | None) -> set[str]:
    """Return metadata keys to suggest: of one trial's assignments, or else of any advice or assignment."""
    assigned = select(assignments.c.metadata)
    queries = (
        [select(_advice.metadata), assigned]
        if trial is None
        else [assigned.where(assignments.c.trial == trial)]
    )
    samples = (each.where(each.selected_columns[0].is_not(None)).limit(200) for each in queries)
    return {key for query in samples for text in connection.scalars(query) for key in json.loads(text)}


def load_assigned(
    connection: Connection, trial: str, keys: Collection[str]
) -> tuple[Column, Column, Column, dict[str, Column]]:
    """Return a trial's subjects, their instants, whether each is advised, and these keys of their metadata."""
    dialect, each = connection.dialect.name, assignments.c
    columns = [
        packing.texts(dialect, each.subject_id),
        packing.instants(dialect, each.assigned_at),
        packing.flags(dialect, ~each.withheld),
        *(packing.metadata_values(dialect, each.metadata, key) for key in keys),
    ]
    rows = connection.execute(
        select(*(column.aggregate for column in columns)).where(each.trial == trial)
    ).all()
    subjects, at, advised, *labels = packing.unpack(columns, rows)
    return subjects, at, advised, dict(zip(keys, labels, strict=True))
