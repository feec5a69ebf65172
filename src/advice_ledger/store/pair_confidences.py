"""Calibration in SQL: which pairs count, their bins, and the same whole-number sums that Python makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    or_,
    select,
)

from advice_ledger.analysis.calibration.arithmetic import SCALE, Sums
from advice_ledger.analysis.calibration.bins import Bins
from advice_ledger.analysis.calibration.pairs import Label, PairCell, Skip
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.pair_filters import PairFilter
from advice_ledger.store.pair_counts import matching
from advice_ledger.store.sql import on_postgresql
from advice_ledger.store.tables.records import pairs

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

    def skip(self) -> ColumnElement[str | None]:
        """Return the first reason to skip a pair, or null for one that counts."""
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
        return case(*((reasons[reason], reason.value) for reason in Skip if reason in reasons))

    def correct(self) -> ColumnElement[int]:
        # An automatic accept that no person overruled stands as upheld.
        truth = _OUTCOME if self.label is Label.OUTCOME else _HUMAN
        return case((pairs.c.engine_judgment != truth, literal_column("0")), else_=literal_column("1"))

    def kept(self) -> list[ColumnElement[bool]]:
        return [*matching(self.wanted), self.skip().is_(None)]


def count_samples(connection: Connection, sampling: Sampling) -> int:
    return connection.scalar(select(func.count()).select_from(pairs).where(*sampling.kept())) or 0


def load_confidences_at(connection: Connection, sampling: Sampling, ranks: Sequence[int]) -> Sequence[float]:
    """Return the samples' confidences at these places in rising order, counting from 0."""
    rank = func.row_number().over(order_by=pairs.c.confidence) - 1
    ranked = select(pairs.c.confidence, rank.label("rank")).where(*sampling.kept()).subquery()
    return connection.scalars(select(ranked.c.confidence).where(ranked.c.rank.in_(ranks))).all()


def sum_confidences(connection: Connection, sampling: Sampling, bins: Bins) -> list[PairCell]:
    confidence = pairs.c.confidence
    each = (
        select(
            pairs.c.source,
            pairs.c.group,
            sampling.skip().label("skip"),
            _bin_index(connection, bins.edges).label("bin_index"),
            (_ENGINE == _HUMAN).label("agreed"),
            _OUTCOME.label("outcome"),
            sampling.correct().label("correct"),
            confidence,
            pairs.c.judged_at,
        )
        .where(*matching(sampling.wanted))
        .subquery()
    )
    keys = each.c.source, each.c.group, each.c.skip, each.c.bin_index, each.c.agreed
    error = each.c.confidence - each.c.correct
    query = select(
        *keys,
        func.count(each.c.outcome),
        func.min(each.c.judged_at),
        func.max(each.c.judged_at),
        func.count(),
        func.sum(each.c.correct),
        func.sum(_scaled(connection, each.c.confidence)),
        func.sum(_scaled(connection, error * error)),
    ).group_by(*keys)
    return [_to_cell(*row) for row in connection.execute(query).all()]


def _to_cell(*row: Any) -> PairCell:
    source, group, skip, bin_index, agreed, with_outcome, first, last, *totals = row
    sums = Sums(*(int(total or 0) for total in totals))
    return PairCell(source, group, skip and Skip(skip), bin_index, agreed, with_outcome, sums, first, last)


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


def _scaled(connection: Connection, share: ColumnElement[float]) -> ColumnElement[int]:
    # SQLite's cast truncates, as Python's does, and PostgreSQL's rounds.
    half_up = share * float(SCALE) + 0.5
    return cast(func.floor(half_up) if on_postgresql(connection) else half_up, BigInteger)
