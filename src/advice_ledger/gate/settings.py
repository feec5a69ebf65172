"""The bars that a gate's checks must clear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from advice_ledger.errors import InvalidTypeError
from advice_ledger.gate.evidence import check_scores
from advice_ledger.results import Result
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_number, check_share, set_fields

SHARED_SETTINGS = ("audit_rate", "hold_reason", "audit_in_doubt", "unwatched_days", "hold_unwatched")


@dataclass(frozen=True, kw_only=True, slots=True)
class GateSettings(Result):
    """The defaults promise no error rate; `learn_settings` finds settings that do.

    `calibration_scores` are by action, and take the place of those that come with the evidence.
    With a `hold_reason`, every proposal is held for that reason, whatever the checks say.

    With `audit_in_doubt`, half of the acts are audited while recent audits look bad. A certificate is unwatched
    once an audit has waited for `unwatched_days`, and with `hold_unwatched` it then holds everything.
    """

    min_strength: float = 1.05
    knife_edge_scale: float = 1.0
    alpha: float = 0.10
    min_support: float = 0.5
    require_calibration: bool = False
    audit_rate: float = 0.05
    hold_reason: str | None = None
    calibration_scores: Mapping[str, Sequence[float]] = field(default_factory=dict, hash=False, repr=False)
    audit_in_doubt: bool = True
    unwatched_days: float = 7.0
    hold_unwatched: bool = False

    def __post_init__(self) -> None:
        set_fields(
            self,
            min_strength=check_number(self.min_strength, "min_strength", minimum=0),
            knife_edge_scale=check_number(self.knife_edge_scale, "knife_edge_scale", minimum=0),
            alpha=check_share(self.alpha, "alpha"),
            min_support=check_share(self.min_support, "min_support"),
            require_calibration=check_boolean(self.require_calibration, "require_calibration"),
            audit_rate=check_share(self.audit_rate, "audit_rate"),
            hold_reason=None if self.hold_reason is None else check_id(self.hold_reason, "hold_reason"),
            calibration_scores=_scores_by_action(self.calibration_scores),
            audit_in_doubt=check_boolean(self.audit_in_doubt, "audit_in_doubt"),
            unwatched_days=check_number(self.unwatched_days, "unwatched_days", minimum=0, maximum=3650),
            hold_unwatched=check_boolean(self.hold_unwatched, "hold_unwatched"),
        )


class GateSettingsDict(TypedDict, total=False):
    min_strength: float | None
    knife_edge_scale: float | None
    alpha: float | None
    min_support: float | None
    require_calibration: bool | None
    audit_rate: float | None
    hold_reason: str | None
    calibration_scores: Mapping[str, Sequence[float]] | None
    audit_in_doubt: bool | None
    unwatched_days: float | None
    hold_unwatched: bool | None


def shared_settings(settings: GateSettings) -> dict[str, Any]:
    """Return the settings that both kinds of policy have. No certificate rests on them."""
    return {name: getattr(settings, name) for name in SHARED_SETTINGS}


def _scores_by_action(given: object) -> dict[str, tuple[float, ...]]:
    if not isinstance(given, Mapping):
        raise InvalidTypeError(
            f"calibration_scores must map each action to its scores, not {show(given)}",
            field="calibration_scores",
        )
    return {check_id(action, "action"): check_scores(scores) for action, scores in given.items()}
