"""The gate's policies and rulings."""

import shlex
from collections.abc import Mapping
from functools import cache
from typing import Annotated

from fastapi import APIRouter, Form, Response

from advice_ledger.analysis.words import known_spelling
from advice_ledger.errors import ConflictError, InvalidValueError, LedgerError
from advice_ledger.gate import Truth
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.gate import PolicyStatus, StoredRuling
from advice_ledger.ledger.gate.status import LabelProgress
from advice_ledger.ledger.reviews import ReviewItem
from advice_ledger.values import check_word
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url
from advice_ledger.web.problems import status_of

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
        has_queue=cache(lambda name: bool(page.ledger.reviews.queue(policy=name, limit=1).items)),
        learn_command=_learn_command,
    )


def _learn_command(policy: str, progress: LabelProgress) -> str:
    """Ask again for all that the last attempt did, since the progress was counted for that."""
    words = ["gate", "certify" if progress.source else "learn"]
    for name, given in {"max_risk": progress.max_risk, "source": progress.source, **progress.options}.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(given, Mapping):
            given = [f"{word}={share}" for word, share in given.items()]
        for value in given if isinstance(given, (list, tuple)) else [given] if given else []:
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join([*words, *(["--"] if policy.startswith("-") else []), policy])


@router.get("/ruling")
def ruling(page: Page, id: str) -> Response:
    return _show_ruling(page, id)


@router.post("/ruling")
def give_label(
    page: Page,
    ledger: Writing,
    id: str,
    outcome: Annotated[str, Form()] = "",
    picked: Annotated[str, Form()] = "",
) -> Response:
    """A slip in a typed `outcome` would count as a wrong act, and could break a certificate for good."""
    found, word = ledger.gate.ruling(id), picked or outcome.strip()
    policy = ledger.gate.policy(found.policy)
    if word and not picked and not known_spelling(word, _known_words(found, policy, _item_of(page, found))):
        return _show_ruling(page, id, typed=outcome, new_word=word)
    try:
        ledger.gate.review(id, **{_label_of(policy): word})
    except (ConflictError, InvalidValueError) as error:
        return _show_ruling(page, id, typed=outcome, problem=error)
    return see(url("/ruling", id=id))


@router.post("/ruling/undo")
def undo(page: Page, ledger: Writing, id: str, undoes: str, revision: int) -> Response:
    try:
        ledger.reviews.undo(undoes, revision=revision)
    except ConflictError as error:
        return _show_ruling(page, id, problem=error)
    return see(url("/ruling", id=id))


def _show_ruling(
    page: Page, id: str, *, typed: str = "", problem: LedgerError | None = None, new_word: str = ""
) -> Response:
    found = page.ledger.gate.ruling(id)
    policy, item = page.ledger.gate.policy(found.policy), _item_of(page, found)
    return page.show(
        "ruling.html",
        status=(problem and status_of(problem)) or (422 if new_word else 200),
        ruling=found,
        item=item,
        label=_label_of(policy),
        words=_known_words(found, policy, item),
        typed=typed,
        problem=problem and str(problem),
        new_word=new_word,
    )


def _label_of(policy: PolicyStatus) -> str:
    """Return the field that the policy takes as the truth. The other would be saved, and count for nothing."""
    return "human_judgment" if policy.terms.truth is Truth.HUMAN else "later_outcome"


def _item_of(page: Page, found: StoredRuling) -> ReviewItem | None:
    return page.ledger.reviews.item("pair", found.pair_id) if found.pair_id else None


def _known_words(found: StoredRuling, policy: PolicyStatus, item: ReviewItem | None) -> list[str]:
    words = found.proposed_action, found.human_judgment, *policy.actions, *(item.choices if item else ())
    return [word for word in dict.fromkeys(words) if word]
