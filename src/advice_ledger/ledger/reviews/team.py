"""Review by a team: a different item for each reviewer, the rules of review, and how well people agree."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Unpack

from advice_ledger.analysis.agreement import ReviewerAgreement, compare_reviewers
from advice_ledger.analysis.words import known_spelling
from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.ledger.reviews.blind import as_seen
from advice_ledger.ledger.reviews.items import ReviewItem, require_item
from advice_ledger.ledger.reviews.queue import QueueFilters, check_filters, check_start, cursor_of
from advice_ledger.results import Caveat
from advice_ledger.store import review_leases, review_queue
from advice_ledger.store.gate.policies import load_names, require_head
from advice_ledger.store.review_leases import Desk
from advice_ledger.store.review_queue import Place, QueueFilter
from advice_ledger.store.review_settings import (
    MAX_WORDS,
    OPTIONS,
    ReviewRules,
    load_all_rules,
    load_used_words,
    save_rules,
)
from advice_ledger.store.reviews import ItemKey, ItemKind, ItemKindLike
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_integer, check_items, check_share, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

LEASE_SECONDS = 120
_LONGEST_LEASE_SECONDS = 3600


class TeamMethods(HasContext):
    def next_item(
        self,
        *,
        kind: ItemKindLike | None = None,
        after: str | None = None,
        before: str | None = None,
        desk: str | None = None,
        seconds: int = LEASE_SECONDS,
        **filters: Unpack[QueueFilters],
    ) -> ReviewItem | None:
        """Lease the first waiting item that nobody else has open, or return `None` if there is none.

        You keep getting that item until you review it, or move on with `after` or `before` (`KIND:ID`).
        Reviewers who share a name, or have none, each need a `desk` of their own.
        """
        wanted, at, length = check_filters(filters, kind), self._desk(desk), _check_length(seconds)
        start = check_start(after, before)

        def work(connection: "Connection") -> ReviewItem | None:
            review_queue.require_known(connection, wanted)
            now, actor = viewer = self._context.stamp()
            own = review_leases.sit_at(connection, at, now)
            tried: list[ItemKey] = []
            places = [Place(*own)] if own and not start else []
            while places := places or review_queue.load_waiting(
                connection,
                wanted,
                reviewer=actor,
                limit=1,
                start=start,
                backwards=before is not None,
                free_for=(at, now),
                without=tried,
            ):
                place = places.pop()
                if _take(connection, at, place.key, wanted, actor, now + length):
                    item = as_seen(require_item(connection, *place.key, viewer), actor)
                    return replace(item, cursor=cursor_of(place))
                tried.append(place.key)
            return None

        return self._context.database.write(work)

    def lease(
        self, kind: ItemKindLike, id: str, *, desk: str | None = None, seconds: int = LEASE_SECONDS
    ) -> bool:
        """Take or renew the lease on one item. Return `False` if someone else has it, or it does not wait for you.

        A lease keeps `next_item` from giving the item to others. It does not stop them from reviewing it.
        """
        key, at, length = _check_key(kind, id), self._desk(desk), _check_length(seconds)

        def work(connection: "Connection") -> bool:
            now, actor = self._context.stamp()
            review_leases.sit_at(connection, at, now)
            # A renewal can arrive after its item was answered, and must not cost the desk its next one.
            if not review_queue.waits(connection, key, QueueFilter(), actor):
                review_leases.leave_desk(connection, at, key)
                return False
            return _take(connection, at, key, QueueFilter(), actor, now + length)

        return self._context.database.write(work)

    def release(self, kind: ItemKindLike, id: str, *, desk: str | None = None) -> bool:
        """Give an item back before its lease lapses. Return `False` if you did not have it."""
        key, at = _check_key(kind, id), self._desk(desk)
        return self._context.database.write(lambda each: review_leases.leave_desk(each, at, key))

    def configure(
        self,
        *,
        group: str | None = None,
        policy: str | None = None,
        sample: str | None = None,
        words: Iterable[str] | None = None,
        blind: bool | None = None,
        second_opinions: float | None = None,
        skip_with_outcome: bool | None = None,
        reset: bool = False,
    ) -> ReviewRules:
        """Set how the pairs of one group, policy or sample are reviewed, or with none of those, all pairs.

        `words` fixes the choices, and `blind` hides the engine's call until the reviewer has answered, though
        not from someone who reads the raw records: a token with the `review` scope cannot.
        `second_opinions` is the share of pairs that need two people. With `skip_with_outcome`, a pair that has
        its outcome does not wait. What you leave out stays as it was, unless you `reset`.
        """
        given = {"group": group, "policy": policy, "sample": sample}
        named = {scope: check_id(name, scope) for scope, name in given.items() if name is not None}
        if len(named) > 1:
            raise InvalidValueError("give only one of group, policy and sample")
        scope, name = next(iter(named.items()), ("ledger", ""))
        changes: dict[str, Any] = dict.fromkeys(OPTIONS if check_boolean(reset, "reset") else ())
        for option, value, check in (
            ("words", words, _check_words),
            ("blind", blind, check_boolean),
            ("second_opinions", second_opinions, check_share),
            ("skip_with_outcome", skip_with_outcome, check_boolean),
        ):
            if value is not None:
                changes[option] = check(value, option)

        def work(connection: "Connection") -> ReviewRules:
            review_queue.require_known(connection, QueueFilter(policy=policy, sample=sample))
            if changes.get("words") and sample is None:
                _refuse_respelling(changes["words"], _known_words(connection, name or None))
            stored_as = "group" if scope == "policy" else scope
            saved = save_rules(connection, stored_as, name, changes, self._context.stamp())
            return (
                saved if group is None or reset else replace(saved, warnings=_warn_if_idle(connection, group))
            )

        return self._context.database.write(work, create=True)

    def rules(self) -> list[ReviewRules]:
        """Return what `configure` has set, by name."""
        return self._context.database.read(load_all_rules)

    def agreement(self, **filters: Unpack[QueueFilters]) -> ReviewerAgreement:
        """Say how well two people agree on the same pairs, and how well the engine agrees with them."""
        wanted = check_filters(filters)

        def work(connection: "Connection") -> ReviewerAgreement:
            review_queue.require_known(connection, wanted)
            return compare_reviewers(review_queue.iter_two_opinions(connection, wanted))

        return self._context.database.read(work)

    def _desk(self, desk: str | None) -> Desk:
        if desk is None and self._context.actor is None:
            raise InvalidValueError(
                "a lease needs a reviewer: use acting_as, --actor or a token, or name a desk", field="desk"
            )
        return Desk(self._context.actor or "", "" if desk is None else check_id(desk, "desk"))


def leave_desk(ledger: HasContext, desk: str) -> None:
    """Give back whatever the actor has open at a desk. Not a method, since those are public."""
    context = ledger._context
    context.database.write(lambda each: review_leases.leave_desk(each, Desk(context.actor or "", desk)))


def _take(
    connection: "Connection",
    desk: Desk,
    item: ItemKey,
    wanted: QueueFilter,
    reviewer: str | None,
    until: datetime,
) -> bool:
    if not review_leases.take_lease(connection, desk, item, until):
        return False
    # Only now, since another desk may have taken and settled it after it was found.
    if review_queue.waits(connection, item, wanted, reviewer):
        return True
    review_leases.end_lease(connection, item)
    return False


def _check_key(kind: object, id: object) -> ItemKey:
    return check_word(kind, "kind", ItemKind), check_id(id, "id")


def _check_length(seconds: object) -> timedelta:
    return timedelta(seconds=check_integer(seconds, "seconds", minimum=1, maximum=_LONGEST_LEASE_SECONDS))


def _check_words(words: object, field: str) -> list[str] | None:
    """No words at all means that they are not fixed."""
    checked: list[str] = []
    for word in (check_id(each, field) for each in check_items(words, field)):
        if len(checked) == MAX_WORDS:
            raise InvalidValueError(f"{field} can hold at most {MAX_WORDS}", field=field)
        if earlier := known_spelling(word, checked):
            raise InvalidValueError(
                f"{field} has both {show(earlier)} and {show(word)}; keep one", field=field
            )
        checked.append(word)
    return checked or None


def _warn_if_idle(connection: "Connection", group: str) -> tuple[Caveat, ...]:
    """A rule may come before its group's first pair, but a mistyped name would leave the true group unblinded."""
    if review_queue.count_waiting(connection, ItemKind.PAIR, QueueFilter(group=group), up_to=1):
        return ()
    message = f"No pair waits in the group {show(group)}. Check its spelling: case and spaces count."
    return (Caveat(code="idle_group", message=message),)


def _known_words(connection: "Connection", group: str | None) -> list[str]:
    """A policy has its words before its first ruling."""
    words = list(load_used_words(connection, group))
    if group is not None and group in load_names(connection):
        words += load_in_force(connection, require_head(connection, group)).actions()
    return words


def _refuse_respelling(words: Iterable[str], used: Iterable[str]) -> None:
    for word in words:
        if (spelling := known_spelling(word, used)) not in (None, word):
            raise InvalidValueError(
                f"these pairs spell {show(word)} as {show(spelling)}, and the two would never agree; use that",
                field="words",
                code="misspelt_word",
            )
