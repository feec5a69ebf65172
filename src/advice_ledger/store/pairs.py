"""Counting judgment pairs in SQL, for divergence and calibration: the same whole-number sums that Python makes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Integer,
    Row,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    or_,
    select,
    type_coerce,
)

from advice_ledger.analysis.calibration.bins import SCALE, Bins, Sums, equal_count_ranks
from advice_ledger.analysis.calibration.pairs import Label, PairCell, Skip
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.divergence.counts import JudgmentCounts
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.records import JudgmentPair, Kind
from advice_ledger.store.db.dialects import on_postgresql, same
from advice_ledger.store.records.rows import retraction_of, standing, to_record
from advice_ledger.store.tables.records import pairs

# Up to this many, a short indexed read for each group beats ranking every disagreement.
_FEW_GROUPS = 100
_ROWS_PER_FETCH = 5000
# A pair's slot is the index of its bin, or a negative number for the reason to skip it.
_SKIPS = {-number: skip for number, skip in enumerate(Skip, start=1)}
# Empty text is a missing judgment, and comparing with a missing one gives null.
_ENGINE, _HUMAN, _OUTCOME = (
    func.nullif(column, literal_column("''"))
    for column in (pairs.c.engine_judgment, pairs.c.human_judgment, pairs.c.later_outcome)
)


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
) -> tuple[JudgmentCounts, dict[str, JudgmentCounts]]:
    """Return the overall tally and each group's. Examples are the first disagreements by id."""
    overall = JudgmentCounts()
    groups: defaultdict[str | None, JudgmentCounts] = defaultdict(JudgmentCounts)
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


@dataclass(frozen=True, kw_only=True, slots=True)
class Sampling:
    """How pairs become samples."""

    wanted: PairFilter
    label: Label
    settings: CalibrationSettings

    def skips(self) -> list[tuple[ColumnElement[bool], ColumnElement[int]]]:
        """Return each reason to skip a pair, in order, with its slot."""
        reasons: dict[Skip, ColumnElement[bool]] = {
            Skip.COULD_NOT_CONFIRM: pairs.c.resolution.is_not(None),
            Skip.NO_ENGINE_JUDGMENT: _ENGINE.is_(None),
            Skip.NO_CONFIDENCE: pairs.c.confidence.is_(None),
        }
        if not self.settings.include_auto_accepted:
            reasons[Skip.AUTO_ACCEPTED] = pairs.c.auto_accepted
        if window := self.settings.window:
            reasons[Skip.OUTSIDE_WINDOW] = or_(
                pairs.c.judged_at.is_(None), ~pairs.c.judged_at.between(*window)
            )
        if self.label is Label.OUTCOME:
            reasons[Skip.NO_OUTCOME] = _OUTCOME.is_(None)
        else:
            reasons[Skip.NO_HUMAN_JUDGMENT] = and_(_HUMAN.is_(None), ~pairs.c.auto_accepted)
        return [
            (reasons[skip], literal_column(str(slot))) for slot, skip in _SKIPS.items() if skip in reasons
        ]


def load_bin_starts(connection: Connection, sampling: Sampling) -> Sequence[float]:
    """Return the confidences at which equal-count bins start."""
    kept = select().select_from(pairs).where(*matching(sampling.wanted), case(*sampling.skips()).is_(None))
    samples = connection.execute(kept.add_columns(func.count())).scalar_one()
    ranks = equal_count_ranks(samples, sampling.settings.bin_count)
    if on_postgresql(connection):
        # Each share is the middle of its row, so that no rounding can name a neighbour.
        shares = literal([(rank + 0.5) / samples for rank in ranks], ARRAY(Double))
        starts = func.percentile_disc(shares).within_group(pairs.c.confidence)
        return connection.scalar(kept.add_columns(type_coerce(starts, ARRAY(Double)))) or []
    rank = func.row_number().over(order_by=pairs.c.confidence) - 1
    ranked = kept.add_columns(pairs.c.confidence, rank.label("rank")).subquery()
    return connection.scalars(select(ranked.c.confidence).where(ranked.c.rank.in_(ranks))).all()


def sum_confidences(connection: Connection, sampling: Sampling, bins: Bins) -> list[PairCell]:
    slotted, slot = _in_slots(connection, sampling, bins)
    truth = _OUTCOME if sampling.label is Label.OUTCOME else _HUMAN
    keys = [
        pairs.c.source,
        pairs.c.group,
        slot.label("slot"),
        (_HUMAN == _ENGINE).label("agreed"),
        (truth == _ENGINE).label("upheld"),
    ]
    scaled = _round(connection, pairs.c.confidence * float(SCALE))
    query = (
        select(
            *keys,
            func.count().label("samples"),
            func.count(_OUTCOME).label("with_outcome"),
            func.min(pairs.c.judged_at).label("first_judged_at"),
            func.max(pairs.c.judged_at).label("last_judged_at"),
            func.sum(cast(scaled, Integer)).label("confidence"),
            # Squaring a tiny confidence itself would underflow, which PostgreSQL takes for an error.
            func.sum(cast(_round(connection, pairs.c.confidence * scaled), Integer)).label("squares"),
        )
        .select_from(slotted)
        .where(*matching(sampling.wanted))
        .group_by(*keys)
    )
    return [_to_cell(row) for row in connection.execute(query).all()]


def _to_cell(row: Row[*tuple[Any, ...]]) -> PairCell:
    # A kept pair with nothing to compare is an automatic accept that no person overruled.
    correct = row.upheld is not False
    return PairCell(
        source=row.source,
        group=row.group,
        place=_SKIPS.get(row.slot, row.slot),
        agreed=row.agreed,
        with_outcome=row.with_outcome,
        sums=Sums.of_alike(
            row.samples, confidence=row.confidence or 0, squares=row.squares or 0, correct=correct
        ),
        first_judged_at=row.first_judged_at,
        last_judged_at=row.last_judged_at,
    )


def _in_slots(
    connection: Connection, sampling: Sampling, bins: Bins
) -> tuple[FromClause, ColumnElement[int]]:
    slot = case(*sampling.skips(), else_=_bin_index(connection, bins.edges))
    if not on_postgresql(connection):
        return pairs, slot
    # The planner would expect a group for every distinct confidence, and sort the table on disk.
    # Joined to a list of the slots, it knows how few there are, and hashes in parallel.
    slots = func.generate_series(min(_SKIPS), len(bins.edges)).table_valued("number").render_derived("slots")
    return pairs.join(slots, slots.c.number == slot), slots.c.number


def _bin_index(connection: Connection, edges: Sequence[float]) -> ColumnElement[int]:
    """Return how many edges are at or below a confidence. No product is taken, so no rounding moves it."""
    if on_postgresql(connection):
        return func.width_bucket(pairs.c.confidence, literal(list(edges), ARRAY(Double)))
    return _bisect(edges, 0, len(edges))


def _bisect(edges: Sequence[float], low: int, high: int) -> ColumnElement[int]:
    if low == high:
        return literal_column(str(low))
    middle = (low + high) // 2
    below = pairs.c.confidence < edges[middle]
    return case((below, _bisect(edges, low, middle)), else_=_bisect(edges, middle + 1, high))


def _round(connection: Connection, number: ColumnElement[float]) -> ColumnElement[Any]:
    """Round halves up. SQLite may have no `floor`, but its cast truncates."""
    return func.floor(number + 0.5) if on_postgresql(connection) else cast(number + 0.5, Integer)
