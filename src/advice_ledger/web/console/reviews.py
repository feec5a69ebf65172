"""The review queue: one item at a time, and what a reviewer says about it."""

import secrets
from dataclasses import asdict, astuple, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Cookie, Depends, Form, Request, Response

from advice_ledger.analysis.words import fold_word, known_spelling, same_name
from advice_ledger.errors import BusyError, ConflictError, InvalidValueError, LedgerError, NotFoundError
from advice_ledger.ledger.reviews import Action, ItemKind, ItemState, RecentReview, ReviewItem
from advice_ledger.ledger.reviews.blind import counts_as_blind
from advice_ledger.ledger.reviews.items import case_of
from advice_ledger.ledger.tokens import ForbiddenError
from advice_ledger.values import check_word
from advice_ledger.web.access import CurrentVisitor, Scope, Writing, open_to, set_cookie
from advice_ledger.web.console.rendering import Page, see, url
from advice_ledger.web.problems import status_of

router = APIRouter()

DESK_COOKIE = "advice_ledger_desk"
_BEFORE_ALL = "pair:"
_LISTED = 8
_MOST_COUNTED = 5000
_UNDO_OFFERED_FOR = timedelta(hours=12)
_REFUSALS = (ForbiddenError, NotFoundError, ConflictError, InvalidValueError, BusyError)


@dataclass(frozen=True)
class Position:
    """Where a reviewer is: the `item` on show, as `KIND:ID`, the `cursor` that found it, and the filters."""

    item: str = ""
    cursor: str = ""
    only: ItemKind | None = None
    source: str = ""
    group: str = ""
    policy: str = ""
    sample: str = ""

    @property
    def filters(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in asdict(self).items()
            if value and name not in ("item", "cursor", "only")
        }

    def at(self, item: ReviewItem | None) -> "Position":
        key = f"{item.kind}:{item.id}" if item else ""
        cursor = (item.cursor if item else "") or (self.cursor if key == self.item else "")
        return replace(self, item=key, cursor="" if cursor == key else cursor)

    @property
    def onwards(self) -> str | None:
        return self.cursor or self.item or None

    def url(self, path: str = "/review", **changes: object) -> str:
        return url(path, **asdict(self) | changes)


@dataclass(frozen=True)
class Draft:
    """What the reviewer typed. Whatever was not saved is shown again."""

    judgment: Annotated[str, Form()] = ""
    reason: Annotated[str, Form()] = ""
    outcome: Annotated[str, Form()] = ""
    note: Annotated[str, Form()] = ""

    def word_for(self, action: Action) -> str:
        boxes = {Action.JUDGE: self.judgment, Action.OVERRIDE: self.judgment, Action.OUTCOME: self.outcome}
        return boxes.get(action, "").strip()

    def note_for(self, action: Action) -> str:
        parts = (self.reason if action is Action.COULD_NOT_CONFIRM else "", self.note)
        return "\n".join(filter(None, map(str.strip, parts))).replace("\r\n", "\n")

    def left_after(self, action: Action, word: str = "") -> "Draft":
        used = {"note": "", **({"reason": ""} if action is Action.COULD_NOT_CONFIRM else {})}
        if word and fold_word(word) == fold_word(self.word_for(action)):
            used["outcome" if action is Action.OUTCOME else "judgment"] = ""
        return replace(self, **used)

    def __bool__(self) -> bool:
        return any(map(str.strip, astuple(self)))


class Confirmation(NamedTuple):
    """A step that must be deliberate. Its button posts `action` to `address`."""

    text: str
    answer: str
    address: str
    action: Action


Here = Annotated[Position, Depends()]
Typed = Annotated[Draft, Depends()]


