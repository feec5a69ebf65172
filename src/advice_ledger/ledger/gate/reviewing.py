"""Reading rulings, and recording what people and later events say about them."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from advice_ledger.errors import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.gate import watching
from advice_ledger.records import JudgmentPair, Kind
from advice_ledger.store import adding, amending, revisions
from advice_ledger.store.gate import entities, policies, rulings
from advice_ledger.store.gate.rulings import StoredRuling
from advice_ledger.store.rows import to_row
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_integer, check_items, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_PAGE_SIZE = 10_000


class ReviewingMethods(HasContext):
    def ruling(self, ruling_id: str) -> StoredRuling:
        """Return one ruling. A ruling and its judgment pair have the same id."""
        ruling_id = check_id(ruling_id, "ruling_id")
        return self._context.database.read(lambda each: _require(each, ruling_id))

    def rulings_behind(self, pair_ids: Iterable[str]) -> dict[str, StoredRuling]:
        """Return the ruling behind each of these pairs, by id. Pairs from elsewhere are left out."""
        ids = [check_id(each, "pair_id") for each in check_items(pair_ids, "pair_ids")]
        return self._context.database.read(lambda each: rulings.load_by_ids(each, ids))

    def rulings(
        self,
        *,
        policy: str | None = None,
        entity_id: str | None = None,
        outcome: str | None = None,
        audited: bool | None = None,
        after: str | None = None,
        limit: int = 100,
    ) -> list[StoredRuling]:
        """Return a page of rulings, newest first. For the next page, pass the last one's id as `after`."""
        given = {"policy": policy, "entity_id": entity_id, "outcome": outcome}
        equal_to = {name: check_id(value, name) for name, value in given.items() if value is not None}
        if outcome is not None:
            check_word(outcome, "outcome", Outcome)
        audited = None if audited is None else check_boolean(audited, "audited")
        after = None if after is None else check_id(after, "after")
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)

        def work(connection: "Connection") -> list[StoredRuling]:
            if policy is not None:
                policies.require_head(connection, policy)
            return rulings.load_page(connection, equal_to, audited=audited, after=after, limit=limit)

        return self._context.database.read(work)

    def review(
        self, ruling_id: str, *, human_judgment: str | None = None, later_outcome: str | None = None
    ) -> StoredRuling:
        """Record the action that a person chose, the action that turned out to be right, or both.

        The proposal counts as correct when `later_outcome` is exactly its action. A repeat changes nothing.
        """
        ruling_id = check_id(ruling_id, "ruling_id")
        given = {"human_judgment": human_judgment, "later_outcome": later_outcome}
        said = {name: check_id(value, name) for name, value in given.items() if value is not None}
        if not said:
            raise InvalidValueError("give a human_judgment, a later_outcome or both")

        context = self._context
        return context.database.write(lambda each: _review(each, ruling_id, said, context.stamp))


def _review(
    connection: "Connection", ruling_id: str, said: dict[str, str], stamp: Callable[[], Stamp]
) -> StoredRuling:
    ruling = _require(connection, ruling_id)
    # Keeps out a second reviewer, and an erasure. If that came first, the last read undoes all this.
    entities.lock_entity(connection, ruling.policy, ruling.entity_id)
    _fill_in(connection, ruling, said, stamp())
    ruling = _require(connection, ruling_id)
    watched = ruling.audited and ruling.outcome is Outcome.ACT
    if watched and ruling.later_outcome not in (None, ruling.proposed_action):
        watching.check_certificate(connection, policies.require_head(connection, ruling.policy), stamp())
    return ruling


def add_pair(
    connection: "Connection", ruling: StoredRuling, stamp: Stamp, *, auto_accepted: bool = False
) -> None:
    pair = JudgmentPair(
        id=ruling.id,
        engine_judgment=ruling.proposed_action,
        group=ruling.policy,
        source=ruling.source,
        confidence=ruling.confidence,
        auto_accepted=auto_accepted,
        metadata={"entity_id": ruling.entity_id, "event": ruling.event, "gate": ruling.outcome.value},
    )
    adding.add_rows(connection, {Kind.PAIRS: [to_row(Kind.PAIRS, pair)]}, stamp)


def _fill_in(connection: "Connection", ruling: StoredRuling, said: dict[str, str], stamp: Stamp) -> None:
    key = (ruling.id,)
    if ruling.proposed_action is None:
        raise InvalidValueError(f"ruling {show(ruling.id)} proposed no action, so there is nothing to judge")
    if not revisions.load_rows(connection, Kind.PAIRS, [key]):
        # An act that no audit drew. Its outcome alone must not put it in front of a reviewer.
        add_pair(connection, ruling, stamp, auto_accepted=True)
    latest = amending.lock_latest(connection, Kind.PAIRS, key)
    if latest["reason"] is not None:
        raise ConflictError(f"the judgment pair of ruling {show(ruling.id)} was retracted")
    for name, value in said.items():
        if latest[name] and latest[name] != value:
            raise ConflictError(
                f"ruling {show(ruling.id)} already has the {name} {show(latest[name])}; "
                "to change it, `correct` the pair of that id"
            )
    row = {**latest, **said}
    if "human_judgment" in said and not latest["human_judgment"]:
        row |= {"judged_at": stamp.recorded_at, "auto_accepted": False, "resolution": None}
    # As a correction, since adding would take a revision that was once undone for a duplicate.
    amending.correct_locked(connection, Kind.PAIRS, latest, row, adding.FILLED_IN, stamp)


def _require(connection: "Connection", ruling_id: str) -> StoredRuling:
    if (ruling := rulings.load_by_ids(connection, [ruling_id]).get(ruling_id)) is None:
        raise NotFoundError(f"there is no ruling {show(ruling_id)}")
    return ruling
