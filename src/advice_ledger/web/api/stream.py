"""Server-sent events that say when to read again. They carry no data of the ledger's."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from advice_ledger.errors import LedgerError
from advice_ledger.ledger import Ledger
from advice_ledger.web.access import Reading, Scope, find_visitor, open_to

_POLL_SECONDS = 0.25
_KEEP_ALIVE_SECONDS = 15
_RECONNECT_MILLISECONDS = 1000

_MEDIA_TYPE = "text/event-stream"
_EVENT = {
    "type": "object",
    "properties": {
        "event": {"enum": ["ready", "change"]},
        "id": {"type": "string"},
        "data": {"type": "string"},
    },
}

router = APIRouter(tags=["server"])


class Changes:
    """The ledger's change token, polled once for all open streams, and never while there is none."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._lock = asyncio.Lock()
        self._token = ""
        self._read_at = -math.inf

    async def token(self, *, max_age_seconds: float) -> str:
        oldest = time.monotonic() - max_age_seconds
        async with self._lock:
            if self._read_at <= oldest:
                now = time.monotonic()
                self._token = await run_in_threadpool(self._ledger.reviews.change_token)
                self._read_at = now
            return self._token


@router.get(
    "/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {_MEDIA_TYPE: {"schema": _EVENT}}}},
)
@open_to(Scope.REVIEW)
async def stream_changes(
    request: Request,
    _: Reading,
    since: Annotated[str | None, Query(description="A token, if you hold one from before.")] = None,
    seconds: Annotated[int, Query(ge=0, le=3600, description="End the stream after this long.")] = 300,
    last_event_id: Annotated[str | None, Header()] = None,
) -> Response:
    """Send `ready`, then `change` whenever any process reviews or queues an item, or saves a grade."""
    current = await request.app.state.changes.token(max_age_seconds=0)
    events = _events(request, last_event_id or since or current, current, seconds)
    return StreamingResponse(events, media_type=_MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})


async def _events(request: Request, known: str, current: str, seconds: int) -> AsyncIterator[str]:
    state, spoke_at = request.app.state, time.monotonic()
    ends_at = spoke_at + seconds
    yield f"retry: {_RECONNECT_MILLISECONDS}\n" + _event("ready", current)
    if current != known:
        yield _event("change", known := current)
    with suppress(LedgerError):  # the database has gone; a client that connects again is told so
        while time.monotonic() < ends_at and not state.stopping.is_set():
            await asyncio.sleep(_POLL_SECONDS)
            current = await state.changes.token(max_age_seconds=_POLL_SECONDS)
            if current == known and time.monotonic() - spoke_at < _KEEP_ALIVE_SECONDS:
                continue
            if await run_in_threadpool(find_visitor, request) is None:
                return  # revoked, or signed out
            yield ": still here\n\n" if current == known else _event("change", current)
            known, spoke_at = current, time.monotonic()


def _event(name: str, token: str) -> str:
    return f"event: {name}\nid: {token}\ndata: {json.dumps({'token': token})}\n\n"
