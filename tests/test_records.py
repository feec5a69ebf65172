import dataclasses
import json
import math
import pickle
from copy import deepcopy
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from advice_ledger import InvalidValueError, JudgmentPair, State
from advice_ledger.fields import fields_of
from advice_ledger.files.problems import BadRowsError, RowProblem
from advice_ledger.instants import format_instant, parse_instant
from advice_ledger.text import is_blank, show
from tests.support.builders import a_decision, a_recommendation, an_observation

NOON = datetime(2026, 2, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "given",
    [
        "2026-02-01T12:00:00Z",
        "2026-02-01T13:00:00.000+01:00",
        NOON,
        NOON.astimezone(timezone(timedelta(hours=-9))),
    ],
)
def test_every_spelling_of_an_instant_is_held_in_utc(given):
    held = an_observation(observed_at=given).observed_at

    assert (held, held.tzinfo) == (NOON, UTC)


def test_a_date_is_utc_midnight():
    assert parse_instant(date(2026, 2, 1)) == parse_instant("2026-02-01") == NOON - timedelta(hours=12)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (NOON.replace(tzinfo=None), "naive"),
        ("2026-02-01T12:00:00", "no time zone"),
        ("2026-02-01 12:00:00Z", "must look like"),
        ("2026-02-01T12:00:00.1234567Z", "must look like"),
        ("2025-02-29", "not a real date"),
        ("0001-01-01T00:00:00+01:00", "outside the years"),
        (1769947200, "must be a datetime"),
    ],
)
def test_an_instant_is_never_guessed(given, cause):
    with pytest.raises(InvalidValueError, match=f"decided_at .*{cause}"):
        a_decision(decided_at=given)


def test_instants_print_in_one_form():
    assert format_instant(parse_instant("0099-02-01T10:30:00+01:00")) == "0099-02-01T09:30:00Z"
    assert format_instant(parse_instant("2026-02-01T10:30:00.5Z")) == "2026-02-01T10:30:00.500000Z"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("subject_id", "a\0b", "NUL"),
        ("subject_id", "\u200b ", "blank"),
        ("id", "\ud800", "surrogate"),
        ("id", "é" * 257, "514 bytes"),
        ("check_key", [7], "must be text"),
        ("text", "x" * 70_000, "limit"),
        ("basis", "Observed", "'observed' or 'model-proposed'"),
        ("confidence", math.nan, "finite"),
        ("confidence", math.inf, "finite"),
        ("confidence", 1.01, "from 0 to 1"),
        ("confidence", True, "must be a number"),
        ("metadata", {"a": ["\0"]}, "NUL"),
        ("metadata", {"\0": 1}, "NUL"),
        ("metadata", {"a": {"b": math.nan}}, "finite"),
        ("metadata", {"a": NOON}, "only JSON values"),
        ("metadata", {1: 2}, "must be text"),
        ("metadata", [1], "JSON object"),
        ("metadata", nested(40), "nested"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_value_that_a_database_cannot_hold_is_refused_by_name(field, value, cause):
    with pytest.raises(InvalidValueError, match=f"{field} .*{cause}") as caught:
        a_recommendation(**{field: value})

    assert (caught.value.field, caught.value.code) == (field, "invalid_value")


def test_a_record_is_frozen_and_keeps_its_own_metadata():
    metadata = {"tags": ["a"]}
    record = an_observation(metadata=metadata)
    metadata["tags"].append("b")

    assert record.metadata == {"tags": ["a"]}
    assert dataclasses.replace(record, state="good").state is State.GOOD
    assert len({record, dataclasses.replace(record), JudgmentPair()}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.state = State.GOOD


@pytest.mark.parametrize(("text", "blank"), [("", True), ("\ufeff\u3164\U000e0001", True), ("\x1f", False)])
def test_blank_is_not_what_strip_removes(text, blank):
    assert is_blank(text) is blank


def test_a_message_shows_users_text_short_and_harmless():
    assert show("a\x1b[2J\n\u202e") == r"'a\x1b[2J\n\u202e'"
    assert show("x" * 500) == "'" + "x" * 80 + "...'"


def test_a_record_takes_a_programs_own_types_as_an_import_does():
    numpy = pytest.importorskip("numpy")
    key = UUID(int=7)

    pair = JudgmentPair(
        id=key,
        group=numpy.int64(14),
        source=15,
        engine_judgment=numpy.str_("x"),
        human_judgment=math.nan,
        confidence=numpy.float32(0.9),
        auto_accepted=numpy.True_,
        metadata={"p": numpy.array([0.1], "float32"), "ok": numpy.False_, "cost": Decimal("1.50")},
    )

    assert pair == JudgmentPair(
        id=str(key),
        group="14",
        source="15",
        engine_judgment="x",
        confidence=0.9,
        auto_accepted=True,
        metadata={"p": [0.1], "ok": False, "cost": "1.50"},
    )
    assert an_observation(value=Decimal("0.1")).value == 0.1


def test_a_record_takes_numpys_booleans_and_times_and_pandas_gaps():
    numpy, pandas = pytest.importorskip("numpy"), pytest.importorskip("pandas")
    at = numpy.datetime64("2026-02-01T09:30:00.000001999")

    pair = JudgmentPair(
        engine_judgment=numpy.True_, human_judgment=False, later_outcome=pandas.NA, judged_at=at
    )

    assert pair == JudgmentPair(
        engine_judgment="true", human_judgment="false", judged_at="2026-02-01T09:30:00.000001Z"
    )
    assert an_observation(observed_at=at.astype("datetime64[D]")) == an_observation(observed_at="2026-02-01")
    assert [JudgmentPair(judged_at=gap).judged_at for gap in (numpy.datetime64("NaT", "s"), pandas.NaT)] == [
        None
    ] * 2
    with pytest.raises(InvalidValueError, match="observed_at must be a datetime"):
        an_observation(observed_at=at.astype("datetime64[M]"))


@pytest.mark.parametrize(
    "copied", [lambda record: record, deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_record_stays_as_it_was_checked(copied):
    record = copied(an_observation(metadata={"tags": ["a"]}))

    with pytest.raises(TypeError, match="cannot be changed"):
        record.metadata["more"] = "x" * 70_000
    with pytest.raises(TypeError, match="cannot be changed"):
        record.metadata["tags"].append("b")
    deepcopy(record.metadata)["tags"].append("b")
    assert json.dumps(record.metadata) == '{"tags": ["a"]}'


@pytest.mark.parametrize("declared", [str, int | None, bytes])
def test_a_field_cannot_be_declared_without_a_way_to_check_it(declared):
    with pytest.raises(TypeError, match="the field priority needs"):
        fields_of(dataclasses.make_dataclass("Ticket", [("priority", declared)]))


@pytest.mark.parametrize(
    "error",
    [
        BadRowsError([RowProblem(source="a.csv", line=line, message="state is empty") for line in (2, 3)]),
        InvalidValueError("too high", field="confidence", code="own_code"),
    ],
)
def test_an_error_survives_a_process_pool(error):
    copy = pickle.loads(pickle.dumps(error))

    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
