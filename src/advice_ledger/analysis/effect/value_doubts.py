"""Signs that values do not mean what they are taken to: codes for gaps, currencies, counts, or orders averaged."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from statistics import median

import numpy

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.covariates import differs_beyond_chance
from advice_ledger.analysis.effect.occasions import Column
from advice_ledger.results import Caveat
from advice_ledger.text import listed, show

NAMES_A_CURRENCY = re.compile(
    r"(?i)((?<!con)currency|(?<![a-z])ccy)([\W_]?(iso|code|cd|id|name|symbol|type|unit))*$"
)
_NAMES_A_CODE = re.compile(r"(?i)(iso|code|cd|id)$")
_NAMES_THE_FORMER = re.compile(r"(?i)orig|former|previous|source")
_CURRENCY_CODE = re.compile(r"[A-Z]{3}")
_NAMES_A_GAIN = re.compile(
    r"((?<![A-Za-z])|(?=[A-Z][a-z]))"
    r"(?i:order|purchase|sale|booking|conversion|click|sign[-_ ]?up|subscription|renewal|donation)[sS]?(?![a-z])"
)
_NINES = [10**digits - 1 for digits in range(1, 10)]
_CODES = numpy.array([*(-each for each in _NINES), *_NINES[2:]], dtype=float)
_FAR, _OTHER_SCALE, _MANY_MORE = 5, 3, 1.25  # times
_SEVERAL, _NOT_CONVERTED = "values_in_several_currencies", "values_not_converted"
# Values, by the column or key that names a currency, and then by that currency.
_ByCurrency = Mapping[str, Mapping[str, Sequence[float]]]


def _for_each_code() -> Column:
    return numpy.zeros(len(_CODES), dtype=int)


@dataclass(slots=True)
class Extremes:
    """How often each value that could be a code for a gap occurs, such as -999, and how many others are near it.

    Others are `as_large` if they have a fifth of its size, and `as_low` if they are below half of it.
    """

    codes: Column = field(default_factory=_for_each_code)
    as_large: Column = field(default_factory=_for_each_code)
    as_low: Column = field(default_factory=_for_each_code)
    has_others: bool = False

    def add(self, values: Column) -> "Extremes":
        ordered = numpy.sort(values[~numpy.isnan(values)])
        self.codes += ordered.searchsorted(_CODES, "right") - ordered.searchsorted(_CODES)
        others, reach = ordered[~numpy.isin(ordered, _CODES)], abs(_CODES) / _FAR
        self.as_large += others.searchsorted(-reach, "right") + len(others) - others.searchsorted(reach)
        self.as_low += others.searchsorted(_CODES / 2)
        self.has_others |= bool(others.any())
        return self

    def doubt(self) -> Iterator[Caveat]:
        """A few refunds or large orders hide no code. A single one is left to `driven_by_one_outcome`."""
        is_far = (self.has_others & (_FAR * self.as_large < self.codes)) | (
            (self.as_low < self.codes) & (-_NINES[1] > _CODES)
        )
        far = dict(zip(_CODES[is_far].tolist(), self.codes[is_far].tolist(), strict=True))
        if sum(far.values()) > 1:
            message = (
                f"{sum(far.values()):,} values are {listed((f'{each:.0f}' for each in sorted(far)), 'or')}, far "
                "from the usual ones, and count as they stand. If that means unknown, empty or retract them."
            )
            yield Caveat(code="codes_among_values", message=message)


def as_currency(key: str, name: object) -> str | None:
    """A number names a currency under such as `currency_id`, but not under `amount_in_local_currency`."""
    if name is not None and _NAMES_A_CODE.search(key):
        return str(name).strip().upper().removesuffix(".0")
    return name.strip().upper() if isinstance(name, str) and not any(map(str.isdigit, name)) else None


def by_currency(readings: Iterable[tuple[float | None, Mapping[str, object]]]) -> _ByCurrency:
    found = defaultdict[str, dict[str, list[float]]](dict)
    for value, metadata in readings:
        for key in filter(NAMES_A_CURRENCY.search, metadata):
            if value and (name := as_currency(key, metadata[key])):
                found[key].setdefault(name, []).append(value)
    return found


def doubt_the_currency(columns: _ByCurrency, stated: str | None) -> Iterator[Caveat]:
    """Such as `original_currency` counts only where it is alone. Of several doubts, the gravest is told."""
    keys = sorted(filterfalse(_NAMES_THE_FORMER.search, columns)) or sorted(columns)
    doubts = [each for key in keys for each in _doubt_a_column(key, columns[key], stated)]
    yield from sorted(doubts, key=lambda each: each.code == _SEVERAL)[:1]


def _doubt_a_column(key: str, values: Mapping[str, Sequence[float]], stated: str | None) -> Iterator[Caveat]:
    """Values under such as `original_currency` have been converted, if they are of one size."""
    if not values:
        return
    names, stated = listed(map(show, sorted(values)), "or", most=4), (stated or "").upper()
    if len(values) > 1:
        are_apart = _differ_in_size(values.values())
        message = (
            f"The rows give {show(key)} as {names}{', and their values differ greatly in size' * are_apart}. Values "
            "count as they stand, so if they are money, convert them first, and give each row that one currency."
        )
        is_converted = _NAMES_THE_FORMER.search(key) and not are_apart
        yield Caveat(code=_SEVERAL if is_converted else _NOT_CONVERTED, message=message)
    elif stated not in values and all(map(_CURRENCY_CODE.fullmatch, (stated, *values))):
        message = (
            f"The rows give {show(key)} as {names}, but the answer's currency is {show(stated)}. "
            "Nothing is converted, so correct the currency, or make the rate of exchange part of cost_per_unit "
            "and accept this warning."
        )
        yield Caveat(code="values_in_another_currency", message=message)


def currencies_in(columns: _ByCurrency) -> frozenset[str]:
    return frozenset(name for key in filterfalse(_NAMES_THE_FORMER.search, columns) for name in columns[key])


def doubt_the_pool(by_check: Iterable[frozenset[str]]) -> Iterator[Caveat]:
    """Say if checks that count together name different currencies."""
    if len(named := {each for each in by_check if each}) > 1:
        names = listed(map(show, sorted(frozenset.union(*named))), "or", most=4)
        message = (
            f"Its checks' rows are in different currencies: {names}. Nothing is converted, so group by check."
        )
        yield Caveat(code=_NOT_CONVERTED, message=message)


def _differ_in_size(currencies: Iterable[Sequence[float]]) -> bool:
    """One or two values say little of their currency's size, and matter only if they are far larger."""
    sizes = [(median(map(abs, each)), len(each) > 2) for each in currencies]
    least = min((size for size, is_sure in sizes if is_sure), default=math.inf)
    return any(size > least * (_OTHER_SCALE if is_sure else _OTHER_SCALE**2) for size, is_sure in sizes)


