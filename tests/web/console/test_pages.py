import html
import re
from datetime import timedelta

import pytest

from advice_ledger.web.console import memo
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.console import a_pair, add_hold, words_of
from tests.support.serving import bearer, client_for


def links_in(response, attribute=""):
    return [html.unescape(each) for each in re.findall(rf'href="(/[^"]*)"\s*{attribute}', response.text)]


def test_every_empty_page_says_what_to_do_next(console):
    advice = {
        "/": "import FOLDER",
        "/decisions": "Adopt or dismiss advice",
        "/review": "Nothing waits here",
        "/reviews": "No reviews yet",
        "/divergence": "import pairs.csv",
        "/calibration": "Give judgment pairs a confidence",
        "/track-records": "Give each recommendation a source",
        "/effects": "Log the advice that was dismissed",
        "/gate": "advice-ledger gate save",
    }

    assert [path for path, words in advice.items() if words not in words_of(console.get(path))] == []


def test_every_kind_of_link_in_the_demo_leads_to_a_page_and_writes_nothing(demo_ledger):
    token, seen, addresses = demo_ledger.reviews.change_token(), set(), ["/"]

    with client_for(demo_ledger) as console:
        while addresses:
            address = addresses.pop()
            kind = re.sub(r"(?<!by)(?<!label)(?<!only)=[^&]*", "", address)
            if kind not in seen:
                seen.add(kind)
                response = console.get(address, follow_redirects=True)
                assert response.status_code == 200, address
                assert not re.search(r"<style|\sstyle=|\son\w+=|(src|href)=\"(?![/#])", response.text), (
                    address
                )
                addresses += links_in(response)

    assert {"/decision?id", "/ruling?id", "/effects?by=source", "/calibration?label=outcome"} <= seen
    assert demo_ledger.reviews.change_token() == token


def test_a_verdict_comes_with_its_counts_its_rule_and_the_finding(ledger, console):
    ledger.add(*a_holding_log())
    assert "1 decision to grade: 1 new" in words_of(console.get("/"))
    console.post("/regrade")
    ledger.add(an_observation(observed_at="2026-02-13", exposed=True))
    ledger.regrade()

    for path in ("/", "/decisions", "/decision?id=d1"):
        words = words_of(console.get(path))
        assert "Not holding 2+ bad after 1" in words
        assert "3 of 3 2 of 4 Not known yet" in words
        assert "The bad rate fell, yet the verdict is not-holding" in words


def test_paging_keeps_the_filter_and_lists_each_decision_once(ledger, console):
    ledger.add(*(a_recommendation(id=f"r{n}", source="a&b" if n % 5 else "other") for n in range(40)))
    ledger.add(*(a_decision(id=f"d{n:02}", recommendation_id=f"r{n}") for n in range(40)))
    ledger.regrade()

    first = console.get("/decisions", params={"source": "a&b", "verdict": "refused", "finding": ""})
    second = console.get(*links_in(first, 'rel="next"'))

    listed = links_in(first, "data-row") + links_in(second, "data-row")
    assert listed == [f"/decision?id=d{n:02}" for n in range(40) if n % 5]
    assert links_in(second, 'rel="next"') == []


@pytest.mark.parametrize("awkward", ["..", "a/b?c#d&e=%20+", "line\nbreak", "pair:\u202eé"])
def test_any_id_can_be_opened_from_its_link(sqlite_ledger, awkward):
    sqlite_ledger.add(a_recommendation(text="Oil it"), a_decision(id=awkward), a_pair(id=awkward))
    sqlite_ledger.regrade()

    with client_for(sqlite_ledger) as console:
        decision = console.get(*links_in(console.get("/decisions"), "data-row"))
        item = console.get(links_in(console.get("/review"), "aria-current")[-1])

    assert "Oil it" in words_of(decision)
    assert "Proposed stop" in words_of(item)
    assert "\u202e" not in decision.text + item.text


def test_a_decision_says_when_its_grade_is_missing_stale_or_retracted(ledger, console):
    def page():
        return words_of(console.get("/decision?id=d1"))

    ledger.add(*a_holding_log())
    assert "no saved grade yet" in page()
    assert ledger.history("d1") == []
    assert "Saved as snapshot 1" in words_of(
        console.post("/decision/regrade?id=d1&was=0", follow_redirects=True)
    )
    ledger.add(an_observation())
    assert "have changed since this grade" in page()
    ledger.retract("decision", "d1", reason="typed twice")
    assert "no longer counts. Reason: typed twice" in page()
    assert "Re-grade" not in page()


def test_the_ends_of_the_calendar_can_be_drawn(ledger, console):
    ledger.add(
        a_recommendation(), a_decision(decided_at="0001-01-01"), an_observation(observed_at="9999-12-31")
    )

    assert "Adopted 1 Jan 1 " in words_of(console.get("/decision?id=d1"))


def test_a_ruling_shows_which_check_failed(ledger, console):
    hold = add_hold(ledger)

    assert "Hold Audit 5 of 6 passed Failed: support" in words_of(console.get("/gate?outcome=hold"))
    assert "No ruling matches" in words_of(console.get("/gate?outcome=act"))
    assert "Failed 0.1 0.5" in words_of(console.get("/ruling", params={"id": hold.id}))


