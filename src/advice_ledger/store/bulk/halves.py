"""After a merge of calls alone or labels alone: the labels that have met no call."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import func, select

from advice_ledger.records import Kind
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.staged import count_rows
from advice_ledger.store.bulk.tally import Doubt
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.records import RECORD_TABLES


@contextmanager
def doubting_lone_labels(merge: Merge) -> Iterator[None]:
    """Labels may come before any call does, and are then looked at when the first calls come."""
    if Kind.PAIRS not in merge.stage.counts:
        yield
        return
    connection, staged, its = merge.connection, merge.stage.table(Kind.PAIRS).c, RECORD_TABLES[Kind.PAIRS].c
    counts = (func.count(func.nullif(each, "")) for each in staged["engine_judgment", "human_judgment"])
    sources = connection.execute(select(staged.source_number, *counts).group_by(staged.source_number)).all()
    of_labels = [source for source, calls, _ in sources if not calls]
    new_calls = sum(calls for _, calls, labels in sources if not labels)
    yield  # only now, since a merge may delete staged rows
    if not (merge.tally.added.get(Kind.PAIRS) and (of_labels or new_calls)):
        return
    some_calls = select(its.id).where(its.engine_judgment != "", standing(Kind.PAIRS)).limit(new_calls + 1)
    held = count_rows(connection, some_calls.subquery())
    lone = select(its.id).where(
        func.coalesce(its.engine_judgment, "") == "", its.human_judgment != "", standing(Kind.PAIRS)
    )
    if held > new_calls:
        lone = lone.where(its.id.in_(select(staged.id).where(staged.source_number.in_(of_labels))))
    if held and (of_labels or held <= new_calls):
        merge.doubt_all(Doubt.NO_CALL, Kind.PAIRS, lone.subquery())
