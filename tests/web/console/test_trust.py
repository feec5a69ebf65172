import html
import re

from playwright.sync_api import expect

from advice_ledger.web.console import memo
from tests.support.console import a_pair, add_hold, words_of
from tests.support.serving import client_for, serving


def add_calls(ledger, count, source, *, wrong=0, start=0, **fields):
    ledger.add(
        *(
            a_pair(
                id=f"{source}-{n}",
                source=source,
                confidence=0.95,
                judged_at=f"2026-0{1 + n % 3}-10T00:00:00Z",
                metadata={"case_id": n},
                **{"human_judgment": "run" if n - start < wrong else "stop"} | fields,
            )
            for n in range(start, start + count)
        )
    )


def link(response, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>(?:<bdi>)?{text}<', response.text)[1])


def test_the_accuracy_page_goes_from_no_labels_to_an_estimate(sqlite_ledger):
    add_calls(sqlite_ledger, 300, "v1", human_judgment=None)
    add_calls(sqlite_ledger, 5, "v2", human_judgment=None)
    with client_for(sqlite_ledger) as console:
        assert "none of the 300 calls has a person's judgment" in words_of(console.get("/accuracy?source=v1"))

        console.post("/accuracy/sample", data={"size": 10, "source": "v1"})
        for item in sqlite_ledger.reviews.queue(limit=10).items:
            sqlite_ledger.reviews.submit("pair", item.id, "affirm", revision=item.revision)

        assert "Accuracy 100.0% 72.2% to 100.0% Calls 300" in words_of(console.get("/accuracy?source=v1"))


def test_filters_and_settings_stay_in_the_address_and_are_named_on_the_page(sqlite_ledger):
    add_calls(sqlite_ledger, 60, "<i>v1", later_outcome="stop")
    add_calls(sqlite_ledger, 30, "v2", wrong=15)
    with client_for(sqlite_ledger) as console:
        pooled = console.get("/calibration?bin_count=5&group=")
        assert "A threshold belongs to one source: 1 of these 2 has" in words_of(pooled)

        one = console.get(link(pooled, "&lt;i&gt;v1"))
        by_outcome = console.get(link(one, "Against outcomes"))
        assert "<i>v1" not in by_outcome.text
        assert "Source <i>v1 \N{MULTIPLICATION SIGN} Bins 5" in words_of(by_outcome)
        assert "Used 60 of 60 pairs" in words_of(by_outcome)
        assert "From a confidence of 0.8 up" in words_of(by_outcome)

        for path in ("/accuracy", "/calibration", "/divergence"):
            page = console.get(f"{path}?source=v2&every=month&since=2026-02-01")
            assert re.findall(r"<title>(2026-\d+): 50.0%, from 10 labels", page.text) == [
                "2026-02",
                "2026-03",
            ]
            assert 'href="/gate">gate</a>' in page.text
            assert "No pair matches" in words_of(console.get(f"{path}?group=g9"))
            assert 'value="soon"' in (refused := console.get(f"{path}?since=soon")).text
            assert "soon" in words_of(refused, 422)
        assert "“Bins” must be a number, not 'x'" in words_of(console.get("/calibration?bin_count=x"), 422)


def test_a_source_shows_its_own_warning_and_not_anothers(sqlite_ledger):
    add_calls(sqlite_ledger, 40, "even", wrong=10, later_outcome="stop")
    add_calls(sqlite_ledger, 20, "picked", wrong=20, later_outcome="run")
    add_calls(sqlite_ledger, 60, "picked", start=20)
    with client_for(sqlite_ledger) as console:
        even, picked = (
            words_of(console.get(f"/calibration?label=outcome&source={each}")) for each in ("even", "picked")
        )

    assert "Outcomes cover 30 of 30 agreements" in even
    assert ("selected sample" in even, "selected sample" in picked) == (False, True)


def test_rare_disagreement_is_named_as_the_reason_and_the_counts_are_a_click_away(sqlite_ledger):
    add_calls(sqlite_ledger, 200, "v1", wrong=6, later_outcome="stop", group="g")
    with client_for(sqlite_ledger) as console:
        page = console.get("/divergence")
        counts = words_of(console.get(link(page, "Show the counts anyway")))

    assert "They disagree on fewer than 5% of pairs" in words_of(page)
    assert "Too early" not in words_of(page)
    assert "Engine 6 Human 0" in counts
    assert re.search(r'"Kappa">\N{EN DASH}<', page.text), "the engine always says stop"


def test_an_import_of_judged_pairs_into_a_large_ledger_is_noticed(ledger, console, monkeypatch):
    monkeypatch.setattr(memo, "LARGE", 3)
    add_calls(ledger, 5, "v1")
    assert "out of date" not in words_of(console.get("/divergence"))

    add_calls(ledger, 5, "v2")

    assert "out of date" in words_of(console.get("/divergence"))
    assert "Compared 10" in words_of(console.get("/divergence?recount=yes"))


def test_two_sources_are_compared_from_the_accuracy_page(sqlite_ledger):
    add_calls(sqlite_ledger, 30, "v1")
    add_calls(sqlite_ledger, 30, "v2", human_judgment=None, engine_judgment="run")
    with client_for(sqlite_ledger) as console:
        words = words_of(console.get(link(console.get("/accuracy"), "Compare two sources")))

        assert "'v2' is right less often than 'v1'" in words
        assert "Got worse 30" in words
        assert "did you mean 'v1'" in words_of(console.get("/compare?first=v1x&second=v2"), 404)
        assert "Name two sources" in words_of(console.get("/compare"))


def test_on_a_phone_trust_and_the_gate_keep_their_filters_and_follow_the_ledger(visit, ledger):
    add_calls(ledger, 40, "v1", wrong=10, later_outcome="stop")
    add_calls(ledger, 20, "v2")
    with serving(ledger) as site:
        page = visit(site, "/calibration?source=v1", viewport={"width": 390, "height": 700})
        main = page.locator("main")
        page.get_by_role("link", name="Against outcomes").click()
        expect(main).to_contain_text("Outcomes cover 30 of 30 agreements")
        add_calls(ledger, 5, "v1", start=40, later_outcome="stop")
        expect(main).to_contain_text("Used 45 of 45 pairs")
        for figure in page.locator(".figures dd").all():
            assert figure.bounding_box()["height"] < 45, "it broke mid-number"

        hold = add_hold(ledger)
        page.goto("/gate")
        expect(page.locator(".side [aria-current]")).to_be_in_viewport()
        expect(main).to_contain_text("Labels to go")
        ledger.gate.set_settings("parts", {"hold_reason": "an incident"})
        expect(main).to_contain_text("Every action is being held: an incident")

        page.get_by_role("link", name="order-1").click()
        page.get_by_label("Another action").fill("order_prat")
        page.keyboard.press("Enter")
        expect(main).to_contain_text("“order_prat” is not one of the known words")
        assert ledger.gate.ruling(hold.id).later_outcome is None
        page.get_by_role("button", name="order_part").click()
        expect(main).to_contain_text(re.compile(r"Turned out right\s*order_part"))


def test_a_mistyped_source_keeps_its_form_through_a_write_and_the_sources_are_offered(visit, ledger):
    add_calls(ledger, 5, "model-a")
    with serving(ledger) as site:
        for number, (path, label) in enumerate(
            (("/compare?first=model-a&second=modl", "Second source"), ("/calibration?source=modl", "Source"))
        ):
            page = visit(site, path)
            expect(page.locator("main")).to_contain_text("No call has the source 'modl'; did you mean")
            expect(page.locator("#connection")).to_have_text("Live")
            with page.expect_response(lambda response: "modl" in response.url) as refresh:
                add_calls(ledger, 5, f"other-{number}")
            refresh.value.finished()

            expect(page.locator("#sources option[value=model-a]")).to_be_attached()
            page.get_by_label(label, exact=True).fill(f"other-{number}")
            page.keyboard.press("Enter")
            expect(page.locator(".figures")).to_be_visible()


def test_links_keep_the_dates_and_no_button_leads_to_an_empty_queue(visit, ledger):
    add_calls(ledger, 12, "v1", group="g")
    add_calls(ledger, 3, "v1", start=12, human_judgment=None)
    with serving(ledger) as site:
        page = visit(site, "/accuracy?since=2026-01-01&until=2027-01-01")
        expect(page.get_by_role("row").filter(has_text="(none)")).to_contain_text("0 of 3")
        page.locator("main").get_by_role("link", name="Calibration").click()
        expect(page).to_have_url(re.compile("calibration.since=2026-01-01&until=2027-01-01"))
        page.go_back()

        late = visit(site, "/accuracy", java_script_enabled=False)
        page.get_by_role("button", name="Draw 100").click()
        expect(page).to_have_url(re.compile("/review"))
        late.get_by_role("button", name="Draw 100").click()
        expect(late.locator("h1")).to_have_text("Accuracy")
        expect(late.get_by_role("button", name="Draw 100")).to_have_count(0)
        late.goto("/divergence")
        expect(late.locator("main")).to_contain_text("Not listed: 3 pairs")


def test_each_word_has_its_figures_and_the_pages_queue_what_would_settle_them(sqlite_ledger):
    add_calls(sqlite_ledger, 40, "v1", wrong=10)
    add_calls(sqlite_ledger, 30, "v1", start=40, human_judgment=None)
    add_calls(sqlite_ledger, 8, "v2", start=40, human_judgment=None, engine_judgment="run")
    with client_for(sqlite_ledger) as console:
        words = words_of(console.get("/accuracy?source=v1"))
        assert "stop 75.0% 59.8% to 85.8% 100.0%" in words
        assert "stop run 10 18" in words

        assert "Queue 8 disagreements" in words_of(console.get("/compare?first=v1&second=v2&by=group"))
        console.post("/compare?first=v1&second=v2", data={"size": 5})
        assert "Draw equally from each word" in words_of(console.get("/accuracy"))
        console.post("/accuracy/sample", data={"size": 4, "by": "engine_judgment"})

    assert [(each.by, each.size) for each in sqlite_ledger.reviews.samples()] == [
        ("engine_judgment", 4),
        ("disagreement", 5),
    ]
