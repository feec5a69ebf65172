"""Calibration in SQL: which pairs count, their bins, and the same whole-number sums that Python makes."""

from collections.abc import Sequence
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

from advice_ledger.analysis.calibration.arithmetic import SCALE, Sums
from advice_ledger.analysis.calibration.bins import Bins, equal_count_ranks
from advice_ledger.analysis.calibration.pairs import Label, PairCell, Skip
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.pair_filters import PairFilter
from advice_ledger.store.pair_counts import matching
from advice_ledger.store.sql import on_postgresql
from advice_ledger.store.tables.records import pairs

# A pair's slot is the index of its bin, or a negative number for the reason to skip it.
_SKIPS = {-number: skip for number, skip in enumerate(Skip, start=1)}

# Empty text is a missing judgment, and comparing with a missing one gives null.
_ENGINE, _HUMAN, _OUTCOME = (
    func.nullif(column, literal_column("''"))
    for column in (pairs.c.engine_judgment, pairs.c.human_judgment, pairs.c.later_outcome)
)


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
