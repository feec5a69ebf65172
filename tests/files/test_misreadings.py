"""Files that are easy to misread: each gives the right value, or a message that names the way out."""

import json
import math
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.frames import read_frame
from advice_ledger.files.formats.tables import read_rows
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.importing.mapping import load_mapping
from advice_ledger.instants import format_instant
from tests.support.files import HEADER, Read, as_csv, as_json_lines, read, write, write_rows

PAIRS = "id,engine_judgment,human_judgment,confidence\n"
READING = {"id": "o1", "subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "state": "good"}


def pairs(*rows):
    return PAIRS + "".join(f"p{number},{row}\n" for number, row in enumerate(rows))


@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        (["1,1.0,", "0,0.0,"], "--map human_judgment:0.0=0 --map human_judgment:1.0=1"),
        (["keep,keep,", "keep,nan,"], "--map human_judgment:nan="),
        (["ok,pass,", "no,fail,"], "--map human_judgment:fail=no --map human_judgment:pass=ok"),
        (["0,0,0.1", "1,1,0.8"] * 5, "--confidence-of 1"),
    ],
)
def test_an_import_prints_the_flags_that_mend_its_labels(read_text, rows, flags):
    [warning] = read_text(pairs(*rows), "pairs.csv").warnings

    assert flags in warning


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_float_nan_is_a_missing_label_and_no_metadata(tmp_path, suffix):
    rows = [{"engine_judgment": 1, "human_judgment": label, "score": label} for label in (1.0, math.nan)]

    result = read(write_rows(tmp_path / f"pairs.{suffix}", rows))

    assert (result.column("human_judgment"), result.column("metadata")) == (
        ["1", None],
        ['{"score":1}', None],
    )


def test_a_nan_confidence_is_a_gap_in_parquet_and_elsewhere_names_the_flag_for_that(tmp_path):
    rows = [{"engine_judgment": "x", "confidence": math.nan}]

    assert read(write_rows(tmp_path / "pairs.parquet", rows)).column("confidence") == [None]
    for path in (write_rows(tmp_path / name, rows) for name in ("pairs.csv", "pairs.jsonl")):
        assert "--map confidence:nan=" in read(path).problems[0].message
        assert read(path, map={"confidence": {"nan": ""}}).column("confidence") == [None]


def test_the_probability_of_one_label_becomes_that_of_the_judgment(read_text):
    content = pairs("0,0,0.1", "1,1,0.8", "0,1,0.33", ",1,0.5")

    assert read_text(content, "pairs.csv", confidence_of=1).column("confidence") == [0.9, 0.8, 0.67, None]
    with pytest.raises(InvalidValueError, match="'yes' needs that label and one other"):
        read_text(content, "pairs.csv", confidence_of="yes")


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["85", "1"], "scale 100"), (["1", "4", "5"], "scale 5"), (["-0.2", "-3", "0"], "not probabilities")],
)
def test_no_row_is_kept_of_a_column_on_another_scale(read_text, cells, message):
    with pytest.raises(InvalidValueError, match=message):
        read_text(pairs(*(f"x,x,{cell}" for cell in cells)), "pairs.csv")


def test_confidences_are_scaled_and_rounding_noise_is_forgiven(read_text):
    scaled = read_text(pairs("x,x,57", "x,x,1", "x,x,", "x,x,70%"), "pairs.csv", confidence_scale=100)
    noisy = read_text(pairs("x,x,1.00001", "x,x,-1e-9", "x,x,0.5", "x,x,85"), "pairs.csv")

    assert scaled.column("confidence") == [0.57, 0.01, None, 0.7]
    assert [row["confidence"] for row in noisy.by_kind["pairs"]] == [1, 0, 0.5]
    assert [problem.line for problem in noisy.problems] == [5]


COUNTS = {"unix": 1770000000, "unix-ms": 1770000000000, "unix-us": 1770 * 10**12, "unix-ns": 1770 * 10**15}


@pytest.mark.parametrize("unit", COUNTS)
@pytest.mark.parametrize("given", [*COUNTS, "excel"])
def test_a_count_in_the_wrong_unit_names_the_likely_one(read_text, unit, given):
    result = read_text(as_csv([READING | {"observed_at": COUNTS[unit]}]), date_format=given)

    if given == unit:
        assert result.column("observed_at") == [datetime(2026, 2, 2, 2, 40, tzinfo=UTC)]
    else:
        assert result.problems[0].message.endswith(f"looks like --date-format {unit}")


@pytest.mark.parametrize(("subject", "warned"), [("8.93901E+18", True), ("1,2E+15", True), ("1E5", False)])
def test_ids_that_a_spreadsheet_cut_get_a_warning(read_text, subject, warned):
    warnings = read_text(as_csv([READING | {"subject_id": subject}])).warnings

    assert ["cut short" in warning for warning in warnings] == [True] * warned


