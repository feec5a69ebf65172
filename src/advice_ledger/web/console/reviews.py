"""The review queue, and the log of reviews."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response

from advice_ledger.errors import BusyError, ConflictError, InvalidValueError, NotFoundError
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.reviews import Action, ItemKind, ReviewEvent, ReviewItem
from advice_ledger.values import check_word
from advice_ledger.web.access import Writing
from advice_ledger.web.console.rendering import PAGE_SIZE, Page, see, url

router = APIRouter()

_QUEUE_SIZE = 12
_REFUSALS = {ConflictError: 409, InvalidValueError: 422, BusyError: 503}


@dataclass(frozen=True)
class Position:
    """Where a reviewer is. `item` and `did` are `KIND:ID`: what is on show, and what `event` was about."""

    item: str | None = None
    only: ItemKind | None = None
    after: str | None = None
    did: str | None = None
    event: str | None = None

    def at(self, item: ReviewItem) -> "Position":
        return Position(_key_of(item), self.only, self.after)

    def after_reviewing(self, item: ReviewItem) -> "Position":
        return replace(self, did=_key_of(item), event=item.events[-1].id)

    def url(self, path: str = "/review", **changes: object) -> str:
        return url(path, **asdict(self) | changes)


@dataclass(frozen=True)
class Draft:
    """What the reviewer typed. A refused review shows all of it again."""

    judgment: Annotated[str, Form()] = ""
    reason: Annotated[str, Form()] = ""
    outcome: Annotated[str, Form()] = ""
    note: Annotated[str, Form()] = ""

    def value_for(self, action: Action) -> str:
        return {Action.OVERRIDE: self.judgment, Action.OUTCOME: self.outcome}.get(action, "").strip()

    def note_for(self, action: Action) -> str:
        parts = (self.reason if action is Action.COULD_NOT_CONFIRM else "", self.note)
        return "\n".join(filter(None, parts)).replace("\r\n", "\n")

    def left_after(self, action: Action) -> "Draft":
        return replace(self, note="", outcome="" if action is Action.OUTCOME else self.outcome)


Here = Annotated[Position, Depends()]
Typed = Annotated[Draft, Depends()]


@router.get("/review")
def queue(page: Page, position: Here) -> Response:
    return _show(page, position, Draft())


@router.post("/review")
def submit(
    page: Page,
    ledger: Writing,
    position: Here,
    draft: Typed,
    revision: int,
    action: Annotated[Action, Form()],
) -> Response:
    kind, _, id_ = (position.item or "").partition(":")
    try:
        item = ledger.reviews.submit(
            check_word(kind, "kind", ItemKind),
            id_,
            action,
            revision=revision,
            value=draft.value_for(action),
            note=draft.note_for(action),
        )
    except (ConflictError, InvalidValueError, BusyError) as error:
        return _show(page, position, draft, error)
    if action in (Action.NOTE, Action.OUTCOME):
        return _stay(page, position, item, draft.left_after(action))
    return see(_next_waiting(ledger, position).after_reviewing(item).url())


@router.post("/review/undo")
def undo(page: Page, ledger: Writing, position: Here, draft: Typed, revision: int, undoes: str) -> Response:
    try:
        item = ledger.reviews.undo(undoes, revision=revision, note=draft.note_for(Action.UNDO))
    except (ConflictError, InvalidValueError, BusyError) as error:
        return _show(page, position, draft, error)
    return _stay(page, position, item, draft.left_after(Action.UNDO))


@router.get("/reviews")
def log(page: Page, after: str = "") -> Response:
    found = page.ledger.reviews.recent(after=after or None, limit=PAGE_SIZE + 1)
    return page.show(
        "review_log.html",
        reviews=found[:PAGE_SIZE],
        position=Position(),
        waiting=page.ledger.reviews.counts(),
        after=after,
        last=found[PAGE_SIZE - 1].event.id if found[PAGE_SIZE:] else None,
    )


def _show(page: Page, position: Position, draft: Draft, problem: Exception | None = None) -> Response:
    reviews = page.ledger.reviews
    listed = reviews.queue(kind=position.only, after=position.after, limit=_QUEUE_SIZE)
    item = _load(page.ledger, position.item) if position.item else next(iter(listed.items), None)
    # Pinned, so that a live update never puts another item under the reviewer's fingers.
    position = replace(position, item=_key_of(item) if item else None)
    keys = [_key_of(each) for each in listed.items]
    return page.show(
        "review.html",
        status=next((status for kind, status in _REFUSALS.items() if isinstance(problem, kind)), 200),
        here=position.url(),
        position=position,
        queue=listed,
        index=keys.index(position.item) if position.item in keys else -1,
        waiting=reviews.counts(),
        item=item,
        done=_find_done(page.ledger, position),
        draft=draft,
        problem=problem,
    )


def _stay(page: Page, position: Position, item: ReviewItem, left: Draft) -> Response:
    """A redirect would empty the boxes that the review did not use."""
    position = position.at(item).after_reviewing(item)
    return see(position.url()) if left == Draft() else _show(page, position, left)


def _find_done(ledger: Ledger, position: Position) -> tuple[ReviewItem, ReviewEvent] | None:
    if position.did is None:
        return None
    try:
        item = _load(ledger, position.did)
    except NotFoundError:  # it has been erased since
        return None
    return next(((item, each) for each in item.events if each.id == position.event), None)


def _next_waiting(ledger: Ledger, position: Position) -> Position:
    """After the last item, go back to any that were skipped."""
    later = ledger.reviews.queue(kind=position.only, after=position.item, limit=1).items
    return position.at(later[0]) if later else Position(only=position.only)


def _load(ledger: Ledger, key: str) -> ReviewItem:
    kind, _, id_ = key.partition(":")
    return ledger.reviews.item(check_word(kind, "kind", ItemKind), id_)


def _key_of(item: ReviewItem) -> str:
    """This is also the queue's cursor for the item."""
    return f"{item.kind}:{item.id}"
