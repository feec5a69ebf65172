"""The floors that a divergence report must clear, and how pairs are grouped."""

from collections.abc import Callable
from dataclasses import dataclass

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.records import JudgmentPair
from advice_ledger.results import Result
from advice_ledger.text import listed, show
from advice_ledger.values import check_integer, check_share, set_fields

GROUP_FIELDS = ("group", "source", "engine_judgment", "human_judgment", "later_outcome", "id")
_METADATA = "metadata."


@dataclass(frozen=True, kw_only=True, slots=True)
class Thresholds(Result):
    """The settings that a result echoes."""

    min_comparable_pairs: int = 10
    min_divergent_count: int = 3
    min_divergent_rate: float = 0.05
    min_resolved_divergent: int = 3
    example_limit: int = 10


@dataclass(frozen=True, kw_only=True, slots=True)
class DivergenceSettings(Thresholds):
    """`group_by` is a text field's name, `metadata.KEY`, or a function of a `JudgmentPair`."""

    group_by: str | Callable[[JudgmentPair], str | None] = "group"

    def __post_init__(self) -> None:
        for name, default in Thresholds().to_dict().items():
            given = getattr(self, name)
            set_fields(self, **{name: default if given is None else _check_threshold(given, name)})
        set_fields(self, group_by=_check_group_by(self.group_by))

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{name: getattr(self, name) for name in Thresholds().to_dict()})

    def group_of(self, pair: JudgmentPair) -> str | None:
        if not isinstance(self.group_by, str):
            group = self.group_by(pair)
        elif self.group_by in GROUP_FIELDS:
            group = getattr(pair, self.group_by)
        else:
            group = pair.metadata.get(self.group_by.removeprefix(_METADATA))
        if group is not None and not isinstance(group, str):
            raise InvalidTypeError(f"group_by must give text or None, not {show(group)}", field="group_by")
        return group


def _check_threshold(value: object, name: str) -> float:
    if name == "min_divergent_rate":
        return check_share(value, name)
    return check_integer(value, name, minimum=0 if name == "example_limit" else 1)


def _check_group_by(value: object) -> object:
    if value is None:
        return "group"
    if callable(value) or (isinstance(value, str) and (value in GROUP_FIELDS or value.startswith(_METADATA))):
        return value
    allowed = listed(map(show, [*GROUP_FIELDS, f"{_METADATA}KEY"]), "or")
    raise InvalidValueError(f"group_by must be {allowed}, not {show(value)}", field="group_by")
