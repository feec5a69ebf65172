"""Randomised trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response

from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.effect.trials import Assignment, TrialResult, TrialTerms
from advice_ledger.web.access import Reading, Scope, Writing, open_to
from advice_ledger.web.api.shapes import Arguments, Items, answer, from_body, from_query

router = APIRouter(prefix="/trials", tags=["trials"])


@dataclass(frozen=True, kw_only=True)
class NewTrial:
    name: str
    check_key: str
    withhold: float
    follow_up_days: int
    planned_subjects: int | None = None


@dataclass(frozen=True, kw_only=True)
class AssignmentRequest:
    """`at` starts the follow-up, and is now by default. `withheld` records another system's draw."""

    trial: str
    subject_id: str
    at: datetime | None = None
    withheld: bool | None = None
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class StopRequest:
    trial: str


@router.get("", response_model=Items[TrialTerms])
@open_to(Scope.ENGINE)
def list_trials(ledger: Reading) -> Response:
    """Return the terms of every trial."""
    return answer(Items(items=ledger.trials.list()))


@router.post("", response_model=TrialTerms)
def start_trial(ledger: Writing, terms: Annotated[Arguments, from_body(NewTrial)]) -> Response:
    """Start withholding the advice on one check from a random share of subjects. It is safe to repeat."""
    return answer(ledger.trials.start(**terms))


@router.post("/assignments", response_model=Assignment)
@open_to(Scope.ENGINE)
def assign_to_trial(ledger: Writing, request: Annotated[Arguments, from_body(AssignmentRequest)]) -> Response:
    """Say whether to withhold the advice from a subject. Asking again gives the same arm."""
    return answer(ledger.trials.assign(request.pop("trial"), **request))


@router.post("/stops", response_model=TrialTerms)
def stop_trial(ledger: Writing, request: Annotated[Arguments, from_body(StopRequest)]) -> Response:
    """Withhold nothing more, and take no new subject."""
    return answer(ledger.trials.stop(request["trial"]))


@router.get("/{name:ledger_id}", response_model=TrialResult)
def get_trial_result(
    ledger: Reading, name: str, options: Annotated[Arguments, from_query(EffectSettings, ForWhom)]
) -> Response:
    """Compare the advised with the withheld, over the subjects whose follow-up has ended."""
    return answer(ledger.trials.result(name, **options))
