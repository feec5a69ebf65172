"""Mirroring queries on another database, through an import's mapping and merge."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from advice_ledger.batches import ColumnBatch
from advice_ledger.errors import BusyError, ConflictError, InvalidValueError
from advice_ledger.files.formats.chunks import Table
from advice_ledger.files.sync import SyncFile, SyncLike
from advice_ledger.ledger.context import Context, HasContext, Progress
from advice_ledger.ledger.imports import ImportRun, RunOptions, rehearsing
from advice_ledger.ledger.sync_failures import note_left_out, note_moved, watched_sync
from advice_ledger.ledger.sync_reading import QueryReading
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.row_changes import RowAction, RowChange
from advice_ledger.store.bulk.merge import Merge, Refused
from advice_ledger.store.bulk.mirror import CursorMissedError, Loss, MirrorPlan, mirror_staged
from advice_ledger.store.bulk.repeats import RepeatedIdError
from advice_ledger.store.bulk.source import SourceDatabase
from advice_ledger.store.bulk.tally import Doubt, Tally
from advice_ledger.store.db.waits import Patience
from advice_ledger.store.syncs import SyncState, load_state
from advice_ledger.text import listed, plural, show

_FEW_ROWS = 100
_MISSED = (
    "the cursor would have missed a change in the {}, so all were read. A row may have been deleted, "
    "committed late or edited without raising the cursor, or a column's type may have changed"
)
_BLOCKING = (
    "the source's own application cannot write while a sync reads, and the file is too large to copy first; "
    "run this on it once: PRAGMA journal_mode = WAL"
)
_ERASED = (
    "{} that this sync had brought went in an erasure, and it has now added {}. If the source still holds the "
    "subject, it is back: delete it there or leave it out of the queries, and erase it again"
)
_FLAGS_ARE_KEYS = 'In a sync, a flag such as --timezone UTC is a key of the kind\'s table: timezone = "UTC"'
_NO_FLAGS = f"{_FLAGS_ARE_KEYS}. It needs no --update: add the key, and sync again"


@dataclass(frozen=True, kw_only=True, slots=True)
class Synced(Result):
    """Counts of records. `restored` were retracted and count again; `duplicates` were read and left alone.

    `changes` has the first 20 of each kind and action. `left_out` counts the rows that could not be stored.
    """

    name: str
    added: int
    corrected: int
    retracted: int
    restored: int
    duplicates: int
    changes: Sequence[RowChange]
    warnings: Sequence[str]
    dry_run: bool
    left_out: int = 0

    def describe(self) -> str:
        counts = [
            ("add", "added", self.added),
            ("correct", "corrected", self.corrected),
            ("retract", "retracted", self.retracted),
            ("restore", "restored", self.restored),
        ]
        done = [f"{verb if self.dry_run else past} {plural(n, 'record')}" for verb, past, n in counts if n]
        if self.left_out:
            done.append(f"{'leave' if self.dry_run else 'left'} out {plural(self.left_out, 'row')}")
        if not done:
            return f"Nothing has changed; read {plural(self.duplicates, 'record')}."
        unchanged = f"; {self.duplicates:,} unchanged" if self.duplicates else ""
        if self.dry_run:
            return f"Would {listed(done)}{unchanged}. Nothing was written."
        return f"{listed(done).capitalize()}{unchanged}."


@dataclass(frozen=True, kw_only=True, slots=True)
class _Choices:
    """`missed` has the kinds whose cursors have failed in an earlier attempt."""

    full: bool
    strict: bool
    may_lose_many: bool
    missed: frozenset[Kind] = frozenset()


class SyncMethods(HasContext):
    def sync(
        self,
        sync: SyncLike,
        *,
        dry_run: bool = False,
        full: bool = False,
        allow_mass_retraction: bool = False,
        strict: bool = False,
        progress: Progress | None = None,
    ) -> Synced:
        """Mirror the queries of a sync file, or of a dict with its keys and a `name`, in one transaction.

        New rows are added, edited ones corrected, and with `missing = "retract"` deleted ones retracted.
        `full` reads every row, whatever a cursor says. A row that cannot be stored is left out with a
        warning, or with `strict` stops the sync. A subject that you have erased comes back, unless the queries
        leave it out.
        """
        options = RunOptions(dry_run=dry_run, rejects=None, commit_every=None, progress=progress)
        choices = _Choices(full=full, strict=strict, may_lose_many=allow_mass_retraction)
        patience = Patience()
        with (
            watched_sync(self._context, sync, dry_run=dry_run) as file,
            rehearsing(self._context, dry_run) as context,
        ):
            while True:
                try:
                    synced = _SyncRun(context, file, options, choices).run()
                    break
                except CursorMissedError as error:
                    choices = replace(choices, missed=choices.missed | {error.kind})
                except BusyError as error:
                    if not patience.outlasts_race(error):
                        raise
                except InvalidValueError as error:
                    if " --" in str(error):
                        error.args = (f"{error}\n{_FLAGS_ARE_KEYS}",)
                    raise
        if not dry_run:
            note_left_out(self._context, synced.name, synced.left_out)
        return synced


class _SyncRun:
    """One attempt. To the import that it runs, it stands in for the files."""

    def __init__(self, context: Context, file: SyncFile, options: RunOptions, choices: _Choices) -> None:
        self.tables: dict[str, Table] = {}
        self._context, self._file, self._options, self._choices = context, file, options, choices
        self._source = SourceDatabase(file.url)
        self._before = SyncState(name=file.name)
        if context.database.status().state != "missing":
            self._before = context.database.read(lambda each: load_state(each, file.name))
        self._readings: dict[str, QueryReading] = {}
        self._notes = [_MISSED.format(kind) for kind in sorted(choices.missed)]
        self._refused = 0
        self._tally = Tally()

    @property
    def warnings(self) -> list[str]:
        of_queries = (warning for each in self._readings.values() for warning in each.warnings())
        return [*of_queries, *self._notes, *[_BLOCKING] * self._source.blocks_writers]

    def run(self) -> Synced:
        imported = ImportRun(self._context, self, self._options, self._mirror).run()
        warnings = list(imported.warnings)
        if self._before.erased and imported.added:
            warnings.append(_ERASED.format(plural(self._before.erased, "record"), f"{imported.added:,}"))
        if any("--update" in each for each in warnings):
            warnings.append(_NO_FLAGS)
        elif any(each.startswith("left out") and " --" in each for each in warnings):
            warnings.append(_FLAGS_ARE_KEYS)
        return Synced(
            name=self._file.name,
            added=imported.added,
            corrected=self._tally.total(RowAction.CORRECTED),
            retracted=self._tally.total(RowAction.RETRACTED),
            restored=self._tally.total(RowAction.RESTORED),
            duplicates=imported.duplicates - self._refused,
            left_out=sum(each.left_out for each in self._readings.values()),
            changes=self._tally.examples,
            warnings=warnings,
            dry_run=imported.dry_run,
        )

    def parts(self) -> Iterator[ColumnBatch]:
        choices, is_elsewhere = self._choices, self._before.source != self._source.name
        with self._source.snapshot():
            # Every query is tried before any is read to its end.
            for query in self._file.queries:
                full = choices.full or is_elsewhere or query.kind in choices.missed
                reading = QueryReading(self._source, query, self._before, full=full, strict=choices.strict)
                self._readings[reading.title], self.tables[reading.title] = reading, reading.table
            for reading in self._readings.values():
                yield from reading.parts()

    def _mirror(self, merge: Merge) -> None:
        by_kind = {kind: each for each in self._readings.values() for kind in each.query.kinds}
        queries = self._file.queries
        plan = MirrorPlan(
            before=self._before,
            kinds=by_kind.keys(),
            retracting={kind for query in queries for kind in query.kinds if query.retracts},
            checksummed={query.kind for query in queries if query.cursor is not None},
            wide={query.kind for query in queries if query.mapping.wide and query.retracts},
            half_pairs=by_kind[Kind.PAIRS].half_pairs if Kind.PAIRS in by_kind else None,
            partly_read={kind: each.replaced for kind, each in by_kind.items() if each.replaced is not None},
            unreadable_ids=lambda kind: by_kind[kind].unreadable_ids(),
            check_loss=self._check_loss,
            after=self._state_after,
        )
        self._tally = merge.tally
        mirror_staged(merge if self._choices.strict else replace(merge, on_refusal=self._leave_out), plan)
        for reading in self._readings.values():
            reading.stop_if_mostly_bad()
        if Doubt.MAY_HAVE_MOVED in merge.tally.doubts and not self._options.dry_run:
            note_moved(merge.connection, self._file.name, self._context.now())

    def _leave_out(self, refused: Refused) -> None:
        self._refused += 1
        repeated_id = refused.row["id"] if isinstance(refused.error, RepeatedIdError) else None
        self._readings[refused.source].refused(refused.line, refused.error, repeated_id=repeated_id)

    def _state_after(self, unfinished: Collection[Kind]) -> SyncState:
        bookmarks, scales = {}, dict(self._before.scales)
        for reading in self._readings.values():
            scales |= reading.scales
            if reading.query.kind not in unfinished and (bookmark := reading.bookmark()):
                bookmarks[reading.query.digest] = bookmark
        return replace(self._before, source=self._source.name, bookmarks=bookmarks, scales=scales, erased=0)

    def _check_loss(self, loss: Loss) -> None:
        name, gone = show(self._file.name), f"{loss.gone:,} of its {loss.held:,} {loss.kind}"
        if self._before.source != self._source.name and not self._file.is_named:
            raise ConflictError(
                f"the sync {name} last read {self._before.source}, and {self._source.name} lacks {gone}; "
                f"write name = {name} in the file if it is the same data, and another name if not"
            )
        if loss.held > _FEW_ROWS and loss.gone * 10 > loss.held and not self._choices.may_lose_many:
            message = (
                f"the sync {name} would retract {gone}; if they are really gone, use --allow-mass-retraction"
            )
            if not self._options.dry_run:
                raise ConflictError(f"{message}. Nothing was written", code="mass_retraction")
            self._notes.append(message)
