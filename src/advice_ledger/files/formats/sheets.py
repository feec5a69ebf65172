"""Excel and OpenDocument workbooks."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from io import BytesIO
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from advice_ledger.errors import LedgerError
from advice_ledger.extras import needs_extra
from advice_ledger.files.formats.chunks import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    MAX_HEADER_LINE,
    Chunk,
    Table,
    above_header,
    column_names,
    cut_to_size,
    from_rows,
    header_score,
    is_empty,
)
from advice_ledger.files.formats.sheet_xml import Extent, Xlsx, ods_extents
from advice_ledger.files.formats.sources import Source
from advice_ledger.files.parsing.cells import Midnight, WholeDay, cell_text
from advice_ledger.files.problems import file_error
from advice_ledger.text import listed, show

MAX_SHEET_CELLS = 50_000_000
# Empty cells take memory too, so a large sheet must not be nearly all empty.
_MAX_SPARSE_CELLS = 5_000_000
_MAX_CELLS_PER_FILLED = 100
# What zipfile and the XML parser raise for a damaged archive, or a method or encoding that they do not know.
_DAMAGE = (
    BadZipFile,
    ParseError,
    zlib.error,
    EOFError,
    LookupError,
    NotImplementedError,
    RuntimeError,
    ValueError,
)
_AS_CSV = "save it as CSV"
_Rows = list[list[Any]]
_Numbered = list[tuple[int, list[Any]]]


def read_workbook(source: Source, title: str, wanted: Collection[str], sheet: str | None) -> list[Table]:
    """Return the sheet that is named, or every visible one that is not empty."""
    sheets = _load(source, sheet)
    tables = []
    for name, numbered in sheets.items():
        if numbered:
            label = source.name if len(sheets) == 1 and sheet is None else f"{source.name}[{name}]"
            tables.append(_table(label, f"{title}/{name}", numbered, wanted))
    if not tables:
        raise file_error(source.name, "it is empty")
    return tables


def _load(source: Source, only: str | None) -> dict[str, _Numbered]:
    with needs_extra("excel", "Reading a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        content = _read_whole(source)
        xlsx = _look_inside(source, BytesIO(content))
        with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if only is not None:
                names = [name for name in book.sheet_names if name.casefold() == only.casefold()]
            if not names:
                known = listed(map(show, book.sheet_names or ["none"]))
                raise file_error(source.name, f"it has no sheet {show(only or '')}, only {known}")
            _check_sizes(source, [xlsx.extent(name) for name in names] if xlsx else [])
            return {name: _filled_rows(book.get_sheet_by_name(name), source, xlsx) for name in names}
    except LedgerError:
        raise
    except BaseException as error:
        # A panic in calamine arrives as a BaseException whose class cannot be imported.
        if not isinstance(error, (CalamineError, *_DAMAGE)) and type(error).__name__ != "PanicException":
            raise
        message = f"it is not a workbook that can be read ({show(str(error))})"
        raise file_error(source.name, message) from None


def _read_whole(source: Source) -> bytes:
    content = BytesIO()
    with source.binary() as stream:
        while content.write(stream.read(CHUNK_BYTES)):
            source.check_unpacked(content.tell(), _AS_CSV)
    return content.getvalue()


def _look_inside(source: Source, content: IO[bytes]) -> Xlsx | None:
    if content.read(2) != b"PK":
        return None
    archive = ZipFile(content)
    source.check_unpacked(sum(member.file_size for member in archive.infolist()), _AS_CSV)
    if "content.xml" in archive.namelist():
        _check_sizes(source, list(ods_extents(archive)))
    return Xlsx(archive) if "xl/workbook.xml" in archive.namelist() else None


def _check_sizes(source: Source, extents: Sequence[Extent]) -> None:
    spanned = filled = 0
    for extent in extents:
        span = extent.rows * extent.columns
        spanned, filled = spanned + span, filled + extent.cells
        reach = f"a sheet reaches row {extent.rows:,} and column {extent.columns:,}"
        if span > MAX_SHEET_CELLS:
            raise file_error(
                source.name, f"{reach}, which spans more than the limit of {MAX_SHEET_CELLS:,} cells"
            )
        if spanned > max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_FILLED * filled):
            raise file_error(source.name, f"{reach} but is nearly empty; delete the stray cells at its edge")
    source.check_unpacked(sum(extent.text for extent in extents), _AS_CSV)


def _filled_rows(sheet: Any, source: Source, xlsx: Xlsx | None) -> _Numbered:
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_SHEET_CELLS:
        raise file_error(source.name, f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells")
    rows: _Rows = sheet.to_python(skip_empty_area=False)
    width = len(rows[0]) if rows else 0
    for line, column, cell in xlsx.uncomputed_cells(sheet.name) if xlsx else ():
        if column < width and line * width < MAX_SHEET_CELLS:
            rows += ([""] * width for _ in range(len(rows), line + 1))  # Last rows may be all formulas.
            rows[line][column] = cell
    _restore_midnights(rows, partial(xlsx.timed_cells, sheet.name) if xlsx else None)
    # Cells merged downwards show one value for all their rows, but only the first holds it.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and not all(map(is_empty, row)):
                row[left] = rows[top][left]
    return [
        (line, row)
        for line, row in enumerate(rows, 1)
        if row.count("") < width and not all(map(is_empty, row))
    ]


def _table(source: str, title: str, numbered: list[tuple[int, list[Any]]], wanted: Collection[str]) -> Table:
    scores = [header_score(row, wanted) for _, row in numbered[:MAX_HEADER_LINE]]
    above = scores.index(max(scores))
    header = numbered[above][1]
    names = column_names([cell_text(cell) for cell in header], source)
    body = [(line, row) for line, row in numbered[above + 1 :] if row != header]
    chunks = partial(_chunks, names, body)
    return Table(
        source=source,
        title=title,
        names=names,
        chunks=chunks,
        unit="row",
        warnings=above_header(above, "row"),
        has_marked_times=any(not {Midnight, WholeDay}.isdisjoint(map(type, row)) for _, row in body),
    )


def _restore_midnights(rows: _Rows, timed_cells: Callable[[], set[tuple[int, int]]] | None) -> None:
    """Calamine gives a time of 00:00 as a bare date, which would escape `--timezone`.

    In .xlsx the cell's own format tells the two apart. Elsewhere, only the times around it can.
    """
    types = [set(map(type, column)) for column in zip(*rows, strict=True)]
    dated = [index for index, found in enumerate(types) if date in found]
    timed = timed_cells() if timed_cells and dated else None
    for index in dated:
        beside_times = datetime in types[index]
        for line, row in enumerate(rows):
            if type(day := row[index]) is date:
                is_time = beside_times if timed is None else (line, index) in timed
                spelt = (
                    (datetime if is_time else WholeDay) if beside_times else (Midnight if is_time else date)
                )
                row[index] = spelt(day.year, day.month, day.day)


def _chunks(names: Sequence[str], body: Sequence[tuple[int, list[Any]]]) -> Iterator[Chunk]:
    for start in range(0, len(body), CHUNK_ROWS):
        lines, rows = zip(*body[start : start + CHUNK_ROWS], strict=True)
        yield from cut_to_size(from_rows(names, lines, rows))
