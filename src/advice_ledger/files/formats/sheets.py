"""Excel and OpenDocument workbooks."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, time
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from advice_ledger.extras import needs_extra
from advice_ledger.files.formats.chunks import (
    CHUNK_ROWS,
    MAX_HEADER_LINE,
    Chunk,
    Table,
    above_header,
    column_names,
    from_rows,
    header_score,
    is_empty,
)
from advice_ledger.files.formats.sources import Source
from advice_ledger.files.parsing.cells import Uncomputed, cell_text
from advice_ledger.files.problems import file_error
from advice_ledger.text import listed, show

MAX_SHEET_CELLS = 50_000_000
# What zipfile and the XML parser raise for a damaged archive, or a method or encoding that they do not know.
_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, NotImplementedError, UnicodeError)
_Rows = list[list[Any]]
_SUSPECT = re.compile(rb"""t=["']e["']|f>(?:<(?:\w+:)?v ?/>|<v></v>|</c>)""")
_BLOCK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 32


def read_workbook(source: Source, title: str, wanted: Collection[str], sheet: str | None) -> list[Table]:
    """Return the sheet that is named, or every visible one that is not empty."""
    grids = _load(source, sheet)
    tables = []
    for name, rows in grids.items():
        numbered = [(line, row) for line, row in enumerate(rows, 1) if not all(map(is_empty, row))]
        if numbered:
            label = source.name if len(grids) == 1 and sheet is None else f"{source.name}[{name}]"
            tables.append(_table(label, f"{title}/{name}", numbered, wanted))
    if not tables:
        raise file_error(source.name, "it is empty")
    return tables


def _load(source: Source, only: str | None) -> dict[str, _Rows]:
    with needs_extra("excel", "Reading a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with source.binary() as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if only is not None:
                names = [name for name in book.sheet_names if name.casefold() == only.casefold()]
            if not names:
                known = listed(map(show, book.sheet_names or ["none"]))
                raise file_error(source.name, f"it has no sheet {show(only or '')}, only {known}")
            return {name: _grid(book.get_sheet_by_name(name), source, stream) for name in names}
    except BaseException as error:
        # A panic in calamine arrives as a BaseException whose class cannot be imported.
        if not isinstance(error, (CalamineError, *_DAMAGE)) and type(error).__name__ != "PanicException":
            raise
        message = f"it is not a workbook that can be read ({show(str(error))})"
        raise file_error(source.name, message) from None


def _grid(sheet: Any, source: Source, stream: IO[bytes]) -> _Rows:
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_SHEET_CELLS:
        raise file_error(source.name, f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells")
    rows: _Rows = sheet.to_python(skip_empty_area=False)
    width = len(rows[0]) if rows else 0
    for line, column, cell in uncomputed_cells(stream, sheet.name):
        if column < width and line * width < MAX_SHEET_CELLS:
            rows += ([""] * width for _ in range(len(rows), line + 1))  # Last rows may be all formulas.
            rows[line][column] = cell
    # Cells merged downwards show one value for all their rows, but only the first holds it.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and not all(map(is_empty, row)):
                row[left] = rows[top][left]
    return rows


def _table(source: str, title: str, numbered: list[tuple[int, list[Any]]], wanted: Collection[str]) -> Table:
    scores = [header_score(row, wanted) for _, row in numbered[:MAX_HEADER_LINE]]
    above = scores.index(max(scores))
    header = numbered[above][1]
    names = column_names([cell_text(cell) for cell in header], source)
    body = [(line, row) for line, row in numbered[above + 1 :] if row != header]
    _restore_midnights([row for _, row in body])
    chunks = partial(_chunks, names, body)
    return Table(
        source=source,
        title=title,
        names=names,
        chunks=chunks,
        unit="row",
        warnings=above_header(above, "row"),
    )


def _restore_midnights(rows: _Rows) -> None:
    """Calamine gives a time of 00:00 as a bare date, which would escape the zone of the times around it."""
    for index, column in enumerate(zip(*rows, strict=True)):
        if {date, datetime} <= set(map(type, column)):
            for row in rows:
                if type(row[index]) is date:
                    row[index] = datetime.combine(row[index], time())


def _chunks(names: Sequence[str], body: Sequence[tuple[int, list[Any]]]) -> Iterator[Chunk]:
    for start in range(0, len(body), CHUNK_ROWS):
        lines, rows = zip(*body[start : start + CHUNK_ROWS], strict=True)
        yield from_rows(names, lines, rows)


def uncomputed_cells(stream: IO[bytes], sheet: str) -> Iterator[tuple[int, int, Uncomputed]]:
    """Yield each one after its row and column, counted from 0."""
    if not is_zipfile(stream):
        return
    with ZipFile(stream) as archive:
        member = _member(archive, sheet)
        if member is None or not _is_suspect(archive, member):
            return
        with archive.open(member) as content:
            for _, row in ElementTree.iterparse(content):
                if row.tag.endswith("}row"):
                    yield from filter(None, map(_uncomputed, row))
                    row.clear()


def _member(archive: ZipFile, sheet: str) -> str | None:
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except KeyError:
        return None  # Another format in a zip file.
    ids = [
        value
        for each in book.iterfind(".//{*}sheet")
        for name, value in each.items()
        if each.get("name") == sheet and name.endswith("}id")
    ]
    paths = (PurePosixPath("/xl", link.get("Target", "")) for link in links if link.get("Id") in ids)
    return next((name for path in paths if (name := str(path)[1:]) in archive.namelist()), None)


def _is_suspect(archive: ZipFile, member: str) -> bool:
    """Searching the bytes is many times quicker than parsing them, and most sheets are clean."""
    tail = b""
    with archive.open(member) as content:
        while block := content.read(_BLOCK_BYTES):
            if _SUSPECT.search(tail + block):
                return True
            tail = block[-_OVERLAP_BYTES:]
    return False


def _uncomputed(cell: ElementTree.Element) -> tuple[int, int, Uncomputed] | None:
    value, place = cell.findtext("{*}v"), re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
    never_computed = not value and cell.get("t") != "str" and cell.find("{*}f") is not None
    if place is None or not (never_computed or cell.get("t") == "e"):
        return None
    column = 0
    for letter in place[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(place[2]) - 1, column - 1, Uncomputed(value or "a formula with no saved result")
