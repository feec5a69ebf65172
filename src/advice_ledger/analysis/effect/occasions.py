"""Occasions, from which every effect is estimated: a subject, its arm, an outcome, and what was known before.

They are held as columns, since there can be millions. An instant is microseconds from 1970.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy
from numpy.typing import NDArray

from advice_ledger.text import is_blank
from advice_ledger.values import canonical_json

Column = NDArray[Any]

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "?"})


def to_ticks(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta.resolution


def to_instant(ticks: int) -> datetime:
    return _EPOCH + int(ticks) * timedelta.resolution


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Each field is a column, a mapping of columns, or `None`."""

    def take(self, rows: Column) -> Self:
        """Return the rows at these positions, or those where a mask is true."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, **{each.name: _take(getattr(self, each.name), rows) for each in fields(self)})


def _take(column: Any, rows: Column) -> Any:
    if isinstance(column, Covariate):
        return Covariate(column.values[rows], column.words)
    if isinstance(column, Mapping):
        return {name: _take(each, rows) for name, each in column.items()}
    return None if column is None else column[rows]


class Covariate(NamedTuple):
    """Numbers, with NaN for a missing one, or else positions among `words`, where `None` is missing."""

    values: Column
    words: Sequence[str | None] | None = None

    @property
    def is_empty(self) -> bool:
        return self.words is None and bool(numpy.isnan(self.values).all())


@dataclass(frozen=True, kw_only=True, eq=False)
class Occasions(Table):
    """`treated` is adopted or, in a trial, advised. NaN in `before` or `recent` is not known.

    Occasions with one `subject` code are not independent. `readings` are how many outcomes a mean stands for,
    `adoptions` how many are paid for, and `logged` the share of a follow-up that the log covers; without them
    each is one. The `undecided` may have adopted it unlogged. `row` is for the caller to find one again.
    """

    treated: Column
    after: Column
    before: Column | None = None
    recent: Column | None = None
    subject: Column | None = None
    at: Column | None = None
    readings: Column | None = None
    readings_before: Column | None = None
    adoptions: Column | None = None
    undecided: Column | None = None
    logged: Column | None = None
    row: Column | None = None
    covariates: Mapping[str, Covariate] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.treated)

    @cached_property
    def subjects(self) -> int:
        return len(self) if self.subject is None else count_distinct(self.subject)

    def subjects_in(self, *, treated: bool) -> int:
        arm = self.treated == treated
        return int(arm.sum()) if self.subject is None else count_distinct(self.subject[arm])


def count_distinct(codes: Column) -> int:
    return int(numpy.count_nonzero(numpy.bincount(codes)))


def first_of_each(codes: Column) -> Column:
    """Return a mask of the rows where a code first appears."""
    mask = numpy.zeros(len(codes), dtype=bool)
    mask[numpy.unique(codes, return_index=True)[1]] = True
    return mask


def encode(values: Sequence[Hashable] | Column) -> tuple[Column, list[Any]]:
    """Return each value's position among the distinct values, and those in order, with `None` last."""
    cells = values.tolist() if isinstance(values, numpy.ndarray) else values
    found: set[Any] = set(cells)
    distinct = [*sorted((each for each in found if each is not None), key=str), *found & {None}]
    del found  # with a million ids, it is as large as all that follows
    places = {value: place for place, value in enumerate(distinct)}
    return numpy.fromiter(map(places.__getitem__, cells), numpy.int32, len(cells)), distinct


def split(labels: Sequence[str | None] | Column) -> Iterator[tuple[str | None, Column]]:
    """Yield each label with the positions of its rows, in order."""
    codes, names = encode(labels)
    ends = numpy.bincount(codes).cumsum()
    return zip(names, numpy.split(numpy.argsort(codes, kind="stable"), ends[:-1]), strict=False)


def as_label(value: object) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    return (None if is_blank(value) else value) if isinstance(value, str) else canonical_json(value)


def read_covariate(values: Sequence[Any] | Column) -> Covariate:
    """Take values as numbers if all that are there can be, even as text, which is how a CSV file leaves them."""
    if isinstance(values, numpy.ndarray) and values.dtype.kind in "biuf":
        return Covariate(numpy.where(numpy.isfinite(values), values, numpy.nan))
    codes, distinct = encode(values)
    words = [as_label(each) for each in distinct]
    try:
        return read_covariate(numpy.array([_as_number(word) for word in words], dtype=float)[codes])
    except ValueError:
        merged, words = encode(words)
        return Covariate(merged[codes], words)


def _as_number(word: str | None) -> float:
    return math.nan if word is None or word.strip().lower() in _NO_NUMBER else float(word)
