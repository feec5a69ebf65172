"""The four records. Each is checked once, when it is made, and trusted afterwards.

They spell out `__init__` because they accept more (text for an instant or a word) than they hold.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.results import Result
from advice_ledger.values import (
    check_boolean,
    check_id,
    check_metadata,
    check_name,
    check_number,
    check_share,
    check_text,
    check_word,
    set_fields,
)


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
class Recommendation(Result):
    """Advice about a subject. `check_key` names the readings that will show whether it worked."""

    id: str
    subject_id: str
    check_key: str | None = None
    proposed_at: datetime | None = None
    source: str | None = None
    confidence: float | None = None
    basis: Basis = Basis.OBSERVED
    text: str | None = None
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
        set_fields(
            self,
            id=check_id(id, "id"),
            subject_id=check_id(subject_id, "subject_id"),
            check_key=_optional_name(check_key, "check_key"),
            proposed_at=None if proposed_at is None else parse_instant(proposed_at, "proposed_at"),
            source=_optional_name(source, "source"),
            confidence=None if confidence is None else check_share(confidence, "confidence"),
            basis=Basis.OBSERVED if basis is None else check_word(basis, "basis", Basis),
            text=_optional_text(text, "text"),
            metadata=check_metadata(metadata),
        )


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Decision(Result):
    """Someone's choice to adopt or dismiss a recommendation."""

    recommendation_id: str
    status: Status
    decided_at: datetime
    id: str | None = None
    decided_by: str | None = None
    note: str | None = None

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
        set_fields(
            self,
            recommendation_id=check_id(recommendation_id, "recommendation_id"),
            status=check_word(status, "status", Status),
            decided_at=parse_instant(decided_at, "decided_at"),
            id=_optional_id(id),
            decided_by=_optional_name(decided_by, "decided_by"),
            note=_optional_text(note, "note"),
        )


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class Observation(Result):
    """One reading of a check on a subject. `exposed` is true when the advice applied, or would have."""

    subject_id: str
    check_key: str
    observed_at: datetime
    state: State
    exposed: bool | None = None
    value: float | None = None
    id: str | None = None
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
        set_fields(
            self,
            subject_id=check_id(subject_id, "subject_id"),
            check_key=check_name(check_key, "check_key"),
            observed_at=parse_instant(observed_at, "observed_at"),
            state=check_word(state, "state", State),
            exposed=None if exposed is None else check_boolean(exposed, "exposed"),
            value=None if value is None else check_number(value, "value"),
            id=_optional_id(id),
            metadata=check_metadata(metadata),
        )


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class JudgmentPair(Result):
    """An engine's call and a person's on the same case, and how the case turned out.

    `auto_accepted` says that a policy, not a person, accepted the engine's call.
    `resolution` says that a person looked and could not decide.
    """

    engine_judgment: str | None = None
    human_judgment: str | None = None
    later_outcome: str | None = None
    group: str | None = None
    id: str | None = None
    confidence: float | None = None
    source: str | None = None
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
        set_fields(
            self,
            engine_judgment=_optional_text(engine_judgment, "engine_judgment"),
            human_judgment=_optional_text(human_judgment, "human_judgment"),
            later_outcome=_optional_text(later_outcome, "later_outcome"),
            group=_optional_name(group, "group"),
            id=_optional_id(id),
            confidence=None if confidence is None else check_share(confidence, "confidence"),
            source=_optional_name(source, "source"),
            judged_at=None if judged_at is None else parse_instant(judged_at, "judged_at"),
            auto_accepted=auto_accepted is not None and check_boolean(auto_accepted, "auto_accepted"),
            resolution=None if resolution is None else check_word(resolution, "resolution", Resolution),
            metadata=check_metadata(metadata),
        )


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


def _optional_id(value: object) -> str | None:
    return None if value is None else check_id(value, "id")


def _optional_name(value: object, name: str) -> str | None:
    return None if value is None else check_name(value, name)


def _optional_text(value: object, name: str) -> str | None:
    return None if value is None else check_text(value, name)
