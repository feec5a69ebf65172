"""Signing in: with a token where the server needs one, and otherwise with a name for the record."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from advice_ledger.errors import InvalidValueError
from advice_ledger.web import access
from advice_ledger.web.console.rendering import render, see

router = APIRouter()


@router.get(access.SIGN_IN_PATH)
def form(request: Request, next: str = "/", unsaved: bool = False) -> Response:
    problem = "you were signed out, so nothing was saved. Sign in to go back" if unsaved else None
    return render(request, "sign_in.html", next=next, problem=problem)


@router.post(access.SIGN_IN_PATH)
def sign_in(request: Request, typed: Annotated[str, Form()] = "", next: str = "/") -> Response:
    response = see(access.local_path(next))
    try:
        access.sign_in(request, response, typed)
    except InvalidValueError as error:
        return render(request, "sign_in.html", status=422, next=next, problem=str(error))
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    response = see("/")
    access.sign_out(request, response)
    return response
