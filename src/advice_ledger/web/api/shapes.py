"""What the routes share: from a request to arguments, and from results to JSON, lists and pages."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import SkipValidation
from starlette.convertors import PathConvertor, register_url_convertor

from advice_ledger.errors import InvalidValueError
from advice_ledger.options import Option, options_of
from advice_ledger.results import Result, to_plain
from advice_ledger.text import show
from advice_ledger.values import convert

Arguments = Any  # a dict by name, which the ledger has yet to check
MAX_PAGE_SIZE = 1000
DEFAULT_PAGE_SIZE = 100
_T = TypeVar("_T")
After = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]


class _IdConvertor(PathConvertor):
    regex = r"[\s\S]+"  # an id may hold a slash or a line break, so it always ends its path


register_url_convertor("ledger_id", _IdConvertor())


def from_body(shape: type[Any]) -> Any:
    """Return a dependency that gives a JSON body's fields, once it has only and all those of `shape`."""

    def read(request: Request, body: Any) -> Arguments:
        if isinstance(body, bytes):
            raise HTTPException(415, "send the body as JSON, with Content-Type: application/json")
        if not isinstance(body, dict):
            raise InvalidValueError(f"the body must be a JSON object, not {show(body)}", field="body")
        return dict(vars(convert(shape, body, "the body")))

    read.__annotations__["body"] = Annotated[shape, SkipValidation, Body()]
    return Depends(read)


def from_query(*shapes: Any, without: Collection[str] = ()) -> Any:
    """Return a dependency that gives those of the shapes' options that the query string names."""

    async def read(**given: Any) -> Arguments:
        return {name: value for name, value in given.items() if value is not None}

    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_in_query(each))
        for shape in shapes
        for name, each in options_of(shape).items()
        if name not in without
    ]
    read.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return Depends(read)


def _in_query(option: Option) -> Any:
    """Numbers and booleans must be read from their text. Words and instants go to the ledger as they came."""
    kind, query = option.kind, Query(description=option.described or None)
    if kind in (int, float, bool, list[str]):
        return Annotated[kind, query]
    return Annotated[kind, SkipValidation, query]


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
