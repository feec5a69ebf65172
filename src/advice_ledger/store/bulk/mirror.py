"""`sync`: a merge that remembers what its source said, and so can tell an edited row from a corrected record."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, FromClause, Table, and_, except_, false, func, literal, null, select

from advice_ledger.batches import Header
from advice_ledger.records import Kind
from advice_ledger.row_changes import RowAction
from advice_ledger.store.bulk.amend import Amendment, amend
from advice_ledger.store.bulk.copy import load_mappings
from advice_ledger.store.bulk.corrections import (
    GONE_FROM,
    Corrector,
    History,
    correct_the_rest,
    filled_in_here,
    is_own,
    lock_records,
)
from advice_ledger.store.bulk.lookalikes import moved_from
from advice_ledger.store.bulk.memory import Memory
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.partial_rows import completed, is_unset
from advice_ledger.store.bulk.repeats import without_repeats
from advice_ledger.store.bulk.staged import StagedRows, count_rows, has_rows, in_chunks
from advice_ledger.store.bulk.tally import MAX_EXAMPLES, Doubt
from advice_ledger.store.db.dialects import fenced, same
from advice_ledger.store.records.revisions import load_rows
from advice_ledger.store.records.rows import Row, differences, key_of
from advice_ledger.store.records.writes import FILLABLE, FILLED_IN
from advice_ledger.store.syncs import SyncState, forget_rows, held_by_others, save_state, take_turn
from advice_ledger.text import show


class CursorMissedError(Exception):
    """Rows of this kind have changed that its cursor did not find."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind


class Loss(NamedTuple):
    """A sync is about to retract `gone` of the `held` records that it knows of."""

    kind: Kind
    gone: int
    held: int


@dataclass(frozen=True, kw_only=True, slots=True)
class MirrorPlan:
    """`before` is the state from before the source was read.

    `partly_read` has the kinds that a cursor has narrowed, each with the checksum of the earlier rows that it
    should have read again. `checksummed` are all those with a cursor, and `wide` those whose rows each give
    several records. `half_pairs` is the header of a query that has only calls, or only labels.

    `unreadable_ids` gives the ids of a kind's rows that were left out, or `None` if they are not known. `after`
    is told which kinds have records that are gone but still stand, and returns the state to save.
    """

    before: SyncState
    kinds: Collection[Kind]
    retracting: Collection[Kind]
    checksummed: Collection[Kind]
    wide: Collection[Kind]
    half_pairs: Header | None
    partly_read: Mapping[Kind, int]
    unreadable_ids: Callable[[Kind], Collection[str] | None]
    check_loss: Callable[[Loss], None]
    after: Callable[[Collection[Kind]], SyncState]

    @property
    def origin(self) -> str:
        return f"the source of the sync {show(self.before.name)}"


def mirror_staged(merge: Merge, plan: MirrorPlan) -> None:
    """A sync is one transaction, so this never commits."""
    tables = {kind: without_repeats(merge, kind, keep_first=False) for kind in Kind if kind in plan.kinds}
    take_turn(merge.connection, plan.before)
    read = {kind: merge.rows(kind, table) for kind, table in tables.items()}
    memories = {kind: Memory(plan.before.name, rows) for kind, rows in read.items()}
    for kind, checksum in plan.partly_read.items():
        if memories[kind].replaced_checksum() != checksum or (
            kind in plan.wide and memories[kind].lost_a_reading()
        ):
            raise CursorMissedError(kind)

    changed = {kind: _changed(merge, read[kind], memories[kind]) for kind in read}
    if plan.half_pairs is not None:
        changed[Kind.PAIRS] = _joined(merge, changed[Kind.PAIRS], plan.half_pairs)
    gone = {
        kind: _find_gone(merge, plan, memories[kind], changed[kind])
        for kind in read
        if kind not in plan.partly_read
    }
    written = sum(
        _apply(merge, plan, memories[kind], changed[kind])
        + (kind in plan.checksummed and memories[kind].touch())
        for kind in read
    )
    unfinished = set()
    # Decisions go before their recommendations.
    for kind in sorted(gone, key=lambda each: each is not Kind.DECISIONS):
        if (keys := gone[kind]) is not None:
            for chunk in in_chunks(merge.connection, select(keys).order_by(*keys.c)):
                written += (forgotten := _retract(merge, plan, kind, chunk))
                if forgotten < len(chunk):
                    unfinished.add(kind)
    if (after := plan.after(unfinished)) != plan.before or written:
        save_state(merge.connection, after)


