"""Charts: the states that an entity moves through, and the events that move it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import show, suggest
from advice_ledger.values import (
    canonical_json,
    check_boolean,
    check_id,
    check_integer,
    check_items,
    convert,
    set_fields,
)

MAX_STATES = 4096
MAX_ARROWS = 1_000_000


@dataclass(frozen=True, kw_only=True, slots=True)
class ChartState(Result):
    """A state, and the action that is proposed on arriving at it.

    In an `environment` state the world picks the next event; in any other the service does.
    `rival_actions` are what merged branches of a policy propose here besides `action`.
    """

    name: str
    action: str | None = None
    priority: int = 0
    environment: bool = False
    rival_actions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        rivals = {check_id(each, "action") for each in check_items(self.rival_actions, "rival_actions")}
        if rivals and self.action is None:
            raise InvalidValueError("a state with rival_actions needs an action", field="action")
        set_fields(
            self,
            name=check_id(self.name, "name"),
            action=None if self.action is None else check_id(self.action, "action"),
            priority=check_integer(self.priority, "priority", maximum=2**31 - 1),
            environment=check_boolean(self.environment, "environment"),
            rival_actions=tuple(sorted(rivals - {self.action})),
        )


class Arrow(NamedTuple):
    source: str
    event: str
    target: str


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Chart(Result):
    """A workflow. States are `ChartState`s or mappings, and arrows are (source, event, target).

    It starts in its first state, unless `start` names another.
    """

    states: tuple[ChartState, ...]
    arrows: tuple[Arrow, ...]
    start: str = ""  # the default only makes it optional in a mapping
    fingerprint: str = field(init=False)

    def __init__(
        self,
        *,
        states: Iterable[ChartState | Mapping[str, Any]],
        arrows: Iterable[Iterable[str] | Mapping[str, str]],
        start: str | None = None,
    ) -> None:
        set_fields(
            self,
            states=tuple(convert(ChartState, each, "a state") for each in check_items(states, "states")),
            arrows=tuple(map(_to_arrow, check_items(arrows, "arrows"))),
        )
        check_size(states=len(self.states), arrows=len(self.arrows))
        set_fields(self, start=self.states[0].name if start is None else check_id(start, "start"))
        self._check_names()
        set_fields(self, fingerprint=hashlib.sha256(self._canonical_form().encode()).hexdigest())

    def to_dict(self) -> dict[str, Any]:
        """Return the mapping that builds this chart again."""
        states = [state.to_dict() for state in self.states]
        return {"start": self.start, "states": states, "arrows": [list(arrow) for arrow in self.arrows]}

    def _check_names(self) -> None:
        names: set[str] = set()
        for state in self.states:
            if state.name in names:
                raise InvalidValueError(f"the chart has two states named {show(state.name)}", field="states")
            names.add(state.name)
        used = {
            self.start,
            *(arrow.source for arrow in self.arrows),
            *(arrow.target for arrow in self.arrows),
        }
        if missing := used - names:
            unknown = min(missing)
            raise InvalidValueError(f"the chart has no state {show(unknown)}{suggest(unknown, names)}")
        for event in {arrow.event for arrow in self.arrows}:
            check_id(event, "event")

    def _canonical_form(self) -> str:
        # Saved states carry this form's hash, so it must never change. The sort of arrows is stable,
        # because of two arrows on one event it is the first that is taken.
        states = sorted(
            (each.name, each.action, each.rival_actions, each.priority, each.environment)
            for each in self.states
        )
        arrows = sorted(self.arrows, key=itemgetter(0, 1))
        return canonical_json({"start": self.start, "states": states, "arrows": arrows})


def check_size(*, states: int, arrows: int) -> None:
    if states == 0:
        raise InvalidValueError("a chart needs at least one state", field="states")
    if states > MAX_STATES:
        raise InvalidValueError(f"the policy has more than {MAX_STATES:,} states, which is the limit")
    if arrows > MAX_ARROWS:
        raise InvalidValueError(f"the policy has more than {MAX_ARROWS:,} arrows, which is the limit")


def _to_arrow(given: object) -> Arrow:
    match given:
        case Arrow():  # only the compiler and other charts make these
            return given
        case [str(source), str(event), str(target)]:
            return Arrow(source, event, target)
        case {"source": str(source), "event": str(event), "target": str(target), **others} if not others:
            return Arrow(source, event, target)
    raise InvalidTypeError(
        f"an arrow must be a source, an event and a target, all text, not {show(given)}", field="arrows"
    )
