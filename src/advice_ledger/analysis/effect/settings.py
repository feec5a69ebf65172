"""What an effect is measured in, how sure it must be, and what things cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypedDict

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM, check_min_per_arm
from advice_ledger.analysis.evidence import DEFAULT_ALPHA, check_alpha
from advice_ledger.errors import InvalidValueError
from advice_ledger.values import check_boolean, check_number, check_word, convert, set_fields

_LARGEST_COST = 1e15


class Measure(StrEnum):
    BAD_RATE = "bad_rate"
    VALUE = "value"


MeasureLike = Measure | Literal["bad_rate", "value"]


class EffectOptions(TypedDict, total=False):
    """`cost_per_unit` is the cost of one bad reading or, for values, of one unit in one reading."""

    measure: MeasureLike | None
    higher_is_better: bool | None
    cost_per_unit: float | None
    cost_per_adoption: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class EffectSettings:
    """`EffectOptions` and the limits of a finding, checked."""

    measure: Measure = Measure.BAD_RATE
    higher_is_better: bool = False
    min_per_arm: int = DEFAULT_MIN_PER_ARM
    alpha: float = DEFAULT_ALPHA
    cost_per_unit: float | None = None
    cost_per_adoption: float | None = None

    def __post_init__(self) -> None:
        set_fields(
            self,
            measure=check_word(self.measure, "measure", Measure),
            higher_is_better=check_boolean(self.higher_is_better, "higher_is_better"),
            min_per_arm=check_min_per_arm(self.min_per_arm),
            alpha=check_alpha(self.alpha),
        )
        for name in ("cost_per_unit", "cost_per_adoption"):
            if (cost := getattr(self, name)) is not None:
                set_fields(self, **{name: check_number(cost, name, minimum=0, maximum=_LARGEST_COST)})
        if self.cost_per_adoption is not None and self.cost_per_unit is None:
            message = "cost_per_adoption needs cost_per_unit too, the cost of what the advice avoids"
            raise InvalidValueError(message, field="cost_per_unit")


def check_options(options: Mapping[str, object], **limits: object) -> EffectSettings:
    return convert(EffectSettings, {**options, **limits}, "the effect")