def doubt_the_count(values: Sequence[float | None]) -> Iterator[Caveat]:
    """Say if rows that each count as one event seem to hold a number of events."""
    counts = [each for each in values if each is not None and each == int(each)]
    if counts and len(counts) == len(values) and min(counts) in (0, 1) and set(counts) != {1}:
        message = (
            "Each row counts as one event, though the rows have whole numbers as values. "
            "If those are numbers of events, set the measure to total."
        )
        yield Caveat(code="values_look_like_counts", message=message)


def doubt_the_direction(*names: str | None) -> Iterator[Caveat]:
    """Events are bad unless someone says otherwise, which turns the answer on orders upside down."""
    if found := _NAMES_A_GAIN.search(" ".join(filter(None, names))):
        message = (
            f"Fewer events were taken to be better, but {show(found[0])} sounds like a gain. "
            f"{prose.SAY_WHICH_WAY}"
        )
        yield Caveat(code="direction_assumed", message=message)


def doubt_the_mean(rows: Column, totals: Column, treated: Column, remedy: str) -> Iterator[Caveat]:
    """Advice that brings more but smaller orders lowers their mean, and raises their total."""
    if not differs_beyond_chance(rows, treated):
        return
    ours, theirs = (float(rows[arm].mean()) for arm in (treated, ~treated))
    if not 0 < _MANY_MORE * min(ours, theirs) < max(ours, theirs):
        return
    total, other = (float(totals[arm].mean()) for arm in (treated, ~treated))
    disagree = (total - other) * (total / ours - other / theirs) < 0
    message = (
        f"Subjects have {prose.amount(ours, 2)} rows each with the advice and {prose.amount(theirs, 2)} without, "
        f"so a mean of their rows can mislead{', and their totals point the other way' * disagree}. "
        f"If rows add up, as orders do, {remedy}."
    )
    yield Caveat(code="totals_disagree" if disagree else "row_counts_differ", message=message)
