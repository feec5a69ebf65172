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

SENTENCE = "a duck jogs on, try 1 or a / g d?"  # with the keys of other pages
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


def write(page, drawer, text):
    page.locator(".drawers summary", has_text=drawer).click()
    page.keyboard.type(text)


def answer_question(page):
    expect(page.get_by_role("alert")).to_be_focused()
    press(page, "Tab", "Enter")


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
    page.keyboard.type("asked the night shift")
    press(page, "Control+Enter")
    write(page, "Outcome", "")
    press(page, "Control+2", "Enter")
    press(page, "Control+2", "Control+1", "Enter")
    write(page, "Can't tell", "no photo")
    press(page, "Control+Enter")
    for key in ("Control+2", "Control+1", "Control+z", "Control+z", "Control+2", "Control+2"):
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
        page.keyboard.type(f"{SENTENCE}\n")
        expect(page.locator("#typed-note")).to_have_value(f"{SENTENCE}\n")
    for item in ("pair:waiting", "recommendation:open"):
        page.goto(url("/review", item=item))
        for sentence in ("no receipt attached", "customer called", "order was late", "12 items lost", "1st"):
            page.locator("#typed-note").fill("")
            page.keyboard.press("Escape")
            page.keyboard.type(f"{sentence}\n")
            expect(page.locator("#typed-note")).to_have_value(f"{sentence}\n")
    page.goto("/review?item=pair:waiting")
    write(page, "Other", "h a")
    press(page, "Enter")

    expect(page.get_by_role("alert")).to_contain_text("not one of the known words")
    assert said(ledger) == before


def test_a_pick_is_never_text_and_no_note_changes_or_saves_it(sit, ledger):
    ledger.add(a_recommendation())
    page = sit("day")

    for text in ("1\n", " 1 of 2\n", "1st\n\n", "looks fine"):
        page.keyboard.press("Control+2")
        page.keyboard.type(text)
        expect(page.locator("#typed-note")).to_have_value(text)
        expect(page.locator(".picked")).to_contain_text("Dismiss")
        if text != "looks fine":
            page.locator("#typed-note").fill("")
    assert said(ledger) == []
    press(page, "Escape", "Enter")

    assert said(ledger) == [("r1", "dismiss", None, "looks fine")]


