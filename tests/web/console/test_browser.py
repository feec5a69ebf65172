"""The main paths, in real Chromium."""

from datetime import timedelta

import httpx
from playwright.sync_api import expect

from advice_ledger import Decision, Ledger
from advice_ledger.ledger.refresh import keep_answers
from advice_ledger.store import answers
from advice_ledger.web.console.rendering import url
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation
from tests.support.cases import an_arm
from tests.support.console import a_pair, add_hold
from tests.support.serving import serving

MARKUP = """"'></textarea></title><img src=x id=injected>{{7*7}}&amp;"""


def press(page, key):
    """Press a key that loads another page, and wait until that page's script runs."""
    with page.expect_navigation():
        page.keyboard.press(key)


def sign_in(page, typed):
    page.get_by_role("textbox").or_(page.get_by_label("Token")).fill(typed)
    press(page, "Enter")


def test_a_decision_is_found_read_and_regraded_by_keyboard(visit, site, sqlite_ledger):
    sqlite_ledger.add(
        *a_holding_log(), a_recommendation(id="r2"), a_decision(id="d2", recommendation_id="r2")
    )
    sqlite_ledger.regrade()
    sqlite_ledger.add(an_observation(observed_at="2026-02-13", exposed=True))
    page = visit(site, "/")

    page.keyboard.press("g")
    press(page, "d")
    page.keyboard.press("/")
    page.keyboard.type("D1")
    press(page, "Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.keyboard.press("j")
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text("d1 Holding")
    expect(page.locator(".timeline .on-wide .point")).to_have_count(7)
    press(page, "r")

    expect(page.locator("h1")).to_have_text("d1 Not holding")
    expect(page.locator("#history-card tbody tr").first).to_contain_text(
        "1 exposed reading added after the decision"
    )
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_an_open_queue_follows_other_writers_but_stays_on_its_item(visit, site, sqlite_url):
    page = visit(site, "/review")
    expect(page.get_by_text("Nothing waits here")).to_be_visible()

    with Ledger.open(sqlite_url) as other:
        other.add(a_pair(), a_pair(id="p2"))
        expect(page.locator("#item h2")).to_have_text("p1 Pair")
        other.fill_in("p1", human_judgment="run")

    expect(page.get_by_role("alert")).to_contain_text("has just been settled")
    expect(page.locator("#item h2")).to_have_text("p1 Pair")
    expect(page.locator(".items li")).to_have_count(1)


def test_a_large_ledgers_overview_follows_the_saved_answers(visit, site, sqlite_ledger, monkeypatch):
    monkeypatch.setattr(answers, "LARGE", dict.fromkeys(answers.LARGE, 0))
    sqlite_ledger.add(*a_holding_log())
    assert "once they have been counted" in httpx.get(site).text
    keep_answers(sqlite_ledger)
    assert "1 decision to grade" in httpx.get(site).text
    sqlite_ledger.regrade()
    assert "1 decision to grade" in httpx.get(site).text

    page = visit(site, "/")
    keep_answers(sqlite_ledger)

    expect(page.get_by_label("1 adopted and holding")).to_be_visible()
    expect(page.get_by_text("may have changed since")).to_have_count(0)


def test_a_token_signs_in_and_forms_work_without_script(visit, sqlite_ledger):
    sqlite_ledger.add(a_pair())
    token = sqlite_ledger.create_token("night shift", scope="write")
    with serving(sqlite_ledger, needs_tokens=True) as site:
        page = visit(site, "/review", java_script_enabled=False)
        sign_in(page, token.secret)
        page.locator("summary", has_text="Other").click()
        page.get_by_label("Another word").fill("run")
        page.keyboard.press("Enter")  # which must not affirm
        page.get_by_role("button", name="Save judgment").click()
        page.get_by_role("button", name="Save it as a new word").click()
        expect(page.get_by_role("status")).to_contain_text("Overrode with “run”")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()

    assert [each.event.recorded_by for each in sqlite_ledger.reviews.recent()] == ["night shift"]


def test_markup_in_every_field_shows_as_text_and_fits_a_phone(visit, site, sqlite_ledger, tmp_path):
    def marked(*fields):
        return {field: f"{field}{MARKUP}" for field in fields}

    def shown(*fields):
        return list(marked(*fields).values())

    ledger = sqlite_ledger.acting_as(f"actor{MARKUP}")
    metadata, series = {f"key{MARKUP}": f"held{MARKUP}"}, marked("subject_id", "check_key")
    advice = a_recommendation(**marked("id", "source", "text"), **series, metadata=metadata)
    decision = a_decision(recommendation_id=advice.id, **marked("id", "decided_by", "note"))
    ledger.add(advice, decision)
    ledger.regrade()
    ledger.add(*(an_observation(**each.to_dict() | series) for each in a_holding_log()[2:]))
    ledger.regrade()
    judged = marked("engine_judgment", "human_judgment", "later_outcome", "group", "source")
    ledger.add(
        *(a_pair(id=f"{n:02}id{MARKUP}", **judged, confidence=0.9, metadata=metadata) for n in range(30))
    )
    hold = add_hold(ledger, **marked("policy", "entity_id", "source"))
    ledger.gate.set_settings(hold.policy, marked("hold_reason"))
    ledger.reviews.submit("pair", hold.id, "override", revision=1, **marked("value", "note"))
    ledger.reviews.configure(**marked("group"), words=shown("word"))
    ledger.report(tmp_path / "report.html")
    pages = {
        "/": shown("id"),
        "/decisions": shown("id", "subject_id", "check_key", "source"),
        url("/decisions", **marked("search", "source")): shown("source"),
        url("/decision", id=decision.id): shown("id", "text", "source", "decided_by", "note", "key", "held"),
        url("/review", item=f"recommendation:{advice.id}"): shown("id", "subject_id", "text", "key", "held"),
        url("/review", item=f"pair:00id{MARKUP}"): shown("id", *judged, "key", "held"),
        url("/review", item=f"pair:{hold.id}"): shown("entity_id", "policy", "value", "note", "actor"),
        "/review/team": shown("group", "word"),
        "/reviews": shown("entity_id", "value", "note", "actor"),
        "/divergence": shown("id", "group", "engine_judgment", "human_judgment", "later_outcome"),
        url("/calibration", **marked("source")): shown("source"),
        "/track-records": shown("source"),
        "/effects": shown("check_key"),
        url("/gate", **marked("policy", "entity_id")): shown("policy", "entity_id", "hold_reason"),
        url("/ruling", id=hold.id): shown("policy", "entity_id", "source", "value", "actor"),
        url("/decision", **marked("id"))[:-3] + "x": [f"id{MARKUP[:-1]}"],
        (tmp_path / "report.html").as_uri(): shown("id", "subject_id", "check_key", "source"),
    }
    page = visit(site, "/sign-in", viewport={"width": 360, "height": 700})
    sign_in(page, f"name{MARKUP}")
    expect(page.locator(".side footer")).to_contain_text(f"name{MARKUP}")

    for address, texts in pages.items():
        page.goto(address)
        text, images, overflow = page.evaluate(
            "[document.body.innerText, document.images.length, document.body.scrollWidth - innerWidth]"
        )
        assert ([each for each in texts if each not in text], images, overflow) == ([], 0, 0), address


def test_effects_follow_new_readings_whether_or_not_a_form_is_being_filled_in(visit, site, sqlite_ledger):
    adopters = an_arm("adopted", ["....", "x..."] * 5)
    sqlite_ledger.add(*adopters, *an_arm("dismissed", ["xxx.", "xx.."] * 5))
    page = visit(site, "/effects")
    expect(page.locator("h3")).to_contain_text("Helps")
    page.get_by_text("Start a trial").click()
    page.get_by_label("Check key").fill("half-typed")

    sqlite_ledger.add(
        *(
            an_observation(
                subject_id=each.id, observed_at=each.decided_at + timedelta(hours=hour), state="bad"
            )
            for each in adopters
            if isinstance(each, Decision)
            for hour in range(5, 60)
        )
    )
    keep_answers(sqlite_ledger)

    expect(page.locator("h3")).to_contain_text("Harms")
    expect(page.get_by_label("Check key")).to_have_value("half-typed")
