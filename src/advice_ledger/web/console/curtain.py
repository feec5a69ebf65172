"""What stands before the pages that show an engine's calls, while a blind item waits for the visitor."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Request, Response

from advice_ledger.ledger.reviews.blind import hides_calls
from advice_ledger.web.access import CurrentVisitor, Writing, local_path, looked_until, note_look
from advice_ledger.web.console.rendering import Page, see

router = APIRouter()

_OPEN_FOR = timedelta(hours=1)


class CurtainError(Exception):
    def __init__(self, page: Response) -> None:
        self.page = page


def guard(request: Request, visitor: CurrentVisitor, page: Page) -> None:
    now, until = datetime.now(UTC), looked_until(request)
    if not visitor.can_write or (until and now < until) or not hides_calls(page.ledger):
        return
    if page.ledger.reviews.reviewer is None:
        # Nothing waits for them yet, but they may go on to give a name and review.
        request.state.looked_until = now
        return
    raise CurtainError(page.show("curtain.html", section=request.url.path))


def show(_: Request, error: CurtainError) -> Response:
    return error.page


@router.post("/review/look")
def look(request: Request, _: Writing, next: str = "/") -> Response:
    response = see(local_path(next))
    note_look(request, response, datetime.now(UTC) + _OPEN_FOR)
    return response
