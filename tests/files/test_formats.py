import codecs
import csv
import gzip
import io
import json
import sys
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.files.formats.frames import read_frame
from advice_ledger.files.formats.sources import Source, as_text
from advice_ledger.files.formats.tables import read_rows
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.importing.mapping import load_mapping
from tests.support.files import HEADER, Read, as_csv, as_json_lines, read, write, write_rows, write_workbook

ROWS = [
    {"id": id_, "subject_id": "café", "check_key": "c", "observed_at": "2026-02-01T10:00:00+01:00", **rest}
    for id_, rest in [
        ("007", {"state": "bad", "exposed": None, "value": 0.0}),
        ("1E5", {"state": "good", "exposed": False, "value": -12.5}),
        ("NA", {"state": "good", "exposed": True, "value": None}),
    ]
]
EXPECTED = [
    {name: value for name, value in row.items() if value is not None}
    | {"observed_at": datetime(2026, 2, 1, 9, tzinfo=UTC)}
    for row in ROWS
]
CLEAN = as_csv(ROWS, lineterminator="\n")
TOP, BODY = CLEAN.split("\n", 1)
ROW = "o1,s,c,2026-02-01,good\n"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "json", "jsonl", "xlsx", "parquet"])
def test_every_format_gives_the_same_rows_and_ids_stay_text(tmp_path, suffix):
    assert read(write_rows(tmp_path / f"data.{suffix}", ROWS)).rows == EXPECTED


@pytest.mark.parametrize("suffix", ["csv.gz", "jsonl", "json", "xlsx", "parquet"])
def test_standard_input_is_known_by_its_content(tmp_path, monkeypatch, suffix):
    content = write_rows(tmp_path / f"data.{suffix}", ROWS).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    assert read("-").rows == EXPECTED


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "a space after each comma": CLEAN.replace(",", ", "),
    "every cell quoted": as_csv(ROWS, quoting=1),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": f"{TOP}\n\n,,,,,,\n   \n{BODY},,,,,,\n\n",
    "only rows of commas": f"{TOP}\n,,,,,,\n{BODY}",
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "a title": f"Readings, March\n\nExported by,ops\n{CLEAN}",
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a repeated header": CLEAN.replace("\nNA", f"\n{TOP}\nNA"),
    "camelCase": f"id,subjectId,checkKey,observedAt,state,exposed,value\n{BODY}",
    "words for names": f"ID, Subject ID ,Check-Key,OBSERVED AT,State,Exposed,Value\n{BODY}",
    "other words": CLEAN.replace("good", " Good ").replace("True", "yes").replace("False", "0"),
    "a UTF-8 mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read_text, content):
    assert read_text(content).rows == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        json.dumps({"count": 3, "data": ROWS}),
        as_json_lines(ROWS),
        json.dumps(ROWS)[:-1] + ",]",
    ],
    ids=["on one line", "under a key", "as lines", "a last comma"],
)
def test_json_is_read_in_its_usual_shapes(read_text, content):
    assert read_text(content, "data.json").rows == EXPECTED


