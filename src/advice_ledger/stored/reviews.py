"""What reviewers did, and the rules that they work under."""

from dataclasses import dataclass
from typing import Literal

from advice_ledger.results import Result


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewRules(Result):
    """How the pairs of a sample, of a group or of the ledger are reviewed. `None` is left to the next of those.

    A gate policy's pairs are the group of its name.
    """

    scope: Literal["sample", "group", "ledger"]
    name: str | None
    words: tuple[str, ...] | None = None
    blind: bool | None = None
    second_opinions: float | None = None
    skip_with_outcome: bool | None = None
