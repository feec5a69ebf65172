"""The gate: a chart, its settings, and the pure decision to act or hold."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Self

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate.chart import Chart
from advice_ledger.gate.checks import check_chart, passes_checks
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.policy import compile_policy
from advice_ledger.gate.ruling import EntityState, Outcome, Ruling, Step
from advice_ledger.gate.settings import GateSettings, GateSettingsDict
from advice_ledger.text import show
from advice_ledger.values import check_id, convert, convert_settings

GateSettingsLike = GateSettings | GateSettingsDict | None

_ACT, _HOLD = Outcome.ACT, Outcome.HOLD


class Gate:
    """Lets a proposed action through only when six checks pass. It never picks another action."""

    def __init__(self, chart: Chart | Mapping[str, Any], settings: GateSettingsLike = None) -> None:
        self._chart = convert(Chart, chart, "chart")
        self._settings = convert_settings(GateSettings, settings)
        self._chart_checks = check_chart(self._chart)
        self._chart_passes = not self.faults
        self._states = {each.name: EntityState(each.name, self.fingerprint) for each in self._chart.states}
        self._actions = {each.name: each.action for each in self._chart.states}
        self._targets = {arrow[:2]: arrow.target for arrow in reversed(self._chart.arrows)}
        self._steps: dict[tuple[str, str], Step] = {}

    @classmethod
    def from_policy(cls, text: str, settings: GateSettingsLike = None) -> Self:
        """Build a gate from text such as `test(suspicious) ; act(block) | test(clean) ; act(approve)`."""
        return cls(compile_policy(text), settings)

    @property
    def chart(self) -> Chart:
        return self._chart

    @property
    def settings(self) -> GateSettings:
        return self._settings

    @property
    def fingerprint(self) -> str:
        return self._chart.fingerprint

    @property
    def start(self) -> EntityState:
        return self._states[self._chart.start]

    @property
    def faults(self) -> tuple[str, ...]:
        """What is wrong with the chart itself. While anything is, every action is held."""
        return tuple(check.summary for check in self._chart_checks if not check.passed)

    def with_settings(self, settings: GateSettingsLike) -> Self:
        """Return a gate on the same chart, without solving the chart again."""
        gate = copy(self)
        gate._settings, gate._steps = convert_settings(GateSettings, settings), {}
        return gate

    def restore(self, state: str, fingerprint: str) -> EntityState:
        """Return a saved state, provided that it was saved under this very chart."""
        if fingerprint != self.fingerprint:
            raise ConflictError(
                f"the state {show(state)} was saved under another version of the policy, where it may mean "
                "something else; reset the entity, or go back to that version",
                code="policy_version_mismatch",
            )
        if (known := self._states.get(check_id(state, "state"))) is None:
            raise InvalidValueError(f"the policy has no state {show(state)}", field="state")
        return known

    def proposes(self, state: str, event: str) -> str | None:
        """Return the action that `decide` would rule on, for gathering evidence of support for it."""
        return self._step(state, event).action

    def decide(self, state: str, event: str, evidence: Evidence | Mapping[str, Any]) -> Ruling:
        """Move from `state` on `event`, and rule on the action that is proposed there."""
        step = self._steps.get((state, event)) if type(state) is EntityState and type(event) is str else None
        if step is None or step.before is not state:
            step = self._step(state, event)
        if not isinstance(evidence, Evidence):
            evidence = convert(Evidence, evidence, "evidence")
        settings, action = self._settings, step.action
        acts = (
            action is not None
            and self._chart_passes
            and settings.hold_reason is None
            and passes_checks(evidence, settings, action)
        )
        return Ruling(_ACT if acts else _HOLD, evidence, step)

    def _step(self, state: str, event: str) -> Step:
        before = self.restore(
            state, state.fingerprint if isinstance(state, EntityState) else self.fingerprint
        )
        event = check_id(event, "event")
        target = self._targets.get((before, event))
        if target is None:  # not remembered, since callers can make up any number of events
            return Step(event, before, before, False, None, self._chart_checks, self._settings)
        after, action = self._states[target], self._actions[target]
        step = Step(event, before, after, True, action, self._chart_checks, self._settings)
        self._steps[before, event] = step
        return step


def build_gate(policy: str | Chart | Mapping[str, Any], settings: GateSettingsLike = None) -> Gate:
    return Gate.from_policy(policy, settings) if isinstance(policy, str) else Gate(policy, settings)