def test_whoever_is_overtaken_is_told_at_once_saves_nothing_and_keeps_their_text(sit, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    day = sit("day")
    night = sit("night", "/review?item=pair:p1")
    expect(night.get_by_text("day has this item open")).to_be_visible()

    press(day, "Control+1", "Enter")
    expect(night.get_by_role("alert")).to_contain_text("has just been settled")
    write(night, "Other", "escalate")
    press(night, "Enter")

    expect(night.get_by_role("alert")).to_contain_text("your review was not saved")
    expect(night.get_by_label("Another word")).to_have_value("escalate")
    assert said(ledger) == [("p1", "affirm", "stop", None)]


def test_a_review_applies_only_to_what_its_author_saw(sit, ledger):
    ledger.add(a_pair())
    page = sit("day")

    ledger.correct(a_pair(engine_judgment="run"), reason="typo")
    expect(page.get_by_role("alert")).to_contain_text("has just changed")
    press(page, "Control+1", "Enter")

    expect(page.locator(".sides")).to_have_text(re.compile(r"Proposed\s*run"))
    assert said(ledger) == []


def test_typed_text_outlives_moving_another_review_a_reload_and_an_erasure(sit, ledger):
    ledger.add(a_pair(), a_recommendation())
    page = sit("day")

    page.keyboard.type("half a thought")
    press(page, "Escape", "ArrowRight")
    expect(page.locator(".stray")).to_contain_text("Not saved, on p1: half a thought")
    press(page, "ArrowLeft")
    page.get_by_text("Outcome").first.click()
    page.get_by_label("Another outcome").fill("later")
    for button in ("Add note", "Affirm stop"):
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        page.reload()
        expect(page.get_by_label("Another outcome")).to_have_value("later")
        expect(page.get_by_role("alert")).to_have_count(0)
    assert said(ledger) == [("p1", "note", None, "half a thought"), ("p1", "affirm", "stop", None)]

    press(page, "Escape", "ArrowRight")
    page.keyboard.type("about to go")
    ledger.erase("s", reason="asked")
    expect(page.locator("#gone")).to_contain_text("no recommendation 'r1'")
    expect(page.locator(".stray").last).to_contain_text("about to go")


def test_a_typed_word_is_offered_its_known_spelling_and_a_new_one_takes_a_further_step(sit, ledger):
    ledger.add(a_pair(engine_judgment="approve"), a_pair(id="p2"))
    page = sit("day")

    for typed, offer in (("Approve", "Use “approve”"), ("escalate", "Save it as a new word")):
        before = said(ledger)
        write(page, "Other", typed)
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
    press(page, "ArrowRight")

    assert page.locator(".outline dt").all_inner_texts() == ["question", "answer", "z", "deep", "a", "link"]
    assert "{" not in page.locator("#item").inner_text()
    assert min(each.bounding_box()["width"] for each in page.locator("#item .written").all()[::3]) > 280
    assert page.evaluate("document.body.scrollWidth - innerWidth") == 0
    expect(page.get_by_role("button", name="Adopt")).to_be_in_viewport(ratio=1)

    ledger.add(a_pair(group="g", metadata=case))
    ledger.reviews.configure(group="g", words=[f"a rather long name for kind {n}" for n in range(16)])
    page.goto("/review?group=g")
    expect(page.locator(".actions")).not_to_be_in_viewport()  # where it would cover the case
    ledger.reviews.configure(
        group="g", words=[f"send it to the team that handles kind {n}" for n in range(5)]
    )
    page.reload()
    expect(page.locator(".actions")).not_to_be_in_viewport()


def test_undoing_a_decision_that_has_outcomes_warns_first(sit, ledger):
    ledger.add(a_recommendation())
    page = sit("day")
    press(page, "Control+1", "Enter")
    page.goto("/review?item=recommendation:r1")
    for key in ("Control+1", "Control+2"):
        press(page, key, "Enter")

    with page.expect_navigation():
        page.locator(".events button").last.click()
    expect(page.get_by_role("alert")).to_contain_text("puts the 2 readings since then into the baseline")
    assert len(said(ledger)) == 3
    answer_question(page)

    expect(page.get_by_text("will count in the baseline")).to_be_visible()


def test_a_name_is_asked_for_once(visit, site, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))
    page = visit(site, "/review")
    assert page.request.post("/review?item=pair:p1&revision=1", form={"action": "affirm"}).status == 422

    page.get_by_label("Your name").fill("day shift")
    press(page, "Enter")
    press(page, "Control+1", "Enter")
    press(page, "Control+1", "Enter")

    assert [each.event.recorded_by for each in ledger.reviews.recent()] == ["day shift"] * 2


def test_whoever_is_signed_out_is_told_and_comes_back_to_their_item_and_text(visit, ledger):
    ledger.add(a_pair(), a_pair(id="p2"))

    def sign_in():
        page.get_by_label("Token").fill(ledger.create_token("day", scope="write").secret)
        press(page, "Enter")

    with serving(ledger, needs_tokens=True) as site:
        page = visit(site, "/review")
        sign_in()
        press(page, "ArrowRight")
        page.keyboard.type("a long thought")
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
    for step in "><>>><":
        press(page, "ArrowRight" if step == ">" else "ArrowLeft")
        visited.append(on_show(page))
    assert visited == ["p12", "p10", "p12", "s", "p00", "p00"]

    item = ledger.reviews.submit("recommendation", "r1", "adopt", revision=1)
    ledger.reviews.submit("pair", "p00", "affirm", revision=1)
    page.goto("/reviews")
    page.keyboard.type("/PUMP ")
    press(page, "Enter")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Adopted")])
    page.goto(url("/decision", id=item.decisions[0].id))
    page.get_by_role("link", name="Reviews and outcomes").click()
    expect(page.locator(".events")).to_contain_text("Adopted")


