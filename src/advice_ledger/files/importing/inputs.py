"""Everything that one import reads: its files, folders or frame, as batches and problems."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from advice_ledger.batches import FIELDS, ColumnBatch
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Table, fold, header_score
from advice_ledger.files.formats.nested import nearest_path, with_paths
from advice_ledger.files.formats.tables import SUFFIXES, describe_table, open_tables, split_name
from advice_ledger.files.importing.layouts import find_kind, kind_in_name
from advice_ledger.files.importing.mapping import ALL_FIELDS, FileMapping
from advice_ledger.files.importing.panels import Panel
from advice_ledger.files.importing.rejects import as_it_came
from advice_ledger.files.importing.rows import TableReader, with_ids, without_lines
from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.records import Kind
from advice_ledger.text import listed, printable, show


class Inputs:
    """Every header is checked when this is made, so a bad one stops an import before it starts.

    Unless `is_whole`, the mapping may have parts that serve other tables than these.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        mapping: FileMapping,
        warnings: Iterable[str] = (),
        *,
        is_whole: bool = True,
    ) -> None:
        self.tables = {table.source: table for table in tables}
        self._mapping = mapping
        self._warnings = dict.fromkeys(warnings)
        self._readers = [self._reader(with_paths(table, mapping.paths())) for table in tables if table.names]
        self._readers.sort(key=lambda reader: list(Kind).index(reader.kind))
        if is_whole:
            self._check_mapping_is_used()

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def parts(self) -> Iterator[ColumnBatch | list[RowProblem]]:
        """Yield batches of good rows and the problems of the others, recommendations before decisions."""
        for reader in self._readers:
            panel = Panel(reader) if self._mapping.in_force else None
            for derived in panel.readers() if panel else ():
                yield from _parts(derived, None)
            yield from _parts(reader, panel)

    def _reader(self, table: Table) -> TableReader:
        warn = partial(self._warn, table.source)
        for warning in table.warnings:
            warn(warning)
        return TableReader(table, find_kind(table, self._mapping), self._mapping, warn)

    def _warn(self, source: str, message: str) -> None:
        self._warnings[f"{printable(source)}: {message}"] = None

    def _check_mapping_is_used(self) -> None:
        """A mapping may serve several files, but a part of it that serves none is a mistake."""
        if not self._readers:
            return
        mapping, first = self._mapping, self._readers[0].table
        names = {fold(name) for reader in self._readers for name in reader.table.names}
        for column in mapping.rename:
            if fold(column) not in names:
                message = f"it has no column {show(column)} to rename; {describe_table(first)}"
                if near := nearest_path(first, column):
                    message += f". Did you mean {show(near)}?"
                raise file_error(first.source, message)
        kinds = list(dict.fromkeys(reader.kind for reader in self._readers))
        fields = {field for kind in kinds for field in FIELDS[kind]}
        derived = {*FIELDS[Kind.RECOMMENDATIONS], *FIELDS[Kind.DECISIONS]} if mapping.in_force else set()
        mapped = {
            *mapping.build,
            *mapping.map,
            *(mapping.set.keys() - derived),
            *(["state"] if mapping.bad_if else []),
            *(["confidence"] if mapping.confidence_scale else []),
            *(["confidence", "engine_judgment"] if mapping.confidence_of else []),
        }
        mapped.update(to[0] for to in mapping.rename.values() if to and fields.isdisjoint(to))
        if unknown := sorted(mapped - fields):
            raise InvalidValueError(f"the mapping gives {listed(unknown)}, which {listed(kinds)} do not have")


def _parts(reader: TableReader, panel: Panel | None) -> Iterator[ColumnBatch | list[RowProblem]]:
    for drafts, problems in reader.drafts():
        if problems:
            yield problems
        bad_lines = {problem.line for problem in problems}
        for draft in drafts:
            if (batch := without_lines(draft, bad_lines)).lines:
                yield with_ids(panel.expose(batch) if panel else batch)


@contextmanager
def open_inputs(
    files: Sequence[str | Path], mapping: FileMapping, revise: Callable[[Table], Table] = lambda table: table
) -> Iterator[Inputs]:
    """`revise` may put another reading of a table in its place."""
    wanted = [*ALL_FIELDS.values(), *mapping.named_columns()]
    options = {"encoding": mapping.encoding, "separator": mapping.separator, "sheet": mapping.sheet}
    tables: list[Table] = []
    warnings: list[str] = []
    with ExitStack() as stack:
        for path in files:
            sheets = stack.enter_context(open_tables(path, wanted, **options))
            chosen = _sheets_of_records(sheets, wanted, mapping.kind)
            warnings += [f"{printable(sheet.source)}: passed over" for sheet in sheets if sheet not in chosen]
            tables += (revise(as_it_came(sheet)) for sheet in chosen)
        yield Inputs(tables, mapping, warnings)


def find_files(paths: Sequence[str | Path], kind: Kind | None) -> list[str | Path]:
    """Return each file once, with a folder standing for those in it that are named for a kind."""
    files: dict[object, str | Path] = {}
    for path in paths:
        for file in _files_in(Path(path), kind) if path != "-" and Path(path).is_dir() else [path]:
            files.setdefault(Path(file).resolve() if Path(file).is_file() else file, file)
    return list(files.values())


def _files_in(folder: Path, kind: Kind | None) -> list[Path]:
    kinds = [kind] if kind else list(Kind)
    files = [
        file
        for file in sorted(folder.iterdir())
        if split_name(file)[0].lower() in kinds and split_name(file)[1] in SUFFIXES and file.is_file()
    ]
    if not files:
        raise file_error(
            str(folder), f"the folder has no file named {listed(kinds, 'or')}, such as {kinds[0]}.csv"
        )
    return files


def _sheets_of_records(sheets: list[Table], wanted: Sequence[str], kind: Kind | None) -> list[Table]:
    """Leave out a workbook's notes and summaries, and the sheets that are named for another kind."""
    folded = set(map(fold, wanted))
    return [
        sheet
        for sheet in sheets
        if (header_score(sheet.names, folded)[0] > 1 or fold(sheet.title.rpartition("/")[2]) in list(Kind))
        and (not kind or kind_in_name(sheet.title) in (kind, None))
    ] or sheets[:1]