def test_a_limit_can_be_a_percentage_and_a_mismatch_is_pointed_out(tmp_path, read_text):
    def rows(*cells):
        return [
            {"subject_id": "s", "check_key": "c", "observed_at": "2026-02-01", "cpu": each} for each in cells
        ]

    sheet, typed = write_rows(tmp_path / "a.xlsx", rows(0.95, 0.57)), as_csv(rows("95%", "57 %"))

    for result in (read(sheet, bad_if="cpu > 57%"), read_text(typed, bad_if="cpu > 57%")):
        assert (result.column("state"), result.column("value")) == (["bad", "good"], [0.95, 0.57])
        assert result.warnings == []
    assert "write the limit as 90%" in read(sheet, bad_if="cpu > 90").warnings[0]
    assert "write the limit as one" in read_text(typed, bad_if="cpu > 90").problems[0].message
    assert read_text(as_csv(rows(95, 57)), bad_if="cpu > 90%").warnings[0].endswith("write the limit as 90")


def test_a_formula_that_was_never_computed_is_not_zero(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*READING, "value", "spare"])
        sheet.write_row(1, 0, [*READING.values(), "=100+50"])
        sheet.write_row(2, 0, [*READING.values(), 0, "=1+1"])

    result = read(tmp_path / "a.xlsx")

    assert [(each.line, "never computed" in each.message) for each in result.problems] == [(2, True)]
    # As the first release stored it, so that the row is still a duplicate.
    assert result.by_kind["observations"][0]["metadata"] == '{"spare":0}'


@pytest.mark.parametrize("others", [[], [datetime(2026, 2, 1, 1)]])  # noqa: DTZ001
@pytest.mark.parametrize(
    ("cell", "instant"),
    [(datetime(2026, 2, 1), "2026-02-01T05:00:00Z"), (date(2026, 2, 1), "2026-02-01T00:00:00Z")],  # noqa: DTZ001
)
def test_a_sheets_instant_does_not_depend_on_other_rows(tmp_path, cell, others, instant):
    path = write_rows(
        tmp_path / "a.xlsx", [READING | {"observed_at": at, "seen": at} for at in [cell, *others]]
    )

    row = read(path, timezone="America/New_York").rows[0]

    assert format_instant(row["observed_at"]) == instant
    assert json.loads(row["metadata"])["seen"] == "2026-02-01" + "T00:00:00" * len(others)


def test_a_sheets_midnights_need_no_zone(tmp_path):
    path = write_rows(tmp_path / "a.xlsx", [READING | {"observed_at": datetime(2026, 2, 1)}])  # noqa: DTZ001

    assert read(path).column("observed_at") == [datetime(2026, 2, 1, tzinfo=UTC)]


def test_a_named_range_index_in_parquet_is_a_column(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame({"engine_judgment": ["x"] * 5000})
    frame.rename_axis("id").to_parquet(tmp_path / "pairs.parquet")

    assert read(tmp_path / "pairs.parquet").column("id") == list(map(str, range(5000)))


def test_sparks_times_are_in_utc(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    noon = datetime(2026, 2, 1, 12, tzinfo=UTC)
    table = arrow.Table.from_pylist([READING | {"observed_at": noon}])
    parquet.write_table(
        table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )

    assert read(tmp_path / "a.parquet", timezone="Asia/Tokyo").column("observed_at") == [noon]


def test_nanoseconds_in_a_spare_column_are_read_without_pandas(tmp_path, monkeypatch):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    took = arrow.array([1_500_000_001], arrow.duration("ns"))
    parquet.write_table(
        arrow.Table.from_pylist([READING]).append_column("took", took), tmp_path / "a.parquet"
    )
    monkeypatch.setitem(sys.modules, "pandas", None)

    assert read(tmp_path / "a.parquet").column("metadata") == [f'{{"took":"{timedelta(seconds=1.5)}"}}']


def test_a_dropped_column_does_no_harm(read_text):
    content = f'{HEADER},note,note\no1,s,c,2026-02-01,good,"{"long, " * 30_000}",two\n'

    assert read_text(content, drop=["note"]).column("id") == ["o1"]
    with pytest.raises(InvalidValueError, match=r"2 columns are called 'note'.*--drop"):
        read_text(content)


TASKS = [
    {"id": 1, "judge": {"label": "pass", "p": [0.9], "gen.model": "m", "why": "fine"}, "people": []},
    {"id": 2, "judge": {"label": "fail", "p": [0.7], "gen.model": "m"}, "people": [{"said": "pass"}]},
]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_a_dotted_path_names_a_nested_value_and_takes_it_out_of_the_metadata(tmp_path, suffix):
    as_text = [{name: json.dumps(cell) for name, cell in task.items()} for task in TASKS]
    path = write_rows(tmp_path / f"tasks.{suffix}", as_text if suffix == "csv" else TASKS)
    rename = {
        "judge.label": "engine_judgment",
        "people[-1].said": "human_judgment",
        "judge.p.0": "confidence",
    }

    result = read(path, rename=rename, build={"source": "v-{judge.gen.model}"}, drop=["judge.why", "people"])

    fields = ("engine_judgment", "human_judgment", "confidence", "source", "metadata")
    assert list(zip(*map(result.column, fields), strict=True)) == [
        ("pass", None, 0.9, "v-m", None),
        ("fail", "pass", 0.7, "v-m", None),
    ]


def test_paths_serve_rules_wide_files_and_other_commands(tmp_path):
    row = {"subject_id": "s", "observed_at": "2026-02-01", "use": {"cpu": 95, "disk": 9}, "sla": {"max": 90}}
    path = write(tmp_path / "a.jsonl", as_json_lines([row]))

    result = read(path, wide="use.*", bad_if="value > sla.max")

    assert (result.column("check_key"), result.column("state")) == (["use.cpu", "use.disk"], ["bad", "good"])
    assert [each.number("use.cpu") for each in read_rows(path, pytest.fail, required=["use.cpu"])] == [95]


def test_a_path_that_leads_nowhere_is_refused_with_some_that_exist(read_text):
    with pytest.raises(InvalidValueError, match=r"paths such as 'judge\.label'"):
        read_text(as_json_lines(TASKS), "pairs.jsonl", rename={"judge.lable": "engine_judgment"})


def test_a_row_of_totals_and_stray_spaces_are_pointed_out(tmp_path, read_text):
    warnings = []
    path = write(tmp_path / "scores.csv", "id,score\na ,1\nb ,2\nTotal,3\n")

    assert [row.text("id") for row in read_rows(path, warnings.append, required=["id"])] == [
        "a ",
        "b ",
        "Total",
    ]
    assert [warning.split(": ")[1][:33] for warning in warnings] == [
        "id 'a ' has spaces around it, and",
        "line 4 looks like a row of totals",
    ]
    assert "row of totals" in read_text(f"{HEADER}\nTotal,,,,\n").problems[0].message


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (
            ["yes,Y,", "no,false,", "yes,1,"],
            "human_judgment:1=yes --map human_judgment:Y=yes --map human_judgment:false=no",
        ),
        (["TRUE,yes,"], "--map engine_judgment:TRUE=yes"),
        (["""yes,"{'label': 'maybe'}","""], "a judgment is JSON"),
        (["yes,affirmative,", "noo,no,"], "Only one side ever says 'affirmative', 'noo'"),
    ],
)
def test_every_odd_cell_among_plain_labels_is_pointed_out(read_text, odd, words):
    [warning] = read_text(pairs(*["yes,yes,", "no,no,"] * 6, *odd), "pairs.csv").warnings

    assert words in warning


