"""CSV, TSV and their relatives. The separator is the one that best splits the header."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import chain, count
from typing import IO, Any

from advice_ledger.files.formats.chunks import (
    MAX_HEADER_LINE,
    Chunk,
    Table,
    above_header,
    column_names,
    from_rows,
    header_score,
)
from advice_ledger.files.formats.sources import MAX_LINE_CHARACTERS, TextSource
from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.text import plural, show

_SEPARATORS = ",;\t|"
_MAX_ROW_CHARACTERS = 4 * MAX_LINE_CHARACTERS
_BLOCK_CHARACTERS = 64 * 1024  # Small enough to stay in the processor's cache.


def _own_csv() -> Any:
    """Load a second instance of `csv`'s parser. Its limit on a cell belongs to the module, and so to the host too."""
    spec: Any = find_spec("_csv")
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(MAX_LINE_CHARACTERS)
    return module


_csv = _own_csv()


@dataclass(frozen=True, slots=True)
class _Header:
    cells: Sequence[str]
    separator: str
    last_line: int
    lines_above: int

    @property
    def padded(self) -> bool:
        """Whether the file has a space after each separator."""
        named = [cell for cell in self.cells[1:] if cell]
        return bool(named) and all(cell.startswith(" ") for cell in named)


def read_delimited(text: TextSource, title: str, wanted: Collection[str], separator: str | None) -> Table:
    reader = _Reader(text, _find_header(text, wanted, separator))
    warnings = [*text.warnings, *above_header(reader.header.lines_above, "line")]
    return Table(
        source=text.name,
        title=title,
        names=reader.names,
        chunks=reader.chunks,
        separator=reader.header.separator,
        warnings=warnings,
    )


def _find_header(text: TextSource, wanted: Collection[str], separator: str | None) -> _Header:
    with text.open() as stream:
        lines: list[str] = []
        while len(lines) < MAX_HEADER_LINE and sum(map(len, lines)) < MAX_LINE_CHARACTERS:
            lines.append(text.read_line(stream, len(lines) + 1))
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0]):  # Excel's way to name the separator
        separator, lines[0] = separator or declared[1], "\n"
    candidates = [header for each in separator or _SEPARATORS for header in _rows_as_headers(lines, each)]
    if not candidates:
        raise file_error(text.name, f"it has no header in its first {MAX_HEADER_LINE} lines")
    return max(candidates, key=lambda header: (header_score(header.cells, wanted), -header.last_line))


def _rows_as_headers(lines: Sequence[str], separator: str) -> Iterator[_Header]:
    reader = _csv.reader(lines, delimiter=separator)
    above = 0
    with suppress(_csv.Error):  # A wrong separator, or a fault that reading the rows will report.
        for row in reader:
            if "".join(row).strip():
                cells = [re.sub(r'^ +"(.*)"$', r" \1", cell) if '"' in cell else cell for cell in row]
                yield _Header(cells, separator, reader.line_num, above)
                above += 1


class _Reader:
    def __init__(self, text: TextSource, header: _Header) -> None:
        self.text = text
        self.header = header
        self.names = column_names(header.cells, text.name)
        self.named_width = max(number for number, cell in enumerate(header.cells, 1) if cell.strip())

    def chunks(self) -> Iterator[Chunk]:
        with self.text.open() as stream:
            for line in range(1, self.header.last_line + 1):
                self.text.read_line(stream, line)
            line = self.header.last_line + 1
            while block := self._read_block(stream, line):
                if chunk := self._split_plain(block, line):
                    line += len(chunk.lines)
                else:
                    chunk, line = self._parse(block, stream, line)
                yield chunk

    def _read_block(self, stream: IO[str], line: int) -> str:
        block = stream.read(_BLOCK_CHARACTERS)
        last_line = line + block.count("\n")
        rest = self.text.read_line(stream, last_line)
        started = len(block) - max(block.rfind("\n"), block.rfind("\r")) - 1
        self.text.check_length(started + len(rest), last_line)
        return self._unmark_headers(block + rest)

    def _unmark_headers(self, block: str) -> str:
        """Files that were joined end to end each bring a header, and its byte-order mark would make it a row."""
        if "\ufeff" not in block:
            return block
        first, separator = re.escape(self.header.cells[0]), re.escape(self.header.separator)
        return re.sub(rf'(?<![^\r\n])\ufeff(?="?{first}"?[{separator}\r\n])', "", block)

    def _split_plain(self, block: str, line: int) -> Chunk | None:
        """Split a block with no quotes and no odd rows. An import reads 2.6 times as fast as by `csv`."""
        if "\r" in block:
            block = block.replace("\r\n", "\n")
        if '"' in block or "\r" in block or not block.endswith("\n") or self.header.padded:
            return None
        separator, width, rows = self.header.separator, len(self.names), block.count("\n")
        # Each line end becomes a cell of its own, so that a row of another width shows.
        cells = block.replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
        if len(cells) != rows * (width + 1) or cells[width :: width + 1].count("\n") != rows:
            return None
        columns = [cells[index :: width + 1] for index in range(width)]
        if not any(all(map(str.strip, column)) for column in columns):
            return None  # There may be an empty row.
        if all(cell in column for cell, column in zip(self.header.cells, columns, strict=True)):
            return None  # The header may be repeated.
        return Chunk(range(line, line + rows), dict(zip(self.names, columns, strict=True)))

    def _parse(self, block: str, stream: IO[str], first_line: int) -> tuple[Chunk, int]:
        lines, rows, broken = [], [], []
        width, header = len(self.names), self.header.cells
        after = first_line
        for line, after, row in self._rows(block, stream, first_line):  # noqa: B007
            if row == header or not "".join(row).strip():
                continue
            if len(row) != width:
                if len(row) < self.named_width or "".join(row[width:]).strip():
                    broken.append(self._wrong_width(row, line))
                    continue
                row = (row + [""] * width)[:width]
            lines.append(line)
            rows.append(row)
        return from_rows(self.names, lines, rows, broken), after

    def _rows(self, block: str, stream: IO[str], first_line: int) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each row that starts in the block, after its first line and the line that follows it."""
        texts = io.StringIO(block, newline="").readlines()
        end = first_line + len(texts)
        reader = _csv.reader(
            chain(texts, self._rest_of_row(stream, end)),
            delimiter=self.header.separator,
            skipinitialspace=self.header.padded,
            strict=True,
        )
        line = first_line
        try:
            for row in reader:
                after = first_line + reader.line_num
                yield line, after, row
                if (line := after) >= end:
                    return
        except _csv.Error as error:
            message = f'a cell is too long or its quotes are wrong ({error}); inside quotes, write " as ""'
            raise file_error(self.text.name, message, line=line) from None

    def _rest_of_row(self, stream: IO[str], first_line: int) -> Iterator[str]:
        characters = 0
        for line in count(first_line):
            if not (text := self.text.read_line(stream, line)):
                return
            if (characters := characters + len(text)) > _MAX_ROW_CHARACTERS:
                raise _csv.Error(f"the row is longer than the limit of {_MAX_ROW_CHARACTERS:,} characters")
            yield text

    def _wrong_width(self, row: Sequence[str], line: int) -> RowProblem:
        separator = self.header.separator
        value = separator.join(row)
        message = (
            f"the row has {plural(len(row), 'cell')} but the header has {len(self.names)}: {show(value)}"
        )
        if len(row) > len(self.names):
            message += f"; a cell that holds {show(separator)} needs quotes"
        return RowProblem(source=self.text.name, line=line, message=message, value=value)
