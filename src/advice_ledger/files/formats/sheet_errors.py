"""The cells of an .xlsx file that hold an error or an uncomputed formula, which calamine gives as empty."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from advice_ledger.files.parsing.cells import Uncomputed

_SUSPECT = re.compile(rb"""t=["']e["']|f>(?:<(?:\w+:)?v ?/>|<v></v>|</c>)""")
_BLOCK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 32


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
