"""What a check means and costs, and how sure an answer about it must be."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any, Literal, TypedDict

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM, check_min_per_arm
from advice_ledger.analysis.evidence import DEFAULT_ALPHA, check_alpha
from advice_ledger.errors import InvalidValueError
from advice_ledger.options import check_fields, check_given, option, options_of
from advice_ledger.results import Caveat
from advice_ledger.text import listed, show
from advice_ledger.values import check_integer, check_number

COSTS = ("cost_per_unit", "cost_per_adoption")
# Each can turn an answer round. While one stands, nobody is told to stop or keep anything.
_GRAVE_WARNINGS = (
    "arms_differ_beforehand",
    "codes_among_values",
    "direction_assumed",
    "gaps_could_explain_it",
    "ids_spelt_another_way",
    "totals_disagree",
    "trials_disagree",
    "values_in_another_currency",
    "values_not_converted",
)
_check_cost = partial(check_number, minimum=0, maximum=1e15)
_check_days = partial(check_integer, minimum=1, maximum=36_500)


class Measure(StrEnum):
    BAD_RATE = "bad_rate"
    VALUE = "value"
    EVENTS = "events"
    TOTAL = "total"


MeasureLike = Measure | Literal["bad_rate", "value", "events", "total"]


@dataclass(frozen=True, kw_only=True, slots=True)
class CheckMeaning:
    """The options that can be stored for a check."""

    measure: Measure = option(
        Measure.BAD_RATE,
        "Measure",
        "The share of bad readings, their mean value, a count of events or a total.",
    )
    higher_is_better: bool | None = option(
        None, "Higher is better", "Whether a rise in the measure is good.", opposite="lower-is-better"
    )
    follow_up_days: int | None = option(
        None, "Days of follow-up", "Judge every decision on this many days after it.", check=_check_days
    )
    decide_days: int | None = option(
        None,
        "Days to decide",
        "Advice that is not adopted within this many days counts as dismissed.",
        check=partial(_check_days, minimum=0),
    )
    adjust_for: tuple[str, ...] = option(
        (), "Allow for", "What was known beforehand, as keys of the advice's metadata.", metavar="KEY"
    )
    title: str | None = option(None, "Title", "What to call the advice.")
    unit: str | None = option(None, "Unit", "What is counted or measured, such as failures.", metavar="WORD")
    currency: str | None = option(None, "Currency", "What the costs are in, such as USD.", metavar="CODE")
    cost_per_unit: float | None = option(
        None, "Cost of one unit", "What one event, bad reading or unit of value is worth.", check=_check_cost
    )
    cost_per_adoption: float | None = option(
        None, "Cost of one adoption", "What it costs to adopt the advice once.", check=_check_cost
    )
    accept_warnings: tuple[str, ...] = option(
        (),
        "Accepted warnings",
        "A warning that you looked into, and found no mistake behind.",
        metavar="CODE",
    )

    def __post_init__(self) -> None:
        check_fields(self)
        for code in sorted({*self.accept_warnings} - {*_GRAVE_WARNINGS}):
            message = f"accept_warnings takes {listed(_GRAVE_WARNINGS, 'or')}, not {show(code)}"
            raise InvalidValueError(message, field="accept_warnings")
        if self.cost_per_adoption is not None and self.cost_per_unit is None:
            message = "cost_per_adoption needs cost_per_unit too, the cost of what the advice avoids"
            raise InvalidValueError(message, field="cost_per_unit")


class EffectOptions(TypedDict, total=False):
    """What a check means and costs. Each one that is given overrides the stored one, for that call."""

    measure: MeasureLike | None
    higher_is_better: bool | None
    follow_up_days: int | None
    decide_days: int | None
    adjust_for: Sequence[str] | None
    title: str | None
    unit: str | None
    currency: str | None
    cost_per_unit: float | None
    cost_per_adoption: float | None
    accept_warnings: Sequence[str] | None


@dataclass(frozen=True, kw_only=True, slots=True)
class EffectSettings(CheckMeaning):
    """What a check means, and the limits of a finding."""

    min_per_arm: int = option(
        DEFAULT_MIN_PER_ARM,
        "Subjects in each arm",
        "Subjects needed in each arm.",
        check=lambda value, _name: check_min_per_arm(value),
    )
    alpha: float = option(
        DEFAULT_ALPHA,
        "Error rate",
        "The interval's error rate.",
        check=lambda value, _name: check_alpha(value),
    )


@dataclass(frozen=True, kw_only=True, slots=True)
class ForWhom:
    by: str | None = option(
        None, "Group by", "Answer for each source, or each value of a metadata key.", metavar="source|KEY"
    )


def needs_values(settings: CheckMeaning) -> bool:
    return settings.measure in (Measure.VALUE, Measure.TOTAL)


def grave_among(warnings: Iterable[Caveat], settings: CheckMeaning) -> list[Caveat]:
    return [
        each
        for each in warnings
        if each.code in _GRAVE_WARNINGS and each.code not in settings.accept_warnings
    ]


def accepted_by_all(checks: Iterable[CheckMeaning]) -> tuple[str, ...]:
    return tuple(sorted(set.intersection(*({*each.accept_warnings} for each in checks))))


def check_options(options: Mapping[str, object], **limits: object) -> dict[str, Any]:
    """Check the options of one call, and return those that it gave."""
    return check_given(EffectSettings, {**options, **limits}, "the effect")


class Meanings:
    """Each check's settings: those `given` to one call, over the check's own, over the `common` ones.

    The stored mappings may hold grade settings too.
    """

    def __init__(
        self,
        common: Mapping[str, Any],
        by_check: Mapping[str, Mapping[str, Any]],
        given: Mapping[str, Any],
    ) -> None:
        self._common, self._given = meaning_in(common), given
        self._by_check = {key: own for key, each in by_check.items() if (own := meaning_in(each))}
        if not any("cost_per_unit" in each for each in self._by_check.values()):
            self.for_check(None)  # a lone cost is refused even where there is nothing to answer

    def for_check(self, check_key: str | None) -> EffectSettings:
        own = self._by_check.get(check_key or "", {})
        try:
            return EffectSettings(**_lay(_lay(self._common, own), self._given))
        except InvalidValueError as error:
            if check_key is None:
                raise
            raise InvalidValueError(f"for the check {show(check_key)}, {error}", field=error.field) from None

    def for_checks(self, check_keys: Iterable[str]) -> EffectSettings | None:
        """Return the settings for a group that spans checks, or `None` if they are not measured alike.

        Checks that only cost differently are pooled with no money.
        """
        found = {key: self.for_check(key) for key in sorted(set(check_keys))}
        if len(found) <= 1:
            return next(iter(found.values())) if found else self.for_check(None)
        priced = {each.currency: key for key, each in found.items() if each.currency and each.cost_per_unit}
        if len({each.casefold() for each in priced}) > 1:
            costs = listed(f"{show(key)} in {show(currency)}" for currency, key in priced.items())
            raise InvalidValueError(
                f"a group has costs in two currencies: {costs}; nothing is converted, so group by check, "
                "or give every cost in one currency",
                field="currency",
            )
        accepted = accepted_by_all(found.values())
        pooled = {
            replace(each, title=self._given.get("title"), accept_warnings=accepted) for each in found.values()
        }
        if len(pooled) > 1:
            pooled = {
                replace(each, currency=None, cost_per_unit=None, cost_per_adoption=None) for each in pooled
            }
        if len(pooled) > 1 and all(each.measure is Measure.BAD_RATE for each in pooled):
            pooled = {replace(each, unit=None) for each in pooled}
        return pooled.pop() if len(pooled) == 1 else None

    def currencies(self) -> list[str]:
        """Return the currencies that the stored costs are in."""
        layers = (_lay(self._common, own) for own in ({}, *self._by_check.values()))
        return sorted({each["currency"] for each in layers if {"currency", "cost_per_unit"} <= each.keys()})


def meaning_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in options_of(CheckMeaning)}


def check_one_currency(beneath: Mapping[str, Any], over: Mapping[str, Any]) -> None:
    """Refuse to read a cost that was given in one currency as if it were in another."""
    old, new = beneath.get("currency"), over.get("currency")
    kept = [name for name in COSTS if name in beneath and name not in over]
    if old and new and old.casefold() != new.casefold() and kept:
        raise InvalidValueError(
            f"the costs would be in two currencies: {listed(kept)} {'is' if len(kept) == 1 else 'are'} stored "
            f"in {show(old)}, not {show(new)}; nothing is converted, so give every cost in one currency",
            field="currency",
        )


def _lay(beneath: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    check_one_currency(beneath, over)
    return {**beneath, **over}