def test_rules_set_in_the_console_hide_the_engines_call_until_it_is_answered(sit, ledger):
    ledger.add(a_pair(group="g", confidence=0.4321))
    # With its sign, since a time on the page can have 43.2 seconds.
    giveaways = re.compile(r"Affirm|Proposed|43\.2%|Overrode")
    day = sit("day", "/review/team")
    day.get_by_label("For", exact=False).first.select_option("group")
    day.get_by_label("Its name").fill("g")
    day.get_by_label("Blind review").select_option("Yes")
    day.get_by_label("Second opinions").fill("100")
    day.get_by_label("Words to choose").fill("run\nstop")
    day.get_by_role("button", name="Save rule").click()
    expect(day.locator("tbody")).to_contain_text("run, stop")
    assert "No pair waits" not in day.content()
    day.get_by_label("For", exact=False).first.select_option("group")
    day.get_by_label("Its name").fill("G")
    day.get_by_label("Blind review").select_option("Yes")
    day.get_by_role("button", name="Save rule").click()
    expect(day.get_by_text("No pair waits in the group 'G'")).to_be_in_viewport()
    day.goto("/review?group=g")
    night = sit("night")
    expect(night.get_by_text("Nothing is free for you")).to_be_visible()

    with night.expect_navigation():
        press(day, "Control+1", "Enter")
    expect(day.get_by_role("status")).to_contain_text("the engine said “stop”")
    assert giveaways.findall(night.content()) == []
    press(night, "Control+1", "Enter")

    night.goto("/review/team")
    expect(night.locator("#agreement")).to_contain_text("Two people agreed on 1 of 1 item")
    ledger.add(a_pair(id="open", confidence=0.4321))
    night.goto("/review?item=pair:open")
    assert set(giveaways.findall(night.content())) == {"Affirm", "Proposed", "43.2%", "Overrode"}


def test_a_draft_and_an_answer_are_never_stored_under_anothers_name(sit, ledger):
    def sign_in(tab, name):
        tab.goto("/sign-in?next=/review")
        tab.get_by_label("Your name").fill(name)
        press(tab, "Enter")

    ledger.add(a_pair(), a_pair(id="p2"))
    page = sit("day")
    page.keyboard.type("my own thought")
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert ledger.reviews.item("pair", "p1").leased_to is None
    sign_in(page, "night")
    assert (on_show(page), page.locator("#typed-note").input_value()) == ("p1", "")
    press(page, "Control+1", "Enter")
    assert "own thought" not in page.content()

    page.keyboard.type("by night")
    sign_in(page.context.new_page(), "day")
    ledger.add(a_pair(id="p3"))
    expect(page.get_by_role("alert")).to_contain_text("signed in under another name")
    press(page, "Escape", "Control+1", "Enter")
    expect(page.locator("main")).to_contain_text("opened as 'night', and this browser is now in use as 'day'")
    with page.expect_navigation():
        page.get_by_role("link", name="Go back").click()

    expect(page.locator(".stray")).to_have_text(re.compile("Not saved, on p1: my own thought"))
    assert page.locator("#typed-note").input_value() == ""
    assert (said(ledger), ledger.reviews.recent()[0].event.recorded_by) == (
        [("p1", "affirm", "stop", None)],
        "night",
    )


def test_keys_ahead_of_a_slow_save_and_a_second_tap_answer_nothing(sit, ledger):
    ledger.add(*(a_recommendation(id=f"r{n}") for n in range(4)))
    page, held = sit("day", viewport={"width": 390, "height": 700}, has_touch=True), []
    page.route(re.compile("revision="), lambda route: held.append(route), times=1)

    with page.expect_navigation():
        for key in ("Control+1", "Control+2", "Enter", "Control+1", "Enter", *"ad2"):
            page.keyboard.press(key)
        eventually(lambda: page.keyboard.press("Shift") or held)[0].continue_()
    page.keyboard.press("Enter")
    expect(page.locator(".stray, .picked, #item details[open]")).to_have_count(0)

    # However slow this machine is, the second tap comes as the next item appears.
    page.add_init_script(
        "addEventListener('DOMContentLoaded', () => document.getAnimations().forEach((each) => each.pause()))"
    )
    adopt = page.get_by_role("button", name="Adopt")
    with page.expect_navigation():
        adopt.tap()
    box = adopt.bounding_box()
    page.touchscreen.tap(box["x"] + 20, box["y"] + 10)
    press(page, "ArrowRight")

    assert said(ledger) == [("r0", "dismiss", None, None), ("r1", "adopt", None, None)]


