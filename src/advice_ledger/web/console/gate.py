"""The gate's policies and rulings."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Form, Response

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate.ruling import Outcome
from advice_ledger.values import check_word
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url

router = APIRouter()


@router.get("/gate")
def rulings(
    page: Page, policy: str = "", outcome: str = "", entity_id: str = "", after: str = ""
) -> Response:
    gate = page.ledger.gate
    found = gate.rulings(
        policy=policy or None,
        outcome=check_word(outcome, "outcome", Outcome) if outcome else None,
        entity_id=entity_id or None,
        after=after or None,
        limit=PAGE_SIZE + 1,
    )
    return page.show(
        "gate.html",
        policies=[gate.policy(policy)] if policy else gate.policies(),
        rulings=found[:PAGE_SIZE],
        filters={"policy": policy, "outcome": outcome, "entity_id": entity_id},
        after=after,
        last=found[PAGE_SIZE - 1].id if found[PAGE_SIZE:] else None,
        quote=shlex.quote,
    )


@router.get("/ruling")
def ruling(page: Page, id: str) -> Response:
    return page.show("ruling.html", ruling=page.ledger.gate.ruling(id), typed="", problem=None)


@router.post("/ruling")
def report_outcome(page: Page, ledger: Writing, id: str, outcome: Annotated[str, Form()] = "") -> Response:
    try:
        ledger.gate.review(id, later_outcome=outcome.strip())
    except (ConflictError, InvalidValueError) as error:
        status = 409 if isinstance(error, ConflictError) else 422
        return page.show(
            "ruling.html", status=status, ruling=ledger.gate.ruling(id), typed=outcome, problem=str(error)
        )
    return see(url("/ruling", id=id))
