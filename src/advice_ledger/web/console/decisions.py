"""The overview, the list of decisions, and one decision."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from advice_ledger.analysis.grading.grade import question_of
from advice_ledger.analysis.grading.rule import window_bounds
from advice_ledger.ledger.history import DecisionDetail, PlacedReading
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url

router = APIRouter()
_FILTERS = ("search", "verdict", "finding", "status", "subject_id", "check_key", "source")
_MARGIN = 0.025
_CROWD = 60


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


class Timeline(NamedTuple):
    """The result window runs from `decided` to `window_end`. `brief` says that dates need their times."""

    points: list[tuple[float, PlacedReading]]
    first: datetime
    last: datetime
    decided: float
    window_end: float
    radius: float
    brief: bool


def draw_timeline(detail: DecisionDetail) -> Timeline:
    grade, readings = detail.snapshot.grade, detail.readings
    moments = [grade.decided_at, *(each.observed_at for each in readings)]
    first, last = min(moments), max(moments)

    def across(moment: datetime) -> float:
        share = (moment - first) / (last - first) if last > first else 0.5
        return min(_MARGIN + share * (1 - 2 * _MARGIN), 1)

    _, window_end = window_bounds(question_of(grade), grade.thresholds)
    return Timeline(
        points=[(across(each.observed_at), each) for each in readings],
        first=first,
        last=last,
        decided=across(grade.decided_at),
        window_end=across(window_end) if window_end < last else 1,
        radius=4 if len(readings) > _CROWD else 6,
        brief=last - first < timedelta(days=3),
    )
