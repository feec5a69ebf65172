import csv
import json
from datetime import UTC, datetime

import pytest
from sqlalchemy import event, text

from advice_ledger import BusyError, ConflictError, InvalidValueError, Ledger, NotFoundError, Recommendation
from advice_ledger.ledger import import_names
from advice_ledger.store.db.engines import make_engine
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of
from tests.support.files import HEADER, as_csv, as_json_lines, write, write_rows
from tests.support.postgres import rows_read


def readings(numbers, **changed):
    return [
        {
            "id": f"o{number}",
            "subject_id": f"s{number % 50}",
            "check_key": "c",
            "observed_at": "2026-01-15",
            "state": "bad",
        }
        | changed.get(f"line_{number + 2}", {})
        for number in numbers
    ]


def stored(engine, kind="observations"):
    with engine.connect() as connection:
        return connection.scalar(text(f"SELECT count(*) FROM ledger_{kind}"))


def record(ledger, kind, id_):
    return ledger.revisions(kind, id_)[-1].record


@pytest.fixture
def log_folder(tmp_path):
    advice, decision, *observations = (each.to_dict() for each in a_holding_log())
    write(tmp_path / "recommendations.json", json.dumps([advice]))
    write(tmp_path / "decisions.jsonl", as_json_lines([decision]))
    write(tmp_path / "observations.csv", as_csv(observations))
    return tmp_path


def test_a_folder_is_imported_once_and_stores_what_add_would(ledger, log_folder):
    first, second = ledger.import_files(log_folder), ledger.import_files(log_folder)

    assert (first.added, first.duplicates, first.warnings) == (8, 0, [])
    assert (second.added, second.duplicates) == (0, 8)
    assert ledger.add(*a_holding_log()).duplicates == 8
    assert counts_of(ledger.grade("d1")) == ("holding", 3, 3, 1, 3)


def test_files_may_be_given_in_any_order(ledger, log_folder):
    assert ledger.import_files(sorted(log_folder.iterdir()), commit_every=1).added == 8


def test_zero_false_and_empty_each_come_back_as_they_were(ledger, tmp_path):
    ledger.import_files(
        write(tmp_path / "pairs.csv", "id,engine_judgment,confidence\na,x,0\nb,x,1\nc,x,\n"),
        write(tmp_path / "o.csv", f"{HEADER},exposed\na,s,c,2026-02-01,bad,false\nb,s,c,2026-02-01,bad,\n"),
    )

    assert [record(ledger, "pairs", id_).confidence for id_ in "abc"] == [0, 1, None]
    assert [record(ledger, "observations", id_).exposed for id_ in "ab"] == [False, None]


def test_quotes_and_line_breaks_survive(ledger, tmp_path):
    judgment = 'keep, "maybe"\r\nlater'

    ledger.import_files(write_rows(tmp_path / "pairs.csv", [{"id": "p", "engine_judgment": judgment}]))

    assert record(ledger, "pairs", "p").engine_judgment == judgment


@pytest.mark.parametrize("rows", [1200, 40_000])
def test_one_bad_line_stores_nothing(ledger, engine, tmp_path, rows):
    path = write_rows(
        tmp_path / "a.csv", readings(range(rows), **{f"line_{rows - 500}": {"state": "broken"}})
    )

    with pytest.raises(InvalidValueError, match=rf"a\.csv, line {rows - 500}, column 'state'.*'broken'"):
        ledger.import_files(path)

    assert stored(engine) == 0


def test_only_the_first_twenty_problems_are_reported(ledger, tmp_path):
    path = write_rows(tmp_path / "a.csv", [row | {"state": "broken"} for row in readings(range(30))])

    with pytest.raises(InvalidValueError, match="the first 20 problems") as caught:
        ledger.import_files(path)

    assert [problem.line for problem in caught.value.problems] == list(range(2, 22))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("subject_id", "a\0b"),
        ("metadata", {"k": "a\0b"}),
        ("metadata", {"k": float("nan")}),
        ("confidence", float("nan")),
        ("confidence", float("inf")),
        ("confidence", 1.01),
    ],
)
def test_what_a_database_cannot_hold_is_refused_by_name(ledger, engine, tmp_path, field, value):
    path = write_rows(tmp_path / "recommendations.jsonl", [{"id": "r", "subject_id": "s", field: value}])

    with pytest.raises(InvalidValueError, match=f"line 1, column '{field}': {field}"):
        ledger.import_files(path)

    assert stored(engine, "recommendations") == 0


