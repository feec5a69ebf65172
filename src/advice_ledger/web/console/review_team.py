"""The pages beside the queue: the log of reviews, and the team's agreement and rules."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from advice_ledger.errors import InvalidValueError, LedgerError, NotFoundError
from advice_ledger.results import Caveat
from advice_ledger.web.access import Scope, Writing, open_to
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see
from advice_ledger.web.console.reviews import Here, Position
from advice_ledger.web.problems import status_of

router = APIRouter()

_TEAM = "/review/team"


@router.get("/reviews")
@open_to(Scope.REVIEW)
def log(page: Page, search: str = "", after: str = "") -> Response:
    found = page.ledger.reviews.recent(search=search, after=after or None, limit=PAGE_SIZE + 1)
    return page.show(
        "review_log.html",
        reviews=found[:PAGE_SIZE],
        position=Position(),
        waiting=page.ledger.reviews.counts(),
        search=search.strip(),
        after=after,
        last=found[PAGE_SIZE - 1].event.id if found[PAGE_SIZE:] else None,
    )


@router.get(_TEAM)
def team(page: Page, position: Here) -> Response:
    return _show_team(page, position, {})


@router.post(_TEAM)
def configure(
    page: Page,
    ledger: Writing,
    scope: Annotated[Literal["ledger", "group", "policy", "sample"], Form()],
    name: Annotated[str, Form()] = "",
    words: Annotated[str, Form()] = "",
    blind: Annotated[bool | None, Form()] = None,
    percent: Annotated[float | None, Form()] = None,
    skip: Annotated[bool | None, Form()] = None,
    reset: Annotated[bool, Form()] = False,
) -> Response:
    try:
        if scope != "ledger" and not name.strip():
            raise InvalidValueError(f"give the name of the {scope}")
        if scope == "ledger" and name.strip():
            raise InvalidValueError("say whether that is the name of a group, a policy or a sample")
        if percent is not None and not 0 <= percent <= 100:
            raise InvalidValueError(f"second opinions must be from 0 to 100%, not {percent:g}")
        saved = ledger.reviews.configure(
            group=name if scope == "group" else None,
            policy=name if scope == "policy" else None,
            sample=name if scope == "sample" else None,
            words=[line.strip() for line in words.splitlines() if line.strip()] or None,
            blind=blind,
            second_opinions=None if percent is None else percent / 100,
            skip_with_outcome=skip,
            reset=reset,
        )
    except (InvalidValueError, NotFoundError) as error:
        typed = {
            "scope": scope,
            "name": name,
            "words": words,
            "blind": blind,
            "percent": percent,
            "skip": skip,
        }
        return _show_team(page, Position(), typed, error)
    return _show_team(page, Position(), {}, warnings=saved.warnings) if saved.warnings else see(_TEAM)


def _show_team(
    page: Page,
    position: Position,
    typed: Mapping[str, object],
    problem: LedgerError | None = None,
    warnings: Sequence[Caveat] = (),
) -> Response:
    reviews = page.ledger.reviews
    return page.show(
        "review_team.html",
        status=(problem and status_of(problem)) or 200,
        position=position,
        waiting=reviews.counts(**position.filters),
        samples=reviews.samples(limit=20),
        agreement=reviews.agreement(**position.filters),
        rules=reviews.rules(),
        typed=typed,
        problem=problem and str(problem),
        warnings=warnings,
    )