def _changed(merge: Merge, rows: StagedRows, memory: Memory) -> StagedRows:
    """Keep the rows that differ from what the source said last time, whatever the ledger says now."""
    if memory.is_empty:
        unknown = null().cast(rows.target.c.revision.type).label("known_revision")
        return replace(rows, table=select(rows.table, unknown).subquery("known"))

    def as_last_time(staged: FromClause) -> ColumnElement[bool]:
        return and_(rows.as_any_revision(staged), rows.target.c.revision == staged.c.known_revision)

    return merge.narrowed(rows, replace(rows, table=memory.beside_staged()).select_absent(as_last_time))


def _joined(merge: Merge, halves: StagedRows, header: Header) -> StagedRows:
    """Make whole pairs of calls or labels, with what the ledger holds of the other half."""
    table = merge.stage.keep("pairs_joined", halves.select().where(false()))
    for chunk in in_chunks(merge.connection, halves.select()):
        stored, wholes = load_rows(merge.connection, Kind.PAIRS, ((row["id"],) for row in chunk)), []
        for row in chunk:
            history = stored.get((row["id"],), [row])
            said = history[known - 1] if (known := row["known_revision"]) else None
            if said is None or differences(Kind.PAIRS, said, completed(Kind.PAIRS, row, said, header)):
                is_alone = _other_half_is_gone(history[-1], header)
                wholes.append(row if is_alone else completed(Kind.PAIRS, row, history[-1], header))
        load_mappings(merge.connection, table, wholes)
    return replace(halves, table=table)


def _has_only_labels(header: Header) -> bool:
    return "engine_judgment" in header.lacking


def _other_half_is_gone(latest: Row, header: Header) -> bool:
    """A label must not bring back a call that has gone from its own source, nor a call such a label."""
    is_gone = (latest.get("reason") or "").startswith(GONE_FROM)
    return is_gone and _has_only_labels(header) == bool(latest["engine_judgment"])


def _find_gone(merge: Merge, plan: MirrorPlan, memory: Memory, changed: StagedRows) -> Table | None:
    """Return the keys to retract: those that are gone or, if such are kept, those now under another key."""
    kind, new = changed.kind, replace(changed, part=changed.table.c.known_revision.is_(None))
    retracting = kind in plan.retracting
    if memory.is_empty or not ((added := new.count()) or retracting):
        return None
    if (held := memory.count()) == memory.staged.count() - added:
        return None
    absent = merge.stage.keep(f"{kind}_absent", memory.select_absent())
    spared = plan.unreadable_ids(kind)
    if retracting and spared is None:
        retracting = False
        merge.doubt_all(Doubt.MAY_BE_GONE, kind, absent)
    if retracting:
        query = select(absent).where(absent.c.id.not_in(spared or ()))
    else:
        query = select(absent).where(memory.is_rekeyed(absent, new))
    table = merge.stage.keep(f"{kind}_gone", query)
    if kind is Kind.OBSERVATIONS and added and not retracting:
        # Where ids repeat, a move cannot be told from one reading that is deleted and another that is new.
        kept = except_(
            select(absent).where(absent.c.id.in_(select(new.table.c.id).where(new.part))), select(table)
        )
        places = merge.stage.keep(f"{kind}_kept", select(kept.subquery()))
        moved = select(places).intersect(select(moved_from(places, new)))
        merge.doubt_all(Doubt.MAY_HAVE_MOVED, kind, moved.subquery())
    if not (count := count_rows(merge.connection, table)):
        return None
    plan.check_loss(Loss(kind, count, held))
    if added:
        merge.doubt_all(Doubt.RESPELT, kind, select(table).where(memory.is_respelt(table, new)).subquery())
    return table


