"""The gate's policies and rulings."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Form, Response

from advice_ledger.analysis.words import known_spelling
from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.gate import StoredRuling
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
    return _show_ruling(page, page.ledger.gate.ruling(id))


@router.post("/ruling")
def report_outcome(
    page: Page,
    ledger: Writing,
    id: str,
    outcome: Annotated[str, Form()] = "",
    picked: Annotated[str, Form()] = "",
) -> Response:
    """A slip in a typed `outcome` would count as a wrong act, and could break a certificate for good."""
    found, word = ledger.gate.ruling(id), picked or outcome.strip()
    if word and not picked and not known_spelling(word, _known_words(page, found)):
        return _show_ruling(page, found, status=422, typed=outcome, new_word=word)
    try:
        ledger.gate.review(id, later_outcome=word)
    except (ConflictError, InvalidValueError) as error:
        status = 409 if isinstance(error, ConflictError) else 422
        return _show_ruling(page, ledger.gate.ruling(id), status=status, typed=outcome, problem=str(error))
    return see(url("/ruling", id=id))


def _show_ruling(
    page: Page,
    found: StoredRuling,
    *,
    status: int = 200,
    typed: str = "",
    problem: str = "",
    new_word: str = "",
) -> Response:
    return page.show(
        "ruling.html",
        status=status,
        ruling=found,
        words=[] if found.later_outcome else _known_words(page, found),
        typed=typed,
        problem=problem,
        new_word=new_word,
    )


def _known_words(page: Page, found: StoredRuling) -> list[str]:
    if found.pair_id:
        others = list(page.ledger.reviews.item("pair", found.pair_id).choices)
    else:
        certificates = page.ledger.gate.policy(found.policy).certificates
        others = [word for each in certificates for word in each.certificate.actions or ()]
    return [word for word in dict.fromkeys((found.proposed_action, found.human_judgment, *others)) if word]