def test_a_conflict_names_its_line_and_rolls_everything_back(ledger, engine, tmp_path):
    ledger.import_files(write_rows(tmp_path / "a.csv", readings([1])))

    with pytest.raises(ConflictError, match=r"b\.csv, line 3: .*'o1'.*state is 'bad', not 'good'"):
        ledger.import_files(write_rows(tmp_path / "b.csv", readings(range(3), line_3={"state": "good"})))

    assert stored(engine) == 1


def test_a_decision_for_an_unknown_recommendation_names_its_line(ledger, engine, log_folder):
    write_rows(log_folder / "decisions.jsonl", [a_decision(recommendation_id="r11").to_dict()])

    with pytest.raises(NotFoundError, match=r"decisions\.jsonl, line 1: .*'r11'.*did you mean 'r1'"):
        ledger.import_files(log_folder)

    assert stored(engine, "recommendations") == stored(engine) == 0


def test_rows_with_no_id_count_each_time_and_an_overlapping_file_adds_only_what_is_new(ledger, tmp_path):
    row = {"subject_id": "s", "check_key": "c", "observed_at": "2026-01-15", "state": "bad"}
    respelt = row | {"observed_at": "2026-01-15 01:00+01:00", "state": "BAD"}
    twice = write_rows(tmp_path / "a.csv", [row] * 2)

    first = ledger.import_files(twice, twice)
    second = ledger.import_files(write_rows(tmp_path / "b.jsonl", [respelt] * 3))

    assert [(each.added, each.duplicates) for each in (first, second)] == [(2, 0), (1, 2)]


def test_known_rows_are_found_without_reading_the_history(sqlite_url, tmp_path):
    from advice_ledger.store.db.engines import make_engine

    engine, steps = make_engine(sqlite_url), []
    event.listen(
        engine, "connect", lambda driver, _: driver.set_progress_handler(lambda: steps.append(1), 1000)
    )

    def cost_of_half_known(history):
        ledger.import_files(write_rows(tmp_path / "old.csv", readings(range(0, 2 * history, 2))))
        steps.clear()
        new = ledger.import_files(
            write_rows(tmp_path / "new.csv", readings(range(2 * history - 400, 2 * history)))
        )
        assert (new.added, new.duplicates) == (200, 200)
        return len(steps)

    with Ledger.open(engine) as ledger:
        assert cost_of_half_known(400) * 1.5 > cost_of_half_known(10_000)
    engine.dispose()


def test_a_data_frames_own_timestamps_are_the_same_instant(ledger, tmp_path):
    pandas = pytest.importorskip("pandas")
    instant = datetime(2026, 2, 10, 12, 25, 59, 487929, UTC)
    frame = pandas.DataFrame(readings([1], line_3={"observed_at": instant}))
    frame.to_csv(tmp_path / "a.csv")
    write_rows(tmp_path / "b.csv", readings([1], line_3={"observed_at": "2026-02-10T12:25:59.487929+0000"}))

    assert ledger.import_frame(frame).added == 1
    assert ledger.import_files(tmp_path / "a.csv", tmp_path / "b.csv").duplicates == 2
    assert record(ledger, "observations", "o1").observed_at == instant


def test_a_dry_run_reports_what_would_happen_and_writes_nothing(ledger, engine, log_folder):
    ledger.add(a_recommendation())

    result = ledger.import_files(log_folder, dry_run=True, commit_every=1, rejects=log_folder / "bad.csv")

    assert (result.added, result.duplicates) == (7, 1)
    assert (stored(engine), (log_folder / "bad.csv").exists()) == (0, False)


def test_neither_a_dry_run_nor_a_small_bad_file_sets_up_a_ledger(blank_url, log_folder):
    with Ledger.open(blank_url) as ledger:
        assert ledger.import_files(log_folder, dry_run=True).added == 8
        with pytest.raises(InvalidValueError):
            ledger.import_files(write(log_folder / "a.csv", f"{HEADER}\no1,s,c,never,bad\n"))

        assert ledger.schema_status().state == "missing"