def _apply(merge: Merge, plan: MirrorPlan, memory: Memory, rows: StagedRows) -> int:
    """Add and correct, and return how many records the sync now remembers differently."""
    merge.tally.add(rows.kind, 0)
    if not has_rows(merge.connection, rows.table):
        return 0
    new = rows.select().where(~rows.are_stored(lambda staged: same(rows.target, staged, *rows.key)))
    additions = [row._asdict() for row in merge.connection.execute(new.limit(MAX_EXAMPLES))]
    refused = set()

    if merge.insert(rows):
        said = select(*rows.table.c[*rows.key, "checksum"], literal(1).label("revision"))
        said = said.order_by(*rows.table.c[rows.key])  # or SQLite takes several times as long to store them
        if rows.kind in merge.filled and rows.kind not in plan.checksummed:
            said = select(*rows.target.c[*rows.key, "revision"])  # the same keys, but sorted
    else:
        corrector = Corrector(
            completed=lambda _kind, row, _stored: row,
            ledger_prevails=_ledger_prevails,
            origin=lambda _row: plan.origin,
        )
        correct_the_rest(merge, rows, corrector)
        staged = rows.for_joining()
        said = (
            select(*staged.c[*rows.key, "checksum"], func.max(rows.target.c.revision).label("revision"))
            .join_from(staged, rows.target, rows.as_any_revision(staged))
            .group_by(*staged.c[*rows.key, "checksum"])
        )
        keys = [key_of(rows.kind, row) for row in additions]
        refused = {*keys} - load_rows(merge.connection, rows.kind, keys).keys()
    for row in additions:
        if key_of(rows.kind, row) not in refused:
            merge.tally.note_example(rows.kind, RowAction.ADDED, row, row)
    return memory.remember(fenced(said).subquery("said"), may_index_later=merge.commits_soon)


def _ledger_prevails(kind: Kind, history: History, row: Row) -> Doubt | None:
    """A correction or retraction made in the ledger stands until the source changes a value that it gave.

    A column that comes or goes is no such change, and nor is anything in the metadata.
    """
    known, latest = row["known_revision"], history[-1]
    since = history[known - 1 :] if known else history
    ended = [each for each in since if each["reason"] not in (None, FILLED_IN)]
    if not ended or not is_own(ended[-1]["reason"]):
        return None
    filled = filled_in_here(kind, history, row)
    for said in since[:1] if known else (each for each in since if each["reason"] is not None):
        is_amended = latest["reason"] is not None or differences(kind, {**said, **filled}, latest)
        if is_amended and not _contradicts(kind, said, row):
            return Doubt.KEPT
    return None


def _contradicts(kind: Kind, said: Row, row: Row) -> bool:
    return any(
        name != "metadata" and not is_unset(kind, name, said) and not is_unset(kind, name, row)
        for name in differences(kind, said, row)
    )


def _retract(merge: Merge, plan: MirrorPlan, kind: Kind, rows: Sequence[Row]) -> int:
    """Return how many of these records the sync has forgotten."""
    keys = {key_of(kind, row) for row in rows}
    stored, heads = lock_records(merge.connection, kind, sorted(keys))
    amendments: list[Amendment] = []
    shared: set[str] = set()
    if kind is Kind.PAIRS and (half := plan.half_pairs) is not None:
        calls = [each for each in stored if each["engine_judgment"] and each["reason"] is None]
        if not _has_only_labels(half):
            labelled = [each["id"] for each in calls if each["human_judgment"]]
            theirs = held_by_others(merge.connection, plan.before.name, labelled)
            calls = [each for each in calls if each["id"] in theirs]
        amendments += _without_half(merge, calls, half, GONE_FROM + plan.origin)
        shared = {each["id"] for each in calls}
        stored = [each for each in stored if each["id"] not in shared]
    for latest in stored:
        if kind is Kind.RECOMMENDATIONS and heads[latest["id"]].state == "decided":
            merge.tally.doubt(Doubt.STILL_DECIDED, kind, latest)
            keys.remove(key_of(kind, latest))
        elif latest["reason"] is None:
            merge.tally.note(kind, RowAction.RETRACTED, latest, latest)
            amendments.append(Amendment(latest, None, GONE_FROM + plan.origin))
    amend(merge.connection, kind, amendments, merge.stamp)
    if keys:
        forget_rows(merge.connection, plan.before.name, kind, sorted(keys), shared)
    return len(keys)


def _without_half(merge: Merge, calls: Sequence[Row], header: Header, reason: str) -> Iterator[Amendment]:
    """A query of calls or labels takes back only what it gave. The rest stays, as does a reviewer's label."""
    given = FILLABLE - header.lacking if _has_only_labels(header) else {"engine_judgment", "confidence"}
    histories = load_rows(merge.connection, Kind.PAIRS, ((each["id"],) for each in calls))
    for latest in calls:
        bare = {**latest, **dict.fromkeys(given)}
        bare |= filled_in_here(Kind.PAIRS, histories[latest["id"],], bare)
        if differences(Kind.PAIRS, latest, bare):
            merge.tally.note(Kind.PAIRS, RowAction.CORRECTED, latest, bare)
            yield Amendment(latest, bare, reason)
