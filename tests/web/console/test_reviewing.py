"""Reviewing, in real Chromium and on each database."""

import os
import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from advice_ledger.web.console.rendering import url
from tests.support.builders import a_decision, a_recommendation
from tests.support.console import a_pair, add_hold
from tests.support.serving import eventually, serving

SENTENCE = "a duck jogs on, try 1 or a"  # every shortcut
LONG = bool(os.environ.get("ADVICE_LEDGER_TEST_LONG"))


@pytest.fixture
def site(ledger):
    with serving(ledger) as address:
        yield address


@pytest.fixture
def sit(visit, site):
    """Open a page as a reviewer who has given their name."""

    def open_as(name, path="/review", **options):
        cookie = {"name": "advice_ledger_reviewer", "value": name, "domain": "127.0.0.1", "path": "/"}
        return visit(site, path, storage_state={"cookies": [cookie]}, **options)

    return open_as


def press(page, *keys):
    """Press keys of which the last loads another page, and wait until that page's script runs."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def write(page, key, text):
    page.keyboard.press(key)
    page.keyboard.type(text)


def on_show(page):
    return page.locator("#item h2 bdi").inner_text()


def said(ledger):
    events = (each.event for each in reversed(ledger.reviews.recent(limit=1000)))
    return [(each.item_id, each.action, each.value, each.note) for each in events]


def test_every_review_has_its_keys_and_undo_goes_back_step_by_step(sit, ledger):
    ledger.add(*(a_pair(id=f"p{n}") for n in (1, 2, 3)), a_recommendation(), a_recommendation(id="r2"))
    ledger.reviews.configure(words=["run", "stop"])
    page = sit("day")

    expect(page.get_by_role("textbox")).to_have_count(0)
    write(page, "n", "asked the night shift")
    press(page, "Control+Enter")
    press(page, "t", "2", "Enter")
    press(page, "2", "1", "Enter")
    write(page, "c", "no photo")
    press(page, "Control+Enter")
    for key in "aauuad":
        press(page, key, "Enter")

    assert said(ledger) == [
        ("p1", "note", None, "asked the night shift"),
        ("p1", "outcome", "stop", None),
        ("p1", "override", "run", None),
        ("p2", "could_not_confirm", None, "no photo"),
        ("p3", "affirm", "stop", None),
        ("r1", "adopt", None, None),
        ("r1", "undo", None, None),
        ("p3", "undo", None, None),
        ("p3", "affirm", "stop", None),
        ("r1", "dismiss", None, None),
    ]
    expect(page.locator("#progress")).to_have_text("4 of 5 reviewed")
    expect(page.locator(".stray")).to_have_count(0)


def test_a_sentence_decides_nothing_in_any_state_of_any_item(sit, ledger):
    ledger.add(
        *(a_pair(id=id_, group=id_) for id_ in ("waiting", "blind", "mine", "theirs", "retracted")),
        a_pair(id="settled", human_judgment="run"),
        *(a_recommendation(id=id_) for id_ in ("open", "r1", "withdrawn")),
        a_decision(),
    )
    ledger.retract("pair", "retracted", reason="wrong")
    ledger.retract("recommendation", "withdrawn", reason="wrong")
    ledger.reviews.configure(group="blind", blind=True)
    for id_, name in (("theirs", "night"), ("mine", "day")):
        ledger.reviews.configure(group=id_, second_opinions=1)
        ledger.acting_as(name).reviews.submit("pair", id_, "affirm", revision=1)
    pairs = ["waiting", "blind", "mine", "theirs", "retracted", "settled", add_hold(ledger).id]
    items = [
        *(f"pair:{id_}" for id_ in pairs),
        *(f"recommendation:{id_}" for id_ in ("open", "r1", "withdrawn")),
    ]
    before, page = said(ledger), sit("day", "/review?group=none")

    page.keyboard.type(f"{SENTENCE}\n")
    for item in items:
        page.goto(url("/review", item=item))
        page.keyboard.press("Escape")  # or this would count as the rest of the last sentence
        page.keyboard.type(f"{SENTENCE}\n")
        expect(page.locator("#typed-note")).to_have_value(f"{SENTENCE}\n")
    for item in ("pair:waiting", "recommendation:open"):
        page.goto(url("/review", item=item))
        for opening in ("do", "undo a", "1 a", "just a", "good a", "cannot a", "no a", "the 1"):
            page.keyboard.press("Escape")
            page.keyboard.type(f"{opening}\n")
        expect(page.locator("#typed-note")).to_have_value(re.compile("undo a.*just a.*the 1", re.DOTALL))
    page.goto("/review?item=pair:waiting")
    page.keyboard.press("Escape")
    write(page, "o", "h a")
    press(page, "Enter")

    expect(page.get_by_role("alert")).to_contain_text("not one of the known words")
    assert said(ledger) == before


def test_whoever_is_overtaken_is_told_at_once_saves_nothing_and_keeps_their_text(sit, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    day = sit("day")
    night = sit("night", "/review?item=pair:p1")
    expect(night.get_by_text("day has this item open")).to_be_visible()

    press(day, "a", "Enter")
    expect(night.get_by_role("alert")).to_contain_text("has just been settled")
    write(night, "o", "escalate")
    press(night, "Enter")

    expect(night.get_by_role("alert")).to_contain_text("your review was not saved")
    expect(night.get_by_label("Another word")).to_have_value("escalate")
    assert said(ledger) == [("p1", "affirm", "stop", None)]


def test_a_review_applies_only_to_what_its_author_saw(sit, ledger):
    ledger.add(a_pair())
    page = sit("day")

    ledger.correct(a_pair(engine_judgment="run"), reason="typo")
    expect(page.get_by_role("alert")).to_contain_text("has just changed")
    press(page, "a", "Enter")

    expect(page.locator(".sides")).to_have_text(re.compile(r"Proposed\s*run"))
    assert said(ledger) == []


def test_typed_text_outlives_moving_another_review_a_reload_and_an_erasure(sit, ledger):
    ledger.add(a_pair(), a_recommendation())
    page = sit("day")

    write(page, "n", "half a thought")
    press(page, "Escape", "j")
    expect(page.locator(".stray")).to_contain_text("Not saved, on p1: half a thought")
    press(page, "k")
    page.get_by_text("Outcome").first.click()
    page.get_by_label("Another outcome").fill("later")
    for button in ("Add note", "Affirm stop"):
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        page.reload()
        expect(page.get_by_label("Another outcome")).to_have_value("later")
        expect(page.get_by_role("alert")).to_have_count(0)
    assert said(ledger) == [("p1", "note", None, "half a thought"), ("p1", "affirm", "stop", None)]

    press(page, "Escape", "j")
    write(page, "n", "about to go")
    ledger.erase("s", reason="asked")
    expect(page.locator("#gone")).to_contain_text("no recommendation 'r1'")
    expect(page.locator(".stray").last).to_contain_text("about to go")


def test_a_typed_word_is_offered_its_known_spelling_and_a_new_one_takes_a_further_step(sit, ledger):
    ledger.add(a_pair(engine_judgment="approve"), a_pair(id="p2"))
    page = sit("day")

    for typed, offer in (("Approve", "Use “approve”"), ("escalate", "Save it as a new word")):
        before = said(ledger)
        write(page, "o", typed)
        press(page, "Enter")
        assert said(ledger) == before
        with page.expect_navigation():
            page.get_by_role("button", name=offer).click()

    assert said(ledger) == [("p1", "affirm", "approve", None), ("p2", "override", "escalate", None)]
    expect(page.locator(".stray")).to_have_count(0)


def test_on_a_phone_the_case_comes_first_in_its_own_order_with_the_actions_in_reach(sit, ledger):
    case = {"question": "Why? " * 90, "answer": {"z": ["one", {"deep": True}], "a": None}, "link": "x" * 200}
    ledger.add(a_recommendation(text="Replace it. " * 38, metadata=case))
    add_hold(ledger, metadata={"photo": "a worn seal"})
    page = sit("day", viewport={"width": 390, "height": 700})

    expect(page.locator("#item")).to_contain_text(
        re.compile(r"a worn seal\s*event\s*worn\s*Proposed\s*order_part")
    )
    assert "s0" not in page.locator("#item").inner_text()
    press(page, "j")

    assert page.locator(".outline dt").all_inner_texts() == ["question", "answer", "z", "deep", "a", "link"]
    assert "{" not in page.locator("#item").inner_text()
    assert min(each.bounding_box()["width"] for each in page.locator("#item .written").all()[::3]) > 280
    assert page.evaluate("document.body.scrollWidth - innerWidth") == 0
    expect(page.get_by_role("button", name="Adopt")).to_be_in_viewport(ratio=1)

    ledger.add(a_pair(group="g", metadata=case))
    ledger.reviews.configure(group="g", words=[f"a rather long name for kind {n}" for n in range(16)])
    page.goto("/review?group=g")
    expect(page.locator(".actions")).not_to_be_in_viewport()  # where it would cover the case


def test_undoing_a_decision_that_has_outcomes_warns_first(sit, ledger):
    ledger.add(a_recommendation())
    page = sit("day")
    press(page, "a", "Enter")
    page.goto("/review?item=recommendation:r1")
    for key in "12":
        press(page, key, "Enter")

    with page.expect_navigation():
        page.locator(".events button").last.click()
    expect(page.get_by_role("alert")).to_contain_text("puts the 2 readings since then into the baseline")
    assert len(said(ledger)) == 3
    press(page, "y", "Enter")

    expect(page.get_by_text("will count in the baseline")).to_be_visible()


def test_a_name_is_asked_for_once(visit, site, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    page = visit(site, "/review")
    assert page.request.post("/review?item=pair:p1&revision=1", form={"action": "affirm"}).status == 422

    page.get_by_label("Your name").fill("day shift")
    press(page, "Enter")
    press(page, "a", "Enter")
    press(page, "a", "Enter")

    assert [each.event.recorded_by for each in ledger.reviews.recent()] == ["day shift"] * 2


def test_whoever_is_signed_out_is_told_and_comes_back_to_their_item_and_text(visit, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))

    def sign_in():
        page.get_by_label("Token").fill(ledger.create_token("day", scope="write").secret)
        press(page, "Enter")

    with serving(ledger, needs_tokens=True) as site:
        page = visit(site, "/review")
        sign_in()
        press(page, "j")
        write(page, "n", "a long thought")
        ledger.revoke_token("day")
        ledger.add(a_pair(id="p3"))
        expect(page.get_by_role("alert")).to_contain_text("You are signed out")
        expect(page.locator("#connection")).to_have_text("Signed out")
        press(page, "Control+Enter")
        expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
        sign_in()

        assert (on_show(page), page.locator("#typed-note").input_value()) == ("p2", "a long thought")


def test_moving_is_natural_and_an_earlier_review_can_be_found(sit, ledger):
    ledger.add(*(a_pair(id=f"p{n:02}") for n in range(14)), a_recommendation(text="Oil the pump"))
    page = sit("day", "/review?item=pair:p11")

    ledger.fill_in("p11", human_judgment="run")
    ledger.acting_as("night").reviews.lease("pair", "p13")
    visited = []
    for key in "jkjjjk":
        press(page, key)
        visited.append(on_show(page))
    assert visited == ["p12", "p10", "p12", "s", "p00", "p00"]

    item = ledger.reviews.submit("recommendation", "r1", "adopt", revision=1)
    ledger.reviews.submit("pair", "p00", "affirm", revision=1)
    page.goto("/reviews")
    write(page, "/", "PUMP ")
    press(page, "Enter")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Adopted")])
    page.goto(url("/decision", id=item.decisions[0].id))
    page.get_by_role("link", name="Reviews and outcomes").click()
    expect(page.locator(".events")).to_contain_text("Adopted")


def test_rules_set_in_the_console_hide_the_engines_call_until_it_is_answered(sit, ledger):
    ledger.add(a_pair(group="g", confidence=0.4321))
    day = sit("day", "/review/team")
    day.get_by_label("For", exact=False).first.select_option("group")
    day.get_by_label("Its name").fill("g")
    day.get_by_label("Blind review").select_option("Yes")
    day.get_by_label("Second opinions").fill("100")
    day.get_by_label("Words to choose").fill("run\nstop")
    day.get_by_role("button", name="Save rule").click()
    expect(day.locator("tbody")).to_contain_text("run, stop")
    assert "no pair waits" not in day.content()
    day.get_by_label("For", exact=False).first.select_option("group")
    day.get_by_label("Its name").fill("G")
    day.get_by_label("Blind review").select_option("Yes")
    day.get_by_role("button", name="Save rule").click()
    expect(day.get_by_text("no pair waits in the group “G”")).to_be_in_viewport()
    day.goto("/review?group=g")
    night = sit("night")
    expect(night.get_by_text("Nothing is free for you")).to_be_visible()

    with night.expect_navigation():
        press(day, "1", "Enter")
    expect(day.get_by_role("status")).to_contain_text("the engine said “stop”")
    assert re.findall("Affirm|Proposed|43\\.2|Overrode", night.content()) == []
    press(night, "1", "Enter")

    night.goto("/review/team")
    expect(night.locator("#agreement")).to_contain_text("Two people agreed on 1 of 1 item")


def test_four_browsers_clear_the_queue_together(sit, ledger):
    count = 100 if LONG else 24
    ledger.add(*(a_pair(id=f"p{n:02}", group="twice" if n % 20 == 0 else None) for n in range(count)))
    ledger.reviews.configure(group="twice", second_opinions=1)
    pages = [sit(name) for name in "abcd"]

    for turn in range(count):
        if turn == count // 8:
            closed = pages.pop()
            abandoned = on_show(closed)
            closed.close(run_before_unload=True)
            eventually(lambda id_=abandoned: ledger.reviews.item("pair", id_).leased_to != "d")
        if not ledger.reviews.counts().pairs:
            break
        busy = [page for page in pages if page.locator("#item").count()]
        shown = [on_show(page) for page in busy]
        assert len(set(shown)) == len(shown)
        for page in busy:
            page.keyboard.type("a\n")
        for page, was in zip(busy, shown, strict=True):
            expect(page.locator("[data-saved]")).to_have_attribute("data-saved", f"pair%3A{was}")
            page.wait_for_load_state()
        for page in set(pages) - set(busy):
            page.goto("/review")

    assert Counter(each[0] for each in said(ledger)) == {f"p{n:02}": 1 + (n % 20 == 0) for n in range(count)}
