import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, GradePolicy, InvalidValueError, JudgmentPair, Ledger, NotFoundError
from advice_ledger.ledger.grades import assess_decisions
from advice_ledger.store.grades.heads import save_assessments
from advice_ledger.store.tables import metadata
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of


@pytest.fixture
def graded(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()
    return ledger


def test_a_retracted_reading_stops_counting_stays_on_record_and_is_not_revived(graded):
    assert graded.acting_as("auditor").retract("observation", "o6", reason="sensor unplugged")
    assert not graded.retract("observation", "o6", reason="again")

    assert graded.add(*a_holding_log()).added == 0
    assert graded.regrade().verdicts_changed == 1
    assert counts_of(graded.grade("d1")) == ("refused", 3, 3, 0, 2)
    (revision,) = graded.revisions("observation", "o6")
    assert (revision.reason, revision.retracted_by) == ("sensor unplugged", "auditor")
    assert graded.history("d1")[-1].change.retracted == 1
    assert graded.verify().ok


def test_a_correction_replaces_a_reading_and_both_versions_are_then_duplicates(graded):
    wrong = a_holding_log()[-1]
    right = replace(wrong, state="good")

    assert graded.correct(right, reason="misread")
    assert not graded.correct(right, reason="misread")

    assert graded.add(wrong, right).duplicates == 2
    assert counts_of(graded.grade("d1")) == ("holding", 3, 3, 0, 3)
    change = graded.history("d1")[-1].change
    assert (change.added_to_result, change.retracted) == (1, 1)


def test_a_correction_reinstates_a_retracted_decision_and_its_history_goes_on(graded):
    graded.retract("decision", "d1", reason="wrong form")
    assert graded.grades() == []
    with pytest.raises(NotFoundError, match="retracted"):
        graded.grade("d1")

    graded.correct(a_decision(status="dismissed"), reason="right form")
    graded.regrade()

    assert [each.grade.status for each in graded.history("d1")] == ["adopted", "dismissed"]
    assert graded.history("d1")[1].change.records == {"status": ("adopted", "dismissed")}


def test_correcting_a_check_key_moves_the_decision_to_that_series(graded):
    graded.add(*(an_observation(check_key="other") for _ in range(4)))

    graded.correct(a_recommendation(check_key="other"), reason="typo")

    assert graded.regrade().changed == 1
    assert counts_of(graded.grades()[0]) == ("refused", 4, 4, 0, 0)
    assert graded.verify().ok


def test_a_correction_that_leaves_the_grade_alone_saves_no_snapshot(graded):
    graded.correct(a_decision(note="as agreed"), reason="note was missing")

    assert graded.regrade().changed == 0


def test_a_correction_cannot_change_what_a_record_is_about(graded):
    with pytest.raises(ConflictError, match="cannot change the subject_id"):
        graded.correct(a_recommendation(subject_id="t"), reason="typo")


def test_a_recommendation_goes_only_after_its_decisions_and_then_takes_no_new_one(graded):
    with pytest.raises(ConflictError, match="first retract 'd1'"):
        graded.retract("recommendation", "r1", reason="noise")

    graded.retract("decision", "d1", reason="noise")
    graded.retract("recommendation", "r1", reason="noise")

    assert graded.add(*a_holding_log()).added == 0
    with pytest.raises(ConflictError, match="which was retracted"):
        graded.add(a_decision(id="d2"))
    with pytest.raises(ConflictError, match="which was retracted"):
        graded.correct(a_decision(), reason="back")


def test_an_amendment_needs_a_reason_and_a_known_id(graded):
    with pytest.raises(InvalidValueError, match="reason"):
        graded.retract("decision", "d1", reason=" ")
    with pytest.raises(InvalidValueError, match="needs the id"):
        graded.correct(an_observation(), reason="why")
    with pytest.raises(NotFoundError, match="did you mean 'o1'"):
        graded.correct(an_observation(id="O1"), reason="why")


def test_a_pair_gains_its_late_outcome_and_the_earlier_version_is_a_duplicate(ledger):
    early = JudgmentPair(id="p", engine_judgment="keep", human_judgment="drop")
    late = replace(early, later_outcome="keep")

    assert [ledger.add(each).added for each in (early, late, early, late)] == [1, 1, 0, 0]
    assert [each.record for each in ledger.revisions("pair", "p")] == [early, late]
    with pytest.raises(ConflictError, match="later_outcome is 'keep', not 'drop'"):
        ledger.fill_in("p", later_outcome="drop")


def test_filling_in_does_not_revive_a_retracted_pair(ledger):
    ledger.add(JudgmentPair(id="p", engine_judgment="keep"))
    ledger.retract("pair", "p", reason="test data")

    with pytest.raises(ConflictError):
        ledger.add(JudgmentPair(id="p", engine_judgment="keep", later_outcome="keep"))
    with pytest.raises(ConflictError, match="retracted"):
        ledger.fill_in("p", later_outcome="keep")


def test_an_outcome_that_a_correction_removed_can_be_filled_in_again(ledger):
    pair = JudgmentPair(id="p", engine_judgment="keep")
    ledger.add(pair)
    ledger.fill_in("p", later_outcome="keep")
    ledger.correct(pair, reason="too early to say")

    assert [ledger.fill_in("p", later_outcome="keep") for _ in range(2)] == [True, False]
    assert ledger.revisions("pair", "p")[-1].record.later_outcome == "keep"


def test_revisions_never_overlap_in_time_even_by_a_slow_clock(graded):
    slow = Ledger(replace(graded._context, now=lambda: datetime(2020, 1, 1, tzinfo=UTC)))
    graded.correct(replace(a_holding_log()[-1], state="good"), reason="first")

    slow.correct(replace(a_holding_log()[-1], value=1), reason="second")
    slow.retract("observation", "o6", reason="third")

    times = [
        time
        for each in graded.revisions("observation", "o6")
        for time in (each.recorded_at, each.retracted_at)
    ]
    assert times == sorted(times)


def test_a_grade_read_before_an_erasure_is_not_saved_for_the_same_ids_added_again(ledger, engine):
    ledger.add(*a_holding_log())
    with engine.connect() as connection:
        outdated = assess_decisions(connection, ["d1"], GradePolicy())
    ledger.erase("s", reason="asked")
    ledger.add(a_recommendation(), a_decision(), an_observation())

    with engine.begin() as connection:
        assert save_assessments(connection, outdated, datetime.now(UTC)) == []


def test_erasing_beside_a_sqlite_reader_does_not_wait_and_says_what_is_left(sqlite_url, caplog):
    with (
        Ledger.open(sqlite_url) as ledger,
        closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as reader,
    ):
        ledger.add(*a_holding_log())
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM ledger_current_observations").fetchall()

        ledger.erase("s", reason="asked")

    assert "keeps old copies" in caplog.text


def log_about(subject_id):
    advice = a_recommendation(id=f"r-{subject_id}", subject_id=subject_id)
    decision = a_decision(id=f"d-{subject_id}", recommendation_id=advice.id)
    return advice, decision, an_observation(id="x", subject_id=subject_id)


def test_an_erased_subject_is_in_no_table_and_the_rest_still_verifies(graded, engine):
    graded.add(*log_about("patient-9"))
    graded.regrade()
    graded.correct(
        a_decision(id="d-patient-9", recommendation_id="r-patient-9", note="n"), reason="patient-9 said"
    )
    graded.retract("observation", "x", reason="patient-9 said")

    erasure = graded.erase("patient-9", reason="request 12")

    with engine.connect() as connection:
        rows = [row for table in metadata.sorted_tables for row in connection.execute(select(table))]
    assert "patient-9" not in repr(rows)
    assert (erasure.counts["decisions"], erasure.counts["observations"], erasure.counts["snapshots"]) == (
        2,
        1,
        1,
    )
    assert graded.erasures() == [erasure]
    assert (graded.verify().ok, graded.verify().checked) == (True, 1)
    with pytest.raises(NotFoundError, match="holds nothing"):
        graded.erase("patient-9", reason="again")


def test_an_erased_subject_is_not_left_in_sqlites_files(sqlite_url):
    with Ledger.open(sqlite_url) as ledger:
        ledger.add(*a_holding_log(), *log_about("patient-9"))
        ledger.regrade()
        ledger.erase("patient-9", reason="request 12")

        files = Path(sqlite_url.removeprefix("sqlite:///")).parent.iterdir()
        assert b"patient-9" not in b"".join(path.read_bytes() for path in files)
