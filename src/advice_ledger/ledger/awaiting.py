"""Turning the methods of `Ledger` and of its parts into awaitable ones, with their types."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from functools import partial, wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")

# Runs synchronous work without blocking the event loop. The flag says that it is brief, and safe to start again.
Runner = Callable[[Callable[[], Any], bool], Awaitable[Any]]

_ITEMS_AT_ONCE = 500


class Awaiting:
    """The base of the classes that each stand for one synchronous class."""

    def __init__(self, synchronous: Any, run: Runner) -> None:
        self._synchronous = synchronous
        self._run = run


def awaitable(
    method: Callable[Concatenate[Any, _P], _T],
) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def call(self: Awaiting, /, *arguments: _P.args, **keywords: _P.kwargs) -> _T:
        result: _T = await self._run(partial(method, self._synchronous, *arguments, **keywords), False)
        return result

    return call


def iterable(
    method: Callable[Concatenate[Any, _P], Iterator[_T]],
) -> Callable[Concatenate[Any, _P], AsyncIterator[_T]]:
    """`method` must hold no connection between its items."""

    @wraps(method)
    async def iterate(self: Awaiting, /, *arguments: _P.args, **keywords: _P.kwargs) -> AsyncIterator[_T]:
        items = await self._run(partial(method, self._synchronous, *arguments, **keywords), False)
        while some := await self._run(lambda: list(islice(items, _ITEMS_AT_ONCE)), False):
            for item in some:
                yield item

    return iterate
