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


def test_a_decisions_readings_are_those_that_its_grade_saw_placed_as_it_placed_them(ledger):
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
    ]
    assert (detail.stale, detail.more_readings) == (True, False)


def test_a_long_series_gives_only_the_readings_nearest_the_decision(ledger):
    decided_at = datetime(2026, 2, 1, tzinfo=UTC)
    moments = [decided_at + timedelta(hours=hours) for hours in range(-100, 100)]
    ledger.add(a_recommendation(), a_decision(), *(an_observation(observed_at=each) for each in moments))

    detail = ledger.decision_detail("d1")

    assert [each.observed_at for each in detail.readings] == moments[40:160]
    assert (detail.more_readings, detail.snapshot.grade.baseline.observations) == (True, 100)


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