def test_a_key_that_first_appears_late_in_json_is_read(read_text):
    plain = {"subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "state": "bad"}

    rows = read_text(as_json_lines([plain] * 5000 + [plain | {"exposed": True}]), "data.jsonl").rows

    assert [row.get("exposed") for row in rows[-2:]] == [None, True]


def test_what_was_assumed_or_passed_over_is_said(read_text):
    warnings = "\n".join(read_text(f"Title\n,{HEADER},exposd\n0,é{ROW[:-1]},1\n".encode("cp1252")).warnings)

    for part in ("Windows-1252", "1 line above the header", "'column 1'", "if it means exposed"):
        assert part in warnings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_files_joined_end_to_end_lose_their_marked_headers(tmp_path, encoding, quote):
    part = f"{quote}engine_judgment{quote},human_judgment\r\nyes,yes\r\n".encode(encoding)
    (tmp_path / "pairs.csv").write_bytes(part * 3)

    assert [row["engine_judgment"] for row in read(tmp_path / "pairs.csv").rows] == ["yes"] * 3


def test_a_named_encoding_is_used(read_text):
    assert read_text(f"{HEADER}\nя{ROW}".encode("cp1251"), encoding="cp1251").column("id") == ["яo1"]


def test_lines_are_counted_through_quoted_line_breaks_and_across_blocks(read_text):
    quoted = 'o2,s,c,2026-02-01,good,"two\nlines, ""quoted"""\n'
    plain = ROW.replace("\n", ",\n")

    result = read_text(f"{HEADER},note\n{quoted * 3000}{plain * 6000}o3,s,c,2026-02-01,broken,\n")

    assert [problem.line for problem in result.problems] == [12_002]
    assert result.by_kind["observations"][2999]["metadata"] == '{"note":"two\\nlines, \\"quoted\\""}'
    assert len(result.by_kind["observations"]) == 9000


def test_a_short_row_cannot_borrow_a_long_rows_cell(read_text):
    result = read_text(f"{HEADER}\no1,s,c,2026-02-01\ngood,o2,s,c,2026-02-01,good\n")

    assert [(problem.line, problem.message[:19]) for problem in result.problems] == [
        (2, "the row has 4 cells"),
        (3, "the row has 6 cells"),
    ]


UNREADABLE = {
    "it is empty": ("a.csv", " \n"),
    "line 2: a cell is too long or its quotes": ("a.csv", f'{HEADER}\n"o1,s,c,2026-02-01,good\n{ROW}'),
    "line 2: the line is longer than the limit": ("a.csv", f"{HEADER}\n" + "x" * 2_000_000),
    "line 1: the line is longer": ("a.jsonl", '{"id": "' + "x" * 2_000_000),
    "the limit is 2,000": ("a.csv", ",".join(map(str, range(2001)))),
    "2 columns are called 'state'": ("a.csv", f"{HEADER},state\n"),
    "both mean 'subject_id'": ("a.csv", f"{HEADER},subjectId\n"),
    "line 3: this is not utf-8 text": ("a.csv", f"{HEADER}\né{ROW}".encode() + b"\xff"),
    "gzip data is damaged": ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12]),
    "not a workbook": ("a.xlsx", b"PK\x03\x04 and no more"),
    "not Parquet": ("a.parquet", b"PAR1 and no more"),
    "line 2: this is not valid JSON": ("a.json", '[{"id": 1},\n{"id": }]'),
    "nested more than 32 deep": ("a.json", "[" * 100_000),
    "the key 'id' is repeated": ("a.jsonl", '{"id": 1, "id": 2}'),
}


@pytest.mark.parametrize("message", UNREADABLE)
def test_a_file_that_cannot_be_read_says_why(read_text, message):
    name, content = UNREADABLE[message]

    with pytest.raises(InvalidValueError, match=message):
        read_text(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NotFoundError, match=r"nope\.csv: there is no such file"):
        read(tmp_path / "nope.csv")


def test_one_bad_json_line_does_not_hide_the_next(read_text):
    result = read_text(as_json_lines(ROWS[:1]) + "{oops\n\n[1]\n" + as_json_lines(ROWS[1:]), "a.jsonl")

    assert [problem.line for problem in result.problems] == [2, 4]
    assert result.by_kind["observations"] == EXPECTED


def test_a_workbook_gives_each_sheet_of_records_and_whole_numbers_as_ids(tmp_path):
    sheets = {
        "Notes": [["Read me first"]],
        "Decisions": [
            ["Q1"],
            [],
            ["recommendation_id", "status", "decided_at"],
            [14, "Adopted", date(2026, 2, 1)],
        ],
        "Recommendations": [["id", "subject_id"], [14, 7]],
    }

    result = read(write_workbook(tmp_path / "log.xlsx", sheets))

    assert list(result.by_kind) == ["recommendations", "decisions"]
    assert (result.rows[0]["id"], result.rows[1]["recommendation_id"]) == ("14", "14")
    assert result.rows[1]["decided_at"] == datetime(2026, 2, 1, tzinfo=UTC)
    assert any("[Notes]: passed over" in warning for warning in result.warnings)
    assert list(read(tmp_path / "log.xlsx", sheet="decisions").by_kind) == ["decisions"]


def test_midnight_in_a_spreadsheets_column_of_times_is_local_too(tmp_path):
    times = [datetime(2026, 2, 1, hour) for hour in (0, 6)]  # noqa: DTZ001
    path = write_rows(tmp_path / "a.xlsx", [ROWS[0] | {"observed_at": time} for time in times])

    assert [each.hour for each in read(path, timezone="Europe/Paris").column("observed_at")] == [23, 5]


@pytest.mark.parametrize(
    ("cell", "shown"), [("#DIV/0!", "#DIV/0!"), ("=1>0", "a formula with no saved result")]
)
def test_a_spreadsheets_error_is_not_taken_for_an_empty_cell(tmp_path, cell, shown):
    [problem] = read(write_rows(tmp_path / "a.xlsx", [ROWS[0], ROWS[1] | {"exposed": cell}])).problems

    assert (problem.line, problem.column, problem.value) == (3, "exposed", shown)


