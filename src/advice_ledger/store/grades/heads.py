"""Decision heads: finding the stale ones, and advancing them together with their new snapshots."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Text,
    bindparam,
    exists,
    func,
    literal_column,
    or_,
    select,
    update,
)

from advice_ledger.analysis.grading.rule import Counts, Judgment, Question
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.store.db.dialects import POSTGRESQL, as_given, fenced, given_rows, same
from advice_ledger.store.grades.settings import (
    POLICY_CELL,
    read_policy,
    save_settings,
    settings_id,
    wanted_settings_id,
)
from advice_ledger.store.grades.snapshots import LATEST_SNAPSHOT, SAVED_COLUMNS, Saved, to_saved
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series
from advice_ledger.store.webhooks import enqueue_verdict_changes

ITS_SERIES = same(heads, series, "subject_id", "check_key")
_CURRENT_VERSION = func.coalesce(series.c.version, literal_column("0"))


class Head(NamedTuple):
    """A decision as it now stands, with the version that its series now has."""

    decision_id: str
    generation: int
    retracted: bool
    version: int
    checked_version: int | None
    question: Question
    latest: Saved | None

    def is_fresh_under(self, settings: GradeSettings) -> bool:
        """The opposite of `is_stale`, for one head."""
        used = self.latest and self.latest.settings_id
        return self.checked_version == self.version and used == settings_id(settings)


class Assessment(NamedTuple):
    """What grading a head came to."""

    head: Head
    settings: GradeSettings
    counts: Counts
    judgment: Judgment

    @property
    def changed(self) -> bool:
        latest = self.head.latest
        return (
            latest is None
            or latest.counts != self.counts
            or latest.settings_id != settings_id(self.settings)
            or latest.question != self.head.question
            or latest.judgment != self.judgment
        )

    @property
    def next_number(self) -> int:
        return 1 if self.head.latest is None else self.head.latest.number + 1

    @property
    def verdict_changed(self) -> bool:
        return self.head.latest is not None and self.head.latest.judgment.verdict != self.judgment.verdict


def is_stale(policy: GradePolicy | None) -> ColumnElement[bool]:
    """Return the condition, over heads outer-joined by `ITS_SERIES`, that a head needs grading.

    Without a policy, only new readings and records count.
    """
    has_news = heads.c.series_version.is_distinct_from(_CURRENT_VERSION)
    return (
        has_news
        if policy is None
        else or_(has_news, heads.c.settings_id.is_distinct_from(wanted_settings_id(policy)))
    )


def has_other_settings(connection: Connection, policy: GradePolicy) -> bool:
    other = exists().where(~heads.c.retracted, heads.c.settings_id != wanted_settings_id(policy))
    return bool(connection.scalar(select(other)))


def find_ids(
    connection: Connection, policy: GradePolicy | None, *, everything: bool, after: str, limit: int
) -> Sequence[tuple[str, str, str]]:
    """Return the id, subject and check of the decisions that stand, or of those that are stale, in id order."""
    query = select(heads.c.decision_id, heads.c.subject_id, heads.c.check_key).where(
        ~heads.c.retracted, heads.c.decision_id > after
    )
    if not everything:
        query = query.outerjoin(series, ITS_SERIES).where(is_stale(policy))
    # Fenced, or the planner walks the index for the sake of the limit, which is slow when few are stale.
    found = fenced(query).subquery()
    rows: Sequence[Any] = connection.execute(select(found).order_by(found.c.decision_id).limit(limit)).all()
    return rows


def load_head(connection: Connection, decision_id: str) -> Head | None:
    row = connection.execute(_ONE_HEAD, {"decision_id": decision_id}).first()
    return None if row is None else _to_head(row)


def load_head_and_policy(connection: Connection, decision_id: str) -> tuple[Head, GradePolicy] | None:
    """In one round trip, since an unchanged grade costs little else."""
    row = connection.execute(_ONE_HEAD_AND_POLICY, {"decision_id": decision_id}).first()
    return None if row is None else (_to_head(row[:-1]), read_policy(row[-1]))


def load_heads(connection: Connection, decision_ids: Sequence[str]) -> list[Head]:
    rows = connection.execute(
        _given_heads(connection.dialect.name), as_given([(each,) for each in decision_ids])
    )
    return [_to_head(row) for row in rows.all()]


def save_assessments(
    connection: Connection, checks: Sequence[Assessment], graded_at: datetime
) -> list[Assessment]:
    """Advance each head that nobody has moved since it was read, and return those checks.

    Two graders of one decision therefore never both save a snapshot.
    """
    dialect = connection.dialect.name
    advances = [
        (
            each.head.decision_id,
            each.head.generation,
            each.head.version,
            settings_id(each.settings),
            int(each.changed),
            each.judgment.verdict,
        )
        for each in checks
    ]
    advanced = set(connection.scalars(_advancing(dialect), as_given(advances)).all())
    saved = [check for check in checks if check.head.decision_id in advanced]
    changed = [check for check in saved if check.changed]
    if changed:
        rows = [_snapshot_row(check) for check in changed]
        connection.execute(_inserting_snapshots(dialect), {**as_given(rows), "graded_at": graded_at})
        save_settings(connection, (check.settings for check in changed if _has_new_settings(check)))
    if flipped := [(each.head.decision_id, each.next_number) for each in changed if each.verdict_changed]:
        enqueue_verdict_changes(connection, flipped, graded_at)
    return saved


def _has_new_settings(check: Assessment) -> bool:
    return check.head.latest is None or check.head.latest.settings_id != settings_id(check.settings)


def _snapshot_row(check: Assessment) -> tuple[str | int | None, ...]:
    head, judgment = check.head, check.judgment
    previous = head.latest and head.latest.judgment.verdict
    return (
        head.decision_id,
        ",".join(judgment.refusal_codes),
        judgment.would_be_verdict,
        previous,
        *check.counts,
    )


_HEAD_COLUMNS = (
    heads.c.decision_id,
    heads.c.generation,
    heads.c.retracted,
    _CURRENT_VERSION,
    heads.c.series_version,
)
_QUESTION_ENDS = len(_HEAD_COLUMNS) + len(Question._fields)
_HEADS = (
    select(*_HEAD_COLUMNS, *(heads.c[name] for name in Question._fields), *SAVED_COLUMNS)
    .outerjoin_from(heads, series, ITS_SERIES)
    .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
)
_ONE_HEAD = _HEADS.where(heads.c.decision_id == bindparam("decision_id"))
_ONE_HEAD_AND_POLICY = _ONE_HEAD.add_columns(POLICY_CELL)


def _to_head(row: Sequence[Any]) -> Head:
    cells = tuple(row)
    question = Question._make(cells[len(_HEAD_COLUMNS) : _QUESTION_ENDS])
    latest = None if cells[_QUESTION_ENDS] is None else to_saved(cells[_QUESTION_ENDS:])
    return Head._make((*cells[: len(_HEAD_COLUMNS)], question, latest))


@cache
def _given_heads(dialect: str) -> Executable:
    given = given_rows(dialect, decision_id=Key)
    return _HEADS.join_from(heads, given, same(heads, given, "decision_id")).where(~heads.c.retracted)


@cache
def _advancing(dialect: str) -> Executable:
    given = given_rows(
        dialect,
        decision_id=Key,
        generation=BigInteger,
        version=BigInteger,
        settings_id=Key,
        step=Integer,
        verdict=Text,
    )
    if dialect == POSTGRESQL:
        # An UPDATE locks in whatever order its plan finds the rows. Every writer of heads must go by id.
        wanted = heads.alias("wanted")
        in_order = select(given).join(wanted, same(wanted, given, "decision_id", "generation"))
        given = in_order.order_by(wanted.c.decision_id).with_for_update(of=wanted, key_share=True).subquery()
    return (
        update(heads)
        .where(same(heads, given, "decision_id", "generation"))
        .values(
            generation=heads.c.generation + literal_column("1"),
            series_version=given.c.version,
            settings_id=given.c.settings_id,
            number=heads.c.number + given.c.step,
            verdict=given.c.verdict,
        )
        .returning(heads.c.decision_id)
    )


@cache
def _inserting_snapshots(dialect: str) -> Executable:
    """Each snapshot takes the rest of its columns from its head, which has just been advanced."""
    given = given_rows(
        dialect,
        decision_id=Key,
        refusal_codes=Text,
        would_be_verdict=Text,
        previous_verdict=Text,
        **dict.fromkeys(Counts._fields, BigInteger),
    )
    sources: dict[str, ColumnElement[Any]] = dict(heads.c.items()) | dict(given.c.items())
    sources["recorded_at"] = bindparam("graded_at", type_=Instant)
    rows = select(*(sources[column.name] for column in snapshots.c))
    return snapshots.insert().from_select(
        list(snapshots.c), rows.join_from(given, heads, same(heads, given, "decision_id"))
    )