def test_a_bad_address_gets_a_page_that_names_the_fault(ledger, console):
    ledger.add(*a_holding_log())
    faults = {
        "/nowhere": (404, "no page at this address"),
        "/static/..%2fassets.py": (404, "no page at this address"),
        "/decision?id=D1": (404, "did you mean 'd1'?"),
        "/decision?id=%00": (422, "NUL"),
        "/decisions?verdict=fine": (422, "'fine'"),
        "/decisions?search=%00": (422, "NUL"),
        "/review?item=pair:p9": (404, "no pair 'p9'"),
        "/review?item=nonsense": (422, "'nonsense'"),
        "/compare?first=nobody&second=other": (404, "'nobody'"),
        "/effects?by=colour": (422, "must be 'check', 'source' or a key"),
    }

    for address, (status, words) in faults.items():
        assert words in words_of(console.get(address), status), address


def test_a_refused_review_keeps_every_box_and_saves_nothing(ledger, console):
    ledger.add(a_pair())
    console.post("/sign-in", data={"typed": "day"})
    typed = {"judgment": "stop", "reason": '"why"', "outcome": "run", "note": "</textarea>"}

    response = console.post("/review?item=pair:p1&revision=1", data=typed | {"action": "override"})

    assert "affirm it instead" in words_of(response, 422)
    boxes = re.findall(r'name="(\w+)" value="([^"]*)" autocomplete', response.text)
    boxes += re.findall(r'name="(note|reason)"[^>]*>\n(.*)</textarea>', response.text)
    assert {name: html.unescape(text) for name, text in boxes} == typed
    assert ledger.reviews.recent() == []


def test_a_review_that_is_sent_again_is_saved_once_and_not_called_refused(ledger, console):
    ledger.add(a_pair())
    console.post("/sign-in", data={"typed": "day"})
    typed = {"action": "note", "note": "asked", "judgment": "half a word"}

    for _ in range(2):
        response = console.post("/review?item=pair:p1&revision=1", data=typed)
        assert "not saved" not in words_of(response)
        assert "half a word" in response.text

    assert len(ledger.reviews.recent()) == 1
    assert "You typed: half a word" in words_of(
        console.post("/review?item=pair:gone&revision=1", data=typed), 404
    )


def test_an_outcome_of_advice_becomes_a_reading_and_a_stale_undo_gets_409(ledger, console):
    ledger.add(a_recommendation(), a_decision())
    item = ledger.reviews.item("recommendation", "r1")
    console.post("/sign-in", data={"typed": "day"})
    address = f"?item=recommendation:r1&revision={item.revision}"

    console.post(f"/review{address}", data={"action": "outcome", "outcome": "bad"})
    undone = console.post(f"/review/undo{address}&undoes={ledger.reviews.recent()[0].event.id}")

    assert "This item changed after you opened it" in words_of(undone, 409)
    assert ledger.grade("d1").grade.result.bad == 1


def test_a_read_token_is_offered_no_write_and_can_make_none(sqlite_ledger):
    sqlite_ledger.add(*a_holding_log(), a_pair())
    reader = bearer(sqlite_ledger.create_token("auditor"))

    with client_for(sqlite_ledger, needs_tokens=True) as console:
        assert console.get("/decisions").headers["location"] == "/sign-in?next=%2Fdecisions"
        assert "unknown" in words_of(console.post("/sign-in", data={"typed": "guess"}), 422)
        console.headers.update(reader)
        assert "Affirm" not in words_of(console.get("/review"))
        assert "Re-grade" not in words_of(console.get("/decision?id=d1"))
        for path in (
            "/regrade",
            "/decision/regrade?id=d1",
            "/review?revision=1",
            "/review/undo?revision=1&undoes=x",
        ):
            assert console.post(path, data={"action": "affirm"}).status_code == 403


def test_signing_in_never_leads_to_another_site(sqlite_ledger):
    with client_for(sqlite_ledger) as console:
        response = console.post("/sign-in?next=//example.org", data={"typed": "day shift"})

    assert response.headers["location"] == "/"


def test_a_small_ledger_is_counted_afresh_and_a_large_one_says_when_it_may_be_behind(
    sqlite_ledger, monkeypatch
):
    def look(address="/divergence"):
        words = words_of(console.get(address))
        return int(re.search(r"Compared (\d+)", words)[1]), "Counted" in words, "out of date" in words

    monkeypatch.setattr(memo, "LARGE", 3)
    with client_for(sqlite_ledger) as console:
        for number, expected in enumerate([(1, False, False), (2, False, False), (3, True, False)]):
            sqlite_ledger.add(a_pair(id=f"j{number}", human_judgment="run"))
            assert look() == expected
        sqlite_ledger.add(a_pair())
        sqlite_ledger.reviews.submit("pair", "p1", "affirm", revision=1)
        assert look() == (3, True, True)
        assert look("/divergence?recount=yes") == look() == (4, True, False)
        monkeypatch.setattr(memo, "LIFETIME", timedelta(0))
        assert look() == (4, True, True)