def test_rejects_are_saved_with_reasons_and_can_be_mended_and_sent_again(ledger, tmp_path):
    ledger.import_files(write_rows(tmp_path / "old.csv", readings([0])))
    rows = readings(range(4), line_2={"state": "good"}, line_4={"state": "broken"})
    path, rejects = write(tmp_path / "a.csv", as_csv(rows) + "o9,s\n"), tmp_path / "rejects.csv"

    result = ledger.import_files(path, rejects=rejects)

    conflict, broken, short = csv.DictReader(rejects.read_text().splitlines())
    assert (result.added, result.duplicates, result.rejected) == (2, 0, 3)
    assert [row["rejected_line"] for row in (conflict, broken, short)] == ["2", "4", "6"]
    assert ("conflicts" in conflict["rejected_reason"], short["unread_row"]) == (True, "o9,s")
    assert ledger.import_files(write_rows(rejects, [broken | {"state": "bad"}])).added == 1
    assert record(ledger, "observations", "o2").metadata == {}


def test_no_rejected_text_becomes_a_formula_and_none_is_changed_by_that(ledger, tmp_path):
    ids = ["=1+1", "@a", "'=a", "'a", "-5", "a;=b"]
    path = write_rows(tmp_path / "a.csv", [readings([1])[0] | {"id": id_, "state": "?"} for id_ in ids])
    rejects = tmp_path / "rejects.csv"

    assert "line 2, column 'state'" in ledger.import_files(path, rejects=rejects, dry_run=True).warnings[0]
    ledger.import_files(path, rejects=rejects)
    ledger.import_files(rejects, mapping={"map": {"state": {"?": "bad"}}})

    saved = [row["id"] for row in csv.DictReader(rejects.read_text().splitlines())]
    assert saved == ["'=1+1", "'@a", "''=a", "'a", "-5", "a;'=b"]
    assert [record(ledger, "observations", id_).id for id_ in ids] == ids


def test_rejects_never_overwrite_an_input(ledger, log_folder):
    with pytest.raises(InvalidValueError, match="is being imported"):
        ledger.import_files(log_folder, rejects=log_folder / "observations.csv")


def test_chunks_before_a_conflict_stay_and_the_message_says_so(ledger, engine, tmp_path):
    ledger.add(an_observation(id="o25", subject_id="s25", state="good"))

    with pytest.raises(ConflictError, match=r"(?s)line 27.*Earlier rows were committed"):
        ledger.import_files(write_rows(tmp_path / "a.csv", readings(range(30))), commit_every=10)

    assert stored(engine) == 1 + 20


def test_an_export_is_restored_whole_and_never_mixed_with_options(ledger, log_folder, new_ledger):
    with new_ledger() as other:
        other.import_files(log_folder)
        other.regrade()
        other.export("saved")

    with pytest.raises(InvalidValueError, match="restored whole"):
        ledger.import_files("saved", dry_run=True)
    assert (ledger.import_files("saved").added, ledger.import_files("saved").duplicates) == (8, 8)
    assert len(ledger.history("d1")) == 1


def test_an_import_joins_the_callers_transaction(ledger, engine, log_folder):
    with engine.connect() as connection:
        assert ledger.within(connection).import_files(log_folder).added == 8
        connection.rollback()

    assert stored(engine) == 0


def test_decisions_with_no_readings_or_no_exposure_flag_get_a_warning(ledger, log_folder):
    (log_folder / "observations.csv").unlink()

    [unmatched] = ledger.import_files(log_folder).warnings
    [unflagged] = ledger.import_files(
        write(log_folder / "a.csv", f"{HEADER}\no,s,c,2026-02-02,bad\n")
    ).warnings

    assert unmatched == "no readings have the subject and check of 1 decision ('d1')"
    assert unflagged.startswith("no reading has an exposure flag for 1 decision ('d1')")
    assert ledger.import_files(write_rows(log_folder / "b.csv", readings([1]))).warnings == []


