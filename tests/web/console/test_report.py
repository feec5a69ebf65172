import re
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from advice_ledger import InvalidValueError
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation


def test_a_report_needs_nothing_but_itself(ledger, cli):
    ledger.add(*a_holding_log())
    ledger.regrade()

    assert cli.json("report", "out.html") == {"path": "out.html", "listed": 1, "graded": 1}

    page = Path("out.html").read_text(encoding="utf-8")
    assert "under 2 bad, no rise" in page
    assert "<style>" in page
    assert not re.search(r"<script|<link|href=|src=|url\(|@import", page)


def test_a_report_says_what_it_leaves_out(ledger, cli):
    ledger.add(*a_holding_log(), a_decision(id="d2", decided_at="2026-03-01"))
    ledger.regrade()
    ledger.add(a_decision(id="d3", decided_at="2026-04-01"))

    assert "the first 1 of 2 decisions" in cli("report", "out.html", "--limit", 1).stdout

    page = Path("out.html").read_text(encoding="utf-8")
    assert "The first 1 of 2" in page
    assert "1 stale and 1 not graded yet" in page


@pytest.mark.parametrize(("path", "fault"), [("kept.db", "must end in .html"), ("no/out.html", "folder")])
def test_a_report_replaces_no_other_kind_of_file(sqlite_ledger, path, fault):
    Path("kept.db").write_text("kept")

    with pytest.raises(InvalidValueError, match=fault):
        sqlite_ledger.report(path)

    assert Path("kept.db").read_text() == "kept"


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
