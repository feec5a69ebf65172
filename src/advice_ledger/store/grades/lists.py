"""Queries across decisions: the latest grade of each, and counts of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Function,
    Integer,
    Select,
    Subquery,
    Text,
    TextClause,
    and_,
    bindparam,
    cast,
    exists,
    func,
    literal,
    or_,
    select,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from advice_ledger.analysis.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store.db.dialects import (
    POSTGRESQL,
    chunks,
    contains,
    fenced,
    leading,
    lower_as_keys,
    on_postgresql,
    same,
    unseen,
)
from advice_ledger.store.grades.heads import ITS_SERIES, is_stale
from advice_ledger.store.grades.snapshots import LATEST_SNAPSHOT, WITH_SETTINGS, Saved, with_settings
from advice_ledger.store.tables.grades import MIGHT_BE, heads, snapshots
from advice_ledger.store.tables.records import series
from advice_ledger.store.tables.search import (
    SEARCHED_NAMES,
    SEPARATOR,
    search_texts,
    trigram_index,
    trigram_vocabulary,
)

_HEADS_WALKED_PER_MATCH = 16
_MOST_MATCHES_SOUGHT = 26  # a page of the console, and one to show that there is more
_WITH_HEADS = WITH_SETTINGS.join_from(snapshots, heads, LATEST_SNAPSHOT).outerjoin_from(
    heads, series, ITS_SERIES
)
_SEARCHED = [func.lower(heads.c[name]) for name in SEARCHED_NAMES]
_MOST_IDS_AT_ONCE = 100_000
_TRIGRAMS = "trigrams"
_Text = TypeVar("_Text", str, bytes)
# FTS5 reads these two noncharacters as the replacement character.
_AS_FTS5_READS = str.maketrans("\ufffe\uffff", "\ufffd\ufffd")
# FTS5 takes time for each choice at each match, so with many it is quicker to read every text.
_MOST_CHOICES = 64
_FTS5_COMMAND = trigram_index.c[trigram_index.name]


class Conditions(NamedTuple):
    """A filter in SQL. Those `by_name` can also be looked up in the search texts, and those `by_state` cannot."""

    by_name: dict[str, ColumnElement[bool]]  # by the filter's field
    by_state: list[ColumnElement[bool] | TextClause]
    needs_snapshots: bool
    order: list[Column[str]]  # always that of the ids

    def limit_of(self, count: int) -> ColumnElement[int] | int:
        """PostgreSQL takes a finding to be rare, so if it saw the limit it might sort them all."""
        return unseen(literal(count)) if self.needs_snapshots else count


class Listed(NamedTuple):
    saved: Saved
    settings: GradeSettings
    source: str | None
    stale: bool

    def to_snapshot(self) -> Snapshot:
        return self.saved.to_snapshot(self.settings, source=self.source, stale=self.stale)


class VerdictCount(NamedTuple):
    """How many decisions share these. `verdict` is `None` for those that have never been graded."""

    status: str
    verdict: str | None
    refusal_codes: str | None
    stale: bool
    decisions: int


def load_latest(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy, *, after: str, limit: int
) -> list[Listed]:
    """Return a page of latest snapshots in id order. The caller must still check the filter's `finding`.

    Where matches are common, walking the heads in order soon fills a page. Where they are not, the search
    texts say which heads to read.
    """
    where = to_conditions(connection.dialect.name, wanted, policy)
    query = (
        _WITH_HEADS.add_columns(heads.c.source, is_stale(policy).label("stale"))
        .where(*where.by_state, *where.by_name.values())
        .order_by(*where.order)
    )
    to_look_up = _filters_to_look_up(connection, where, after=after, limit=limit)
    if not to_look_up:
        rest = query.where(heads.c.decision_id > after, snapshots.c.decision_id > after)
        return _load(connection, rest.limit(where.limit_of(limit)))
    page: list[Listed] = []
    for ids in find_candidates(connection, wanted, to_look_up, after=after, expected=limit):
        page += _load(connection, query.where(heads.c.decision_id.in_(ids)).limit(limit - len(page)))
        if len(page) == limit:
            break
    return page


def count_verdicts(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy
) -> Sequence[VerdictCount]:
    where = to_conditions(connection.dialect.name, wanted, policy)
    each = (
        select(heads.c.status, heads.c.verdict, snapshots.c.refusal_codes, is_stale(policy).label("stale"))
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*where.by_state, *where.by_name.values())
        .subquery()
    )
    query: Select[*tuple[Any, ...]] = select(*each.c, func.count()).group_by(*each.c)
    return [VerdictCount._make(row) for row in connection.execute(query)]


def _load(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Listed]:
    return [
        Listed(*with_settings(row), row.source, bool(row.stale)) for row in connection.execute(query).all()
    ]


def _filters_to_look_up(connection: Connection, where: Conditions, *, after: str, limit: int) -> list[str]:
    """Name those of `by_name` that the next few heads seldom meet, or none if a walk will do.

    A planner's estimate cannot tell, since matches may be common and yet all lie far ahead.
    """
    if not where.by_name:
        return []
    met = (condition.label(name) for name, condition in where.by_name.items())
    ahead = select(*met).outerjoin_from(heads, series, ITS_SERIES)
    if where.needs_snapshots:
        ahead = ahead.join_from(heads, snapshots, LATEST_SNAPSHOT).where(snapshots.c.decision_id > after)
    ahead = ahead.where(*where.by_state, heads.c.decision_id > after).order_by(*where.order)
    enough = min(limit, _MOST_MATCHES_SOUGHT)
    reach = _HEADS_WALKED_PER_MATCH * enough
    sample = ahead.limit(where.limit_of(reach)).subquery()
    counts = (func.count().filter(condition) for condition in (and_(*sample.c), *sample.c))
    walked, meeting_all, *meeting_each = connection.execute(select(func.count(), *counts)).one()
    if walked < reach or meeting_all >= enough:
        return []
    seldom_met = [name for name, count in zip(where.by_name, meeting_each, strict=True) if count < enough]
    return seldom_met or list(where.by_name)


def to_conditions(dialect: str, wanted: GradeFilter, policy: GradePolicy) -> Conditions:
    by_state: list[ColumnElement[bool] | TextClause] = [~heads.c.retracted]
    might_be = MIGHT_BE.get(wanted.finding or "")
    if might_be is not None:
        by_state.append(might_be)
    if wanted.stale is not None:
        by_state.append(is_stale(policy) if wanted.stale else ~is_stale(policy))
    if wanted.changed_since is not None:
        by_state.append(snapshots.c.recorded_at >= wanted.changed_since)
    # The planner starts from the table that gives the order, and the indexes of findings are on the snapshots.
    leader = snapshots if might_be is not None and wanted.subject_id is None else heads
    order = [leader.c.decision_id]
    if wanted.subject_id is not None:
        by_state.append(heads.c.subject_id == wanted.subject_id)
        if wanted.verdict is not None:
            # SQLite would prefer the verdict's index to the subject's. An expression hides it.
            by_state.append(func.coalesce(heads.c.verdict, "") == wanted.verdict.value)
    elif wanted.verdict is not None:
        by_state.append(leading(leader.c.verdict, wanted.verdict.value))
        order.insert(0, leader.c.verdict)
    needs_snapshots = might_be is not None or wanted.changed_since is not None
    return Conditions(_by_name(dialect, wanted), by_state, needs_snapshots, order)


def _by_name(dialect: str, wanted: GradeFilter) -> dict[str, ColumnElement[bool]]:
    # The planner has no index for these, and for a value that it knew to be rare it would read every head.
    conditions = {
        name: heads.c[name] == unseen(literal(str(value)))
        for name in ("status", "check_key", "source")
        if (value := getattr(wanted, name)) is not None
    }
    if wanted.search:
        part = literal(lower_as_keys(wanted.search))
        conditions["search"] = or_(*(contains(dialect, name, part) for name in _SEARCHED))
    return conditions


def find_candidates(
    connection: Connection, wanted: GradeFilter, to_look_up: Sequence[str], *, after: str, expected: int
) -> Iterator[list[str]]:
    """Yield in order, a few at first, the ids of decisions that may have the wanted names and status.

    `to_look_up` names the filters that an index is asked about. The others are checked on what it finds.
    """
    fragments = _fragments(wanted)
    index, key = _choose_index(connection, wanted, {name: fragments[name] for name in to_look_up})
    statement = _finding(
        connection.dialect.name, connection.schema_for_object(search_texts), index, tuple(fragments)
    )
    parameters = {"key": key, **{f"{name}_fragment": each for name, each in fragments.items()}}
    limit = 2 * expected
    while True:
        ids = connection.scalars(statement, {**parameters, "after": after, "limit": limit}).all()
        yield from chunks(ids)
        if len(ids) < limit:
            return
        after, limit = ids[-1], min(4 * limit, _MOST_IDS_AT_ONCE)


def is_searchable() -> ColumnElement[bool]:
    """Return the condition that a head has the search text that its triggers should have given it."""
    text: ColumnElement[str] = func.upper(heads.c.status, type_=Text)
    for name in SEARCHED_NAMES:
        text += SEPARATOR + func.lower(func.coalesce(heads.c[name], ""), type_=Text)
    return exists().where(
        same(search_texts, heads, "decision_id", "check_key"),
        search_texts.c.source.is_not_distinct_from(heads.c.source),
        search_texts.c.text == text + 2 * SEPARATOR,
    )


def _fragments(wanted: GradeFilter) -> dict[str, str]:
    """Return, for each filter, what the search text of a decision that meets it contains."""
    fragments = {
        name: SEPARATOR + lower_as_keys(value) + SEPARATOR
        for name in ("check_key", "source")
        if (value := getattr(wanted, name)) is not None
    }
    if wanted.search:
        fragments["search"] = lower_as_keys(wanted.search)
    if wanted.status is not None:
        fragments["status"] = wanted.status.upper()
    return fragments


def _choose_index(
    connection: Connection, wanted: GradeFilter, fragments: dict[str, str]
) -> tuple[str | None, str | None]:
    """Return the index to ask, if any would help, and what to ask it."""
    for column in ("check_key", "source"):
        # Their own indexes are in id order, while the trigrams' matches must all be read and sorted.
        if fragments.keys() == {column}:
            return column, getattr(wanted, column)
    query = trigram_query(connection, fragments.values())
    return (_TRIGRAMS, query) if query else (None, None)


@cache
def _finding(dialect: str, schema: str | None, index: str | None, filters: tuple[str, ...]) -> Executable:
    key = bindparam("key", type_=Text)
    texts = (texts_with_trigrams(dialect, schema, key) if index == _TRIGRAMS else search_texts).c
    query = select(texts.decision_id)
    if index is not None and index != _TRIGRAMS:
        query = query.where(leading(texts[index], key)).order_by(texts[index])
    fragments = (bindparam(f"{name}_fragment", type_=Text) for name in filters)
    return (
        query.where(texts.decision_id > bindparam("after"))
        .where(*(contains(dialect, texts.text, each) for each in fragments))
        .order_by(texts.decision_id)
        .limit(bindparam("limit", type_=Integer))
    )


def trigram_query(connection: Connection, fragments: Iterable[str]) -> str:
    """Return a query that any text with all the fragments matches. It is empty if it would rule nothing out."""
    if on_postgresql(connection):
        # As `ledger_trigrams` writes them: of bytes, and in hexadecimal, which needs no quoting.
        lexemes = (each for fragment in fragments for each in _covering(fragment.encode()))
        return " & ".join(each.hex() if len(each) == 3 else f"{each.hex()}:*" for each in lexemes)
    terms = (each for fragment in fragments for each in _covering(fragment.translate(_AS_FTS5_READS)))
    choices = ([each] if len(each) == 3 else _starting_with(connection, each) for each in terms)
    return " AND ".join(
        f"({' OR '.join(map(_quoted, each))})" for each in choices if len(each) <= _MOST_CHOICES
    )


def texts_with_trigrams(dialect: str, schema: str | None, query: ColumnElement[str]) -> Subquery:
    texts = select(search_texts.c.decision_id, search_texts.c.text)
    if dialect != POSTGRESQL:
        return texts.where(
            search_texts.c.entry == trigram_index.c.rowid, _FTS5_COMMAND.match(query)
        ).subquery()
    within = () if schema is None else (schema,)
    trigrams = Function("ledger_trigrams", search_texts.c.text, packagenames=within, type_=Text)
    # A planner that saw the query, or a limit, might skip the index and work out every text's trigrams again.
    return fenced(texts.where(trigrams.bool_op("@@")(unseen(cast(query, TSQUERY))))).subquery()


def drop_deleted_trigrams(connection: Connection) -> None:
    """FTS5 only marks a row as deleted, and keeps its trigrams until it next merges its segments."""
    if not on_postgresql(connection):
        connection.execute(trigram_index.insert().values({_FTS5_COMMAND: "optimize"}))


def _covering(fragment: _Text) -> list[_Text]:
    """Return few trigrams, since each costs a pass. A short fragment is only the start of one."""
    return [fragment[start : start + 3] for start in range(0, len(fragment) - 3, 3)] + [fragment[-3:]]


def _starting_with(connection: Connection, start: str) -> Sequence[str]:
    term, last = trigram_vocabulary.c.term, start.ljust(3, "\U0010ffff")
    found = connection.scalars(select(term).where(term.between(start, last)).limit(_MOST_CHOICES + 1)).all()
    return found or [last]  # which no text has


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
