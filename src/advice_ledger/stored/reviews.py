"""What reviewers did, and the rules that they work under."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal

from advice_ledger.records import Kind
from advice_ledger.results import Caveat, Result
from advice_ledger.values import INTERNAL


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewRules(Result):
    """How the pairs of a sample, of a group or of the ledger are reviewed. `None` is left to the next of those.

    A gate policy's pairs are the group of its name. Only the result of `configure` has `warnings`.
    """

    scope: Literal["sample", "group", "ledger"]
    name: str | None
    words: tuple[str, ...] | None = None
    blind: bool | None = None
    second_opinions: float | None = None
    skip_with_outcome: bool | None = None
    warnings: tuple[Caveat, ...] = field(default=(), compare=False)


class ItemKind(StrEnum):
    """In the queue's order: a held action is more urgent than advice."""

    PAIR = "pair"
    RECOMMENDATION = "recommendation"

    @property
    def records(self) -> Kind:
        return Kind(f"{self}s")


ItemKindLike = ItemKind | Literal["pair", "recommendation"]


class Action(StrEnum):
    ADOPT = "adopt"
    DISMISS = "dismiss"
    AFFIRM = "affirm"
    OVERRIDE = "override"
    COULD_NOT_CONFIRM = "could_not_confirm"
    OUTCOME = "outcome"
    NOTE = "note"
    UNDO = "undo"
    JUDGE = "judge"


ActionLike = (
    Action
    | Literal[
        "adopt", "dismiss", "affirm", "override", "could_not_confirm", "outcome", "note", "undo", "judge"
    ]
)


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewEvent(Result):
    """One review. `revision` is the item's as the reviewer read it, and `value` a judgment or an outcome.

    `blind` says that the engine's call was hidden. A call that you may not see yet is a `judge` with no value.
    """

    id: str
    kind: ItemKind
    item_id: str
    revision: int
    action: Action
    value: str | None
    note: str | None
    undoes: str | None
    undone: bool
    recorded_at: datetime
    recorded_by: str | None
    blind: bool = False
    pair_revision: int | None = field(default=None, repr=False, metadata=INTERNAL)
