"""Errors: RFC 9457 problems under /api, and the console's pages elsewhere."""

import logging
from http import HTTPStatus
from urllib.parse import quote, urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from advice_ledger.batches import TooLargeError
from advice_ledger.errors import BusyError, ConflictError, InvalidValueError, LedgerError, NotFoundError
from advice_ledger.ledger.tokens import ForbiddenError
from advice_ledger.text import LONGEST_FIELD, printable
from advice_ledger.web.access import SIGN_IN_PATH, UnauthorizedError, came_from

MEDIA_TYPE = "application/problem+json"

_log = logging.getLogger(__name__)

_STATUSES = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InvalidValueError: 422,
}
_HTTP_CODES = {
    400: "bad_request",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    415: "unsupported_media_type",
}


class Problem(BaseModel):
    """An error, as RFC 9457 lays one out."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="Stable, and the same as in Python.")
    field: str | None = Field(None, description="The field to blame, if there is one.")


def install(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_from_http)
    app.exception_handler(LedgerError)(_from_ledger)
    app.exception_handler(RequestValidationError)(_from_validation)


def refuse(request: Request, status: int, code: str, detail: str, *, field: str | None = None) -> Response:
    """Return the error in the form that whoever asked can read."""
    if not request.scope["path"].startswith(("/api/", "/metrics")):
        return _page(request, status, detail)
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=printable(detail),
        code=code,
        field=field and printable(field[:LONGEST_FIELD]),
    )
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def status_of(error: LedgerError) -> int | None:
    """Return `None` if the fault is the database's, and not the request's."""
    found = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return None if error.code == "no_ledger" else next(found, None)


def _page(request: Request, status: int, message: str) -> Response:
    from advice_ledger.web.console import error_page

    if status != 401:
        return error_page(request, status, message)
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(request.scope["path"]) + (f"?{query}" if query else "")
    back = {"next": wanted}
    if request.method != "GET":  # back to the page that the form was on
        back = {"next": came_from(request) or "/", "unsaved": "yes"}
    return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode(back)}", 303)


def _from_http(request: Request, error: HTTPException) -> Response:
    status = error.status_code
    response = refuse(request, status, _HTTP_CODES.get(status, "bad_request"), str(error.detail))
    response.headers.update(error.headers or {})
    return response


def _from_ledger(request: Request, error: LedgerError) -> Response:
    if status := status_of(error):
        return refuse(request, status, error.code, str(error), field=getattr(error, "field", None))
    # These name the database, and may be raised before we know who is asking.
    _log.error("%s", error)
    state = (
        "is busy; try again" if isinstance(error, BusyError) else "cannot be used; the server's log says why"
    )
    response = refuse(request, 503, error.code, f"the database {state}")
    response.headers["Retry-After"] = "1"
    return response


def _from_validation(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        detail = f"the body is not JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}"
        return refuse(request, 400, _HTTP_CODES[400], detail)
    field = str(fault["loc"][-1])[:LONGEST_FIELD]
    return refuse(request, 422, InvalidValueError.code, f"{field}: {fault['msg']}", field=field)
