"""Asking the gate, and reading and reviewing its rulings.

Policies are saved and certified only from Python or the command line, or an engine's token could loosen its own gate.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response

from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.gate import PolicyStatus, StoredRuling
from advice_ledger.web.access import Reading, Scope, Writing, open_to
from advice_ledger.web.api.shapes import (
    DEFAULT_PAGE_SIZE,
    After,
    Arguments,
    Items,
    Limit,
    Page,
    answer,
    answer_page,
    from_body,
    from_query,
)

router = APIRouter(prefix="/gate", tags=["gate"])


@dataclass(frozen=True, kw_only=True)
class GateRequest:
    """A repeat under the same `idempotency_key` returns the first ruling; without one, it is a new step."""

    policy: str
    entity_id: str
    event: str
    evidence: Evidence
    idempotency_key: str | None = None
    source: str | None = None
    confidence: float | None = None
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class GateProposal:
    """Both `confidence`, from 0 to 1, and `source` are needed. `metadata` is the case that a reviewer sees."""

    policy: str
    entity_id: str
    action: str
    confidence: float | None = None
    source: str | None = None
    metadata: Mapping[str, Any] | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class RulingReview:
    """The action that a person chose, the action that turned out to be right, or both."""

    ruling_id: str
    human_judgment: str | None = None
    later_outcome: str | None = None


@dataclass(frozen=True, kw_only=True)
class _RulingFilter:
    policy: str
    entity_id: str
    outcome: Outcome
    audited: bool


@router.get("/policies", response_model=Items[PolicyStatus])
@open_to(Scope.ENGINE)
def list_policies(ledger: Reading) -> Response:
    """Return each policy, its settings, and how its certificate has fared."""
    return answer(Items(items=ledger.gate.policies()))


@router.post("/rulings", response_model=StoredRuling)
@open_to(Scope.ENGINE)
def ask_gate(ledger: Writing, request: Annotated[Arguments, from_body(GateRequest)]) -> Response:
    """Move an entity on an event, and rule on the action that the policy then proposes."""
    return answer(ledger.gate.decide(**request))


@router.get("/rulings", response_model=Page[StoredRuling])
def list_rulings(
    ledger: Reading,
    filters: Annotated[Arguments, from_query(_RulingFilter)],
    after: After = None,
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Response:
    """Return rulings, newest first."""
    return answer_page(partial(ledger.gate.rulings, **filters), lambda each: each.id, after, limit)


@router.get("/rulings/{ruling_id:ledger_id}", response_model=StoredRuling)
@open_to(Scope.ENGINE)
def get_ruling(ledger: Reading, ruling_id: str) -> Response:
    """Return one ruling, with what people have since said about it."""
    return answer(ledger.gate.ruling(ruling_id))


@router.post("/proposals", response_model=StoredRuling)
@open_to(Scope.ENGINE)
def propose(ledger: Writing, proposal: Annotated[Arguments, from_body(GateProposal)]) -> Response:
    """Rule on a model's call under a threshold policy."""
    return answer(ledger.gate.propose(**proposal))


@router.post("/reviews", response_model=StoredRuling)
def review_ruling(ledger: Writing, review: Annotated[Arguments, from_body(RulingReview)]) -> Response:
    """Report on any ruling, even an act that no audit drew. A repeat changes nothing."""
    return answer(ledger.gate.review(**review))
