"""The shapes that routes share: results as JSON, lists and pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query, Response
from fastapi.responses import JSONResponse

from advice_ledger.results import Result, to_plain

MAX_PAGE_SIZE = 1000
DEFAULT_PAGE_SIZE = 100

_T = TypeVar("_T")

After = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]


@dataclass(frozen=True, kw_only=True)
class Items(Result, Generic[_T]):
    """A whole list."""

    items: Sequence[_T]


@dataclass(frozen=True, kw_only=True)
class Page(Result, Generic[_T]):
    """Part of a list. Send `next` as `after` for the page that follows; it is null on the last."""

    items: Sequence[_T]
    next: str | None


def answer(result: object) -> Response:
    """A route's `response_model` only describes this. The JSON is the result's own, as at every front door."""
    return JSONResponse(to_plain(result))


def answer_page(
    load: Callable[..., Sequence[_T]], key: Callable[[_T], str], after: str | None, limit: int
) -> Response:
    items = load(after=after, limit=limit)
    more = len(items) == limit and load(after=key(items[-1]), limit=1)
    return answer(Page(items=items, next=key(items[-1]) if more else None))
