import html
from pathlib import Path

import pytest

from tests.support.cases import a_case, an_arm
from tests.support.console import words_of
from tests.support.serving import client_for

TERMS = {"name": "<b>/t", "check_key": "c", "withhold": 0.5, "follow_up_days": 7}


def helpful_advice():
    return [*an_arm("adopted", ["....", "x..."] * 5), *an_arm("dismissed", ["xxx.", "xx.."] * 5)]


def test_the_overview_and_the_report_lead_with_the_answer_even_before_any_grade(sqlite_ledger):
    sqlite_ledger.add(*helpful_advice(), *a_case("odd", check_key="<script>"))
    with client_for(sqlite_ledger) as console:
        assert "Keep “c”. Find out about “<script>”." in words_of(console.get("/"))
        sqlite_ledger.regrade()
        overview = console.get("/").text
    sqlite_ledger.report("out.html", cost_per_unit=100)
    report = Path("out.html").read_text(encoding="utf-8")

    for page in (overview, report):
        parts = [
            "by about 50 points",
            "About 20 fewer",
            "A comparison of 10",
            "<polyline",
            "Only a description",
            "Verdicts on",
        ]
        assert sorted(parts, key=page.index) == parts
        assert "<script>" not in page
    assert "count 100 for each bad reading, and nothing for each adoption" in report
    assert report.index("net saving") < report.index("Appendix") < report.index("adopted-0")


def test_many_kinds_of_advice_each_get_a_line_on_the_overview(sqlite_ledger):
    sqlite_ledger.add(*(each for check in "abcdef" for each in a_case(check, check_key=f"check-{check}")))
    sqlite_ledger.trials.start(**TERMS | {"name": "last", "check_key": "check-f"})

    with client_for(sqlite_ledger) as console:
        shown = words_of(console.get("/"))

    assert "Find out about 6 kinds of advice." in shown
    assert shown.count("Only a description") == 6
    assert "Note The trial 'last'" in shown


def test_costs_saved_in_the_console_turn_a_keep_into_a_stop(sqlite_ledger):
    sqlite_ledger.add(*helpful_advice())
    typed = {"title": "<i>Oil it", "currency": "EUR", "cost_per_unit": "", "cost_per_adoption": "900"}

    with client_for(sqlite_ledger) as console:
        refused = words_of(console.post("/settings?check=c", data=typed), 422)
        assert sqlite_ledger.settings.show().version == 0
        console.post("/settings?check=c", data=typed | {"cost_per_unit": "100"})
        overview = words_of(console.get("/"))
        form = console.get("/settings?check=c").text

    assert "“Cost of one adoption” needs “Cost of one unit” too" in refused
    assert "Stop “<i>Oil it”. Stop <i>Oil it 7,000 EUR net loss" in overview
    assert 'value="900"' in form


def test_the_overview_and_the_report_answer_by_group_and_keep_currencies_apart(sqlite_ledger):
    others = [
        *an_arm("adopted", ["....", "x..."] * 5, check_key="d"),
        *an_arm("dismissed", ["xxx.", "xx.."] * 5, check_key="d"),
    ]
    sqlite_ledger.add(*helpful_advice(), *others, *a_case("far", metadata={"site": "north"}))
    for check_key, currency in (("c", "USD"), ("d", "EUR")):
        sqlite_ledger.settings.set({"cost_per_unit": 1, "currency": currency}, check_key=check_key)
    sqlite_ledger.report("out.html", by="site")

    with client_for(sqlite_ledger) as console:
        assert "did you mean 'site'" in words_of(console.get("/?by=Site"), 422)
        for page in (console.get("/?by=site").text, Path("out.html").read_text(encoding="utf-8")):
            assert "<bdi>north</bdi>" in page
            assert "more than one currency, EUR and USD" in page


def test_a_report_lists_no_wall_of_refusals(sqlite_ledger):
    sqlite_ledger.add(*an_arm("adopted", ["x"] * 5))
    sqlite_ledger.regrade()
    assert sqlite_ledger.report("none.html").listed == 0
    sqlite_ledger.add(*a_case("judged"))
    sqlite_ledger.regrade()

    assert sqlite_ledger.report("one.html").listed == 1
    none = Path("none.html").read_text(encoding="utf-8")
    assert "all 5 grades are refused. The commonest cause is too few readings after" in none
    assert "Appendix" not in none


@pytest.mark.parametrize(
    ("typed", "field", "problem"),
    [
        ({"cost_per_adoption": "5"}, "cost_per_unit", "“Cost of one adoption” needs “Cost of one unit”"),
        ({"since": "2026-01-01", "until": "2026-01-01"}, "until", "“And before”"),
        ({"key": "Site"}, "key", "did you mean 'site'"),
    ],
)
def test_a_mistake_in_the_effects_form_is_shown_beside_its_field(sqlite_ledger, typed, field, problem):
    sqlite_ledger.add(*a_case("far", metadata={"site": "north"}))

    with client_for(sqlite_ledger) as console:
        page = console.get("/effects", params=typed).text

    assert problem in html.unescape(page.partition(f'name="{field}"')[2].partition("</label>")[0])


def test_the_effects_page_takes_the_commands_options_and_ignores_empty_boxes(sqlite_ledger):
    sqlite_ledger.add(*helpful_advice(), *a_case("far", check_key="other", metadata={"site": "north"}))
    empty = dict.fromkeys(("key", "since", "measure", "higher_is_better", "cost_per_unit"), "")

    with client_for(sqlite_ledger) as console:

        def shown(**typed):
            return words_of(console.get("/effects", params=empty | typed))

        assert "net saving" in shown(cost_per_unit="5")
        assert "raised the share of good readings" in shown(higher_is_better="true")
        assert "(no site) Helps" in shown(key="site")
        assert "No decision in those dates" in shown(since="2100-01-01")


def test_a_trial_can_be_started_and_stopped_in_the_console(sqlite_ledger):
    with client_for(sqlite_ledger) as console:
        console.post("/effects/start-trial", data=TERMS)
        assert "<b>/t Not known yet No estimate. No follow-up has ended" in words_of(console.get("/effects"))
        assert "Fill this in" in words_of(
            console.post("/effects/start-trial", data=TERMS | {"name": ""}), 422
        )
        console.post("/effects/stop-trial", params={"name": TERMS["name"]})

    assert sqlite_ledger.trials.list()[0].stopped_at is not None


def test_the_api_runs_a_trial(ledger, api):
    asked = {"trial": TERMS["name"], "subject_id": "s"}
    assert api.post("/trials", json=TERMS | {"withhold": 1}).status_code == 422
    started = api.post("/trials", json=TERMS).json()

    assert api.post("/trials/assignments", json=asked | {"withheld": True}).json()["withheld"]
    assert api.post("/trials/assignments", json=asked | {"withheld": False}).status_code == 409
    assert api.get("/trials").json() == {"items": [started]}
    assert (
        api.get("/trials/<b>/t?measure=value").json()
        == ledger.trials.result("<b>/t", measure="value").to_dict()
    )
    assert api.get("/answers?checks=c").json()["items"] == [each.to_dict() for each in ledger.answers()]
    assert api.post("/trials/stops", json={"trial": TERMS["name"]}).json()["stopped_at"]
