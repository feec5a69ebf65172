"""The Gate page, a ruling's page, and the gate's part of the report."""

import re
import shlex
from types import SimpleNamespace

from playwright.sync_api import expect

from advice_ledger import JudgmentPair
from advice_ledger.gate import Evidence
from tests.support.console import words_of
from tests.support.serving import serving


def import_labels(ledger, source, numbers, confidence=0.9999):
    words = ("allow", "block")
    ledger.add(
        *(
            JudgmentPair(
                id=f"{source}-{n}",
                source=source,
                engine_judgment=words[n % 2],
                human_judgment=words[n % 2],
                confidence=confidence,
            )
            for n in numbers
        )
    )


def certify(ledger, source, **limits):
    import_labels(ledger, source, range(300))
    assert ledger.gate.certify("posts", source=source, **limits).certified
    ledger.gate.set_settings("posts", {"audit_rate": 1})


def audit(ledger, source, *truths):
    for truth in truths:
        ruling = ledger.gate.propose("posts", "post", "allow", 1.0, source=source)
        ledger.gate.review(ruling.id, human_judgment=truth)


def test_each_source_has_its_own_state_and_each_limit_its_own_watch(visit, ledger):
    certify(ledger, "steady", max_risk={"allow": 0.1, "block": 0.2})
    certify(ledger, "shaky", max_risk=0.05)
    audit(ledger, "steady", "allow", "block", "block")
    with serving(ledger) as site:
        page = visit(site, "/gate", viewport={"width": 390, "height": 700})
        steady, shaky = (page.locator("[data-certificate]", has_text=each) for each in ("steady", "shaky"))
        allow, block = (steady.locator("[data-limit]").nth(each) for each in (0, 1))
        (near, _) = next(
            each.limits for each in ledger.gate.policy("posts").certificates if each.source == "steady"
        )
        expect(allow).to_contain_text(f"2 of 3 such acts wrong. It is {near.nearness:.0%} of the way")
        expect(block).to_contain_text("No audit has tested it yet")
        depths = [
            float(each) for each in re.findall(r",(\S+)", allow.locator("polyline").get_attribute("points"))
        ]
        assert 0 < depths[-1] < depths[-2] < depths[-3], "each error takes the line nearer to the top"

        audit(ledger, "shaky", *["block"] * 4)

        expect(shaky.locator(".badge").first).to_have_text("Broken")
        expect(steady.locator(".badge").first).to_have_text("Stands")
        expect(page.locator("#policies header .badge")).to_have_text("Partly certified")
        expect(page.locator("main")).not_to_contain_text("Every action is being held")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_progress_counts_what_the_printed_command_then_certifies(visit, ledger, plain_cli, url):
    import_labels(ledger, "v 1", range(20))
    assert not ledger.gate.certify("posts", 0.1, source="v 1", max_missed={"block": 0.2}).certified
    with serving(ledger) as site:
        page = visit(site, "/gate")
        expect(page.locator("#policies")).to_contain_text("Labels to go")
        expect(page.get_by_role("link", name="Open the queue")).to_have_count(0)

        import_labels(ledger, "v 1", range(20, 520))

        expect(page.locator("#policies")).to_contain_text(re.compile(r"Labelled\s*520"))
        expect(page.locator("#policies")).not_to_contain_text("Labels to go")
        plain_cli("--db", url, *shlex.split(page.locator("#policies pre").inner_text())[3:])
    (earned,) = ledger.gate.policy("posts").certificates
    assert (earned.certificate.cases, len(earned.limits)) == (520, 2)


def test_a_ruling_takes_the_label_that_its_policy_uses_and_can_take_it_back(visit, ledger):
    certify(ledger, "v1", max_risk=0.1)
    held = ledger.gate.propose("posts", "post", "allow", 0.99989, source="v1")
    with serving(ledger) as site:
        page = visit(site, "/gate")
        main = page.locator("main")
        expect(main).to_contain_text("At a confidence of 0.9999 or more")
        expect(main).to_contain_text("0.99989 confidence")
        page.get_by_role("link", name="post", exact=True).click()
        expect(main).to_contain_text("with a confidence of 0.99989")

        page.get_by_role("button", name="block").click()
        expect(main).to_contain_text(re.compile(r"A person chose\s*block"))
        assert ledger.gate.ruling(held.id).later_outcome is None

        page.get_by_role("button", name="Undo").click()
        expect(main).to_contain_text(re.compile(r"A person chose\s*not judged"))


def test_every_action_of_a_policy_is_offered_as_an_outcome_and_an_undo_is_not_repeated(ledger, console):
    ledger.gate.save_policy("claims", "test(odd) ; act(refer) | test(plain) ; act(approve)")
    thin = Evidence(n=30, density=0.5, density_cutoff=0.08, degree=14, agreement=0.8, support=0.1)
    held = ledger.gate.decide("claims", "claim", "odd", thin)
    address = f"/ruling?id={held.id}"
    assert 'name="picked" value="approve"' in console.get(address).text

    saved = console.post(address, data={"outcome": "approve"}, follow_redirects=True)
    assert "Turned out right approve" in words_of(saved)

    undo = re.search(r'action="(/ruling/undo[^"]*)"', saved.text)[1].replace("&amp;", "&")
    assert "Turned out right not known" in words_of(console.post(undo, follow_redirects=True))
    assert "has changed since you read it" in words_of(console.post(undo), 409)


def test_the_report_gives_an_auditor_every_certificate_with_what_acted_and_what_broke_it(ledger, tmp_path):
    certify(ledger, "<i>v1", max_risk=0.05)
    audit(ledger, "<i>v1", "allow", *["block"] * 3)
    audit(ledger, "<i>v1", *["allow"] * 40)
    assert ledger.gate.learn("posts", 0.3, source="<i>v1").certified
    audit(ledger, "<i>v1", "allow")

    ledger.report(tmp_path / "gate.html")

    page = (tmp_path / "gate.html").read_text(encoding="utf-8")
    words = words_of(SimpleNamespace(status_code=200, text=page.partition("</style>")[2]))
    newer, older = re.split(r"Certificate of <i>v1", words)[1:]
    assert "<i>v1" not in page
    assert "May the engine act alone?" in words
    assert "No grades yet" not in words
    assert "Of 45 rulings, the engine acted alone on 5, and 40 were held" in words
    assert re.search(r"Stands Earned .* 40 labelled cases .* Acted alone 1 time,", newer)
    assert re.search(r"Broken Earned .* Broke .* 300 labelled cases .* Acted alone 4 times,", older)
    assert "Audits found 3 of 4 such acts wrong" in older
