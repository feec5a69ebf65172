"""Divergence in SQL: the table of judgments for each group, and each group's first disagreements."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from sqlalchemy import ColumnElement, Connection, func, select

from advice_ledger.analysis.divergence.tally import Tally
from advice_ledger.analysis.pair_filters import PairFilter
from advice_ledger.records import JudgmentPair, Kind
from advice_ledger.store.rows import retraction_of, standing, to_record
from advice_ledger.store.sql import same
from advice_ledger.store.tables.records import pairs

# Up to this many, a short indexed read for each group beats ranking every disagreement.
_FEW_GROUPS = 100
_ROWS_PER_FETCH = 5000


def matching(wanted: PairFilter) -> list[ColumnElement[bool]]:
    """Return the conditions on `pairs` for the revisions that stand and pass the filter."""
    return [standing(Kind.PAIRS), *_passing(wanted)]


def _passing(wanted: PairFilter) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.since is not None:
        conditions.append(pairs.c.judged_at >= wanted.since)
    if wanted.until is not None:
        conditions.append(pairs.c.judged_at < wanted.until)
    if wanted.source is not None:
        conditions.append(pairs.c.source == wanted.source)
    if wanted.group is not None:
        conditions.append(pairs.c.group == wanted.group)
    return conditions


def iter_pairs(connection: Connection, wanted: PairFilter) -> Iterator[JudgmentPair]:
    """Yield the pairs in id order, holding only a few in memory."""
    query = select(pairs).where(*matching(wanted)).order_by(pairs.c.id)
    with connection.execute(query.execution_options(yield_per=_ROWS_PER_FETCH)) as rows:
        yield from (to_record(Kind.PAIRS, row) for row in rows.mappings())


def tally_pairs(
    connection: Connection, wanted: PairFilter, *, group_by: str, example_limit: int
) -> tuple[Tally, dict[str, Tally]]:
    """Return the overall tally and each group's. Examples are the first disagreements by id."""
    overall = Tally()
    groups: defaultdict[str | None, Tally] = defaultdict(Tally)
    for (group, engine, human, outcome), count in _count_cells(connection, wanted, group_by).items():
        overall.count(engine, human, outcome, count)
        groups[group].count(engine, human, outcome, count)
    quotas = {
        group: quota for group, tally in groups.items() if (quota := min(tally.divergent, example_limit))
    }
    find = _examples_group_by_group if len(quotas) <= _FEW_GROUPS else _examples_by_rank
    # The first overall are among the first of their own groups, where having no group is one more.
    examples = sorted(find(connection, wanted, group_by, quotas), key=lambda pair: pair.id or "")
    overall.examples = examples[:example_limit]
    for pair in examples:
        groups[getattr(pair, group_by)].examples.append(pair)
    return overall, {group: tally for group, tally in groups.items() if group is not None}


def _count_cells(
    connection: Connection, wanted: PairFilter, group_by: str
) -> Counter[tuple[str | None, ...]]:
    # Counting every revision and taking away the retracted ones saves a look-up for each row.
    keys = (
        pairs.c[group_by].label("key"),
        pairs.c.engine_judgment,
        pairs.c.human_judgment,
        pairs.c.later_outcome,
    )
    revisions = select(*keys).where(*_passing(wanted)).group_by(*keys)
    retracted = revisions.join_from(pairs, *retraction_of(Kind.PAIRS, pairs))
    query = revisions.add_columns(func.count()).union_all(retracted.add_columns(-func.count()))
    cells: Counter[tuple[str | None, ...]] = Counter()
    for row in connection.execute(query).all():
        cells[row[:-1]] += row[-1]
    return +cells  # without those that came to nothing


def _examples_group_by_group(
    connection: Connection, wanted: PairFilter, group_by: str, quotas: Mapping[str | None, int]
) -> Iterator[JudgmentPair]:
    disagreements = select(pairs).where(*_disagreeing(wanted)).order_by(pairs.c.id)
    for group, quota in quotas.items():
        query = disagreements.where(pairs.c[group_by] == group).limit(quota)
        yield from (to_record(Kind.PAIRS, row) for row in connection.execute(query).mappings())


def _examples_by_rank(
    connection: Connection, wanted: PairFilter, group_by: str, quotas: Mapping[str | None, int]
) -> Iterator[JudgmentPair]:
    rank = func.row_number().over(partition_by=pairs.c[group_by], order_by=pairs.c.id)
    ranked = select(pairs.c.id, pairs.c.revision, rank.label("rank")).where(*_disagreeing(wanted)).subquery()
    query = (
        select(pairs)
        .join_from(ranked, pairs, same(ranked, pairs, "id", "revision"))
        .where(ranked.c.rank <= max(quotas.values()))
    )
    return (to_record(Kind.PAIRS, row) for row in connection.execute(query).mappings())


def _disagreeing(wanted: PairFilter) -> list[ColumnElement[bool]]:
    engine, human = pairs.c.engine_judgment, pairs.c.human_judgment
    return [*matching(wanted), engine != human, engine != "", human != ""]
