from datetime import UTC, datetime
from hashlib import sha256

import pytest

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.importing.mapping import load_mapping
from advice_ledger.instants import format_instant
from tests.support.files import HEADER, read, write

READING = f"{HEADER}\no1,s,c,2026-02-01,good\n"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.csv", READING, "observations"),
        ("a.csv", "id,subject_id,check_key\nr,s,c\n", "recommendations"),
        ("a.csv", "recommendation_id,status,decided_at\nr,adopted,2026-02-01\n", "decisions"),
        ("a.csv", "engineJudgment,humanJudgment\nx,y\n", "pairs"),
        ("March Recommendations.csv", "id,subject_id,team\nr,s,ops\n", "recommendations"),
        ("after_recommendations.csv", READING, "observations"),
    ],
)
def test_the_kind_comes_from_the_name_or_the_header(read_text, name, content, kind):
    assert list(read_text(content, name).by_kind) == [kind]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("id,subject_id,check_key,day,result", "--kind"),
        ("id,subject_id,check_key,state", "observations need a column for observed_at"),
    ],
)
def test_readings_that_lack_a_column_are_not_taken_for_recommendations(read_text, header, message):
    with pytest.raises(InvalidValueError, match=message):
        read_text(f"{header}\n", "a.csv")


def test_a_folder_gives_the_files_named_for_a_kind(tmp_path):
    for name in ("Observations.CSV", "observations_old.csv", "observations.md", "expected.json"):
        write(tmp_path / name, READING)

    assert len(read(tmp_path).rows) == 1
    with pytest.raises(InvalidValueError, match="no file named pairs"):
        read(tmp_path, kind="pairs")


def test_columns_are_renamed_filled_in_translated_and_built(read_text):
    result = read_text(
        "Host,Day,Result,State,Exposed,Junk\nweb,2026-02-01,FAIL,Ohio,,x\ndb,2026-02-02,good,Iowa,no,x\n",
        "export.csv",
        rename={"host": "subjectId", "Day": "observed_at", "Result": "state"},
        set={"check_key": "disk", "exposed": "true"},
        map={"state": {"Fail": "bad"}},
        build={"id": "{subject_id}@{Day}"},
        drop=["j*"],
    )

    assert [
        (row["id"], row["check_key"], row["state"], row["exposed"], row["metadata"]) for row in result.rows
    ] == [
        ("web@2026-02-01", "disk", "bad", True, '{"State":"Ohio"}'),
        ("db@2026-02-02", "disk", "good", False, '{"State":"Iowa"}'),
    ]


@pytest.mark.parametrize(
    ("rule", "states"),
    [("ms > 250", ["good", "bad"]), ("ms>=250", ["bad", "bad"]), ("ms > sla", ["bad", "good"])],
)
def test_a_state_comes_from_a_number_and_a_limit(read_text, rule, states):
    rows = "subject_id,check_key,observed_at,ms,sla\ns,c,2026-02-01,250,100\ns,c,2026-02-02,251,300\n"

    result = read_text(rows, bad_if=rule)

    assert (result.column("state"), result.column("value")) == (states, [250, 251])


WIDE = "id,subject_id,observed_at,cpu,disk,door\n1,s,2026-02-01,95,85,good\n2,s,2026-02-02,,70,bad\n"


def test_a_wide_file_gives_a_reading_for_each_filled_cell(read_text):
    result = read_text(WIDE, wide=["cpu", "d*"], bad_if=["cpu > 99", "disk > 80"])

    assert [(row["id"], row["check_key"], row["state"], row.get("value")) for row in result.rows] == [
        ("1:cpu", "cpu", "good", 95),
        ("1:disk", "disk", "bad", 85),
        ("2:disk", "disk", "good", 70),
        ("1:door", "door", "good", None),
        ("2:door", "door", "bad", None),
    ]


def test_one_bad_cell_keeps_a_whole_wide_row_out(read_text):
    result = read_text(WIDE.replace("85", "full"), wide=["cpu", "disk"], bad_if="value > 80")

    assert [(problem.line, problem.column) for problem in result.problems] == [(2, "disk")]
    assert [row["id"] for row in result.by_kind["observations"]] == ["2:disk"]


