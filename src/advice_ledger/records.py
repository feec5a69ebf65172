"""The four records. Each is checked once, when it is made, and trusted afterwards.

They spell out `__init__` because they accept more (text for an instant or a word) than they hold. A field's
annotation says how it is checked, here and in an import.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from advice_ledger.fields import CheckedRecord, fields_of
from advice_ledger.instants import InstantLike
from advice_ledger.values import check_id, check_name, check_share, check_text


class Basis(StrEnum):
    OBSERVED = "observed"
    MODEL_PROPOSED = "model-proposed"


BasisLike = Basis | Literal["observed", "model-proposed"]


class Status(StrEnum):
    ADOPTED = "adopted"
    DISMISSED = "dismissed"


StatusLike = Status | Literal["adopted", "dismissed"]


class State(StrEnum):
    GOOD = "good"
    BAD = "bad"


StateLike = State | Literal["good", "bad"]


class Resolution(StrEnum):
    COULD_NOT_CONFIRM = "could_not_confirm"


ResolutionLike = Resolution | Literal["could_not_confirm"]


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Recommendation(CheckedRecord):
    """Advice about a subject. `check_key` names the readings that will show whether it worked."""

    id: Annotated[str, check_id]
    subject_id: Annotated[str, check_id]
    check_key: Annotated[str | None, check_name] = None
    proposed_at: datetime | None = None
    source: Annotated[str | None, check_name] = None
    confidence: Annotated[float | None, check_share] = None
    basis: Basis = Basis.OBSERVED
    text: Annotated[str | None, check_text] = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __init__(
        self,
        *,
        id: str,
        subject_id: str,
        check_key: str | None = None,
        proposed_at: InstantLike | None = None,
        source: str | None = None,
        confidence: float | None = None,
        basis: BasisLike | None = None,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._fill(locals())


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Decision(CheckedRecord):
    """Someone's choice to adopt or dismiss a recommendation."""

    recommendation_id: Annotated[str, check_id]
    status: Status
    decided_at: datetime
    id: Annotated[str | None, check_id] = None
    decided_by: Annotated[str | None, check_name] = None
    note: Annotated[str | None, check_text] = None

    def __init__(
        self,
        *,
        recommendation_id: str,
        status: StatusLike,
        decided_at: InstantLike,
        id: str | None = None,
        decided_by: str | None = None,
        note: str | None = None,
    ) -> None:
        self._fill(locals())


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Observation(CheckedRecord):
    """One reading of a check on a subject. `exposed` is true when the advice applied, or would have."""

    subject_id: Annotated[str, check_id]
    check_key: Annotated[str, check_name]
    observed_at: datetime
    state: State
    exposed: bool | None = None
    value: float | None = None
    id: Annotated[str | None, check_id] = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __init__(
        self,
        *,
        subject_id: str,
        check_key: str,
        observed_at: InstantLike,
        state: StateLike,
        exposed: bool | None = None,
        value: float | None = None,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._fill(locals())


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class JudgmentPair(CheckedRecord):
    """An engine's call and a person's on the same case, and how the case turned out.

    `auto_accepted` says that a policy, not a person, accepted the engine's call.
    `resolution` says that a person looked and could not decide.
    """

    engine_judgment: Annotated[str | None, check_text] = None
    human_judgment: Annotated[str | None, check_text] = None
    later_outcome: Annotated[str | None, check_text] = None
    group: Annotated[str | None, check_name] = None
    id: Annotated[str | None, check_id] = None
    confidence: Annotated[float | None, check_share] = None
    source: Annotated[str | None, check_name] = None
    judged_at: datetime | None = None
    auto_accepted: bool = False
    resolution: Resolution | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __init__(
        self,
        *,
        engine_judgment: str | None = None,
        human_judgment: str | None = None,
        later_outcome: str | None = None,
        group: str | None = None,
        id: str | None = None,
        confidence: float | None = None,
        source: str | None = None,
        judged_at: InstantLike | None = None,
        auto_accepted: bool | None = None,
        resolution: ResolutionLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._fill(locals())


Record = Recommendation | Decision | Observation | JudgmentPair


class Kind(StrEnum):
    """The kinds of record, in the order in which a batch stores them."""

    RECOMMENDATIONS = "recommendations"
    DECISIONS = "decisions"
    OBSERVATIONS = "observations"
    PAIRS = "pairs"

    @property
    def noun(self) -> str:
        return self.value.removesuffix("s")


KindLike = (
    Kind
    | Literal[
        "recommendations",
        "decisions",
        "observations",
        "pairs",
        "recommendation",
        "decision",
        "observation",
        "pair",
    ]
)


RECORD_TYPES: Mapping[Kind, type[Record]] = {
    Kind.RECOMMENDATIONS: Recommendation,
    Kind.DECISIONS: Decision,
    Kind.OBSERVATIONS: Observation,
    Kind.PAIRS: JudgmentPair,
}
RECORD_FIELDS = {
    kind: {each.name: each for each in fields_of(record)} for kind, record in RECORD_TYPES.items()
}
