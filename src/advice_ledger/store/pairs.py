"""Counting judgment pairs in SQL, for divergence and calibration: the same whole-number sums that Python makes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ARRAY,
    CTE,
    BigInteger,
    ColumnCollection,
    ColumnElement,
    Connection,
    Double,
    Integer,
    Row,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    null,
    or_,
    select,
    type_coerce,
)

from advice_ledger.analysis.breakdown import Breakdown, as_name
from advice_ledger.analysis.calibration.bins import SCALE, Bins, Sums, equal_count_ranks
from advice_ledger.analysis.calibration.pairs import Label, PairCell, Skip
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.divergence.counts import PairTally
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.analysis.labels import LABEL_FIELDS, LabelCell
from advice_ledger.records import JudgmentPair, Kind
from advice_ledger.store.db.dialects import on_postgresql, same
from advice_ledger.store.db.statistics import planned_for_counting
from advice_ledger.store.pair_keys import bin_index, key_of, passing, period_of, unless_empty
from advice_ledger.store.records.rows import retraction_of, standing, to_record
from advice_ledger.store.tables.records import pairs

# Up to this many, a short indexed read for each group beats ranking every disagreement.
_FEW_GROUPS = 100
_ROWS_PER_FETCH = 5000
# A pair's slot is the index of its bin, or a negative number for the reason to skip it.
_SKIPS = {-number: skip for number, skip in enumerate(Skip, start=1)}


def matching(wanted: PairFilter) -> list[ColumnElement[bool]]:
    """Return the conditions on `pairs` for the revisions that stand and pass the filter."""
    return [standing(Kind.PAIRS), _passing(wanted)]


def _passing(wanted: PairFilter) -> ColumnElement[bool]:
    return passing(wanted, pairs.c.judged_at, pairs.c.source, pairs.c.group)


def _slice_keys(connection: Connection, breakdown: Breakdown) -> list[ColumnElement[Any]]:
    period = period_of(connection, pairs.c.judged_at, breakdown.every)
    return [key_of(connection, breakdown.group_by).label("name"), period.label("period")]


def iter_pairs(connection: Connection, wanted: PairFilter) -> Iterator[JudgmentPair]:
    """Yield the pairs in id order, holding only a few in memory."""
    query = select(pairs).where(*matching(wanted)).order_by(pairs.c.id)
    with connection.execute(query.execution_options(yield_per=_ROWS_PER_FETCH)) as rows:
        yield from (to_record(Kind.PAIRS, row) for row in rows.mappings())


def tally_pairs(
    connection: Connection, wanted: PairFilter, breakdown: Breakdown, *, example_limit: int
) -> PairTally:
    """Count the pairs of each group. Examples are the first disagreements by id."""
    tally = PairTally(breakdown, example_limit)
    for (name, period, *labels), count in _count_cells(connection, wanted, breakdown).items():
        tally.count(name, period, labels, count)
    quotas = {
        key: quota for key, each in tally.cells.items() if (quota := min(each.divergent, example_limit))
    }
    field = breakdown.group_by or ""
    if not quotas:
        return tally
    if field in pairs.c and not breakdown.every and len(quotas) <= _FEW_GROUPS:
        examples = _examples_group_by_group(connection, wanted, field, quotas)
    else:
        examples = _examples_by_rank(connection, wanted, breakdown, max(quotas.values()))
    # The first overall are among the first of their own groups, where having no group is one more.
    for name, period, pair in sorted(examples, key=lambda each: each[2].id or ""):
        tally.offer(name, period, pair)
    return tally


def _count_cells(
    connection: Connection, wanted: PairFilter, breakdown: Breakdown
) -> Counter[tuple[str | None, ...]]:
    # Counting every revision and taking away the retracted ones saves a look-up for each row.
    revisions = select(*_slice_keys(connection, breakdown), *pairs.c[LABEL_FIELDS]).where(_passing(wanted))
    retracted = revisions.join_from(pairs, *retraction_of(Kind.PAIRS, pairs))
    plus, minus = revisions.subquery().c, retracted.subquery().c
    query = (
        select(*plus, func.count()).group_by(*plus).union_all(select(*minus, -func.count()).group_by(*minus))
    )
    cells: Counter[tuple[str | None, ...]] = Counter()
    for name, *others, count in connection.execute(query).all():
        cells[as_name(name), *others] += count
    return +cells  # without those that came to nothing


def _examples_group_by_group(
    connection: Connection,
    wanted: PairFilter,
    field: str,
    quotas: Mapping[tuple[str | None, str | None], int],
) -> Iterator[tuple[str | None, str | None, JudgmentPair]]:
    disagreements = select(pairs).where(*_disagreeing(wanted)).order_by(pairs.c.id)
    for (name, _), quota in quotas.items():
        query = disagreements.where(pairs.c[field] == name).limit(quota)
        yield from ((name, None, to_record(Kind.PAIRS, row)) for row in connection.execute(query).mappings())


def _examples_by_rank(
    connection: Connection, wanted: PairFilter, breakdown: Breakdown, quota: int
) -> Iterator[tuple[str | None, str | None, JudgmentPair]]:
    keyed = (
        select(*pairs.c["id", "revision"], *_slice_keys(connection, breakdown))
        .where(*_disagreeing(wanted))
        .subquery()
    )
    rank = func.row_number().over(partition_by=[keyed.c.name, keyed.c.period], order_by=keyed.c.id)
    ranked = select(keyed, rank.label("rank")).subquery()
    query = (
        select(pairs, ranked.c.name, ranked.c.period)
        .join_from(ranked, pairs, same(ranked, pairs, "id", "revision"))
        .where(ranked.c.rank <= quota)
    )
    for row in connection.execute(query).mappings():
        yield as_name(row["name"]), row["period"], to_record(Kind.PAIRS, row)


def _disagreeing(wanted: PairFilter) -> list[ColumnElement[bool]]:
    engine, human = pairs.c.engine_judgment, pairs.c.human_judgment
    return [*matching(wanted), engine != human, engine != "", human != ""]


@dataclass(frozen=True, kw_only=True, slots=True)
class Sampling:
    """How pairs become samples."""

    wanted: PairFilter
    label: Label
    settings: CalibrationSettings
    breakdown: Breakdown

    def skips(
        self, row: ColumnCollection[str, Any] = pairs.c
    ) -> list[tuple[ColumnElement[bool], ColumnElement[int]]]:
        """Return each reason to skip a pair, in order, with its slot."""
        engine, human, outcome = (unless_empty(row[name]) for name in LABEL_FIELDS)
        reasons: dict[Skip, ColumnElement[bool]] = {
            Skip.COULD_NOT_CONFIRM: row.resolution.is_not(None),
            Skip.NO_ENGINE_JUDGMENT: engine.is_(None),
            Skip.NO_CONFIDENCE: row.confidence.is_(None),
        }
        if not self.settings.include_auto_accepted:
            reasons[Skip.AUTO_ACCEPTED] = row.auto_accepted
        if window := self.settings.window:
            reasons[Skip.OUTSIDE_WINDOW] = or_(row.judged_at.is_(None), ~row.judged_at.between(*window))
        if self.label is Label.OUTCOME:
            reasons[Skip.NO_OUTCOME] = outcome.is_(None)
        else:
            reasons[Skip.NO_HUMAN_JUDGMENT] = and_(human.is_(None), ~row.auto_accepted)
        return [
            (reasons[skip], literal_column(str(slot))) for slot, skip in _SKIPS.items() if skip in reasons
        ]


def count_groups(connection: Connection, sampling: Sampling) -> int:
    """Count the groups that a calibration would list."""
    keys = *pairs.c["source", "group"], *_slice_keys(connection, sampling.breakdown)
    query = select(*keys).where(*matching(sampling.wanted), case(*sampling.skips()).is_(None)).distinct()
    rows = connection.execute(query).all()
    slices = {row[2:] for row in rows} if any(sampling.breakdown) else ()
    return len({row[:1] for row in rows}) + len({row[:2] for row in rows}) + len(slices)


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


def _sum_alike(connection: Connection, sampling: Sampling, bins: Bins) -> CTE:
    """Sum the pairs that are alike. A row's least `confidence` and `judged_at` show why all would be skipped."""
    named = [
        *pairs.c["source", "group", *LABEL_FIELDS, "auto_accepted", "resolution"],
        *_slice_keys(connection, sampling.breakdown),
        bin_index(connection, pairs.c.confidence, bins.edges).label("bin"),
    ]
    if window := sampling.settings.window:
        named.append(pairs.c.judged_at.between(*window).label("in_window"))
    rows = select(*named, *pairs.c["judged_at", "confidence"]).where(*matching(sampling.wanted))
    *keys, judged_at, confidence = rows.subquery().c
    scaled = _round(connection, confidence * float(SCALE))
    totals = select(
        *keys,
        func.count().label("samples"),
        func.sum(cast(scaled, Integer)).label("total"),
        # Squaring a tiny confidence itself would underflow, which PostgreSQL takes for an error.
        func.sum(cast(_round(connection, confidence * scaled), Integer)).label("squares"),
        func.min(judged_at).label("judged_at"),
        func.max(judged_at).label("last_judged_at"),
        func.min(confidence).label("confidence"),
        func.max(confidence).label("highest"),
    )
    return totals.group_by(*keys).cte("alike")


