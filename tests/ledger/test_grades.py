from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from advice_ledger import GradePolicy, InvalidValueError, Ledger, LedgerError, NotFoundError
from advice_ledger.store.db.engines import make_engine
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of
from tests.support.tampering import tamper


def ids(snapshots):
    return [snapshot.decision_id for snapshot in snapshots]


def test_a_late_reading_dated_before_the_decision_gives_a_second_snapshot(ledger):
    ledger.add(*a_holding_log())
    first = ledger.grade("d1")

    ledger.add(an_observation(observed_at="2026-01-05", state="good"))
    second = ledger.grade("d1")

    assert ledger.history("d1") == [first, second]
    assert [(each.number, each.grade.baseline.observations) for each in (first, second)] == [(1, 3), (2, 4)]
    assert ledger.history("d1")[1].change.added_to_baseline == 1
    assert ledger.grade("d1") == second


@pytest.mark.parametrize("grade", [lambda ledger: ledger.grade("d1"), lambda ledger: ledger.regrade()])
def test_offsets_are_ordered_by_instant_not_by_their_text(ledger, grade):
    before = an_observation(observed_at="2026-02-01T00:30:00+01:00")
    boundary = an_observation(observed_at="2026-02-01T13:45:00+13:45")
    after = an_observation(observed_at="2026-01-31T23:30:00-01:00")
    ledger.add(a_recommendation(), a_decision(), before, before, before, boundary, boundary, after)

    grade(ledger)

    made = ledger.grades()[0].grade
    assert (made.baseline.observations, made.at_boundary_observations, made.secondary.observations) == (
        3,
        2,
        1,
    )


def test_a_day_is_86400_seconds_across_the_servers_clock_change(ledger):
    # The test server's zone leaves summer time on 5 April 2026.
    readings = [an_observation(observed_at=f"2026-04-06T00:00:0{second}Z") for second in (0, 1)]
    ledger.add(a_recommendation(), a_decision(decided_at="2026-04-04"), *readings)

    ledger.regrade({"result_days": 2})

    made = ledger.grades()[0].grade
    assert (made.secondary.observations, made.outside_window_observations) == (1, 1)


def test_looking_saves_nothing(ledger):
    ledger.add(*a_holding_log())

    look = ledger.grade("d1", save=False)

    assert (look.number, look.grade.verdict, ledger.history("d1")) == (None, "holding", [])


def test_only_what_is_stale_is_regraded(ledger):
    ledger.add(
        *a_holding_log(),
        a_recommendation(id="r2", subject_id="t"),
        a_decision(id="d2", recommendation_id="r2"),
    )
    assert ledger.regrade().to_dict() == {"graded": 2, "changed": 2, "verdicts_changed": 0}
    assert ledger.regrade().graded == 0

    ledger.add(an_observation(observed_at="2026-03-01", exposed=True))

    assert ids(ledger.grades(stale=True)) == ["d1"]
    assert ledger.regrade().to_dict() == {"graded": 1, "changed": 1, "verdicts_changed": 1}
    assert ledger.regrade(all=True).to_dict() == {"graded": 2, "changed": 0, "verdicts_changed": 0}


def test_new_settings_make_a_snapshot_only_for_the_checks_that_they_touch(ledger):
    ledger.add(
        *a_holding_log(),
        a_recommendation(id="r2", check_key="k"),
        a_decision(id="d2", recommendation_id="r2"),
    )
    ledger.regrade()

    result = ledger.regrade(GradePolicy(by_check={"c": {"min_baseline_observations": 2}}))

    assert (result.graded, result.changed, result.verdicts_changed) == (1, 1, 0)
    assert ledger.history("d1")[1].change.settings == {"min_baseline_observations": (3, 2)}


