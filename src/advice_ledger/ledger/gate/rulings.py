"""Reading rulings, resetting entities, and recording what people and later events say about a ruling."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.words import check_spelling
from advice_ledger.errors import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.gate.ruling import Outcome, OutcomeLike
from advice_ledger.ledger.context import HasContext, time_sorted_id
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.ledger.gate.labels import write_label
from advice_ledger.records import Kind
from advice_ledger.store.gate import policies, rulings
from advice_ledger.store.gate.rulings import lock_entity, reset_entity, reset_outdated
from advice_ledger.store.records import revisions
from advice_ledger.store.review_leases import end_lease
from advice_ledger.store.reviews import Action, ItemKind, ReviewEvent, count_facts, load_events_by_item
from advice_ledger.store.tables.base import Stamp
from advice_ledger.stored.gate import StoredRuling
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_integer, check_items, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_PAGE_SIZE = 10_000


class RulingMethods(HasContext):
    def reset(self, policy: str, entity_id: str) -> bool:
        """Send an entity back to the policy's start. Return `False` if it had no saved state."""
        name, entity_id = check_id(policy, "policy"), check_id(entity_id, "entity_id")
        return self._context.database.write(
            lambda each: reset_entity(each, policies.require_head(each, name).name, entity_id)
        )

    def reset_outdated(self, policy: str) -> int:
        """Reset every entity whose state was saved under another version of the policy, and count them."""
        name = check_id(policy, "policy")
        return self._context.database.write(
            lambda each: reset_outdated(each, name, policies.require_head(each, name).fingerprint)
        )

    def ruling(self, ruling_id: str) -> StoredRuling:
        """Return one ruling. A ruling and its judgment pair have the same id."""
        ruling_id = check_id(ruling_id, "ruling_id")
        return self._context.database.read(lambda each: _require(each, ruling_id))

    def rulings_behind(self, pair_ids: Iterable[str]) -> dict[str, StoredRuling]:
        """Return the ruling behind each of these pairs, by id. Pairs from elsewhere are left out."""
        ids = [check_id(each, "pair_id") for each in check_items(pair_ids, "pair_ids")]
        return self._context.database.read(lambda each: rulings.load_rulings(each, ids))

    def rulings(
        self,
        *,
        policy: str | None = None,
        entity_id: str | None = None,
        outcome: OutcomeLike | None = None,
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
            return rulings.load_page_of_rulings(
                connection, equal_to, audited=audited, after=after, limit=limit
            )

        return self._context.database.read(work)

    def review(
        self, ruling_id: str, *, human_judgment: str | None = None, later_outcome: str | None = None
    ) -> StoredRuling:
        """Record the action that a person chose, the action that turned out to be right, or both.

        The proposal was right if its action equals the one that the policy takes as the truth. A known word
        that is spelt another way is refused. A repeat changes nothing, and `reviews.undo` takes one back.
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
    prepare_pair(connection, ruling, said, stamp())
    latest = revisions.require_rows(connection, Kind.PAIRS, (ruling_id,))[-1]
    if latest["reason"] is not None:
        raise ConflictError(f"the judgment pair of ruling {show(ruling_id)} was retracted")
    for field, value in said.items():
        if not latest[field]:
            _label(connection, ruling, field, value, stamp())
        elif latest[field] != value:
            raise ConflictError(
                f"ruling {show(ruling_id)} already has the {field} {show(latest[field])}; "
                "to change it, undo that review, or `correct` the pair of that id"
            )
    return _require(connection, ruling_id)  # if an erasure came first, this undoes it all


def ruling_behind(connection: "Connection", pair_id: str) -> StoredRuling | None:
    return rulings.load_rulings(connection, [pair_id]).get(pair_id) if pair_id.startswith("ruling-") else None


def prepare_pair(
    connection: "Connection", ruling: StoredRuling, said: Mapping[str, Any], stamp: Stamp
) -> None:
    """Check what is about to be said of a ruling, and see that it has a pair to hold that."""
    if ruling.proposed_action is None:
        raise InvalidValueError(f"ruling {show(ruling.id)} proposed no action, so there is nothing to judge")
    lock_entity(connection, ruling.policy, ruling.entity_id)  # keeps out a second reviewer, and an erasure
    known = load_in_force(connection, policies.require_head(connection, ruling.policy)).actions()
    for field in ("human_judgment", "later_outcome"):
        if field in said:
            check_spelling(said[field], [ruling.proposed_action, *known, ruling.human_judgment], field)
    if not ruling.pair_id and not ruling.audited and ruling.outcome is Outcome.ACT:
        # Unless it has one by now. Its outcome alone must not put it in front of a reviewer.
        add_pair(connection, ruling, stamp, auto_accepted=True)


def refuse_stray_pairs(connection: "Connection", pairs: Iterable[Mapping[str, Any]]) -> None:
    """A new pair under a ruling's id would tie its labels to no call, or to one that was never ruled on."""
    for pair in pairs:
        ruling, call = ruling_behind(connection, pair["id"]), pair["engine_judgment"]
        if ruling and (not call or (not ruling.pair_id and call != ruling.proposed_action)):
            raise ConflictError(
                f"{show(pair['id'])} is a ruling of the gate; report on it with `gate review`, "
                "or POST /api/v1/gate/reviews"
            )


def case_of(metadata: Mapping[str, Any], entity_id: str, event: str, outcome: Outcome) -> dict[str, Any]:
    """Return the metadata of a ruling's pair: the caller's own, and then the gate's."""
    own = {"entity_id": entity_id, "event": event, "gate": outcome.value}
    return {**metadata, **{key: value for key, value in own.items() if value and key not in metadata}}


def add_pair(
    connection: "Connection", ruling: StoredRuling, stamp: Stamp, *, auto_accepted: bool = False
) -> None:
    case = case_of(ruling.metadata, ruling.entity_id, ruling.event, ruling.outcome)
    rulings.insert_pair(connection, ruling, case, stamp, auto_accepted=auto_accepted)


def _label(connection: "Connection", ruling: StoredRuling, field: str, value: str, stamp: Stamp) -> None:
    rows = revisions.require_rows(connection, Kind.PAIRS, (ruling.id,))
    call = Action.AFFIRM if value == rows[-1]["engine_judgment"] else Action.OVERRIDE
    event = ReviewEvent(
        id=f"review-{time_sorted_id(stamp.recorded_at)}",
        kind=ItemKind.PAIR,
        item_id=ruling.id,
        revision=count_facts(rows, load_events_by_item(connection, ItemKind.PAIR, [ruling.id])[ruling.id]),
        action=Action.OUTCOME if field == "later_outcome" else call,
        value=value,
        note=None,
        undoes=None,
        undone=False,
        **stamp._asdict(),
    )
    write_label(connection, rows[-1], event, ruling)
    if event.action is call:
        end_lease(connection, (ItemKind.PAIR, ruling.id))


def _require(connection: "Connection", ruling_id: str) -> StoredRuling:
    if (ruling := rulings.load_rulings(connection, [ruling_id], whole=True).get(ruling_id)) is None:
        raise NotFoundError(f"there is no ruling {show(ruling_id)}")
    return ruling
