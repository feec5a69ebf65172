"""Importing files and data frames."""

import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.files.exports.manifest import MANIFEST_NAME
from advice_ledger.files.formats.frames import read_frame
from advice_ledger.files.importing.mapping import MappingLike, load_mapping
from advice_ledger.files.importing.reading import Reading, find_files, open_reading
from advice_ledger.files.importing.rejects import check_rejects_path
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.files.problems import file_error
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.exporting import ExportMethods
from advice_ledger.ledger.import_run import Imported, ImportRun, Progress, RunOptions
from advice_ledger.records import Kind
from advice_ledger.store.database import Database
from advice_ledger.values import check_integer


class ImportMethods(HasContext):
    def import_files(
        self,
        *paths: PathLike | Iterable[PathLike],
        kind: Kind | str | None = None,
        mapping: MappingLike | None = None,
        dry_run: bool = False,
        rejects: PathLike | None = None,
        commit_every: int | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Store the records in files or folders, in one transaction. `-` is standard input.

        `mapping` is a dict, or the path of a TOML file, that says how to read them. A bad row stops the
        import, unless `rejects` names a file to save it in. `commit_every` commits after that many lines, so
        that other writers wait less. `progress` is called with the number of records read.
        """
        given = _check_paths(paths)
        checked = load_mapping(mapping, kind)
        options = _options(dry_run, rejects, commit_every, progress)
        if exports := [path for path in given if (Path(path) / MANIFEST_NAME).is_file()]:
            if len(given) > 1 or dry_run or rejects or commit_every or checked != load_mapping(None):
                raise file_error(
                    exports[0], "an export is restored whole, so import it alone and with no options"
                )
            return _restore(self._context, exports[0], progress)
        files = find_files(given, checked.kind)
        if options.rejects is not None:
            check_rejects_path(options.rejects, files)
        with open_reading(files, checked) as reading:
            return _run(self._context, reading, options)

    def import_frame(
        self,
        frame: Any,
        *,
        kind: Kind | str | None = None,
        mapping: MappingLike | None = None,
        dry_run: bool = False,
        rejects: PathLike | None = None,
        commit_every: int | None = None,
        progress: Progress | None = None,
    ) -> Imported:
        """Like `import_files`, for a pandas or Polars frame."""
        options = _options(dry_run, rejects, commit_every, progress)
        if options.rejects is not None:
            check_rejects_path(options.rejects, [])
        return _run(self._context, Reading([read_frame(frame)], load_mapping(mapping, kind)), options)


def _restore(context: Context, folder: str, progress: Progress | None) -> Imported:
    restored = ExportMethods(context).restore(folder, progress=progress)
    return Imported(
        added=restored.added, duplicates=restored.duplicates, added_by_kind=restored.added_by_kind
    )


def _run(context: Context, reading: Reading, options: RunOptions) -> Imported:
    if not (options.dry_run and context.database.status().state == "missing"):
        return ImportRun(context, reading, options).run()
    # A dry run must not set up the ledger, so it runs in an empty one of its own.
    with (
        tempfile.TemporaryDirectory(prefix="advice-ledger-") as folder,
        closing(Database(f"sqlite:///{folder}/dry-run.db", schema_name=None, create=True)) as scratch,
    ):
        return ImportRun(replace(context, database=scratch), reading, options).run()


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