def sum_confidences(
    connection: Connection, sampling: Sampling, bins: Bins
) -> tuple[list[PairCell], list[LabelCell]]:
    """Return the sums of each bin, and the counts of the labels' words. The table is read once for both."""
    sums = _sum_alike(connection, sampling, bins).c
    alike = select(*sums, case(*sampling.skips(sums), else_=sums.bin).label("slot")).subquery().c
    engine, human, outcome = (unless_empty(alike[name]) for name in LABEL_FIELDS)
    truth = outcome if sampling.label is Label.OUTCOME else human
    of_bins = [
        *alike["group", "name", "period", "slot"],
        (human == engine).label("agreed"),
        (truth == engine).label("upheld"),
    ]
    of_words = list(alike[LABEL_FIELDS])
    with_outcome = case((outcome.is_not(None), alike.samples)).label("with_outcome")
    figures = [
        *(
            cast(func.sum(each), BigInteger).label(each.name)
            for each in (*alike["samples", "total", "squares"], with_outcome)
        ),
        *(func.min(each).label(each.name) for each in alike["judged_at", "confidence"]),
        *(func.max(each).label(each.name) for each in alike["last_judged_at", "highest"]),
    ]
    # SQLite has no GROUPING SETS.
    by_bin = select(alike.source, *of_bins, *(null().label(name) for name in LABEL_FIELDS), *figures)
    by_words = select(alike.source, *(null() for _ in of_bins), *of_words, *figures)
    both = by_bin.group_by(alike.source, *of_bins).union_all(by_words.group_by(alike.source, *of_words))
    with planned_for_counting(connection):
        found = connection.execute(select(both.subquery())).all()
    return [_to_cell(row) for row in found if row.slot is not None], [
        _to_words(row) for row in found if row.slot is None
    ]


def _to_words(row: Row[*tuple[Any, ...]]) -> LabelCell:
    engine, human, outcome = (getattr(row, name) or "" for name in LABEL_FIELDS)
    return LabelCell(row.source, engine, human, outcome, row.samples, row.confidence, row.highest)


def _to_cell(row: Row[*tuple[Any, ...]]) -> PairCell:
    # A kept pair with nothing to compare is an automatic accept that no person overruled.
    correct = row.upheld is not False
    return PairCell(
        source=row.source,
        group=row.group,
        name=as_name(row.name),
        period=row.period,
        place=_SKIPS.get(row.slot, row.slot),
        agreed=row.agreed,
        with_outcome=row.with_outcome or 0,
        sums=Sums.of_alike(row.samples, confidence=row.total or 0, squares=row.squares or 0, correct=correct),
        first_judged_at=row.judged_at,
        last_judged_at=row.last_judged_at,
    )


def _round(connection: Connection, number: ColumnElement[float]) -> ColumnElement[Any]:
    """Round halves up. SQLite may have no `floor`, but its cast truncates."""
    return func.floor(number + 0.5) if on_postgresql(connection) else cast(number + 0.5, Integer)