class _Seat:
    """One browser's place at the queue. Its desk tells it from others that have signed in under the same name."""

    def __init__(
        self,
        request: Request,
        page: Page,
        visitor: CurrentVisitor,
        position: Here,
        desk: Annotated[str, Cookie(alias=DESK_COOKIE)] = "",
    ) -> None:
        self._request, self._page, self.position, self.reviews = request, page, position, page.ledger.reviews
        self.desk = desk or secrets.token_hex(8)
        self.may_review = visitor.can_review and self.reviews.reviewer is not None

    def load(self) -> ReviewItem:
        return self.reviews.item(*self.key())

    def key(self) -> tuple[ItemKind, str]:
        kind, _, id_ = self.position.item.partition(":")
        return check_word(kind, "kind", ItemKind), id_

    def take(self, *, after: str | None = None, before: str | None = None) -> ReviewItem | None:
        """Someone who cannot review only looks, and keeps no item from those who can."""
        wanted = {"kind": self.position.only, "after": after, **self.position.filters}
        if self.may_review:
            return self.reviews.next_item(before=before, desk=self.desk, **wanted)
        return next(iter(self.reviews.queue(before=before, limit=1, **wanted).items), None)

    def go_to(self, item: ReviewItem | None) -> Response:
        return self._seated(see(self.position.at(item).url()))

    def show(
        self,
        item: ReviewItem | None,
        draft: Draft,
        *,
        problem: LedgerError | None = None,
        question: Confirmation | None = None,
    ) -> Response:
        # Pinned, so that neither a reload nor a live update puts another item under the reviewer's fingers.
        position, filters = self.position.at(item), self.position.filters
        response = self._page.show(
            "review.html",
            status=(status_of(problem) or 503) if problem else 422 if question else 200,
            here=position.url(),
            asked_for=self.position.url(),
            position=position,
            desk=self.desk,
            may_review=self.may_review,
            reviewer=self.reviews.reviewer,
            listed=self._listed_around(item),
            waiting=self.reviews.counts(**filters),
            progress=self.reviews.progress(kind=position.only, cap=_MOST_COUNTED, **filters),
            samples=self.reviews.samples(limit=20),
            item=item,
            case=item and case_of(item),
            same_name=same_name,
            has_looked=item and item.blind and not counts_as_blind(item, self.reviews),
            last=self._last_review(),
            draft=draft,
            problem=problem,
            question=question,
        )
        return self._seated(response)

    def refuse(self, draft: Draft, problem: LedgerError) -> Response:
        try:
            return self.show(self.load(), draft, problem=problem)
        except NotFoundError as gone:
            return self.show(None, draft, problem=gone)

    def stay(self, item: ReviewItem, left: Draft) -> Response:
        """A redirect would empty the boxes that the review did not use."""
        return self.show(item, left) if left else self.go_to(item)

    def _listed_around(self, item: ReviewItem | None) -> list[ReviewItem]:
        def listed(**start: Any) -> tuple[ReviewItem, ...]:
            wanted = self.position
            return self.reviews.queue(kind=wanted.only, limit=_LISTED, **start, **wanted.filters).items

        first, key = listed(), self.position.at(item).item
        if (
            item is None
            or item.state is not ItemState.WAITING
            or key in (self.position.at(each).item for each in first)
        ):
            return list(first)
        return [item, *listed(after=key)][:_LISTED]

    def _last_review(self) -> RecentReview | None:
        found = (
            self.reviews.recent(reviewer=self.reviews.reviewer, undoable=True, limit=1)
            if self.may_review
            else []
        )
        since = datetime.now(UTC) - _UNDO_OFFERED_FOR
        return next((each for each in found if each.event.recorded_at > since), None)

    def _seated(self, response: Response) -> Response:
        set_cookie(self._request, response, DESK_COOKIE, self.desk)
        return response


Seat = Annotated[_Seat, Depends()]


@router.get("/review")
@open_to(Scope.REVIEW)
def queue(seat: Seat) -> Response:
    return seat.show(seat.load() if seat.position.item else seat.take(), Draft())


