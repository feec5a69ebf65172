from datetime import UTC, datetime, timedelta
from itertools import product

from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation


def test_only_an_overturned_verdict_is_a_recent_change(ledger):
    ledger.add(*a_holding_log())
    for day, state in (("2026-02-13", "good"), ("2026-02-14", "bad"), ("2026-02-15", "bad")):
        ledger.add(an_observation(observed_at=day, state=state, exposed=True))
        ledger.regrade()

    changes = ledger.recent_changes()

    assert [(each.previous_verdict, each.snapshot.number) for each in changes] == [("holding", 2)]


def test_a_decisions_readings_are_those_that_stand_placed_as_its_grade_would(ledger):
    ledger.add(
        a_recommendation(),
        a_decision(),
        an_observation(observed_at="2025-01-01"),
        an_observation(observed_at="2026-01-30", state="good", value=9),
        an_observation(observed_at="2026-01-31", id="wrong"),
        an_observation(observed_at="2026-02-01"),
        an_observation(observed_at="2026-02-02", exposed=True, value=1),
        an_observation(observed_at="2026-02-03"),
    )
    ledger.retract("observation", "wrong", reason="a test reading")
    ledger.grade("d1", {"baseline_days": 30, "bad_above": 5})
    ledger.add(an_observation(observed_at="2026-02-04"))

    detail = ledger.decision_detail("d1")

    assert [(each.place, each.bad) for each in detail.readings] == [
        ("outside", True),
        ("baseline", True),
        ("outside", True),
        ("result", False),
        ("unexposed", True),
        ("unexposed", True),
    ]
    assert (detail.stale, detail.more_readings) == (True, False)


def test_every_reading_of_a_long_series_is_on_one_page(ledger):
    decided_at = datetime(2026, 2, 1, tzinfo=UTC)
    moments = [decided_at + timedelta(hours=hours // 2) for hours in range(-200, 400)]
    readings = [an_observation(observed_at=each, value=number) for number, each in enumerate(moments)]
    ledger.add(a_recommendation(), a_decision(), *readings)

    pages = [ledger.decision_detail("d1", readings_page=page) for page in (-1, 0, 1, 2)]

    assert [each.value for page in pages for each in page.readings] == list(range(600))
    assert [(page.earlier_readings, page.later_readings) for page in pages] == [
        (False, True),
        (True, True),
        (True, True),
        (True, False),
    ]
    assert (pages[1].more_readings, pages[1].snapshot.grade.baseline.observations) == (True, 200)


def test_a_retracted_decision_is_no_recent_change(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()
    ledger.add(an_observation(observed_at="2026-02-14", exposed=True))
    ledger.regrade()
    assert len(ledger.recent_changes()) == 1

    ledger.retract("decision", "d1", reason="never made")

    assert ledger.recent_changes() == []


def test_grades_page_backwards_and_are_counted_up_to_a_cap(ledger):
    for number in range(5):
        ledger.add(
            a_recommendation(id=f"r{number}"), a_decision(id=f"d{number}", recommendation_id=f"r{number}")
        )
    ledger.regrade()

    assert [each.decision_id for each in ledger.grades(before="d3", limit=2)] == ["d1", "d2"]
    assert [ledger.count_graded(), ledger.count_graded(up_to=3), ledger.count_graded(search="R4")] == [
        5,
        3,
        1,
    ]
    assert [ledger.count_graded(finding=each) for each in ("inconclusive", "improved")] == [5, 0]


def test_filtering_by_finding_misses_no_grade_however_close_to_the_line(ledger):
    windows = [(bad, total) for total in (1, 4, 12) for bad in range(total + 1) if not 2 < bad < total - 2]
    days = [datetime(2026, 2, 1, tzinfo=UTC) + timedelta(days=day) for day in range(-12, 13)]
    records = []
    for number, (before, after) in enumerate(product(windows, repeat=2)):
        name = f"{number:03}"
        records += [a_recommendation(id=name, subject_id=name), a_decision(id=name, recommendation_id=name)]
        for (bad, total), dates in ((before, days[:12]), (after, days[13:])):
            states = ["bad"] * bad + ["good"] * (total - bad)
            records += (
                an_observation(subject_id=name, observed_at=day, state=state, exposed=True)
                for day, state in zip(dates, states, strict=False)
            )
    ledger.add(*records)
    ledger.regrade()

    for finding in ("improved", "worsened", "inconclusive"):
        expected = [each for each in ledger.grades() if each.evidence.finding == finding]
        assert len(expected) > 10
        assert ledger.grades(finding=finding) == expected
