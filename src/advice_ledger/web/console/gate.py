"""The gate's policies and rulings."""

from fastapi import APIRouter, Response

from advice_ledger.gate.ruling import Outcome
from advice_ledger.values import check_word
from advice_ledger.web.console.rendering import PAGE_SIZE, Page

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
        policies=gate.policies(),
        rulings=found[:PAGE_SIZE],
        filters={"policy": policy, "outcome": outcome, "entity_id": entity_id},
        after=after,
        last=found[PAGE_SIZE - 1].id if found[PAGE_SIZE:] else None,
    )


@router.get("/ruling")
def ruling(page: Page, id: str) -> Response:
    return page.show("ruling.html", ruling=page.ledger.gate.ruling(id))
