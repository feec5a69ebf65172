"""From a route's results to a page."""

import shlex
from collections.abc import Callable, Hashable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from advice_ledger.analysis.accuracy import prose as accuracy_prose
from advice_ledger.analysis.calibration import prose as calibration_prose
from advice_ledger.analysis.calibration.pairs import describe_coverage
from advice_ledger.analysis.calibration.samples import UNKNOWN
from advice_ledger.analysis.divergence import prose as divergence_prose
from advice_ledger.analysis.effect.comparison import describe_left_out
from advice_ledger.analysis.grading.snapshot import describe_change
from advice_ledger.analysis.ranking import RANKING_CAVEAT
from advice_ledger.analysis.words import known_spelling
from advice_ledger.files.pages.rendering import make_environment
from advice_ledger.ledger.reviews import WHAT_WAS_DONE
from advice_ledger.text import unrounded_percent
from advice_ledger.track_record import groups as track_record_prose
from advice_ledger.values import canonical_json
from advice_ledger.web.access import CurrentVisitor, Reading, Visitor, came_from, needs_tokens, note_look
from advice_ledger.web.console.assets import asset_url
from advice_ledger.web.console.memo import Memo

_T = TypeVar("_T")

PAGE_SIZE = 25
_BEHIND = "behind"
_SQLITE = "sqlite:///"

_ERROR_TITLES = {
    403: "That is not allowed",
    404: "Nothing here",
    409: "Something changed meanwhile",
    422: "That cannot be used",
    503: "The ledger is not answering",
}


def url(path: str, **query: object) -> str:
    """Ids travel in the query, since a browser would rewrite a path that held `..` or a slash."""
    given = urlencode({name: value for name, value in query.items() if value is not None and value != ""})
    return f"{path}?{given}" if given else path


def decision_url(decision_id: str) -> str:
    return url("/decision", id=decision_id)


def see(address: str) -> RedirectResponse:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)


def _form_apart(value: float | None, bar: float | None) -> str:
    """Return the shortest form in which a near miss is no tie, and 0.99995 is not 1."""
    figures = {1, *(each for each in (value, bar) if each is not None)}
    forms = (f".{digits}g" for digits in range(4, 18))
    return next((form for form in forms if len({format(each, form) for each in figures}) == len(figures)), "")


_templates = make_environment(__package__)
_templates.filters.update(json=canonical_json, unrounded_percent=unrounded_percent)
_templates.globals.update(
    MOST_GROUPS=100,
    RANKING_CAVEAT=RANKING_CAVEAT,
    UNKNOWN=UNKNOWN,
    WHAT_WAS_DONE=WHAT_WAS_DONE,
    accuracy_prose=accuracy_prose,
    asset_url=asset_url,
    calibration_prose=calibration_prose,
    decision_url=decision_url,
    describe_change=describe_change,
    describe_coverage=describe_coverage,
    describe_left_out=describe_left_out,
    divergence_prose=divergence_prose,
    form_apart=_form_apart,
    known_spelling=known_spelling,
    track_record_prose=track_record_prose,
    url=url,
)


def render(
    request: Request, template: str, *, visitor: Visitor | None = None, status: int = 200, **contents: object
) -> HTMLResponse:
    here = request.scope["path"], request.scope["query_string"].decode("latin-1")
    frame = {"visitor": visitor, "needs_tokens": needs_tokens(request), "here": "?".join(filter(None, here))}
    response = HTMLResponse(_templates.get_template(template).render(frame | contents), status)
    if until := getattr(request.state, "looked_until", None):
        note_look(request, response, until)
    return response


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    """It reads nothing from the ledger, which may be what failed."""
    title = _ERROR_TITLES.get(status, HTTPStatus(status).phrase)
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = "there is no page at this address"
    back = came_from(request)
    return render(request, "error.html", status=status, code=status, title=title, message=message, back=back)


class _Page:
    """What a route needs to answer a visitor who may read the ledger."""

    def __init__(
        self, request: Request, visitor: CurrentVisitor, ledger: Reading, recount: bool = False
    ) -> None:
        self._request, self._visitor, self._recount, self.ledger = request, visitor, recount, ledger
        # Before the route reads anything: the page is then at least as new as this says.
        self._token = ledger.reviews.change_token()
        self._frame: dict[str, object] = {
            "token": self._token,
            "counted_at": None,
            "ledger_flags": self._flags,
        }

    def show(self, template: str, *, status: int = 200, **contents: object) -> HTMLResponse:
        return render(self._request, template, visitor=self._visitor, status=status, **self._frame | contents)

    def _flags(self) -> str:
        """Return what makes a command use this ledger from any folder. A password shows as stars."""
        address, _, schema = self.ledger.schema_status().database.partition(" (schema ")
        if address.startswith(_SQLITE):
            address = f"{_SQLITE}{Path(address.removeprefix(_SQLITE)).absolute()}"
        return shlex.join(["--db", address, *(["--schema", schema[:-1]] if schema else [])])

    def remembered(self, key: Hashable, compute: Callable[[], _T], size_of: Callable[[_T], int]) -> _T:
        """Return a result over the whole ledger. In a large one it may be old, and the page then says so."""
        request = self._request
        memo: Memo = request.app.state.console_memo
        computed = None if self._recount else memo.last(key)
        computed = computed or memo.current(key, self._token, compute, size_of)
        if computed.large:
            self._frame |= {
                "counted_at": computed.at,
                "here": f"{request.url.path}?{request.url.include_query_params(recount='yes').query}",
                # The stream answers a token that is not the ledger's with a change, and the page then recounts.
                "token": self._token if computed.is_current(self._token) else _BEHIND,
            }
        value: _T = computed.value
        return value


Page = Annotated[_Page, Depends()]
