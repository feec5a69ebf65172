"""The one writer of a person's word on a pair: a revision of the pair, and a review that can undo it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import ConflictError
from advice_ledger.ledger.gate.watching import keep_watch
from advice_ledger.records import Kind, Resolution
from advice_ledger.store.gate import policies
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import Row
from advice_ledger.store.records.writes import FILLED_IN
from advice_ledger.store.reviews import Action, ReviewEvent, insert_event
from advice_ledger.store.tables.base import Stamp
from advice_ledger.stored.gate import StoredRuling
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection


def write_label(
    connection: "Connection", latest: Row, event: ReviewEvent, ruling: StoredRuling | None
) -> None:
    """The caller holds the pair's lock, and `latest` is its last revision."""
    revise_pair(connection, latest, _said(latest, event), FILLED_IN, event)
    insert_event(connection, replace(event, pair_revision=latest["revision"] + 1))
    if ruling is not None and ruling.audited and ruling.certificate is not None:
        # A break goes on record at once, so that no undoing can hide it. But half-way through a day's reports
        # on settled rulings, those still to come would count as wrong. The next ruling will ask.
        head = policies.require_head(connection, ruling.policy)
        if policies.terms_of(head).settle_days is None:
            keep_watch(connection, head, Stamp(event.recorded_at, event.recorded_by))


def revise_pair(
    connection: "Connection", latest: Row, fields: Mapping[str, Any], reason: str, event: ReviewEvent
) -> None:
    # An import fills pairs in without their lock. Only one writer can retract a revision, and that settles it.
    stamp = Stamp(event.recorded_at, event.recorded_by)
    if not revisions.replace(connection, Kind.PAIRS, latest, {**latest, **fields}, reason, stamp):
        raise stale(event.kind, event.item_id)


def stale(kind: str, id: str) -> ConflictError:
    return ConflictError(
        f"{kind} {show(id)} has changed since you read it; nothing was saved, so read it again",
        code="stale_review",
    )


def _said(pair: Row, event: ReviewEvent) -> dict[str, Any]:
    if event.action is Action.OUTCOME:
        return {"later_outcome": event.value}
    judged = {"judged_at": pair["judged_at"] or event.recorded_at, "auto_accepted": False}
    if event.action is Action.COULD_NOT_CONFIRM:
        return judged | {"resolution": Resolution.COULD_NOT_CONFIRM.value}
    return judged | {"human_judgment": event.value, "resolution": None}
