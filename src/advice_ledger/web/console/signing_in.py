"""Signing in: with a token where the server needs one, and otherwise with a name for the record."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Form, Request, Response

from advice_ledger.analysis.words import same_name
from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.ledger.reviews.team import leave_desk
from advice_ledger.text import show
from advice_ledger.web import access
from advice_ledger.web.console.rendering import render, see
from advice_ledger.web.console.reviews import DESK_COOKIE

router = APIRouter()


@router.get(access.SIGN_IN_PATH)
@access.public
def form(request: Request, next: str = "/", unsaved: bool = False) -> Response:
    problem = "you were signed out, so nothing was saved. Sign in to go back" if unsaved else None
    return render(request, "sign_in.html", next=next, problem=problem)


@router.post(access.SIGN_IN_PATH)
@access.public
def sign_in(request: Request, typed: Annotated[str, Form()] = "", next: str = "/") -> Response:
    response = see(access.local_path(next))
    _leave_desk(request)
    try:
        token = access.sign_in(request, response, typed)
    except InvalidValueError as error:
        return render(request, "sign_in.html", status=422, next=next, problem=str(error))
    if token and token.scope is access.Scope.REVIEW and not next.startswith("/review"):
        response.headers["location"] = "/review"
    return response


@router.post("/sign-out")
@access.public
def sign_out(request: Request) -> Response:
    response = see("/")
    _leave_desk(request)
    access.sign_out(request, response)
    return response


async def refuse_anothers_form(request: Request, visitor: access.CurrentVisitor) -> None:
    """A browser's tabs share one sign-in, so a form may have been filled in under an earlier name."""
    shown_to = (await request.form()).get("shown_to") if request.method == "POST" else None
    if isinstance(shown_to, str) and not same_name(author := unquote(shown_to), visitor.name):
        was, now = (f"as {show(each)}" if each else "with no name" for each in (author, visitor.name))
        raise ConflictError(
            f"nothing was saved: that page was opened {was}, and this browser is now in use {now}. "
            "Sign in as before to go on with it",
        )


def _leave_desk(request: Request) -> None:
    """The page gives its item back only as it closes, when it is no longer signed in."""
    if (visitor := access.find_visitor(request)) and (desk := request.cookies.get(DESK_COOKIE)):
        ledger = request.app.state.ledger
        leave_desk(ledger.acting_as(visitor.name) if visitor.name else ledger, desk)
