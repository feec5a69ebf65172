"""The rows that an import left out, saved as they came with the reason beside each."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from advice_ledger.files.formats.chunks import Chunk, Table
from advice_ledger.files.formats.tables import JSON_LINES, SUFFIXES
from advice_ledger.files.formulas import defused, undefused
from advice_ledger.files.importing.layouts import REJECT_COLUMNS
from advice_ledger.files.parsing.cells import cell_text
from advice_ledger.files.problems import MAX_PROBLEMS, RowProblem, file_error


def check_rejects_path(path: Path, inputs: Iterable[str | Path]) -> None:
    if path.exists() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise file_error(str(path), "it is being imported, so the rejects need another file")
    if path.is_dir() or not path.parent.is_dir():
        raise file_error(str(path), "the rejects need a file in a folder that exists")
    if path.suffix.lower() in (SUFFIXES | {".gz"}) - {".csv", ".txt", *JSON_LINES}:
        raise file_error(str(path), "rejects are saved as .csv or .jsonl")


def as_it_came(table: Table) -> Table:
    """If the table is a CSV file of rejects, take out the apostrophes that saving it put in."""
    if table.separator is None or not set(REJECT_COLUMNS) <= set(table.names):
        return table

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            columns = {undefused(name): list(map(undefused, cells)) for name, cells in chunk.columns.items()}
            yield replace(chunk, columns=columns)

    return replace(table, names=list(map(undefused, table.names)), chunks=chunks)


class Rejects:
    """Holds only lines and reasons. Rows are read again to be saved, as the store refuses some late."""

    def __init__(self) -> None:
        self._reasons: dict[str, dict[int, str]] = defaultdict(dict)
        self.first: list[RowProblem] = []

    def __len__(self) -> int:
        return sum(map(len, self._reasons.values()))

    def add(self, problem: RowProblem) -> None:
        if len(self.first) < MAX_PROBLEMS:
            self.first.append(problem)
        reasons = self._reasons[problem.source]
        earlier = reasons.get(problem.line)
        reasons[problem.line] = problem.message if earlier is None else f"{earlier} | {problem.message}"

    def save(self, path: Path, tables: Mapping[str, Table]) -> None:
        """Write JSON Lines if the name says so, and CSV otherwise."""
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            if path.suffix.lower() in JSON_LINES:
                for row in self._rows(tables):
                    print(json.dumps(row, ensure_ascii=False, default=cell_text), file=stream)
            else:
                self._write_csv(stream, tables)

    def _write_csv(self, stream: IO[str], tables: Mapping[str, Table]) -> None:
        names = {name: None for row in self._rows(tables) for name in row if name not in REJECT_COLUMNS}
        header = [*names, *REJECT_COLUMNS]
        writer = csv.writer(stream)
        writer.writerow(map(_csv_cell, header))
        writer.writerows([_csv_cell(row.get(name)) for name in header] for row in self._rows(tables))

    def _rows(self, tables: Mapping[str, Table]) -> Iterator[dict[str, Any]]:
        for source, reasons in self._reasons.items():
            for chunk in tables[source].chunks():
                rows = {problem.line: {"unread_row": problem.value} for problem in chunk.broken}
                for index, line in enumerate(chunk.lines):
                    if line in reasons:
                        rows[line] = {name: cells[index] for name, cells in chunk.columns.items()}
                for line in sorted(rows):
                    yield rows[line] | dict(zip(REJECT_COLUMNS, (source, line, reasons[line]), strict=True))


def _csv_cell(cell: object) -> str:
    if isinstance(cell, (dict, list)):
        return json.dumps(cell, ensure_ascii=False, default=cell_text)
    return defused(cell_text(cell))
