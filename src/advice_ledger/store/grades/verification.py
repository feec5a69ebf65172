"""What `verify` reads: every snapshot beside the records that it names."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, exists, func, or_, select

from advice_ledger.analysis.grading.rule import Question
from advice_ledger.store.db.dialects import CHUNK_SIZE
from advice_ledger.store.grades.snapshots import ITS_SETTINGS, LATEST_SNAPSHOT, SAVED_COLUMNS
from advice_ledger.store.records.bookkeeping import heads_from_facts
from advice_ledger.store.tables.grades import grade_settings, heads, snapshots
from advice_ledger.store.tables.records import decisions, recommendations


class Audited(NamedTuple):
    """`cells` are the snapshot's `SAVED_COLUMNS`, unread, since they may have been altered into nonsense."""

    decision_id: str
    number: int
    cells: Sequence[Any]
    recorded_question: Question
    settings: str | None
    rules_version: int | None


def stream_snapshots(connection: Connection) -> Iterator[Audited]:
    """Yield every snapshot: those of one series together, and under the same settings in order of version."""
    snapshot, decision, recommendation = snapshots.c, decisions.c, recommendations.c
    later = decisions.alias("later")
    superseded_at = select(func.min(later.c.decided_at)).where(
        later.c.recommendation_id == snapshot.recommendation_id, later.c.decided_at == snapshot.superseded_at
    )
    question = (
        *(decision.recommendation_id, recommendation.subject_id, func.coalesce(recommendation.check_key, "")),
        *(decision.status, recommendation.basis, decision.decided_at, superseded_at.scalar_subquery()),
    )
    its_decision = and_(decision.id == snapshot.decision_id, decision.revision == snapshot.decision_revision)
    its_recommendation = and_(
        recommendation.id == snapshot.recommendation_id,
        recommendation.revision == snapshot.recommendation_revision,
    )
    query = (
        select(*SAVED_COLUMNS, *question, grade_settings.c.settings, grade_settings.c.rules_version)
        .outerjoin_from(snapshots, decisions, its_decision)
        .outerjoin_from(snapshots, recommendations, its_recommendation)
        .outerjoin_from(snapshots, grade_settings, ITS_SETTINGS)
        .order_by(snapshot.subject_id, snapshot.check_key, snapshot.settings_id, snapshot.series_version)
    )
    with connection.execute(query.execution_options(yield_per=CHUNK_SIZE)) as rows:
        for row in rows:
            recorded = Question._make(row[len(SAVED_COLUMNS) : -2])
            yield Audited(row[0], row[1], row[: len(SAVED_COLUMNS)], recorded, row[-2], row[-1])


def find_missing_snapshots(connection: Connection) -> list[tuple[str, int]]:
    """Return the (decision id, number) of snapshots that a later one, or a head, says there once were."""
    earlier = snapshots.alias("earlier")
    follows_one = exists().where(
        earlier.c.decision_id == snapshots.c.decision_id, earlier.c.number == snapshots.c.number - 1
    )
    gaps = select(snapshots.c.decision_id, snapshots.c.number - 1).where(snapshots.c.number > 1, ~follows_one)
    lost = select(heads.c.decision_id, heads.c.number).where(
        heads.c.number > 0, ~exists().where(LATEST_SNAPSHOT)
    )
    return [
        (decision_id, number) for query in (gaps, lost) for decision_id, number in connection.execute(query)
    ]


def find_wrong_heads(connection: Connection) -> list[tuple[str, int]]:
    """Return the (decision id, latest number) of heads that the facts do not bear out. Lists rely on them."""
    head, facts = heads.c, heads_from_facts().subquery()
    differs = or_(*(head[name].is_distinct_from(column) for name, column in facts.c.items()))
    its_facts = head.decision_id == facts.c.decision_id
    later = exists().where(snapshots.c.decision_id == head.decision_id, snapshots.c.number > head.number)
    queries = (
        select(facts.c.decision_id, func.coalesce(head.number, 0)).outerjoin(heads, its_facts).where(differs),
        select(head.decision_id, head.number).where(~head.retracted, ~exists().where(its_facts)),
        select(head.decision_id, head.number)
        .join(snapshots, LATEST_SNAPSHOT)
        .where(head.verdict.is_distinct_from(snapshots.c.verdict)),
        select(head.decision_id, head.number).where(later),
    )
    return [(decision_id, number) for query in queries for decision_id, number in connection.execute(query)]
