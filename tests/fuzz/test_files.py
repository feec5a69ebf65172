from contextlib import suppress
from datetime import timedelta
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advice_ledger import InvalidValueError, LedgerError
from tests.support.files import read, write, write_rows, write_workbook

ROW = {"subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "state": "bad", "value": 1.5}
MARKS = [bytes([each]) for each in b'",;\r\n\0{}[]\xff'] + [b"\xff\xfe", b"\x1f\x8b", b"\\ud800", b"1e999"]

splices = st.tuples(st.floats(0, 1), st.integers(0, 3), st.sampled_from(MARKS) | st.binary(max_size=3))


def check_reading(path):
    with suppress(LedgerError):
        found = read(path)
        assert all(problem.line >= 1 and problem.message for problem in found.problems)
        assert all(row["state"] == "bad" for row in found.by_kind.get("observations", []))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".gz", ".json", ".jsonl", ".xlsx", ".parquet"])
def test_a_damaged_file_is_read_or_gives_a_ledger_error(tmp_path, suffix):
    whole = write_rows(tmp_path / f"whole{suffix}", [ROW] * 3).read_bytes()

    @settings(max_examples=60)
    @given(st.lists(splices, min_size=1, max_size=3), st.sampled_from(["", suffix]))
    def check(edits, ending):
        content = bytearray(whole)
        for share, removed, inserted in edits:
            start = int(share * len(content))
            content[start : start + removed] = inserted
        check_reading(write(tmp_path / f"observations{ending}", bytes(content)))

    check()


@given(st.lists(st.sampled_from([*MARKS, b"PAR1", b"PK\x03\x04", b"sep=", b"id"]) | st.binary(), max_size=8))
def test_any_bytes_are_read_or_give_a_ledger_error(tmp_path, pieces):
    check_reading(write(tmp_path / "observations", b"".join(pieces)))


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"<v>2</v>", b"<v>-1e300</v>"), (b"<worksheet", b'<?xml version="1.0" encoding="x9"?><worksheet')],
)
def test_a_workbook_that_upsets_its_parsers_is_refused_by_name(tmp_path, old, new):
    whole = write_workbook(tmp_path / "whole.xlsx", {"Sheet1": [["a", "b"], [timedelta(days=2), "#N/A"]]})
    with ZipFile(whole) as source, ZipFile(tmp_path / "odd.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))

    with pytest.raises(InvalidValueError, match=r"odd\.xlsx: it is not a workbook that can be read"):
        read(tmp_path / "odd.xlsx")
