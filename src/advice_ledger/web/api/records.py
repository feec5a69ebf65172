"""Adding, reading, retracting and correcting records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import SkipValidation

from advice_ledger.batches import read_batch, read_record
from advice_ledger.ledger.records import Added, check_kind
from advice_ledger.ledger.tokens import ForbiddenError, find_judgment
from advice_ledger.records import Decision, JudgmentPair, Kind, Observation, Recommendation, Record
from advice_ledger.results import Result
from advice_ledger.stored.records import Revision
from advice_ledger.web.access import CurrentVisitor, Reading, Scope, Writing, open_to
from advice_ledger.web.api.shapes import Arguments, Items, answer, from_body

router = APIRouter(tags=["records"])


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Records that are stored together or not at all."""

    recommendations: Sequence[Recommendation] = ()
    decisions: Sequence[Decision] = ()
    observations: Sequence[Observation] = ()
    pairs: Sequence[JudgmentPair] = ()


@dataclass(frozen=True, kw_only=True)
class Retraction:
    """`subject_id` and `check_key` are for an observation whose id repeats in other series."""

    kind: Kind
    id: str
    reason: str
    subject_id: str | None = None
    check_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Correction:
    """`record` is complete, and has the id of the one that it replaces."""

    kind: Kind
    record: Record
    reason: str


@dataclass(frozen=True, kw_only=True)
class Amended(Result):
    """`changed` is false if the ledger already stood that way."""

    changed: bool


@router.post("/records", response_model=Added)
@open_to(Scope.ENGINE)
def add_records(
    ledger: Writing, visitor: CurrentVisitor, batch: Annotated[Arguments, from_body(Batch)]
) -> Response:
    """Store a batch in one transaction. Records with ids are safe to send again.

    `ids` lists the recommendations, decisions, observations and pairs, in that order.
    """
    records = read_batch(batch)
    if visitor.scope is Scope.ENGINE and (judgment := find_judgment(records)):
        raise ForbiddenError(f"{judgment} is not allowed with an engine's token, so nothing was stored")
    return answer(ledger.add(*records.values()))


@router.get("/records/{kind}/{id:ledger_id}", response_model=Items[Revision])
def list_revisions(
    ledger: Reading,
    kind: SkipValidation[Kind],
    id: str,
    subject_id: str | None = None,
    check_key: str | None = None,
) -> Response:
    """Return every version of a record, oldest first, with who wrote it and who retracted it."""
    return answer(Items(items=ledger.revisions(kind, id, subject_id=subject_id, check_key=check_key)))


@router.post("/retractions", response_model=Amended)
def retract_record(ledger: Writing, retraction: Annotated[Arguments, from_body(Retraction)]) -> Response:
    """Stop a record from counting. It stays on record."""
    return answer(Amended(changed=ledger.retract(**retraction)))


@router.post("/corrections", response_model=Amended)
def correct_record(ledger: Writing, correction: Annotated[Arguments, from_body(Correction)]) -> Response:
    """Retract a record and put another in its place, under the same id."""
    record = read_record(check_kind(correction["kind"]), correction["record"], "record")
    return answer(Amended(changed=ledger.correct(record, reason=correction["reason"])))
