"""How each answer has changed over time."""

from itertools import groupby
from operator import attrgetter

from fastapi import APIRouter, Response

from advice_ledger.analysis.effect.snapshots import to_chart
from advice_ledger.web.console.rendering import Page

router = APIRouter()


@router.get("/answer-history")
def answer_history(page: Page, check: str = "") -> Response:
    history = page.ledger.answer_history([check] if check else None)
    by_check = [list(snapshots) for _, snapshots in groupby(history, attrgetter("check_key"))]
    return page.show("answer_history.html", by_check=by_check, check=check, to_chart=to_chart)