PANEL = "unit,year,rate,law\na,2002,4,1\na,2001,9,0\na,2003,4,0\nb,2001,9,0\nb,2002,9,0\n"
PANEL_MAPPING = {
    "rename": {"unit": "subject_id", "year": "observed_at"},
    "set": {"check_key": "rate", "source": "survey"},
    "bad_if": "rate > 5",
    "in_force": "law",
    "period": "start",
}


def test_a_panel_gives_recommendations_decisions_and_observations(read_text):
    advice, decisions, readings = read_text(PANEL, **PANEL_MAPPING).by_kind.values()

    assert [(row["id"], row["source"]) for row in advice] == [
        ("rec:a:rate", "survey"),
        ("rec:b:rate", "survey"),
    ]
    assert [(row["id"], row["status"], format_instant(row["decided_at"])) for row in decisions] == [
        ("dec:a:rate", "adopted", "2001-12-31T23:59:59Z"),
        ("dec:b:rate", "dismissed", "2001-12-31T23:59:59Z"),
    ]
    assert [row["exposed"] for row in readings] == [True, False, False, False, True]


def test_dismissals_need_a_date_when_nobody_adopted(read_text):
    nobody = PANEL.replace(",1\n", ",0\n")

    with pytest.raises(InvalidValueError, match="--dismissed-at"):
        read_text(nobody, **PANEL_MAPPING)
    decisions = read_text(nobody, **PANEL_MAPPING, dismissed_at="2001-06-01").by_kind["decisions"]
    assert {row["decided_at"] for row in decisions} == {datetime(2001, 6, 1, tzinfo=UTC)}


def test_the_recipe_for_a_missing_id_never_changes(read_text):
    content = (
        'observations\0check_key=c\0exposed=false\0metadata={"k":"é"}\0observed_at=2026-02-01T09:00:00Z'
        "\0state=good\0subject_id=s\0value=2.0"
    )
    rows = "value,k,subject_id,check_key,observed_at,state,exposed,id\n2,é,s,c,2026-02-01 10:00+01,GOOD,no,\n"

    assert read_text(rows).column("id") == [sha256(content.encode()).hexdigest()[:24]]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"renam": {}}, "did you mean 'rename'"),
        ({"rename": {"id": "subject"}}, "did you mean 'subject_id'"),
        ({"rename": {"Host": "id"}}, "no column 'Host' to rename"),
        ({"rename": ["a"]}, "must be a table"),
        ({"set": {"exposed": "maybe"}}, "set: exposed must be true or false"),
        ({"set": {"status": "adopted"}}, "status, which observations do not have"),
        ({"build": {"id": "{nope}"}}, "no column 'nope' for --build"),
        ({"bad_if": "high"}, "must compare a column with a limit"),
        ({"bad_if": "ms > 1"}, "no column 'ms' for --bad-if"),
        ({"wide": "cpu"}, "no column 'cpu' for --wide"),
        ({"in_force": "law"}, "no column 'law' for --in-force"),
        ({"timezone": "Europe/Pariss"}, "did you mean 'Europe/Paris'"),
        ({"encoding": "hex"}, "encoding 'hex' is not known"),
        ({"separator": ";;"}, "one character"),
        ({"period": "late"}, "period must be 'start'"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(read_text, mapping, message):
    with pytest.raises(InvalidValueError, match=message):
        read_text(READING, **mapping)


def test_a_mapping_can_be_saved_as_toml(tmp_path):
    path = write(
        tmp_path / "m.toml", 'date-order = "dmy"\n[set]\nexposed = true\n[map.state]\nFail = "bad"\n'
    )

    assert load_mapping(path) == load_mapping(
        {"date_order": "dmy", "set": {"exposed": True}, "map": {"state": {"Fail": "bad"}}}
    )
    with pytest.raises(InvalidValueError, match=r"m\.toml: it is not valid TOML"):
        load_mapping(write(path, "set ="))


def test_a_mapping_that_is_not_utf8_is_refused(tmp_path):
    text = '[set]\ncheck_key = "шум"\n'

    assert load_mapping(write(tmp_path / "m.toml", text, "utf-8-sig")).set == {"check_key": "шум"}
    with pytest.raises(InvalidValueError, match="line 2: TOML must be saved as UTF-8"):
        load_mapping(write(tmp_path / "m.toml", text, "cp1251"))
