"""What needs a person, the saved answers, and bringing the ledger up to date."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from advice_ledger.analysis.effect.snapshots import AnswerSnapshot
from advice_ledger.ledger.refresh import Refreshed
from advice_ledger.ledger.status import LedgerStatus
from advice_ledger.web.access import Reading, Writing
from advice_ledger.web.api.shapes import Items, answer

router = APIRouter()


@router.get("/status", response_model=LedgerStatus, tags=["server"])
def get_status(ledger: Reading) -> Response:
    """List what needs a person, each with its next step."""
    return answer(ledger.status())


@router.post("/refresh", response_model=Refreshed, tags=["server"])
def refresh(ledger: Writing) -> Response:
    """Regrade, save the answers, check the gates, and send what is queued."""
    return answer(ledger.refresh())


@router.get("/answers/history", response_model=Items[AnswerSnapshot], tags=["analyses"])
def get_answer_history(ledger: Reading, checks: Annotated[list[str] | None, Query()] = None) -> Response:
    """List the saved answers by check, oldest first."""
    return answer(Items(items=ledger.answer_history(checks)))
