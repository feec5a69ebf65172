"""What the gate answers, and how it explains itself."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from advice_ledger.gate.checks import Check, check_evidence
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.settings import GateSettings
from advice_ledger.results import Result, to_plain
from advice_ledger.text import printable, show
from advice_ledger.values import INTERNAL


class Outcome(StrEnum):
    ACT = "act"
    HOLD = "hold"


OutcomeLike = Outcome | Literal["act", "hold"]


class Cause(StrEnum):
    """Why a ruling came out as it did, as a word that programs can rely on."""

    CHECKS_PASSED = "checks_passed"
    CHECKS_FAILED = "checks_failed"
    NOT_HANDLED = "not_handled"
    NOTHING_PROPOSED = "nothing_proposed"
    HOLDING_EVERYTHING = "holding_everything"
    NOT_CERTIFIED = "not_certified"
    OUTSIDE_CERTIFICATE = "outside_certificate"


class EntityState(str):
    """A state's name, which remembers its chart: `s1` means something else once a policy is edited."""

    fingerprint: str

    def __new__(cls, name: str, fingerprint: str) -> Self:
        state = super().__new__(cls, name)
        state.fingerprint = fingerprint
        return state

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (str(self), self.fingerprint)


class Step(NamedTuple):
    """All of a ruling that the evidence has no part in."""

    event: str
    before: EntityState
    after: EntityState
    handled: bool
    action: str | None
    chart_checks: tuple[Check, ...]
    settings: GateSettings


_JSON_FIELDS = (
    "outcome",
    "cause",
    "event",
    "proposed_action",
    "state_before",
    "state_after",
    "fingerprint",
    "failed",
    "checks",
    "reason",
    "explanation",
)


@dataclass(frozen=True, repr=False)
class Ruling(Result):
    """Act or hold. Its words are put together when first read, since most callers only want `outcome`."""

    outcome: Outcome
    evidence: Evidence
    _step: Step = field(hash=False, metadata=INTERNAL)

    @property
    def event(self) -> str:
        return self._step.event

    @property
    def proposed_action(self) -> str | None:
        """The action that is taken, or that would have been."""
        return self._step.action

    @property
    def state_before(self) -> EntityState:
        return self._step.before

    @property
    def state_after(self) -> EntityState:
        return self._step.after

    @property
    def fingerprint(self) -> str:
        return self._step.after.fingerprint

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        step = self._step
        return step.chart_checks + check_evidence(self.evidence, step.settings, step.action)

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the checks that failed."""
        return tuple(check.name for check in self.checks if not check.passed)

    @property
    def cause(self) -> Cause:
        if self.outcome is Outcome.ACT:
            return Cause.CHECKS_PASSED
        if not self._step.handled:
            return Cause.NOT_HANDLED
        if self.proposed_action is None:
            return Cause.NOTHING_PROPOSED
        return Cause.HOLDING_EVERYTHING if self._step.settings.hold_reason else Cause.CHECKS_FAILED

    @property
    def reason(self) -> str:
        """The failed checks' summaries, after any other cause of a hold. It is empty for an act."""
        return "; ".join([*self._other_causes(), *(check.summary for check in self._objections())])

    @property
    def explanation(self) -> str:
        """A paragraph for someone who knows neither the policy nor the statistics."""
        action = show(self.proposed_action)
        if self.outcome is Outcome.ACT:
            return f"The gate allows {action}, because all six checks passed.{self._unmeasured()}"
        opening = (
            f"The gate held {action} for a person to decide."
            if self.proposed_action
            else "The gate did nothing."
        )
        causes = (f"{cause[0].upper()}{cause[1:].rstrip('.')}." for cause in self._other_causes())
        answers = (f"{check.question} No: {check.summary}." for check in self._objections())
        return " ".join([opening, *causes, *answers])

    def describe(self) -> str:
        return self.explanation

    def to_dict(self) -> dict[str, Any]:
        plain = {name: to_plain(getattr(self, name)) for name in _JSON_FIELDS}
        return plain | {"state_before": str(self.state_before), "state_after": str(self.state_after)}

    def __repr__(self) -> str:
        return f"<Ruling: {self.outcome} {self.proposed_action!r} on {self.event!r}, {self.cause}>"

    def _other_causes(self) -> list[str]:
        match self.cause:
            case Cause.NOT_HANDLED:
                return [f"the event {show(self.event)} is not handled in state {show(self.state_before)}"]
            case Cause.NOTHING_PROPOSED:
                return [f"the policy proposes nothing in state {show(self.state_after)}"]
            case Cause.HOLDING_EVERYTHING:
                return [f"every action is being held: {printable(self._step.settings.hold_reason or '')}"]
        return []

    def _objections(self) -> list[Check]:
        # With no action proposed, the evidence stood in the way of nothing.
        checks = self.checks if self.proposed_action else self._step.chart_checks
        return [check for check in checks if not check.passed]

    def _unmeasured(self) -> str:
        names = [check.name for check in self.checks if "not measured" in check.summary]
        return f" Not measured, and so passed by default: {' and '.join(names)}." if names else ""
