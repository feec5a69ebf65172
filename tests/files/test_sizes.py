"""A small file must not fill memory: long rows come in short pieces, and what must be held is measured first."""

import gzip
import zipfile

import pytest

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.tables import open_tables
from tests.support.files import HEADER, read, write, write_rows

ODS = """<o:document-content xmlns:o="urn:o" xmlns:table="urn:t"><table:table>
<table:table-row table:number-rows-repeated="1000000">
<table:table-cell table:number-columns-repeated="40" o:value="1"/>
</table:table-row></table:table></o:document-content>"""


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_long_rows_are_read_a_few_at_a_time(tmp_path, suffix):
    rows = [{"id": str(number), "note": "x" * 30_000} for number in range(300)]

    with open_tables(write_rows(tmp_path / f"a.{suffix}", rows)) as [table]:
        sizes = [len(chunk.lines) for chunk in table.chunks()]

    assert (sum(sizes), max(sizes) <= 140) == (300, True)


def repeating_parquet(path, characters, *, nested=False):
    """The first row is short, and the other 11 share one text."""
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    notes = pyarrow.DictionaryArray.from_arrays([0] + [1] * 11, ["short", "x" * characters])
    if nested:
        notes = pyarrow.ListArray.from_arrays(range(13), pyarrow.StructArray.from_arrays([notes], ["text"]))
    parquet.write_table(pyarrow.table({"note": notes}), path, compression="zstd", store_schema=False)
    return path


@pytest.mark.parametrize("nested", [False, True])
def test_a_long_value_that_parquet_stores_once_is_copied_a_few_rows_at_a_time(tmp_path, nested):
    with open_tables(repeating_parquet(tmp_path / "a.parquet", 2_000_000, nested=nested)) as [table]:
        sizes = [len(chunk.lines) for chunk in table.chunks()]

    assert (sum(sizes), max(sizes) <= 3) == (12, True)


def test_a_small_parquet_file_with_a_huge_value_is_refused(tmp_path):
    with pytest.raises(InvalidValueError, match=r"unpacks to more than.*one row is too long"):
        read(repeating_parquet(tmp_path / "a.parquet", 17_000_000))


def test_one_text_in_very_many_cells_is_refused(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 2000)

    with pytest.raises(InvalidValueError, match="unpacks to more than"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("cell", "message"), [("AX1048576", "more than the limit"), ("J1048576", "stray cells")]
)
def test_a_stray_cell_far_away_is_refused_but_a_format_there_is_not(tmp_path, cell, message):
    for name, value in (("filled", 1), ("blank", None)):
        with pytest.importorskip("xlsxwriter").Workbook(tmp_path / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["engine_judgment", "x"])
            sheet.write(cell, value, book.add_format({"bold": True}))

    assert read(tmp_path / "blank.xlsx").column("engine_judgment") == ["x"]
    with pytest.raises(InvalidValueError, match=f"row 1,048,576.*{message}"):
        read(tmp_path / "filled.xlsx")


def test_repeated_rows_of_an_open_document_are_counted_first(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", ODS)

    with pytest.raises(InvalidValueError, match="row 1,000,000 and column 40"):
        read(tmp_path / "a.ods")


def test_a_small_gzip_of_a_huge_document_is_refused(tmp_path):
    with pytest.raises(InvalidValueError, match="unpacks to more than"):
        read(write(tmp_path / "a.json.gz", gzip.compress(b'{"pairs": [' + b"{}," * 6_000_000 + b"{}]}")))


def test_a_row_of_endless_quoted_lines_is_refused(read_text):
    with pytest.raises(InvalidValueError, match=r"line 2.*the row is longer than the limit"):
        read_text(f"{HEADER}\n" + f'"{"x" * 1000}\n",' * 5000)
