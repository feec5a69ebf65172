"""Mirroring queries on another database, through an import's mapping and merge."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from advice_ledger.batches import ColumnBatch
from advice_ledger.errors import BusyError, ConflictError, InvalidValueError
from advice_ledger.files.formats.chunks import Chunk, Table, column_names, from_rows
from advice_ledger.files.formats.tables import describe_columns, find_column
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.files.sync import KindQuery, SyncFile, SyncLike, load_sync
from advice_ledger.ledger.context import Context, HasContext, Progress
from advice_ledger.ledger.imports import ImportRun, RunOptions, rehearsing
from advice_ledger.results import Result
from advice_ledger.store.bulk.merge import Refused
from advice_ledger.store.bulk.mirror import Loss, Mirror, MirrorPlan, NeedsFullReadError
from advice_ledger.store.bulk.source import SourceDatabase
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.update import RowAction, RowChange
from advice_ledger.store.db.waits import Patience
from advice_ledger.store.syncs import SyncState, load_state
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show

_FEW_ROWS = 100
_NO_ID = (
    "it has no id, and a sync knows its rows by their ids; "
    'select the table\'s key AS id, or make one as in build = { id = "{site}-{day}" }'
)
_FLAGS_ARE_KEYS = 'In a sync, a flag such as --timezone UTC is a key of the kind\'s table: timezone = "UTC"'
_NO_FLAGS = f"{_FLAGS_ARE_KEYS}. It needs no --update: add the key, and sync again"


@dataclass(frozen=True, kw_only=True, slots=True)
class Synced(Result):
    """Counts of records. `restored` were retracted and count again; `duplicates` were read and left alone.

    `changes` has the first 20 of each kind and action.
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


class SyncMethods(HasContext):
    def sync(
        self,
        sync: SyncLike,
        *,
        dry_run: bool = False,
        full: bool = False,
        allow_mass_retraction: bool = False,
        progress: Progress | None = None,
    ) -> Synced:
        """Mirror the queries of a sync file, or of a dict with its keys and a `name`, in one transaction.

        New rows are added, edited ones corrected, and with `missing = "retract"` deleted ones retracted.
        `full` reads every row, whatever a cursor says. A subject that you have erased comes back, unless the
        queries leave it out.
        """
        file = load_sync(sync)
        options = RunOptions(dry_run=dry_run, rejects=None, commit_every=None, progress=progress)
        patience = Patience()
        with rehearsing(self._context, dry_run) as context:
            while True:
                try:
                    return _SyncRun(context, file, options, full, allow_mass_retraction).run()
                except NeedsFullReadError:
                    full = True
                except BusyError as error:
                    if not patience.outlasts_race(error):
                        raise
                except InvalidValueError as error:
                    if " --" in str(error):
                        error.args = (f"{error}\n{_FLAGS_ARE_KEYS}",)
                    raise


class _SyncRun:
    """One attempt. To the import that it runs, it stands in for the files."""

    def __init__(
        self, context: Context, file: SyncFile, options: RunOptions, full: bool, may_lose_many: bool
    ) -> None:
        self.tables: dict[str, Table] = {}
        self.warnings: list[str] = []
        self._context, self._file, self._options, self._may_lose_many = context, file, options, may_lose_many
        self._source = SourceDatabase(file.url)
        self._before = SyncState(name=file.name)
        if context.database.status().state != "missing":
            self._before = context.database.read(lambda each: load_state(each, file.name))
        self._since = {} if full or self._before.source != self._source.name else self._before.cursors
        self._cursors: dict[str, str] = {}
        self._mirror: Mirror

    def run(self) -> Synced:
        imported = ImportRun(self._context, self, self._options, self._make_mirror).run()
        counts = self._mirror.counts
        totals = {
            action.value: sum(count for (_, done), count in counts.items() if done is action)
            for action in (RowAction.CORRECTED, RowAction.RETRACTED, RowAction.RESTORED)
        }
        return Synced(
            name=self._file.name,
            added=imported.added,
            duplicates=imported.duplicates,
            changes=self._mirror.examples,
            warnings=[
                *imported.warnings,
                *[_NO_FLAGS] * any("--update" in each for each in imported.warnings),
            ],
            dry_run=imported.dry_run,
            **totals,
        )

    def parts(self) -> Iterator[ColumnBatch | list[RowProblem]]:
        with self._source.snapshot():
            # Every query is tried before any is read to its end.
            for inputs in [self._open(query) for query in self._file.queries]:
                for part in inputs.parts():
                    yield _requiring_ids(part) if isinstance(part, ColumnBatch) else part
                self.warnings += inputs.warnings

    def _open(self, query: KindQuery) -> Inputs:
        title = f"the query for {query.kind}"
        reading = self._source.query(title, query.sql)
        given = reading.names(nested=query.cursor is not None)
        names = column_names(given, title)
        if query.cursor is not None:
            if (cursor := find_column(given, query.cursor, title)) is None:
                message = f"it has no column {show(query.cursor)} for the cursor; {describe_columns(names)}"
                raise file_error(title, message)
            if (last := reading.follow(cursor, self._since.get(query.digest))) is not None:
                self._cursors[query.digest] = last
            if query.retracts and query.digest in self._since:
                self.warnings.append(
                    f"a cursor cannot see deleted {query.kind}; a run with --full retracts them"
                )

        def chunks() -> Iterator[Chunk]:
            line = 1
            for rows in reading.chunks():
                yield from_rows(names, range(line, line := line + len(rows)), rows)

        self.tables[title] = Table(source=title, title=query.kind, names=names, chunks=chunks, unit="row")
        return Inputs([self.tables[title]], query.mapping)

    def _make_mirror(self, stage: Stage, stamp: Stamp, refuse: Callable[[Refused], None]) -> Mirror:
        queries = self._file.queries
        plan = MirrorPlan(
            before=self._before,
            after=replace(self._before, source=self._source.name, cursors=self._cursors),
            kinds={kind for query in queries for kind in query.kinds},
            retracting={kind for query in queries for kind in query.kinds if query.retracts},
            partly_read={query.kind for query in queries if query.digest in self._since},
            check_loss=self._check_loss,
        )
        self._mirror = Mirror(plan, stage, stamp, refuse)
        return self._mirror

    def _check_loss(self, loss: Loss) -> None:
        name, gone = show(self._file.name), f"{loss.gone:,} of its {loss.held:,} {loss.kind}"
        if self._before.source != self._source.name and not self._file.is_named:
            raise ConflictError(
                f"the sync {name} last read {self._before.source}, and {self._source.name} lacks {gone}; "
                f"write name = {name} in the file if it is the same data, and another name if not"
            )
        if loss.held > _FEW_ROWS and loss.gone * 10 > loss.held and not self._may_lose_many:
            message = (
                f"the sync {name} would retract {gone}; if they are really gone, use --allow-mass-retraction"
            )
            if not self._options.dry_run:
                raise ConflictError(f"{message}. Nothing was written", code="mass_retraction")
            self.warnings.append(message)


def _requiring_ids(batch: ColumnBatch) -> ColumnBatch | list[RowProblem]:
    lines = list(compress(batch.lines, batch.derived or ()))
    if len(lines) == len(batch.lines):
        lines = lines[:1]  # the column is missing, and once is enough to say so
    return [RowProblem(source=batch.source, line=line, unit="row", message=_NO_ID) for line in lines] or batch
