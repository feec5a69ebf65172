"""One import: read and stage with no lock held, merge, then commit or roll back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from advice_ledger.batches import Batch
from advice_ledger.errors import LedgerError
from advice_ledger.files.importing.reading import Reading
from advice_ledger.files.importing.rejects import Rejects
from advice_ledger.files.problems import MAX_PROBLEMS, BadRowsError, Problem, describe_problems
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.import_warnings import Touched
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.merging import Refused, merge
from advice_ledger.store.staging import Stage

if TYPE_CHECKING:
    from sqlalchemy import Connection

Progress = Callable[[int], None]

_BATCHES_READ_AHEAD = 16


@dataclass(frozen=True, kw_only=True, slots=True)
class Imported(Result):
    """`added` and `duplicates` count records, and `rejected` counts the rows that were set aside."""

    added: int
    duplicates: int
    rejected: int = 0
    added_by_kind: Mapping[Kind, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class RunOptions:
    dry_run: bool
    rejects: Path | None
    commit_every: int | None
    progress: Progress | None


class _DryRunOverError(Exception):
    """Leaves the transaction, which rolls it back."""


class ImportRun:
    def __init__(self, context: Context, reading: Reading, options: RunOptions) -> None:
        self._context = context
        self._reading = reading
        self._options = options
        self._progress = options.progress or (lambda _records: None)
        self._rejects = Rejects()
        self._touched = Touched()
        self._problems: list[Problem] = []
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

    def _batches(self) -> Iterator[Batch]:
        records = 0
        for part in self._reading.parts():
            if isinstance(part, Batch):
                self._progress(records := records + len(part.lines))
                if not self._problems:
                    self._touched.note(part)
                    yield part
            else:
                for problem in part:
                    self._set_aside(problem)
        self._stop_at_problems()

    def _store(self, connection: "Connection", batches: Iterator[Batch]) -> Imported:
        options, stage = self._options, Stage(connection)
        stage.put(batches)
        staged = sum(stage.counts.values())
        commit_every = None if options.dry_run else options.commit_every
        added = merge(
            stage, self._context.stamp(), self._refuse, commit=self._commit, commit_every=commit_every
        )
        self._stop_at_problems()
        stage.drop()
        if options.rejects is not None and not options.dry_run:
            self._rejects.save(options.rejects, self._reading.tables)
        unsaved = [f"would reject {problem}" for problem in self._rejects.first if options.dry_run]
        return Imported(
            added=sum(added.values()),
            duplicates=staged - sum(added.values()) - self._refused,
            rejected=len(self._rejects),
            added_by_kind=added,
            warnings=[*unsaved, *self._reading.warnings, *self._touched.warnings(connection)],
            dry_run=options.dry_run,
        )

    def _refuse(self, refused: Refused) -> None:
        self._refused += 1
        self._first_refusal = self._first_refusal or refused.error
        unit = self._reading.tables[refused.source].unit
        self._set_aside(
            Problem(source=refused.source, line=refused.line, unit=unit, message=str(refused.error))
        )

    def _set_aside(self, problem: Problem) -> None:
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
