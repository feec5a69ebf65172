"""What calamine does not say of a workbook: how large a sheet will be, and its cells' formulas and formats.

It cannot be stopped once it has begun a sheet, and it ends the process if memory runs out, so sizes come first.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from advice_ledger.files.parsing.cells import Uncomputed

_BLOCK_BYTES = 1024 * 1024
_LONG_TEXT = 100
# Searching the bytes is many times quicker than parsing them. A cell that closes itself has only a format.
_PLACE = rb"""r=["']([A-Z]+)(\d+)["']"""
_FILLED_CELL = re.compile(_PLACE + rb"[^>]*+(?<!/)>(?!</)")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
_SHARED = "xl/sharedStrings.xml"
_TEXT_START = re.compile(rb"<(?:\w+:)?si\b")
_SUSPECT = re.compile(rb"""t=["']e["']|f>(?:<(?:\w+:)?v ?/>|<v></v>|</c>)""")
_FORMULA_OF_ZERO = re.compile(rb"f><v>0</v>")
_BUILT_IN_TIME_FORMATS = {"18", "19", "20", "21", "22", "45", "46", "47"}
_NO_RESULT = "a formula with no saved result"


@dataclass(frozen=True, slots=True)
class Extent:
    """`rows` and `columns` reach from A1 to the last cell that is filled. `text` counts shared text each time."""

    rows: int
    columns: int
    cells: int
    text: int


class Xlsx:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        paths = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
        self._members = {
            sheet.get("name"): paths.get(value)
            for sheet in book.iterfind(".//{*}sheet")
            for name, value in sheet.items()
            if name.endswith("}id")
        }
        # A library that cannot calculate, such as XlsxWriter, saves 0 and asks Excel to do it on opening.
        self._never_calculated = any(
            each.get("fullCalcOnLoad") in ("1", "true")
            or (each.get("calcId"), each.get("calcOnSave")) == ("124519", "0")
            for each in book.iterfind("{*}calcPr")
        )
        shared = archive.read(_SHARED) if _SHARED in archive.namelist() else b""
        starts = [*(each.start() for each in _TEXT_START.finditer(shared)), len(shared)]
        lengths = (end - start for start, end in pairwise(starts))
        self._long_texts = {number: length for number, length in enumerate(lengths) if length > _LONG_TEXT}

    def extent(self, sheet: str) -> Extent:
        rows = columns = cells = text = 0
        for block in self._blocks(sheet):
            if places := _FILLED_CELL.findall(block):
                letters, numbers = map(set, zip(*places, strict=True))
                rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
                cells += len(places)
            uses = Counter(_SHARED_TEXT.findall(block) if self._long_texts else ())
            text += sum(self._long_texts.get(int(number), 0) * count for number, count in uses.items())
        return Extent(rows, columns, cells, text)

    def timed_cells(self, sheet: str) -> set[tuple[int, int]]:
        """Return the row and column, counted from 0, of each cell whose format shows a time of day."""
        timed = _BUILT_IN_TIME_FORMATS | {
            each.get("numFmtId")
            for each in self._elements("xl/styles.xml", "numFmt")
            if "h" in re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", each.get("formatCode", "")).lower()
        }
        styles = {
            str(number).encode()
            for group in self._elements("xl/styles.xml", "cellXfs")
            for number, style in enumerate(group)
            if style.get("numFmtId") in timed
        }
        styled = re.compile(rb""" s=["'](?:%b)["']""" % b"|".join(styles))
        return {
            (int(place[2]) - 1, _column_number(place[1]) - 1)
            for block in (self._blocks(sheet) if styles else ())
            for style in styled.finditer(block)
            if (
                place := _FILLED_CELL.search(
                    block, block.rfind(b"<", 0, style.start()), block.find(b">", style.end()) + 3
                )
            )
        }

    def uncomputed_cells(self, sheet: str) -> Iterator[tuple[int, int, Uncomputed]]:
        """Yield each one after its row and column, counted from 0."""
        signs = [_SUSPECT, _FORMULA_OF_ZERO] if self._never_calculated else [_SUSPECT]
        if any(sign.search(block) for block in self._blocks(sheet) for sign in signs):
            for row in self._elements(self._members.get(sheet), "row"):
                for cell in row:
                    place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
                    if place and (found := self._uncomputed(cell)):
                        yield int(place[2]) - 1, _column_number(place[1].encode()) - 1, found

    def _uncomputed(self, cell: ElementTree.Element) -> Uncomputed | None:
        value, is_formula = cell.findtext("{*}v"), cell.find("{*}f") is not None
        if cell.get("t") == "e" or (is_formula and not value and cell.get("t") != "str"):
            return Uncomputed(value or _NO_RESULT)
        if is_formula and value == "0" and cell.get("t") is None and self._never_calculated:
            return Uncomputed("a formula that was never computed (open and save the workbook first)", 0)
        return None

    def _blocks(self, sheet: str) -> Iterator[bytes]:
        """Yield a sheet's XML, cut after a cell."""
        if (member := self._members.get(sheet)) not in self._archive.namelist():
            return
        rest = b""
        with self._archive.open(member) as content:
            while block := content.read(_BLOCK_BYTES):
                whole, end, rest = (rest[-_BLOCK_BYTES:] + block).rpartition(b"c>")
                yield whole + end

    def _elements(self, member: str | None, tag: str) -> Iterator[ElementTree.Element]:
        if member in self._archive.namelist():
            with self._archive.open(member) as content:
                for _, element in ElementTree.iterparse(content):
                    if element.tag.rpartition("}")[2] == tag:
                        yield element
                        element.clear()


def ods_extents(archive: ZipFile) -> Iterator[Extent]:
    """Measure each sheet of an OpenDocument file, where one cell or row can stand for many."""
    passed = rows = columns = cells = text = 0
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag.endswith("}table-row"):
                passed += (times := _repeats(element))
                column = 0
                for cell in element:
                    column += (width := _repeats(cell))
                    if len(cell) or any(name.endswith("value") for name in cell.attrib):
                        rows, columns, cells = passed, max(columns, column), cells + 1
                        text += times * width * len("".join([*cell.itertext(), *cell.attrib.values()]))
                element.clear()
            elif element.tag.endswith("}table"):
                yield Extent(rows, columns, cells, text)
                passed = rows = columns = cells = text = 0


def _repeats(element: ElementTree.Element) -> int:
    return next((int(value) for name, value in element.items() if name.endswith("-repeated")), 1)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:8]:
        number = number * 26 + letter - ord("A") + 1
    return number