def test_a_word_that_the_engine_says_too_is_a_label(read_text):
    assert read_text(pairs(*["skip,skip,", "keep,skip,", "keep,keep,"] * 4), "pairs.csv").warnings == []


def test_label_studios_shown_prediction_is_found_and_called_not_blind(read_text):
    said = {"result": [{"value": {"choices": ["spam"]}}]}
    tasks = as_json_lines([{"id": 1, "predictions": [7], "annotations": [said | {"prediction": said}]}])
    shown = "annotations.0.prediction.result.0.value.choices.0"
    human = {"annotations.0.result.0.value.choices.0": "human_judgment"}

    with pytest.raises(InvalidValueError, match=f"Did you mean '{shown}'"):
        read_text(
            tasks, "pairs.jsonl", rename=human | {"predictions.0.result.0.value.choices.0": "engine_judgment"}
        )
    result = read_text(tasks, "pairs.jsonl", rename=human | {shown: "engine_judgment"})

    assert (result.column("engine_judgment"), "not blind" in result.warnings[0]) == (["spam"], True)


@pytest.mark.parametrize(
    ("extra", "column"),
    [
        ({"input": "x" * 70_000, "output": "y"}, "input"),
        ({"input": "x" * 30_000, "output": "y" * 40_000}, "output"),
        ({"input": "x", "metadata": {"prompt": "x" * 70_000}}, "metadata"),
        ({"tags": ["a"], "metadata": {"tags": "b"}}, "tags"),
    ],
)
def test_metadata_that_cannot_be_stored_names_the_column_to_drop(read_text, extra, column):
    trace = as_json_lines([{"engine_judgment": "a", **extra}])

    [problem] = read_text(trace, "pairs.jsonl").problems

    assert (problem.column, "--drop" in problem.message) == (column, True)
    assert read_text(trace, "pairs.jsonl", drop=[column]).column("engine_judgment") == ["a"]


def test_numpys_times_in_a_column_of_objects_are_read_like_any_others():
    pandas, numpy = pytest.importorskip("pandas"), pytest.importorskip("numpy")
    times = pandas.Series(
        [numpy.datetime64("2026-02-01T09:00", "ns"), numpy.datetime64("2026-02-01")], dtype=object
    )
    frame = pandas.DataFrame({"engine_judgment": "a", "judged_at": times})

    result = Read(Inputs([read_frame(frame)], load_mapping({"timezone": "+01:00"})))

    assert list(map(format_instant, result.column("judged_at"))) == [
        "2026-02-01T08:00:00Z",
        "2026-02-01T00:00:00Z",
    ]
