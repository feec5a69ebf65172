"""The overview, the list of decisions, and one decision."""

from typing import Any

from fastapi import APIRouter, Request, Response

from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url
from advice_ledger.web.console.timeline import draw_timeline

router = APIRouter()

_FILTERS = ("search", "verdict", "finding", "status", "subject_id", "check_key", "source")


@router.get("/")
def overview(page: Page) -> Response:
    ledger = page.ledger
    return page.show(
        "overview.html",
        counts=page.remembered("counts", ledger.grade_counts, lambda each: each.graded + each.ungraded),
        changes=ledger.recent_changes(),
        waiting=ledger.reviews.counts(),
    )


@router.post("/regrade")
def regrade(ledger: Writing) -> Response:
    ledger.regrade()
    return see(url("/", recount="yes"))


@router.get("/decisions")
def decisions(request: Request, page: Page, after: str = "") -> Response:
    typed = {name: request.query_params.get(name, "") for name in _FILTERS}
    typed["search"] = typed["search"].strip()
    filters: dict[str, Any] = {name: value for name, value in typed.items() if value}
    found = page.ledger.grades(after=after or None, limit=PAGE_SIZE + 1, **filters)
    return page.show(
        "decisions.html",
        snapshots=found[:PAGE_SIZE],
        filters=filters,
        after=after,
        last=found[PAGE_SIZE - 1].decision_id if found[PAGE_SIZE:] else None,
    )


@router.get("/decision")
def decision(page: Page, id: str, was: int | None = None) -> Response:
    """`was` is the snapshot that the visitor saw before asking for a re-grade."""
    detail = page.ledger.decision_detail(id)
    return page.show("decision.html", detail=detail, timeline=draw_timeline(detail), was=was)


@router.post("/decision/regrade")
def regrade_decision(ledger: Writing, id: str, was: int | None = None) -> Response:
    ledger.grade(id)
    return see(url("/decision", id=id, was=was))