@pytest.mark.parametrize("sample", [20_000, 20], ids=["small ledger", "large ledger"])
def test_keys_that_differ_only_by_case_or_spaces_get_a_warning(ledger, tmp_path, monkeypatch, sample):
    monkeypatch.setattr(import_names, "_MAX_NAMES", sample)
    for subject in [*(f"a{number}" for number in range(20)), "web"]:
        ledger.add(
            a_recommendation(id=subject, subject_id=subject),
            a_decision(id=subject, recommendation_id=subject),
        )
    ledger.add(*(an_observation(subject_id=f"a{number}") for number in range(20)))
    ledger.add(an_observation(subject_id="db"), a_recommendation(subject_id="DB"))

    new_readings = ledger.import_files(write(tmp_path / "a.csv", f"{HEADER}\no,Web ,c,2026-02-02,bad\n"))
    new_decision = ledger.import_files(write_rows(tmp_path / "b.csv", [a_decision().to_dict()]))

    assert "'web' and 'Web ' differ only by case or spaces" in new_readings.warnings[-1]
    assert "'db' and 'DB' differ only by case or spaces" in new_decision.warnings[-1]


def test_the_same_calls_under_another_mapping_are_pointed_out_on_import_and_by_the_gate(ledger, tmp_path):
    def load(step, **mapping):
        rows = [f"v1,a,a,{0.5 + number / step},{number % 2}\n" for number in range(30)]
        (path := tmp_path / "pairs.csv").write_text(
            "".join(["source,engine_judgment,human_judgment,confidence,fold\n", *rows])
        )
        return [
            each for each in ledger.import_files(path, mapping=mapping).warnings if "counts twice" in each
        ]

    def gate_warns():
        return "calls_repeat" in [each.code for each in ledger.gate.certify("p", 0.3, source="v1").warnings]

    assert (load(100), load(100), gate_warns()) == ([], [], False)
    assert (len(load(100, rename={"fold": "group"})), gate_warns()) == (1, True)
    assert load(101, drop=["fold"]) == []


def test_one_file_under_several_names_does_not_double_rows_with_no_id(ledger, engine, tmp_path):
    path = write(tmp_path / "observations.csv", f"{HEADER}\n" + ",s,c,2026-01-15,bad\n" * 2)
    (tmp_path / "linked.csv").hardlink_to(path)

    imported = ledger.import_files(path, "./observations.csv", tmp_path, "linked.csv")

    assert imported.added == stored(engine) == 2


def test_postgresql_finds_known_rows_without_reading_the_history(postgres_url, tmp_path):
    from advice_ledger.store.db.engines import make_engine

    engine = make_engine(postgres_url)
    with Ledger.open(engine) as ledger:
        # The planner rightly scans a history that is short.
        history = "".join(f"o{n},s{n % 50},c,2026-01-15,bad\n" for n in range(0, 400_000, 2))
        ledger.import_files(write(tmp_path / "old.csv", f"{HEADER}\n{history}"))
        with engine.begin() as connection:
            before = rows_read(connection, "ledger_observations")
            new = ledger.within(connection).import_files(
                write_rows(tmp_path / "new.csv", readings(range(40)))
            )
            cost = rows_read(connection, "ledger_observations") - before
    engine.dispose()

    assert (new.added, new.duplicates) == (20, 20)
    assert 20 <= cost <= 1000  # the look for rows that stand twice may read 600


def test_advice_that_is_erased_in_the_middle_of_its_import_gets_a_clear_error(postgres_url, tmp_path):
    write_rows(
        tmp_path / "recommendations.csv", [{"id": f"r{n}", "subject_id": f"s{n}"} for n in range(3000)]
    )
    write_rows(tmp_path / "decisions.csv", [a_decision(recommendation_id="r1").to_dict()])
    engine = make_engine(postgres_url)
    with Ledger.open(engine) as ledger, Ledger.open(postgres_url) as other:
        interruptions = {
            "INSERT INTO ledger_recommendations ": lambda: other.add(
                Recommendation(id="r1", subject_id="s1")
            ),
            "INSERT INTO ledger_recommendation_heads ": lambda: other.erase("s1", reason="asked"),
        }

        @event.listens_for(engine, "before_cursor_execute")
        def interrupt(_connection, _cursor, statement, *_):
            for start in filter(statement.startswith, list(interruptions)):
                interruptions.pop(start)()

        with pytest.raises(BusyError, match="'r1' was being erased; try again"):
            ledger.import_files(tmp_path)
        assert ledger.import_files(tmp_path).added == 3001
    engine.dispose()
