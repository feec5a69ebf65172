"""Noting that a sync fails. The first run to fail is an event, and the next to succeed ends the trouble."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from advice_ledger.errors import LedgerError
from advice_ledger.events import Event, EventType
from advice_ledger.files.paths import check_path
from advice_ledger.files.sync import SyncFile, SyncLike, load_sync
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.events import announce, announce_trouble
from advice_ledger.store.troubles import end_trouble, load_troubles, reword_trouble
from advice_ledger.text import plural, printable, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

SYNC_TROUBLES = _FAILED, _LEFT_OUT, MOVED = EventType.SYNC_FAILED, "sync.left_out", "sync.moved"
# An error's own words may quote a subject's row, so they stay with whoever ran the sync.
_SYNC_CAUSES = {
    "busy": "other writers kept the ledger busy",
    "conflict": "its rows contradict the ledger",
    "mass_retraction": "it would retract over a tenth of its rows",
}


@contextmanager
def watched_sync(context: Context, sync: SyncLike, *, dry_run: bool) -> Iterator[SyncFile]:
    """Load a sync, and note how its run ends. A mistyped path is no sync, and alarms nobody."""
    if dry_run:
        yield load_sync(sync)
        return
    file = None
    try:
        yield (file := load_sync(sync))
    except (LedgerError, OSError) as error:
        if file or isinstance(sync, Mapping) or Path(check_path(sync)).is_file():
            note_failure(context, file.name if file else name_of(sync), error)
        raise
    with suppress(LedgerError):  # the rows are in, and the next run can end the trouble
        failing = {each.name for each in context.database.read(lambda each: load_troubles(each, _FAILED))}
        for name in failing & {file.name, name_of(sync)}:
            forget_failure(context, name, [_FAILED])


def name_of(sync: SyncLike) -> str:
    """Return what to call a sync that cannot be loaded."""
    return printable(str(sync.get("name", "")) if isinstance(sync, Mapping) else Path(check_path(sync)).stem)[
        :100
    ]


def note_failure(context: Context, name: str, error: Exception) -> None:
    code = getattr(error, "code", "unreadable")
    cause = _SYNC_CAUSES.get(code, "its file, its source or some of its rows could not be read")
    event = Event(_FAILED, f"The sync {show(name)} failed: {cause}.", {"sync": name, "code": code})
    if name:
        with suppress(LedgerError):  # there may be no ledger yet, or it may be what failed
            context.database.write(lambda each: announce_trouble(each, name, event, context.now()))


def note_left_out(context: Context, name: str, rows: int) -> None:
    """Under a scheduler nobody reads the warnings, and the answers would go on without those rows."""
    database, about = context.database, {"sync": name, "code": "rows_left_out"}
    event = Event(
        _FAILED, f"The sync {show(name)} left out {plural(rows, 'row')} that it cannot store.", about
    )

    def tell(connection: "Connection") -> None:
        # One row that stays bad must not hide thousands more, so a count with more digits is news again.
        for known in load_troubles(connection, _LEFT_OUT):
            if known.name == name and known.summary != event.summary:
                reword_trouble(connection, _LEFT_OUT, name, event.summary)
                if len(f"{rows:,}") > len(re.findall(r"[\d,]+", known.summary)[-1]):
                    announce(connection, event, context.now())
        announce_trouble(connection, name, event, context.now(), kind=_LEFT_OUT)

    with suppress(LedgerError):  # the other rows are in
        if rows:
            database.write(tell)
        elif name in {each.name for each in database.read(lambda each: load_troubles(each, _LEFT_OUT))}:
            forget_failure(context, name, [_LEFT_OUT])


def note_moved(connection: "Connection", name: str, now: datetime) -> None:
    """No later run can tell that a reading moved, so this trouble lasts until a person ends it."""
    summary = (
        f"The sync {show(name)} may count readings twice: some left its source as others came with the same id "
        "and time, under another subject or check."
    )
    event = Event(_FAILED, summary, {"sync": name, "code": "readings_moved"})
    announce_trouble(connection, name, event, now, kind=MOVED)


def forget_failure(context: Context, name: str, kinds: Sequence[str] = SYNC_TROUBLES) -> bool:
    return any(context.database.write(lambda each: [end_trouble(each, kind, name) for kind in kinds]))
