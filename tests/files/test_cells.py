import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advice_ledger.batches import FIELDS
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Table, from_rows
from advice_ledger.files.importing import fields as converters
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.importing.mapping import load_mapping
from advice_ledger.instants import format_instant
from advice_ledger.records import RECORD_TYPES, Kind
from advice_ledger.values import canonical_json
from tests.support.files import Read


def read_cells(kind, rows, *, chunk_rows=100, **mapping):
    names, numbered = list(rows[0]), list(enumerate([list(row.values()) for row in rows], 1))
    parts = [numbered[start : start + chunk_rows] for start in range(0, len(rows), chunk_rows)]
    chunks = [from_rows(names, *zip(*part, strict=True)) for part in parts]
    table = Table(source="test", title="", names=names, chunks=lambda: iter(chunks))
    return Read(Inputs([table], load_mapping(mapping, kind)))


def read_field(field, *cells, **mapping):
    reading = {"subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "state": "bad"}
    kind, others = (
        ("observations", reading)
        if field in FIELDS[Kind.OBSERVATIONS]
        else ("pairs", {"engine_judgment": "a"})
    )
    return read_cells(kind, [others | {field: cell} for cell in cells], **mapping)


@pytest.mark.parametrize(
    ("cell", "mapping", "instant"),
    [
        ("2026-02-10 12:25:59.487929+00:00", {}, "2026-02-10T12:25:59.487929Z"),
        ("2026-02-10T12:25:59.487929+0000", {}, "2026-02-10T12:25:59.487929Z"),
        ("2026-02-10 13:25:59.487929123+01", {}, "2026-02-10T12:25:59.487929Z"),
        ("2026-02-10 12:25 UTC", {}, "2026-02-10T12:25:00Z"),
        ("Tue, 10 Feb 2026 12:25:59 GMT", {}, "2026-02-10T12:25:59Z"),
        ("February 10th, 2026", {}, "2026-02-10T00:00:00Z"),
        ("10-Feb-2026", {}, "2026-02-10T00:00:00Z"),
        ("2026/2/10", {}, "2026-02-10T00:00:00Z"),
        ("20260210", {}, "2026-02-10T00:00:00Z"),
        ("25.02.2026", {}, "2026-02-25T00:00:00Z"),
        ("02/25/2026", {}, "2026-02-25T00:00:00Z"),
        ("03/04/2026", {"date_order": "dmy"}, "2026-04-03T00:00:00Z"),
        ("3/4/26 12:05 AM", {"date_order": "mdy", "timezone": "UTC"}, "2026-03-04T00:05:00Z"),
        ("2026-07-01 12:00", {"timezone": "America/New_York"}, "2026-07-01T16:00:00Z"),
        ("2026-07-01 12:00", {"timezone": "+05:30"}, "2026-07-01T06:30:00Z"),
        ("2026-07-01", {"timezone": "America/New_York"}, "2026-07-01T00:00:00Z"),
        ("2026-10-25 02:30", {"timezone": "Europe/Paris", "clock_change": "earlier"}, "2026-10-25T00:30:00Z"),
        ("2026-10-25 02:30", {"timezone": "Europe/Paris", "clock_change": "later"}, "2026-10-25T01:30:00Z"),
        ("2006", {"period": "start"}, "2006-01-01T00:00:00Z"),
        (2006.0, {"period": "middle"}, "2006-07-01T00:00:00Z"),
        ("2024-02", {"period": "end"}, "2024-02-29T23:59:59Z"),
        ("Feb 2024", {"period": "middle"}, "2024-02-15T00:00:00Z"),
        ("2024-Q2", {"period": "middle"}, "2024-05-15T00:00:00Z"),
        ("46054.5", {"date_format": "excel", "timezone": "UTC"}, "2026-02-01T12:00:00Z"),
        (1770000000123, {"date_format": "unix-ms"}, "2026-02-02T02:40:00.123000Z"),
        ("01022026", {"date_format": "%d%m%Y"}, "2026-02-01T00:00:00Z"),
    ],
)
def test_a_date_is_read_however_it_is_spelt(cell, mapping, instant):
    assert list(map(format_instant, read_field("observed_at", cell, **mapping).column("observed_at"))) == [
        instant
    ]


@pytest.mark.parametrize(
    ("cell", "mapping", "cause"),
    [
        ("03/04/2026", {}, "--date-order"),
        ("25/04/26", {}, "two-digit year.*--date-order"),
        ("25/04/2026", {"date_order": "mdy"}, "not a real date"),
        ("2026-02-01 10:00:00", {}, "no time zone.*--timezone"),
        ("2026-10-25 02:30", {"timezone": "Europe/Paris"}, "happens twice.*--clock-change"),
        ("2026-03-29 02:30", {"timezone": "Europe/Paris"}, "does not exist.*--clock-change"),
        ("2026-02-01 10:00 CST", {"timezone": "UTC"}, "not a date like"),
        ("2006", {}, "--period"),
        ("46054", {}, "--date-format"),
        ("2025-02-29", {}, "not a real date"),
        ("0001-01-01T00:00:00+01:00", {}, "outside the years"),
    ],
)
def test_a_date_is_never_guessed(cell, mapping, cause):
    [problem] = read_field("observed_at", cell, **mapping).problems

    assert (problem.column, problem.value) == ("observed_at", cell)
    assert re.search(cause, problem.message)


@pytest.mark.parametrize(
    ("cells", "mapping", "numbers"),
    [
        (["0", "", "NA", "-1.5e3", " \u22122 "], {}, [0, None, None, -1500, -2]),
        (["1,234", "12,5", "1.234,5", "1\xa0234,5"], {}, [1.234, 12.5, 1234.5, 1234.5]),
        (["1,234.5", "1.234", "1,234,567"], {}, [1234.5, 1.234, 1234567]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1.234"], {"decimal": ","}, [1234]),
    ],
)
def test_a_number_is_read_with_either_decimal_mark(cells, mapping, numbers):
    assert read_field("value", *cells, **mapping).column("value") == numbers


@pytest.mark.parametrize(
    "cells",
    [["1,234"], ["12,5", "1.234"], ["1.5", "12,5"], ["NaN"], ["inf"], ["1e999"], ["1_000"], ["5%"], [True]],
)
def test_a_number_is_never_guessed(cells):
    assert [problem.line for problem in read_field("value", *cells).problems] == [len(cells)]


def test_points_that_may_be_thousands_in_a_file_of_semicolons_get_a_warning(read_text):
    result = read_text("subject_id;check_key;observed_at;state;value\ns;c;2026-02-01;bad;1.234\n")

    assert result.column("value") == [1.234]
    assert "--decimal" in result.warnings[0]


def test_zero_and_false_are_not_missing():
    assert read_field("confidence", "0", "1", "", "7%").column("confidence") == [0, 1, None, 0.07]
    assert read_field("exposed", "false", "", 0, True).column("exposed") == [False, None, False, True]


def test_text_is_kept_exactly_with_a_warning_unless_it_is_tidied():
    cells = ["a\xa0b", "keep ", "cafe\u0301"]

    kept, tidied = read_field("human_judgment", *cells), read_field("human_judgment", *cells, tidy=True)

    assert (kept.column("human_judgment"), tidied.column("human_judgment")) == (
        cells,
        ["a b", "keep", "café"],
    )
    assert ["--tidy" in "".join(each.warnings) for each in (kept, tidied)] == [True, False]


def test_judgments_that_differ_only_by_case_get_a_warning():
    [warning] = read_field("human_judgment", "b", "A").warnings

    assert "'a' and 'A' count as different judgments" in warning


def test_a_column_too_varied_to_remember_is_checked_all_the_same(monkeypatch):
    monkeypatch.setattr(converters, "_MEMO_BYTES", 0)

    result = read_field("subject_id", "a", "b", "c", "d\0", "e", "", "f", None, chunk_rows=2)

    assert [problem.line for problem in result.problems] == [4, 6, 8]


TEXTS = st.sampled_from(
    ["a", "b", " ", "\u200b", "\x1f", "a\0", "\ud800", "é" * 256, "é" * 257, "x" * 513, "x" * 65537]
)
INSTANTS = st.sampled_from(
    [
        "2026-02-01",
        "2025-02-29",
        "2026-02-01T24:00:00Z",
        "2026-02-01T10:00:00",
        "2026-02-01T10:00:00+01:60",
        "2026-02-01T10:00:00+24:00",
        "2026-02-01T10:00:60Z",
        "9999-12-31T23:00:00-02:00",
    ]
)
NUMBERS = st.sampled_from([0.0, -0.0, 1.0, 0.25, 1.01, -1e308, float("nan"), float("inf")])
METADATA = st.dictionaries(TEXTS, TEXTS | NUMBERS | st.lists(st.booleans(), max_size=1), max_size=2)
WORDS = {"state": "good", "status": "adopted", "basis": "model-proposed", "resolution": "could_not_confirm"}


def values_of(field):
    """Return a usual value, and a strategy for those at the edge of what a record accepts."""
    if field in WORDS:
        return WORDS[field], st.just("broken")
    if field.endswith("_at"):
        return "2026-02-01T10:00:00.5-03:30", INSTANTS
    if field in ("exposed", "auto_accepted"):
        return True, st.sampled_from([False, "maybe"])
    if field in ("value", "confidence"):
        return 0.5, NUMBERS
    return ({"k": 1}, METADATA) if field == "metadata" else ("k", TEXTS)


@st.composite
def rows_of(draw, kind):
    field = draw(st.sampled_from(FIELDS[kind]))
    usual = {name: values_of(name)[0] for name in FIELDS[kind]}
    edges = values_of(field)[1] | st.just(usual[field]) | (st.nothing() if field == "id" else st.none())
    rows = [usual | {field: value} for value in draw(st.lists(edges, min_size=1, max_size=4))]
    return rows + [usual] * 4 * (field == "confidence")  # Or the whole column may be on another scale.


def as_held(kind, row):
    try:
        record = RECORD_TYPES[kind](**row)
    except InvalidValueError:
        return None
    held = {name: getattr(record, name) for name in FIELDS[kind]}
    held["metadata"] = canonical_json(held["metadata"]) if held.get("metadata") else None
    return {name: value for name, value in held.items() if value is not None}


@pytest.mark.parametrize("kind", Kind)
@settings(max_examples=150)
@given(data=st.data(), as_text=st.booleans())
def test_a_file_accepts_and_refuses_exactly_what_the_records_do(kind, data, as_text):
    rows = data.draw(rows_of(kind))
    expected = [as_held(kind, row) for row in rows]
    if as_text:
        rows = [{name: spelt(value) for name, value in row.items()} for row in rows]

    result = read_cells(kind, rows)

    assert list(map(content_of, result.by_kind.get(kind, []))) == [row for row in expected if row is not None]
    assert {each.line for each in result.problems} == {n for n, row in enumerate(expected, 1) if row is None}


def content_of(row):
    return row and {name: value for name, value in row.items() if name != "key_order"}


def spelt(value):
    return "" if value is None else json.dumps(value) if isinstance(value, dict) else str(value)


@given(st.dictionaries(st.sampled_from(["x", 'é"', "Z"]), st.text(max_size=5) | TEXTS, min_size=1))
def test_other_columns_become_the_metadata_that_a_record_would_hold(others):
    pair = {"id": "p", "engine_judgment": "a"}
    expected = as_held(Kind.PAIRS, pair | {"metadata": {name: cell for name, cell in others.items() if cell}})

    result = read_cells(Kind.PAIRS, [pair | others])

    [row] = result.by_kind.get(Kind.PAIRS, [None])
    assert content_of(row) == expected
