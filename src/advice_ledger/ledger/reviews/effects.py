"""What each review does to the records, and how that is undone. The item is locked and fresh."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.gate import watching
from advice_ledger.ledger.reviews.items import ReviewItem
from advice_ledger.records import (
    Decision,
    JudgmentPair,
    Kind,
    Observation,
    Recommendation,
    Resolution,
    State,
    Status,
)
from advice_ledger.store import adding, amending, revisions
from advice_ledger.store.gate import policies
from advice_ledger.store.reviews.events import Action, ReviewEvent
from advice_ledger.store.rows import RecordKey, Row, differences, name_of, to_row
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show
from advice_ledger.values import check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

_UNDONE = "review undone"


def stale(item: ReviewItem) -> ConflictError:
    return ConflictError(
        f"{item.kind} {show(item.id)} has changed since you read it; nothing was saved, so read it again",
        code="stale_review",
    )


def apply(connection: "Connection", item: ReviewItem, event: ReviewEvent, latest: Row) -> int | None:
    """Carry a review out. Return the revision of the pair that it added, if it added one."""
    if item.recommendation is not None and event.action is not Action.NOTE:
        _add_record(connection, item.recommendation, event)
    elif item.pair is not None and event.action is not Action.NOTE:
        added = _revise_pair(connection, item, latest, _said(item.pair, event), adding.FILLED_IN, event)
        _watch_certificate(connection, item, event)
        return added
    return None


def revert(
    connection: "Connection", item: ReviewItem, done: ReviewEvent, undo: ReviewEvent, latest: Row
) -> None:
    """Take back what `done` did and no more: an outcome that came later survives the undoing of a call."""
    if item.recommendation is not None and done.action is not Action.NOTE:
        _retract_record(connection, item.recommendation, done, undo)
    elif done._pair_revision is not None:
        rows = revisions.require_rows(connection, Kind.PAIRS, (item.id,))
        before, after, *since = rows[done._pair_revision - 2 :]
        said = differences(Kind.PAIRS, before, after)
        if latest["reason"] is not None or any(row[name] != after[name] for row in since for name in said):
            raise _amended(done, name_of(Kind.PAIRS, [item.id]))
        _revise_pair(connection, item, latest, {name: before[name] for name in said}, _UNDONE, undo)


def _add_record(connection: "Connection", advice: Recommendation, event: ReviewEvent) -> None:
    record: Decision | Observation
    if event.action is Action.OUTCOME:
        kind = Kind.OBSERVATIONS
        record = Observation(
            id=event.id,
            subject_id=advice.subject_id,
            check_key=advice.check_key or "",
            observed_at=event.recorded_at,
            state=check_word(event.value, "value", State),
            exposed=True,
        )
    else:
        kind = Kind.DECISIONS
        record = Decision(
            id=event.id,
            recommendation_id=advice.id,
            status=Status.ADOPTED if event.action is Action.ADOPT else Status.DISMISSED,
            decided_at=event.recorded_at,
            decided_by=event.recorded_by,
            note=event.note,
        )
    adding.add_rows(connection, {kind: [to_row(kind, record)]}, _stamp(event))


def _retract_record(
    connection: "Connection", advice: Recommendation, done: ReviewEvent, undo: ReviewEvent
) -> None:
    key: RecordKey
    kind, key = Kind.DECISIONS, (done.id,)
    if done.action is Action.OUTCOME:  # the advice may have been moved to another check since
        found = revisions.find_observation_keys(connection, limit=1, subject_id=advice.subject_id, id=done.id)
        kind, key = Kind.OBSERVATIONS, found[0]
    corrected = amending.lock_latest(connection, kind, key)["revision"] > 1
    if corrected or not amending.retract(connection, kind, key, _UNDONE, _stamp(undo)):
        raise _amended(done, name_of(kind, key))


def _said(pair: JudgmentPair, event: ReviewEvent) -> dict[str, Any]:
    if event.action is Action.OUTCOME:
        return {"later_outcome": event.value}
    judged = {"judged_at": pair.judged_at or event.recorded_at}
    if event.action is Action.COULD_NOT_CONFIRM:
        return judged | {"resolution": Resolution.COULD_NOT_CONFIRM.value}
    if event.action is Action.OVERRIDE and event.value == pair.engine_judgment:
        raise InvalidValueError(
            f"{show(event.value)} is what the engine said; affirm it instead", field="value"
        )
    return judged | {"human_judgment": event.value}


def _revise_pair(
    connection: "Connection",
    item: ReviewItem,
    latest: Row,
    fields: Mapping[str, Any],
    reason: str,
    event: ReviewEvent,
) -> int:
    # An import fills pairs in without their lock. Only one writer can retract a revision, and that settles it.
    if not revisions.replace(connection, Kind.PAIRS, latest, {**latest, **fields}, reason, _stamp(event)):
        raise stale(item)
    added: int = latest["revision"] + 1
    return added


def _watch_certificate(connection: "Connection", item: ReviewItem, event: ReviewEvent) -> None:
    ruling = item.ruling
    if event.action is Action.OUTCOME and ruling and ruling.audited and ruling.outcome is Outcome.ACT:
        watching.check_certificate(
            connection, policies.require_head(connection, ruling.policy), _stamp(event)
        )


def _amended(done: ReviewEvent, name: str) -> ConflictError:
    return ConflictError(f"review {show(done.id)} cannot be undone: {name} was corrected or retracted since")


def _stamp(event: ReviewEvent) -> Stamp:
    return Stamp(event.recorded_at, event.recorded_by)