def test_a_dry_run_lists_the_verdicts_that_would_change(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    (change,) = ledger.regrade({"propose_threshold": 1}, dry_run=True).would_change

    assert (change.previous_verdict, change.snapshot.grade.verdict) == ("holding", "not-holding")
    assert (len(ledger.history("d1")), ledger.regrade().graded) == (1, 0)


def test_a_changed_mind_ends_the_earlier_window_until_it_is_retracted(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    ledger.add(a_decision(id="d2", status="dismissed", decided_at="2026-02-12"))
    ledger.regrade()

    earlier, later = ledger.grades()
    assert counts_of(earlier) == ("refused", 3, 3, 0, 2)
    assert (earlier.grade.superseded_at, later.grade.superseded_at) == (later.grade.decided_at, None)
    ledger.retract("decision", "d2", reason="wrong row")
    assert counts_of(ledger.grade("d1")) == ("holding", 3, 3, 1, 3)
    assert ledger.verify().ok


def test_as_of_goes_by_when_rows_were_recorded(ledger):
    too_early = datetime.now(UTC)
    ledger.add(*a_holding_log())
    then = datetime.now(UTC)
    ledger.add(an_observation(), a_decision(id="d2", decided_at="2026-02-11"))
    ledger.retract("observation", "o4", reason="wrong")
    ledger.correct(a_recommendation(check_key="other"), reason="typo")

    assert counts_of(ledger.grade("d1", as_of=then)) == ("holding", 3, 3, 1, 3)
    assert ledger.grade("d1", as_of=datetime.now(UTC)).grade == ledger.grade("d1", save=False).grade
    assert ledger.history("d1") == []
    with pytest.raises(NotFoundError, match="not recorded yet"):
        ledger.grade("d1", as_of=too_early)


def test_an_unknown_id_suggests_near_ones(ledger):
    ledger.add(a_recommendation(), a_decision(id="dec-pump-7"))

    for look_up in (ledger.grade, ledger.history):
        with pytest.raises(NotFoundError, match="no decision 'DEC-pump7'; did you mean 'dec-pump-7'"):
            look_up("DEC-pump7")


@pytest.fixture
def mixed(ledger):
    """d1 is holding; B is refused; a improved, over 30 readings a side."""
    before = [an_observation(subject_id="t")] * 30
    after = [an_observation(subject_id="t", observed_at="2026-03-01", state="good", exposed=True)] * 30
    ledger.add(*a_holding_log(), *before, *after)
    ledger.add(
        a_recommendation(id="r2", subject_id="t", source="100%"), a_decision(id="a", recommendation_id="r2")
    )
    ledger.add(
        a_recommendation(id="r3", check_key=None),
        a_decision(id="B", recommendation_id="r3", status="dismissed"),
    )
    ledger.regrade()
    return ledger


def test_grades_are_filtered_and_paged_in_code_point_order(mixed):
    assert ids(mixed.grades()) == ["B", "a", "d1"]
    assert ids(mixed.grades(after="B", limit=1)) == ["a"]
    assert ids(mixed.grades(verdict="holding")) == ["a", "d1"]
    assert ids(mixed.grades(finding="improved", limit=1)) == ["a"]
    assert ids(mixed.grades(status="dismissed")) == ["B"]
    assert ids(mixed.grades(subject_id="s", check_key="c")) == ["d1"]
    assert ids(mixed.grades(source="100%")) == ids(mixed.grades(search="%")) == ["a"]
    with pytest.raises(InvalidValueError, match="verdict must be"):
        mixed.grades(verdict="fine")


def test_changed_since_finds_only_newer_snapshots(mixed):
    since = datetime.now(UTC)
    mixed.add(an_observation())
    mixed.regrade()

    assert ids(mixed.grades(changed_since=since)) == ["d1"]


def test_counts_keep_adopted_and_dismissed_apart(mixed):
    mixed.add(an_observation(), a_decision(id="new", recommendation_id="r3", decided_at="2026-01-01"))

    assert mixed.grade_counts().to_dict() == {
        "adopted": {"verdicts": {"holding": 2, "not-holding": 0, "refused": 0}, "refusal_codes": {}},
        "dismissed": {
            "verdicts": {"holding": 0, "not-holding": 0, "refused": 1},
            "refusal_codes": {"no_gradeable_check_key": 1},
        },
        "stale": 1,
        "ungraded": 1,
    }
    assert mixed.grade_counts(finding="improved").adopted.verdicts["holding"] == 1


def test_the_views_show_what_stands(mixed, engine):
    mixed.retract("observation", "o1", reason="wrong")
    mixed.retract("decision", "B", reason="wrong")
    views = ["recommendations", "decisions", "observations", "pairs"]

    with engine.connect() as connection:
        counts = [connection.scalar(text(f"SELECT count(*) FROM ledger_current_{view}")) for view in views]
        query = (
            "SELECT decision_id, verdict, baseline_bad, source, stale FROM ledger_current_grades ORDER BY 1"
        )
        grades = connection.execute(text(query)).all()
        history = connection.scalar(text("SELECT count(*) FROM ledger_grade_history"))

    assert (counts, history) == ([3, 2, 65, 0], 3)
    assert grades == [("a", "holding", 30, "100%", False), ("d1", "holding", 3, None, True)]


@pytest.mark.parametrize(
    ("table", "change", "named", "words"),
    [
        ("observations", "UPDATE {} SET state = 'good' WHERE id = 'o6'", [1, 2], "result_bad was saved as 1"),
        ("observations", "DELETE FROM {} WHERE id = 'late'", [2], "baseline_observations"),
        ("decisions", "UPDATE {} SET status = 'dismissed'", [1, 2], "status"),
        ("snapshots", "UPDATE {} SET verdict = 'not-holding' WHERE number = 1", [1], "verdict"),
        ("snapshots", "DELETE FROM {} WHERE number = 1", [1], "missing"),
        ("snapshots", "DELETE FROM {} WHERE number = 2", [2], "missing"),
        ("grade_settings", "UPDATE {} SET settings = '{{\"result_days\": 900}}'", [1, 2], "altered"),
        ("grade_settings", "UPDATE {} SET settings = 'nonsense'", [1, 2], "cannot be read"),
    ],
)
def test_verify_names_the_snapshots_that_an_altered_row_breaks(ledger, engine, table, change, named, words):
    ledger.add(*a_holding_log())
    ledger.regrade()
    ledger.add(an_observation(id="late"))
    ledger.regrade()

    tamper(engine, f"ledger_{table}", change)

    result = ledger.verify()
    assert not result.ok
    assert [(each.decision_id, each.number) for each in result.mismatches] == [
        ("d1", number) for number in named
    ]
    assert words in result.mismatches[0].differences[0]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE ledger_heads SET verdict = 'not-holding'",
        "UPDATE ledger_heads SET retracted = true",
        "UPDATE ledger_heads SET subject_id = 'other'",
        "UPDATE ledger_heads SET number = 0",
        "DELETE FROM ledger_heads",
        "INSERT INTO ledger_retractions VALUES ('decisions', 'd1', 1, 'why', '2026-01-01', NULL)",
    ],
)
def test_verify_names_a_decision_whose_head_was_altered(ledger, engine, change):
    ledger.add(*a_holding_log())
    ledger.regrade()

    with engine.begin() as connection:
        connection.exec_driver_sql(change)

    (mismatch,) = ledger.verify().mismatches
    assert (mismatch.decision_id, mismatch.differences) == ("d1", ("its head does not match the records",))


def test_an_instant_altered_into_nonsense_is_an_error_that_says_so(sqlite_url):
    engine = make_engine(sqlite_url)
    with Ledger.open(engine) as ledger:
        ledger.add(*a_holding_log())
        ledger.regrade()
        tamper(engine, "ledger_snapshots", "UPDATE {} SET decided_at = 'junk'")

        with pytest.raises(LedgerError, match="'junk' where an instant belongs"):
            ledger.verify()
    engine.dispose()


def test_a_ledgers_own_settings_apply_to_every_call(url):
    with Ledger.open(url, settings={"propose_threshold": 1}) as strict:
        strict.add(*a_holding_log())

        assert strict.grade("d1").grade.verdict == "not-holding"
        assert strict.grades(stale=True) == []
