"""The overview with the answers' history, the list of decisions, and one decision."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from advice_ledger.analysis.effect.settings import ForWhom
from advice_ledger.analysis.effect.snapshots import to_chart
from advice_ledger.analysis.grading.detail import DecisionDetail, Place, PlacedReading
from advice_ledger.analysis.grading.grade import question_of
from advice_ledger.analysis.grading.rule import window_bounds
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.ledger.refresh import keep_answers
from advice_ledger.ledger.status import survey
from advice_ledger.web.access import Writing
from advice_ledger.web.console.effects import size_of
from advice_ledger.web.console.forms import Form
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url

router = APIRouter()
_FILTERS = ("search", "verdict", "finding", "status", "subject_id", "check_key", "source")
_MARGIN = 0.025
# The share of the chart's width that one mark needs.
_GAPS = {"on-wide": 0.017, "on-narrow": 0.06}
_COUNTED = 1000


@router.get("/")
def overview(request: Request, page: Page) -> Response:
    ledger = page.ledger
    status, saved, policies = survey(ledger)
    form, answers = Form(request.query_params, ForWhom), saved.answers
    if by := form.values.get("by"):
        try:
            answers = page.remembered(
                ("answers", by, ledger.settings.show().version),
                lambda: tuple(ledger.answers(by=by)),
                lambda found: size_of(each.result for each in found),
            )
        except (InvalidValueError, NotFoundError) as error:
            form.refuse(error, "by")
    return page.show(
        "overview.html",
        status=form.status,
        form=form,
        ledger_status=status,
        saved=saved,
        policies=policies,
        answers=answers,
        counts=saved.counts,
        changes=ledger.recent_changes(),
        waiting=ledger.reviews.counts(),
    )


@router.get("/answer-history")
def answer_history(page: Page, check: str = "") -> Response:
    history = page.ledger.answer_history([check] if check else None)
    by_check = [list(snapshots) for _, snapshots in groupby(history, attrgetter("check_key"))]
    return page.show("answer_history.html", by_check=by_check, check=check, to_chart=to_chart)


@router.post("/regrade")
def regrade(ledger: Writing) -> Response:
    ledger.regrade()
    keep_answers(ledger)
    return see("/")


@router.get("/decisions")
def decisions(request: Request, page: Page, after: str = "", before: str = "") -> Response:
    typed = {name: request.query_params.get(name, "") for name in _FILTERS}
    typed["search"] = typed["search"].strip()
    filters: dict[str, Any] = {name: value for name, value in typed.items() if value}
    found = page.ledger.grades(after=after or None, before=before or None, limit=PAGE_SIZE + 1, **filters)
    snapshots, more = found[-PAGE_SIZE:] if before else found[:PAGE_SIZE], len(found) > PAGE_SIZE
    earlier, later = (more, True) if before else (bool(after), more)
    return page.show(
        "decisions.html",
        snapshots=snapshots,
        filters=filters,
        matches=page.ledger.count_graded(up_to=_COUNTED, **filters) if earlier or later else len(found),
        cap=_COUNTED,
        earlier=earlier or (before and not found),
        first=snapshots[0].decision_id if earlier and found else None,
        last=snapshots[-1].decision_id if later and found else None,
    )


@router.get("/decision")
def decision(
    page: Page, id: str, readings: int = 0, history: int = 0, was: int | None = None, now: int | None = None
) -> Response:
    """`was` and `now` are the snapshots that the visitor had before and after asking for a re-grade."""
    detail = page.ledger.decision_detail(id, readings_page=readings, history_page=history)
    return page.show(
        "decision.html",
        detail=detail,
        timeline=draw_timeline(detail),
        pages={"readings": readings or None, "history": history or None},
        was=was,
        now=now,
    )


@router.post("/decision/regrade")
def regrade_decision(ledger: Writing, id: str, was: int | None = None) -> Response:
    return see(url("/decision", id=id, was=was, now=ledger.grade(id).number))


class Mark(NamedTuple):
    """Readings that are alike, and too near each other to draw apart."""

    x: float
    readings: list[PlacedReading]


class Timeline(NamedTuple):
    """The result window runs from `decided` to `window_end`. `brief` says that dates need their times."""

    marks_by_screen: dict[str, list[Mark]]
    first: datetime
    last: datetime
    decided: float
    window_end: float
    brief: bool


def _room_for(mark: Mark) -> float:
    """A count of several digits is wider than its mark, and must not run into the next one."""
    return max(1, 0.85 * len(str(len(mark.readings))))


def draw_timeline(detail: DecisionDetail) -> Timeline:
    grade, decided_at = detail.snapshot.grade, detail.decision.decided_at
    moments = [decided_at, *(each.observed_at for each in detail.readings)]
    first, last = min(moments), max(moments)

    def across(moment: datetime) -> float:
        share = (moment - first) / (last - first) if last > first else 0.5
        return _MARGIN + share * (1 - 2 * _MARGIN)

    def merged(gap: float) -> list[Mark]:
        lanes: dict[tuple[bool, bool, bool], list[Mark]] = defaultdict(list)
        for each in sorted(detail.readings, key=lambda each: abs(each.observed_at - decided_at)):
            before, x = each.observed_at < decided_at, across(each.observed_at)
            # Kept off the decision's line, or the two sides' nearest marks would cover each other.
            x = min(x, decided - 0.8 * gap) if before else max(x, decided + 0.8 * gap)
            lane = lanes[each.bad, each.place in (Place.BASELINE, Place.RESULT), before]
            if not lane or abs(x - lane[-1].x) >= gap * _room_for(lane[-1]):
                lane.append(Mark(x, []))
            lane[-1].readings.append(each)
        return [mark for lane in lanes.values() for mark in lane]

    decided = across(decided_at)
    _, window_end = window_bounds(question_of(grade)._replace(decided_at=decided_at), grade.thresholds)
    return Timeline(
        marks_by_screen={screen: merged(gap) for screen, gap in _GAPS.items()},
        first=first,
        last=last,
        decided=decided,
        window_end=max(across(window_end), decided) if window_end < last else 1,
        brief=last - first < timedelta(days=3),
    )