@router.get("/review/move")
@open_to(Scope.REVIEW)
def move(seat: Seat, back: bool = False) -> Response:
    """Past the last item comes the first. Before the first, there is nowhere to go."""
    here = seat.position.item or None
    if found := seat.take(before=here) if back else seat.take(after=seat.position.onwards):
        return seat.go_to(found)
    if back:
        return see(seat.position.url())
    # In one step: after a release, the page that is being left could renew its lease and be shown again.
    return seat.go_to(seat.take(after=_BEFORE_ALL))


@router.post("/review")
@open_to(Scope.REVIEW)
def submit(
    _: Writing, seat: Seat, draft: Typed, revision: int, action: Annotated[Action, Form()], choice: str = ""
) -> Response:
    """`choice` is a word that was picked. One that was typed is in the draft."""
    word, note = choice or draft.word_for(action), draft.note_for(action)
    try:
        item = _require_name(seat).load()
        if not _was_saved(item, revision, seat.reviews.reviewer, action, word, note):
            if (
                item.revision == revision
                and not choice
                and (question := _ask_about(seat, item, action, word))
            ):
                return seat.show(item, draft, question=question)
            item = seat.reviews.submit(
                item.kind, item.id, action, revision=revision, value=word, note=note, new_word=bool(choice)
            )
    except _REFUSALS as error:
        return seat.refuse(draft, error)
    left = draft.left_after(action, word)
    if left or action in (Action.NOTE, Action.OUTCOME):
        return seat.stay(item, left)
    return seat.go_to(seat.take(after=seat.position.onwards) or seat.take())


@router.post("/review/undo")
@open_to(Scope.REVIEW)
def undo(_: Writing, seat: Seat, draft: Typed, revision: int, undoes: str, sure: bool = False) -> Response:
    try:
        item = _require_name(seat).load()
        event = next((each for each in item.events if each.id == undoes), None)
        if (
            event
            and event.action in (Action.ADOPT, Action.DISMISS)
            and item.warnings
            and not (sure or event.undone)
        ):
            address = seat.position.url("/review/undo", undoes=undoes, revision=item.revision, sure="yes")
            return seat.show(
                item,
                draft,
                question=Confirmation(item.warnings[0].message, "Undo anyway", address, Action.UNDO),
            )
        if not any(
            each.undoes == undoes and each.recorded_by == seat.reviews.reviewer for each in item.events
        ):
            item = seat.reviews.undo(undoes, revision=revision, note=draft.note_for(Action.UNDO))
    except _REFUSALS as error:
        return seat.refuse(draft, error)
    return seat.stay(item, draft.left_after(Action.UNDO))


def _require_name(seat: _Seat) -> _Seat:
    if not seat.may_review:
        raise InvalidValueError("a review is recorded with its author, so give your name first")
    return seat


def _was_saved(
    item: ReviewItem, revision: int, reviewer: str | None, action: Action, word: str, note: str
) -> bool:
    """A reload or a second click sends a review again, and must not be told that it was refused."""
    stored_as = (Action.AFFIRM, Action.OVERRIDE) if action is Action.JUDGE else (action,)
    return any(
        (each.revision, each.recorded_by, each.note or "") == (revision, reviewer, note)
        and each.action in stored_as
        and fold_word(word) in ("", fold_word(each.value or ""))
        and not each.undone
        for each in item.events
    )


def _ask_about(seat: _Seat, item: ReviewItem, action: Action, word: str) -> Confirmation | None:
    """A typed word that is not a known one may be a slip, or a sentence that was meant for another box."""
    if item.pair is None or not word:
        return None
    known = known_spelling(word, (item.proposed, item.pair.human_judgment, *item.choices))
    if known == word or word in item.choices:
        return None
    address = seat.position.url(revision=item.revision, choice=known or word)
    if known:
        return Confirmation(f"“{word}” is spelt “{known}” here.", f"Use “{known}”", address, action)
    return Confirmation(f"“{word}” is not one of the known words.", "Save it as a new word", address, action)