def test_a_last_row_of_uncomputed_formulas_is_not_lost(tmp_path):
    problems = read(write_rows(tmp_path / "a.xlsx", [ROWS[0], dict.fromkeys(ROWS[0], "=A2")])).problems

    assert {problem.line for problem in problems} == {3}


def test_cells_merged_downwards_give_their_value_to_each_row(tmp_path):
    path = write_rows(tmp_path / "a.xlsx", ROWS)
    book = pytest.importorskip("openpyxl").load_workbook(path)
    book.active.merge_cells("B2:B4")
    book.save(path)

    assert read(path).rows == EXPECTED


def test_an_id_that_a_spreadsheet_rounded_is_refused(tmp_path):
    [problem] = read(write_rows(tmp_path / "a.xlsx", [ROWS[0] | {"id": 1.2345678901234567e18}])).problems

    assert "row 2, column 'id'" in str(problem)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_reads_like_a_file(library):
    stamped = [row | {"observed_at": datetime.fromisoformat(row["observed_at"])} for row in ROWS]
    frame = pytest.importorskip(library).DataFrame(stamped)

    assert Read(Inputs([read_frame(frame)], load_mapping(None))).rows == EXPECTED


def test_a_pandas_index_is_a_column_and_narrow_floats_keep_their_digits():
    frame = pytest.importorskip("pandas").DataFrame([ROWS[0] | {"value": 0.1}]).astype({"value": "float32"})

    [row] = Read(Inputs([read_frame(frame.set_index("id"))], load_mapping(None))).rows

    assert (row["id"], row["value"]) == ("007", 0.1)


def test_any_table_can_be_read_as_rows_that_know_their_line(read_text, tmp_path):
    path = write(tmp_path / "scores.csv", "Scores\nRun Score;Passed\n0,5;yes\n\nhigh;no\n")

    warnings = []
    first, second = read_rows(path, warnings.append, required=["run_score"], optional=["passed"])
    assert warnings == [f"{path}: passed over 1 line above the header"]

    assert (first.line, first.number("run_score"), first.boolean("passed")) == (3, 0.5, True)
    with pytest.raises(InvalidValueError, match="line 5, column 'run_score'"):
        second.number("run_score")
    with pytest.raises(InvalidValueError, match="no column 'label'"):
        list(read_rows(path, warnings.append, required=["passed", "label"]))


def test_a_command_with_no_decimal_flag_is_not_told_to_use_one(tmp_path):
    [row] = read_rows(write(tmp_path / "scores.csv", 'id,score\na,"1,234"\n'), pytest.fail)

    with pytest.raises(InvalidValueError, match=r"line 2.*write the column with decimal points"):
        row.number("score")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("word", ["é", "ÉTÉ À", "Größe µ °C", "€5 “x” ‰", "™²c°1", "£±”™"])
@pytest.mark.parametrize("plain_rows", [0, 300])
def test_an_accent_is_read_wherever_it_first_appears(read_text, encoding, word, plain_rows):
    content = f"{HEADER}\n{ROW * plain_rows}{word}{ROW}".encode(encoding)

    assert read_text(content).column("id")[-1] == f"{word}o1"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [1, 2**20 - 1, 2**21 + 5])
def test_an_accent_is_read_as_the_last_byte_and_after_megabytes_without_one(tmp_path, encoding, before):
    content = ("plain\n" * before)[:before] + "é"
    text = as_text(Source("a.csv", write(tmp_path / "a.csv", content, encoding)), None)

    with text.open() as stream:
        assert stream.read()[-2:] == content[-2:]
    assert bool(text.warnings) == (encoding == "cp1252")


def test_a_long_cell_is_read_and_the_hosts_limit_on_cells_is_left_alone(read_text):
    theirs = csv.field_size_limit(1000)
    try:
        assert len(read_text(f'{HEADER},x\n{ROW[:-1]},"{"x" * 200_000}"\n', drop="x").rows) == 1
    finally:
        assert csv.field_size_limit(theirs) == 1000


def test_a_guessed_code_page_shows_what_it_made_of_a_word(read_text):
    [warning] = read_text(f"{HEADER}\nМосква{ROW}".encode("cp1251")).warnings  # noqa: RUF001

    assert "Windows-1252, which gives 'Ìîñêâào1'" in warning


@given(st.text("™²°c1 ,\xa0\x85é" + "Ждя", min_size=1, max_size=12))
def test_valid_utf8_is_never_taken_for_a_code_page(tmp_path_factory, text):
    path = write(tmp_path_factory.getbasetemp() / "any.csv", text)

    assert as_text(Source("any.csv", path), None).encoding == "utf-8-sig"
