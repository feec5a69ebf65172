"""The floors, thresholds and windows that a grade is made under."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import show
from advice_ledger.values import (
    check_boolean,
    check_integer,
    check_name,
    check_number,
    convert_settings,
    set_fields,
)


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class GradeSettings(Result):
    """Settings for one grade. `None` means the default."""

    min_baseline_observations: int = 3
    min_result_observations: int = 3
    min_exposed_result_observations: int = 3
    min_baseline_bad_observations: int = 1
    propose_threshold: int = 2
    refute_threshold: int = 2
    require_observed_basis: bool = False
    baseline_days: int | None = None
    result_days: int | None = None
    bad_above: float | None = None
    bad_below: float | None = None

    def __init__(
        self,
        *,
        min_baseline_observations: int | None = None,
        min_result_observations: int | None = None,
        min_exposed_result_observations: int | None = None,
        min_baseline_bad_observations: int | None = None,
        propose_threshold: int | None = None,
        refute_threshold: int | None = None,
        require_observed_basis: bool | None = None,
        baseline_days: int | None = None,
        result_days: int | None = None,
        bad_above: float | None = None,
        bad_below: float | None = None,
    ) -> None:
        self._set_count("min_baseline_observations", min_baseline_observations, default=3)
        self._set_count("min_result_observations", min_result_observations, default=3)
        self._set_count("min_exposed_result_observations", min_exposed_result_observations, default=3)
        self._set_count("min_baseline_bad_observations", min_baseline_bad_observations, default=1, minimum=0)
        self._set_count("propose_threshold", propose_threshold, default=2)
        self._set_count("refute_threshold", refute_threshold, default=self.propose_threshold)
        self._set_count("baseline_days", baseline_days, default=None)
        self._set_count("result_days", result_days, default=None)
        set_fields(
            self,
            require_observed_basis=require_observed_basis is not None
            and check_boolean(require_observed_basis, "require_observed_basis"),
            bad_above=None if bad_above is None else check_number(bad_above, "bad_above"),
            bad_below=None if bad_below is None else check_number(bad_below, "bad_below"),
        )
        if self.refute_threshold < self.propose_threshold:
            raise InvalidValueError(
                f"refute_threshold ({self.refute_threshold}) must be at least propose_threshold "
                f"({self.propose_threshold}): condemning advice must be no easier than proposing it",
                field="refute_threshold",
            )
        if self.bad_above is not None and self.bad_below is not None and self.bad_below > self.bad_above:
            raise InvalidValueError(
                f"bad_below ({self.bad_below}) is above bad_above ({self.bad_above}), "
                "so every reading would be bad",
                field="bad_below",
            )

    def _set_count(self, name: str, value: object, *, default: int | None, minimum: int = 1) -> None:
        set_fields(self, **{name: default if value is None else check_integer(value, name, minimum=minimum)})


class GradeSettingsDict(TypedDict, total=False):
    min_baseline_observations: int | None
    min_result_observations: int | None
    min_exposed_result_observations: int | None
    min_baseline_bad_observations: int | None
    propose_threshold: int | None
    refute_threshold: int | None
    require_observed_basis: bool | None
    baseline_days: int | None
    result_days: int | None
    bad_above: float | None
    bad_below: float | None


SettingsLike = GradeSettings | GradeSettingsDict | None


@dataclass(frozen=True, slots=True, init=False)
class GradePolicy:
    """Settings for a whole ledger: one set for most checks, and complete sets for named ones."""

    default: GradeSettings
    by_check: Mapping[str, GradeSettings]

    def __init__(
        self, default: SettingsLike = None, *, by_check: Mapping[str, SettingsLike] | None = None
    ) -> None:
        if not isinstance(by_check, Mapping | None):
            raise InvalidTypeError(f"by_check must be a mapping, not {show(by_check)}", field="by_check")
        set_fields(
            self,
            default=convert_settings(GradeSettings, default),
            by_check={
                check_name(check_key, "check_key"): convert_settings(GradeSettings, settings)
                for check_key, settings in (by_check or {}).items()
            },
        )

    def for_check(self, check_key: str) -> GradeSettings:
        return self.by_check.get(check_key, self.default)


PolicyLike = GradePolicy | SettingsLike


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredSettings(Result):
    """One version of the ledger's settings.

    `common` and `overrides` hold only what was set, including what each check means and costs. `default` and
    `by_check` are the complete grade settings that follow.
    """

    version: int
    common: Mapping[str, Any]
    overrides: Mapping[str, Mapping[str, Any]]
    default: GradeSettings
    by_check: Mapping[str, GradeSettings]
    recorded_at: datetime | None
    recorded_by: str | None


def to_policy(settings: PolicyLike) -> GradePolicy:
    return settings if isinstance(settings, GradePolicy) else GradePolicy(settings)


def grading_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what a check means and costs, on which no grade depends."""
    return {name: value for name, value in settings.items() if name in GradeSettings.__slots__}


def layered_policy(
    common: Mapping[str, Any],
    overrides: Mapping[str, Mapping[str, Any]],
    on_top: Mapping[str, Any] | None = None,
) -> GradePolicy:
    """Lay each check's overrides over the common settings, and `on_top` over both."""
    on_top, common = on_top or {}, grading_in(common)
    overrides = {check_key: own for check_key, each in overrides.items() if (own := grading_in(each))}
    default, by_check = convert_settings(GradeSettings, {**common, **on_top}), {}
    for check_key, own in overrides.items():
        try:
            by_check[check_key] = convert_settings(GradeSettings, {**common, **own, **on_top})
        except InvalidValueError as error:
            raise InvalidValueError(f"for the check {show(check_key)}, {error}", field=error.field) from None
    return GradePolicy(default, by_check=by_check)
