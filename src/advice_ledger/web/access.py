"""Who is asking, and the ledger that they may use.

Every route states its scope. One that shows anything from the ledger takes `ledger: Reading`, and one that writes
takes `ledger: Writing`. Both refuse a narrow token, unless the route is marked `open_to` it. One that needs no token
is marked `public`. Write routes with `def`, not `async def`: the ledger blocks. Outside /api, a visitor who must
sign in is sent to `/sign-in?next=PATH`.

Forms need no hidden field: `web.guards` refuses every write that comes from another site's page.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, TypeVar
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.instants import format_instant, parse_instant
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.reviews.blind import having_looked, kept_to_queue
from advice_ledger.ledger.tokens import SIGN_IN_LIFETIME, ForbiddenError, credentials_of
from advice_ledger.stored.tokens import Scope as Scope
from advice_ledger.stored.tokens import Token
from advice_ledger.values import check_id

_Route = TypeVar("_Route", bound=Callable[..., object])

SIGN_IN_PATH = "/sign-in"

_SESSION_COOKIE = "advice_ledger_session"
_NAME_COOKIE = "advice_ledger_reviewer"
_LOOKED_COOKIE = "advice_ledger_looked"
_NARROW = {
    Scope.ENGINE: "log advice, calls and readings, assign to trials and ask the gate",
    Scope.REVIEW: "work the review queue",
}


class UnauthorizedError(LedgerError):
    code = "unauthorized"


@dataclass(frozen=True, kw_only=True, slots=True)
class Visitor:
    """`name` is a token's. With no token it is whatever the visitor signed in as, if they have."""

    name: str | None
    scope: Scope

    @property
    def can_write(self) -> bool:
        return self.scope is Scope.WRITE

    @property
    def can_review(self) -> bool:
        return self.scope in (Scope.WRITE, Scope.REVIEW)


def open_to(*scopes: Scope) -> Callable[[_Route], _Route]:
    """Let narrow tokens use a route. It goes under the router's decorator."""

    def mark(route: _Route) -> _Route:
        vars(route)["open_to"] = scopes
        return route

    return mark


def public(route: _Route) -> _Route:
    """State that a route needs no token."""
    vars(route)["public"] = True
    return route


def needs_tokens(request: Request) -> bool:
    """Say whether the sign-in form should ask for a token, or only for a name."""
    return bool(request.app.state.needs_tokens)


def find_visitor(request: Request) -> Visitor | None:
    """Return who is asking, or `None` if they must sign in first. It may read the database."""
    credentials = credentials_of(request.app.state.ledger)
    scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() == "bearer":
        return _holder(credentials.holder_of(secret))
    if not needs_tokens(request):
        return Visitor(name=_given_name(request), scope=Scope.WRITE)
    key = request.cookies.get(_SESSION_COOKIE)
    return _holder(credentials.signed_in_as(key)) if key else None


# Only so that OpenAPI names the scheme.
_bearer = HTTPBearer(scheme_name="token", description="From `advice-ledger token create`.", auto_error=False)


def _visitor(request: Request, _: Annotated[object, Depends(_bearer)]) -> Visitor:
    visitor = find_visitor(request)
    if visitor is None:
        raise UnauthorizedError(
            "this needs a token that has not been revoked; send Authorization: Bearer TOKEN"
        )
    if visitor.scope in _NARROW and visitor.scope not in getattr(request.scope["endpoint"], "open_to", ()):
        raise ForbiddenError(
            f"this token has the {visitor.scope} scope, so it can only {_NARROW[visitor.scope]}"
        )
    return visitor


CurrentVisitor = Annotated[Visitor, Depends(_visitor)]


async def _reading(request: Request, visitor: CurrentVisitor) -> Ledger:
    """The name matters to a read too: blind review shows each person only what they may see."""
    ledger: Ledger = request.app.state.ledger
    if until := looked_until(request):
        ledger = having_looked(ledger, until)
    if visitor.scope is Scope.REVIEW:
        ledger = kept_to_queue(ledger)
    return ledger if visitor.name is None else ledger.acting_as(visitor.name)


Reading = Annotated[Ledger, Depends(_reading)]


async def _writing(ledger: Reading, visitor: CurrentVisitor) -> Ledger:
    if visitor.scope is Scope.READ:
        raise ForbiddenError("this token can only read; writing needs one made with --scope write")
    return ledger


Writing = Annotated[Ledger, Depends(_writing)]


def sign_in(request: Request, response: Response, typed: str) -> Token | None:
    """Set the cookie on `response`. `typed` is a token if `needs_tokens`, and otherwise a reviewer's name.

    An unknown token or a blank name is an `InvalidValueError`, whose message is for the form.
    """
    if not needs_tokens(request):
        set_cookie(request, response, _NAME_COOKIE, quote(check_id(typed.strip(), "name"), safe=""))
        return None
    credentials = credentials_of(request.app.state.ledger)
    if (token := credentials.holder_of(typed.strip())) and token.scope is Scope.ENGINE:
        raise InvalidValueError("that is an engine's token, which cannot use the console", field="token")
    key = credentials.sign_in(typed.strip(), replacing=request.cookies.get(_SESSION_COOKIE, ""))
    if key is None:
        raise InvalidValueError("that token is unknown, or has been revoked", field="token")
    set_cookie(request, response, _SESSION_COOKIE, key)
    return token


def sign_out(request: Request, response: Response) -> None:
    """End the session, and clear its cookie on `response`. Call it from a POST."""
    if needs_tokens(request) and (key := request.cookies.get(_SESSION_COOKIE)):
        credentials_of(request.app.state.ledger).sign_out(key)
    response.delete_cookie(_SESSION_COOKIE if needs_tokens(request) else _NAME_COOKIE)


def looked_until(request: Request) -> datetime | None:
    """Return until when this browser could see the calls that blind review hides."""
    try:
        return parse_instant(request.cookies[_LOOKED_COOKIE], "the cookie")
    except (KeyError, InvalidValueError):
        return None


def note_look(request: Request, response: Response, until: datetime) -> None:
    set_cookie(request, response, _LOOKED_COOKIE, format_instant(until))


def local_path(target: str | None) -> str:
    """Return `target` if a redirect to it stays on this site, and otherwise "/"."""
    # Browsers read a backslash as a slash, and drop tabs and line breaks.
    if target and target[0] == "/" and target[1:2] not in ("/", "\\") and target.isprintable():
        return target
    return "/"


def came_from(request: Request) -> str | None:
    """Return the address of the page that led here, if it is one of ours."""
    host, _, path = request.headers.get("referer", "").partition("//")[2].partition("/")
    return local_path(f"/{path}") if host == request.headers.get("host") else None


def _holder(token: Token | None) -> Visitor | None:
    return None if token is None else Visitor(name=token.name, scope=token.scope)


def _given_name(request: Request) -> str | None:
    try:
        return check_id(unquote(request.cookies.get(_NAME_COOKIE, "")), "name")
    except InvalidValueError:
        return None


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    lifetime, secure = int(SIGN_IN_LIFETIME.total_seconds()), request.url.scheme == "https"
    response.set_cookie(name, value, max_age=lifetime, httponly=True, samesite="lax", secure=secure)
