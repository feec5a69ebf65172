"""Reading, filling in, retracting, correcting and erasing records."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from advice_ledger.errors import InvalidTypeError, InvalidValueError, NotFoundError
from advice_ledger.instants import InstantLike
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.gate.rulings import prepare_pair, ruling_behind
from advice_ledger.records import RECORD_TYPES, JudgmentPair, Kind, KindLike, Record
from advice_ledger.results import Result
from advice_ledger.store.db import sqlite_locks
from advice_ledger.store.records import revisions
from advice_ledger.store.records.erasure import Erasure, erase_subject, load_erasures
from advice_ledger.store.records.revisions import Revision
from advice_ledger.store.records.rows import RecordKey, key_of, name_of, to_row
from advice_ledger.store.records.writes import correct_record, fill_in_pair, retract_record
from advice_ledger.store.syncs import erase_synced_rows
from advice_ledger.text import is_blank, show
from advice_ledger.values import check_id, check_name, check_text, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection


_COMES_BACK = (
    "The subject will come back, unless you delete it at the source "
    "or leave it out of the queries of the sync %s"
)
_STILL_ON_DISK = (
    "The rows are erased, but an open transaction keeps old copies in SQLite's files. "
    "They go when the last connection closes, or at the next: PRAGMA wal_checkpoint(TRUNCATE)"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Added(Result):
    """`ids` has one id for each record given, in order."""

    added: int
    duplicates: int
    ids: Sequence[str]


class RecordMethods(HasContext):
    def fill_in(
        self,
        pair_id: str,
        *,
        human_judgment: str | None = None,
        later_outcome: str | None = None,
        judged_at: InstantLike | None = None,
    ) -> bool:
        """Supply what a pair was missing, as a new revision. Return `False` if it already says so."""
        key = (check_id(pair_id, "pair_id"),)
        sent = JudgmentPair(human_judgment=human_judgment, later_outcome=later_outcome, judged_at=judged_at)
        fields = {name: value for name, value in to_row(Kind.PAIRS, sent).items() if value}
        if not fields:
            raise InvalidValueError("give a human_judgment or a later_outcome to fill in")

        def work(connection: "Connection") -> bool:
            if ruling := ruling_behind(connection, pair_id):
                prepare_pair(connection, ruling, fields, self._context.stamp())
            return fill_in_pair(connection, key, fields, self._context.stamp())

        return self._context.database.write(work)

    def revisions(
        self, kind: KindLike, id: str, *, subject_id: str | None = None, check_key: str | None = None
    ) -> list[Revision]:
        """Return every version of a record, oldest first, retracted ones included.

        An observation's id is unique only within its subject and check. Name those if it repeats elsewhere,
        or to save searching a large ledger.
        """
        checked = check_kind(kind)
        return self._context.database.read(
            lambda each: revisions.load_revisions(
                each, checked, _find_key(each, checked, id, subject_id, check_key)
            )
        )

    def retract(
        self,
        kind: KindLike,
        id: str,
        *,
        reason: str,
        subject_id: str | None = None,
        check_key: str | None = None,
    ) -> bool:
        """Stop a record from counting. It stays on record. Return `False` if it was retracted already."""
        checked, reason = check_kind(kind), check_reason(reason)

        def work(connection: "Connection") -> bool:
            key = _find_key(connection, checked, id, subject_id, check_key)
            return retract_record(connection, checked, key, reason, self._context.stamp())

        return self._context.database.write(work)

    def correct(self, record: Record, *, reason: str) -> bool:
        """Retract the record of this id and put `record` in its place. Return `False` if nothing differs."""
        kind, reason = kind_of(record), check_reason(reason)
        row = to_row(kind, record)
        if None in key_of(kind, row):
            raise InvalidValueError("a correction needs the id of the record that it replaces", field="id")
        context = self._context
        return context.database.write(lambda each: correct_record(each, kind, row, reason, context.stamp()))

    def erase(self, subject_id: str, *, reason: str) -> Erasure:
        """Delete everything about a subject, for good. The log keeps the reason, so do not name anyone in it."""
        subject_id, reason, context = check_id(subject_id, "subject_id"), check_reason(reason), self._context
        erasure, syncs = context.database.write(
            lambda each: (
                erase_subject(each, subject_id, reason, context.stamp()),
                erase_synced_rows(each, subject_id),
            )
        )
        for name in syncs:
            logging.getLogger("advice_ledger").warning(_COMES_BACK, show(name))
        if not context.database.read(sqlite_locks.empty_the_log):
            logging.getLogger("advice_ledger").warning(_STILL_ON_DISK)
        return erasure

    def erasures(self) -> list[Erasure]:
        """Return the log of erasures, oldest first."""
        return self._context.database.read(load_erasures)


def check_kind(kind: object) -> Kind:
    """Accept a kind in the singular too: `retract("observation", ...)` reads better."""
    return check_word(next((each for each in Kind if each.noun == kind), kind), "kind", Kind)


def check_reason(reason: object) -> str:
    text = check_text(reason, "reason")
    if is_blank(text):
        raise InvalidValueError("reason must not be blank", field="reason")
    return text


def kind_of(record: object) -> Kind:
    for kind, record_type in RECORD_TYPES.items():
        if isinstance(record, record_type):
            return kind
    raise InvalidTypeError(
        f"expected a Recommendation, Decision, Observation or JudgmentPair, not {show(record)}"
    )


def _find_key(
    connection: "Connection", kind: Kind, id: str, subject_id: str | None, check_key: str | None
) -> RecordKey:
    given = {"subject_id": subject_id, "check_key": check_key, "id": check_id(id, "id")}
    known = {name: check_name(value, name) for name, value in given.items() if value is not None}
    if kind is not Kind.OBSERVATIONS:
        if len(known) > 1:
            raise InvalidValueError(f"a {kind.noun} is found by its id alone, without a subject or check")
        return (known["id"],)
    if len(known) == len(given):
        return tuple(known.values())
    keys = revisions.find_observation_keys(connection, limit=2, **known)
    if not keys:
        raise NotFoundError(
            f"there is no observation {show(id)}; with its subject and check, near ids are suggested"
        )
    if len(keys) > 1:
        raise InvalidValueError(
            f"that id fits both {name_of(kind, keys[0])} and {name_of(kind, keys[1])}; name the subject and check"
        )
    return keys[0]