def test_the_log_finds_what_it_shows_and_figures_and_refusals_are_plain(sit, ledger):
    ledger.add(a_pair(metadata={"amount": 4817.5}), a_recommendation())
    ledger.reviews.configure(second_opinions=1)
    ledger.reviews.configure(group="few", second_opinions=0.004)
    ledger.acting_as("ops").reviews.submit("recommendation", "r1", "adopt", revision=1)
    page = sit("Ann")
    press(page, "Control+1", "Enter")
    expect(sit("ann").get_by_text("Nothing is free for you")).to_be_visible()
    ledger.acting_as("bo").reviews.submit("pair", "p1", "affirm", revision=2)
    page.reload()

    press(page, "Control+z", "Enter")
    expect(page.get_by_role("alert")).to_have_text(
        "Nothing was saved. That call helped to settle its pair; first undo the later call that settled it."
    )
    for search, rows in (("Adopted", 1), ("4817.5", 2), ("affirmed bo", 1)):
        page.goto(url("/reviews", search=search))
        expect(page.locator("tbody tr")).to_have_count(rows)
    page.goto("/review/team")
    expect(page.locator("tbody")).to_contain_text("0.4%")


def test_a_page_with_the_engines_calls_is_hidden_until_a_blind_reviewer_asks(sit, ledger):
    add_hold(ledger)
    ledger.reviews.configure(blind=True)
    page = sit("day", "/gate")
    assert "order_part" not in page.content()

    page.get_by_role("button", name="Show it anyway").click()

    expect(page.locator("main")).to_contain_text("order_part")
    page.goto("/review")
    expect(page.get_by_text("your answer is not recorded as blind")).to_be_visible()


def test_decisions_that_follow_the_empty_pages_hint_are_named_found_and_retracted(sit, ledger, tmp_path):
    page = sit("day", "/decisions")
    hints = page.locator(".facts dd", has=page.locator("code")).all()
    headers = [each.locator("code").first.inner_text() for each in hints]
    status, _, at = hints[1].locator("code").all_inner_texts()[1:]
    state, _, exposed, _ = hints[2].locator("code").all_inner_texts()[1:]
    rows = [
        "r1,pump,heat,m,Replace the seal\nr2,fan,heat,m,Seal the duct",
        f"d1,r1,{status},{at}",
        f"pump,heat,{at},{state},{exposed}",
    ]
    (folder := tmp_path / "log").mkdir()
    for name, header, row in zip(
        ("recommendations", "decisions", "observations"), headers, rows, strict=True
    ):
        (folder / f"{name}.csv").write_text(f"{header}\n{row}\n")
    ledger.import_files([folder])
    ledger.add(a_decision(id="d2", recommendation_id="r2", decided_by="Night Shift"))
    ledger.regrade()

    for search, found in (('"the seal"', "d1"), ("“seal the”", "d2"), ("night", "d2")):
        page.goto(url("/decisions", search=search))
        expect(page.locator("tbody tr")).to_have_text([re.compile(found)])
    page.goto("/decision?id=d1")
    ledger.retract("decision", "d1", reason="wrong")
    expect(page.locator("h1")).to_have_text("d1 Retracted")
    page.goto("/divergence?min_divergent_rate=7")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^“[^_]+” must be from 0 to 1"))


HAS_RENEWED = "performance.getEntriesByType('resource').some((each) => each.name.endsWith('/leases'))"


def test_four_browsers_clear_the_queue_together(sit, ledger):
    count = 100 if LONG else 12
    ledger.add(*(a_pair(id=f"p{n:02}", group="twice" if n % 20 == 0 else None) for n in range(count)))
    ledger.reviews.configure(group="twice", second_opinions=1)
    pages = [sit(name) for name in "abcd"]

    for turn in range(count):
        if turn == count // 8:
            closed = pages.pop()
            abandoned = on_show(closed)
            # A renewal that arrived after the release would keep the item until its lease lapsed.
            eventually(lambda page=closed: page.evaluate(HAS_RENEWED))
            closed.close(run_before_unload=True)
            eventually(lambda id_=abandoned: ledger.reviews.item("pair", id_).leased_to != "d")
        if not ledger.reviews.counts().pairs:
            break
        busy = [page for page in pages if page.locator("#item").count()]
        shown = [on_show(page) for page in busy]
        assert len(set(shown)) == len(shown)
        for page in busy:
            page.keyboard.press("Control+1")
            page.keyboard.press("Enter")
        for page, was in zip(busy, shown, strict=True):
            expect(page.locator("[data-saved]")).to_have_attribute("data-saved", f"pair%3A{was}")
            page.wait_for_load_state()
        for page in set(pages) - set(busy):
            page.goto("/review")

    assert Counter(each[0] for each in said(ledger)) == {f"p{n:02}": 1 + (n % 20 == 0) for n in range(count)}
