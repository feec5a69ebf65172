import html
import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import expect

from advice_ledger import Ledger
from advice_ledger.web.console.decisions import draw_timeline
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.console import words_of
from tests.support.serving import client_for, serving


def follow(console, page, label):
    return console.get(html.unescape(re.search(rf'href="([^"]*)"[^>]*>{label}', page.text)[1]))


def test_a_corrected_reading_shows_though_the_counts_are_the_same(ledger, console):
    ledger.add(*a_holding_log())
    ledger.grade("d1")
    ledger.correct(an_observation(id="o1", observed_at="2026-01-05", value=71.5), reason="wrong day")
    ledger.grade("d1")

    words = words_of(console.get("/decision?id=d1"))

    assert "2026-01-05T00:00:00Z Before Bad 71.5" in words
    assert "2026-01-10" not in words


def test_a_decision_retracted_before_its_first_grade_says_so(ledger, console):
    ledger.add(*a_holding_log())
    ledger.retract("decision", "d1", reason="never made")

    assert "was retracted, and no longer counts. Reason: never made" in words_of(
        console.get("/decision?id=d1")
    )


def test_a_regrade_is_not_credited_with_a_later_snapshot(ledger, console):
    ledger.add(*a_holding_log())
    regraded = console.post("/decision/regrade?id=d1&was=0", follow_redirects=True)
    assert "Re-graded. Saved as snapshot 1." in words_of(regraded)

    ledger.add(an_observation())
    ledger.regrade()

    assert "Re-graded" not in words_of(console.get(str(regraded.url)))


def test_a_superseded_decision_links_to_its_successor(ledger, console):
    ledger.add(*a_holding_log(), a_decision(id="d2", status="dismissed", decided_at="2026-03-01"))

    assert "Dismissed 1 Mar 2026" in words_of(follow(console, console.get("/decision?id=d1"), "<bdi>d2"))


def test_crowded_readings_are_merged_into_marks_that_do_not_touch_and_lose_none(sqlite_ledger):
    start = datetime(2026, 1, 31, tzinfo=UTC)
    crowd = [an_observation(observed_at=start + timedelta(hours=3 * n + 1), exposed=True) for n in range(50)]
    sqlite_ledger.add(a_recommendation(), a_decision(), an_observation(observed_at="2025-01-01"), *crowd)

    for marks in draw_timeline(sqlite_ledger.decision_detail("d1")).marks_by_screen.values():
        places = sorted(each.x for each in marks)
        assert sorted(len(each.readings) for each in marks) in ([1, 50], [1, 8, 42])
        assert all(right - left > 0.015 for left, right in pairwise(places))


def test_the_counts_over_crowded_marks_do_not_run_together(sqlite_ledger):
    start = datetime(2026, 1, 31, tzinfo=UTC)
    crowd = [an_observation(observed_at=start + timedelta(hours=3 * n + 1), exposed=True) for n in range(50)]
    sqlite_ledger.add(a_recommendation(), a_decision(), an_observation(observed_at="2025-11-15"), *crowd)

    _, *marks = sorted(draw_timeline(sqlite_ledger.decision_detail("d1")).marks_by_screen["on-wide"])

    assert len(marks[1].readings) >= 10
    assert min(right.x - left.x for left, right in pairwise(marks)) > 0.025


def test_the_list_counts_its_matches_and_turns_both_ways(ledger, console):
    for n in range(60):
        advice = a_recommendation(id=f"r{n}", subject_id="Store\xa012")
        ledger.add(advice, a_decision(id=f"d{n:02}", recommendation_id=advice.id))
    ledger.regrade()

    first = console.get("/decisions?search=store")
    third = follow(console, follow(console, first, "Next page"), "Next page")
    second = follow(console, third, "Previous")

    assert "60 decisions match" in words_of(third)
    assert re.findall(r"<bdi>(d\d+)", second.text) == [f"d{n}" for n in range(25, 50)]
    assert words_of(follow(console, second, "Previous")) == words_of(first)
    assert "Store\xa012" in first.text


def test_the_empty_list_names_its_ledger_wherever_the_command_is_run():
    with Ledger.open("sqlite:///my ledger.db") as ledger:
        ledger.upgrade()
        with client_for(ledger) as console:
            words = words_of(console.get("/decisions"))

    assert f"advice-ledger --db 'sqlite:///{Path.cwd()}/my ledger.db' import FOLDER" in words
    assert "decisions.csv id, recommendation_id, status, decided_at" in words


def test_open_pages_never_show_what_is_no_longer_so(visit, ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()
    with serving(ledger) as site:
        page = visit(site, "/decisions")
        with page.expect_navigation():
            page.get_by_label("Verdict").select_option("refused")
        page.go_back()
        expect(page.get_by_label("Verdict")).to_have_value("")
        expect(page.get_by_role("status")).to_have_text("1 decision")

        page.get_by_role("link", name="d1").click()
        page.get_by_role("button", name="Re-grade").click()
        expect(page.locator("main")).to_contain_text("Re-graded. Nothing has changed.")
        ledger.correct(an_observation(id="o1", observed_at="2026-01-05", state="good"), reason="wrong day")
        ledger.regrade()
        expect(page.locator("#history-card")).to_contain_text("1 reading corrected; because: 'wrong day'")
        expect(page.locator("#readings")).to_contain_text("2026-01-05")
        expect(page.locator("main")).not_to_contain_text("Re-graded")

        ledger.retract("decision", "d1", reason="never made")
        expect(page.locator("main")).to_contain_text("This decision was retracted")
        ledger.erase("s", reason="asked")
        expect(page.locator("h1")).to_have_text("Nothing here")
