"""Importing files and frames: read and stage with no lock held, merge, then commit or roll back."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from advice_ledger.batches import ColumnBatch
from advice_ledger.errors import InvalidTypeError, InvalidValueError, LedgerError
from advice_ledger.files.exports import MANIFEST_NAME
from advice_ledger.files.formats.chunks import Table
from advice_ledger.files.formats.frames import read_frame
from advice_ledger.files.importing.inputs import Inputs, find_files, open_inputs
from advice_ledger.files.importing.mapping import MappingLike, load_mapping
from advice_ledger.files.importing.rejects import Rejects, check_rejects_path
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.files.problems import MAX_PROBLEMS, BadRowsError, RowProblem, describe_problems, file_error
from advice_ledger.ledger.context import Context, HasContext, Progress
from advice_ledger.ledger.exports import ExportMethods
from advice_ledger.ledger.import_earlier import as_imported_before
from advice_ledger.ledger.import_times import FarTimes
from advice_ledger.ledger.import_twins import Twins
from advice_ledger.ledger.import_warnings import Touched
from advice_ledger.ledger.merge_warnings import merge_warnings
from advice_ledger.records import Kind, KindLike
from advice_ledger.results import Result
from advice_ledger.row_changes import RowAction
from advice_ledger.store.bulk.add import add_staged
from advice_ledger.store.bulk.halves import doubting_lone_labels
from advice_ledger.store.bulk.merge import Merge, Refused
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.update import update_staged
from advice_ledger.store.db.database import Database
from advice_ledger.values import check_integer

if TYPE_CHECKING:
    from sqlalchemy import Connection

_BATCHES_READ_AHEAD = 16


@dataclass(frozen=True, kw_only=True, slots=True)
class Imported(Result):
    """`added`, `corrected` and `duplicates` count records, and `rejected` counts the rows that were set aside."""

    added: int
    duplicates: int
    rejected: int = 0
    added_by_kind: Mapping[Kind, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    dry_run: bool = False
    corrected: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class RunOptions:
    dry_run: bool
    rejects: Path | None
    commit_every: int | None
    progress: Progress | None


class RowSource(Protocol):
    """Where an import's rows come from: files, a frame, or a sync's queries."""

    tables: dict[str, Table]

    @property
    def warnings(self) -> list[str]: ...

    def parts(self) -> Iterator[ColumnBatch | list[RowProblem]]: ...


class ImportMethods(HasContext):
    def import_files(
        self,
        *paths: PathLike | Iterable[PathLike],
        kind: KindLike | None = None,
        mapping: MappingLike | None = None,
        update: bool = False,
        dry_run: bool = False,
        rejects: PathLike | None = None,
        commit_every: int | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Store the records in files or folders, in one transaction. `-` is standard input.

        `mapping` is a dict, or the path of a TOML file, that says how to read them. A bad row stops the
        import, unless `rejects` names a file to save it in. `commit_every` commits after that many lines, so
        that other writers wait less. `progress` is called with the number of records read.

        With `update`, a row that differs from the record of its id corrects it, instead of being a conflict.
        What a file has no column for keeps its stored value.
        """
        given = _check_paths(paths)
        checked = load_mapping(mapping, kind)
        options = _options(dry_run, rejects, commit_every, progress)
        if exports := [path for path in given if (Path(path) / MANIFEST_NAME).is_file()]:
            if len(given) > 1 or any([update, dry_run, rejects, commit_every, checked != load_mapping(None)]):
                raise file_error(
                    exports[0], "an export is restored whole, so import it alone and with no options"
                )
            return _restore(self._context, exports[0], progress)
        files = find_files(given, checked.kind)
        if options.rejects is not None:
            check_rejects_path(options.rejects, files)
        revise = partial(as_imported_before, self._context.database, checked, update=update)
        with open_inputs(files, checked, revise) as reading:
            return _run(self._context, reading, options, update)

    def import_frame(
        self,
        frame: Any,
        *,
        kind: KindLike | None = None,
        mapping: MappingLike | None = None,
        update: bool = False,
        dry_run: bool = False,
        rejects: PathLike | None = None,
        commit_every: int | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Like `import_files`, for a pandas or Polars frame."""
        options = _options(dry_run, rejects, commit_every, progress)
        if options.rejects is not None:
            check_rejects_path(options.rejects, [])
        return _run(self._context, Inputs([read_frame(frame)], load_mapping(mapping, kind)), options, update)


class _DryRunOverError(Exception):
    """Leaves the transaction, which rolls it back."""


class ImportRun:
    def __init__(
        self, context: Context, reading: RowSource, options: RunOptions, run_merge: Callable[[Merge], None]
    ) -> None:
        self._run_merge = run_merge
        self._context = context
        self._reading = reading
        self._options = options
        self._progress = options.progress or (lambda _records: None)
        self._rejects = Rejects()
        self._touched = Touched()
        self._twins = Twins()
        self._far_times = FarTimes(context.now())
        self._problems: list[RowProblem] = []
        self._first_refusal: LedgerError | None = None
        self._refused = 0
        self._has_committed = False

    def run(self) -> Imported:
        batches = self._batches()
        # Reading ahead means that a small bad file does not even set up a new ledger.
        first = list(islice(batches, _BATCHES_READ_AHEAD))
        with (
            suppress(_DryRunOverError),
            self._context.database.writing(create=True, lock_later=True) as connection,
        ):
            result = self._store(connection, chain(first, batches))
            if self._options.dry_run:
                raise _DryRunOverError
        return result

    def _batches(self) -> Iterator[ColumnBatch]:
        records = 0
        for part in self._reading.parts():
            if isinstance(part, ColumnBatch):
                self._progress(records := records + len(part.lines))
                if not self._problems:
                    self._touched.note(part)
                    self._twins.note(part)
                    self._far_times.note(part)
                    yield part
            else:
                for problem in part:
                    self._set_aside(problem)
        self._stop_at_problems()

    def _store(self, connection: "Connection", batches: Iterator[ColumnBatch]) -> Imported:
        options, stage = self._options, Stage(connection)
        stage.put(batches)
        self._touched.states.refuse_stray_events(connection)
        staged = sum(stage.counts.values())
        merge = Merge(
            stage=stage,
            stamp=self._context.stamp(),
            on_refusal=self._refuse,
            commit=self._commit,
            commit_every=None if options.dry_run else options.commit_every,
            commits_soon=self._context.database.owns_transactions and not options.dry_run,
        )
        with doubting_lone_labels(merge):
            self._run_merge(merge)
        self._stop_at_problems()
        stage.drop()
        if options.rejects is not None and not options.dry_run:
            self._rejects.save(options.rejects, self._reading.tables)
        unsaved = [f"would reject {problem}" for problem in self._rejects.first if options.dry_run]
        tally = merge.tally
        added, corrected = sum(tally.added.values()), tally.total(RowAction.CORRECTED, RowAction.RESTORED)
        return Imported(
            added=added,
            corrected=corrected,
            duplicates=staged - added - corrected - self._refused,
            rejected=len(self._rejects),
            added_by_kind=tally.added,
            warnings=[
                *unsaved,
                *self._reading.warnings,
                *self._far_times.warnings(),
                *merge_warnings(tally),
                *self._twins.warnings(connection, tally),
                *self._touched.warnings(connection),
            ],
            dry_run=options.dry_run,
        )

    def _refuse(self, refused: Refused) -> None:
        self._refused += 1
        self._first_refusal = self._first_refusal or refused.error
        unit = self._reading.tables[refused.source].unit
        self._set_aside(
            RowProblem(source=refused.source, line=refused.line, unit=unit, message=str(refused.error))
        )

    def _set_aside(self, problem: RowProblem) -> None:
        if self._options.rejects is not None:
            self._rejects.add(problem)
            return
        self._problems.append(problem)
        if len(self._problems) > MAX_PROBLEMS:
            self._stop_at_problems()

    def _commit(self, connection: "Connection") -> None:
        self._stop_at_problems()
        self._context.database.commit_so_far(connection)
        self._has_committed = True

    def _stop_at_problems(self) -> None:
        if not self._problems:
            return
        if self._first_refusal is None:
            raise BadRowsError(self._problems)
        kept = "\nEarlier rows were committed; they will count as duplicates next time." * self._has_committed
        raise type(self._first_refusal)(
            describe_problems(self._problems) + kept, code=self._first_refusal.code
        )


def _restore(context: Context, folder: str, progress: Progress | None) -> Imported:
    restored = ExportMethods(context).restore(folder, progress=progress)
    return Imported(
        added=restored.added, duplicates=restored.duplicates, added_by_kind=restored.added_by_kind
    )


def _run(context: Context, reading: Inputs, options: RunOptions, update: bool) -> Imported:
    with rehearsing(context, options.dry_run) as chosen:
        return ImportRun(chosen, reading, options, update_staged if update else add_staged).run()


@contextmanager
def rehearsing(context: Context, dry_run: bool) -> Iterator[Context]:
    """A dry run must not set up the ledger, so where there is none it gets an empty one of its own."""
    if not (dry_run and context.database.status().state == "missing"):
        yield context
        return
    with (
        tempfile.TemporaryDirectory(prefix="advice-ledger-") as folder,
        closing(Database.open(f"sqlite:///{folder}/dry-run.db", create=True)) as scratch,
    ):
        yield replace(context, database=scratch)


def _options(
    dry_run: bool, rejects: PathLike | None, commit_every: int | None, progress: Progress | None
) -> RunOptions:
    return RunOptions(
        dry_run=dry_run,
        rejects=None if rejects is None else Path(check_path(rejects)),
        commit_every=None
        if commit_every is None
        else check_integer(commit_every, "commit_every", minimum=1, maximum=10**12),
        progress=progress,
    )


def _check_paths(paths: Iterable[PathLike | Iterable[PathLike]]) -> list[str]:
    checked = []
    for each in paths:
        if hasattr(each, "columns"):
            raise InvalidTypeError("import_files takes paths; for a data frame, call import_frame")
        several = (
            isinstance(each, Iterable) and not isinstance(each, str | bytes) and not hasattr(each, "read")
        )
        checked += [check_path(path) for path in (each if several else [each])]  # type: ignore[union-attr]
    if not checked:
        raise InvalidValueError("give at least one file or folder to import")
    return checked
