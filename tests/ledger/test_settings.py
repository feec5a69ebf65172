import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from advice_ledger import GradePolicy, GradeSettings, InvalidValueError, Ledger
from advice_ledger.ledger.regrader import Regrader
from tests.support.builders import a_holding_log, an_observation
from tests.support.cases import an_arm
from tests.support.serving import client_for

STRICT = {"propose_threshold": 1}  # under which the holding log does not hold


def verdicts(ledger):
    return [each.grade.verdict for each in ledger.history("d1")]


def regrader(ledger):
    return Regrader(ledger, longest_pause=timedelta(seconds=30))


def test_stored_settings_reach_a_ledger_that_is_already_open_unless_it_has_its_own(ledger, url):
    ledger.add(*a_holding_log())
    assert ledger.grade("d1").grade.verdict == "holding"

    with Ledger.open(url) as elsewhere, Ledger.open(url, settings={}) as stubborn:
        elsewhere.settings.set(STRICT)

        assert ledger.grades()[0].stale
        assert ledger.decision_detail("d1").stale
        assert ledger.grade("d1", save=False).grade.verdict == "not-holding"
        assert ledger.grade("d1", {}, save=False).grade.verdict == "holding"
        assert (stubborn.regrade().graded, ledger.regrade().verdicts_changed) == (0, 1)


def test_a_check_overrides_only_what_it_names_and_every_version_keeps_its_author(ledger):
    settings = ledger.acting_as("ana").settings
    settings.set({"result_days": 90, "baseline_days": 10})
    settings.set({"bad_above": 4.5}, check_key="c")
    settings.set({"bad_above": 4.5}, check_key="c")
    now = ledger.settings.set({"result_days": 30, "baseline_days": None})

    assert now == ledger.settings.show()
    assert now.default == GradeSettings(result_days=30)
    assert now.by_check == {"c": GradeSettings(result_days=30, bad_above=4.5)}
    assert [(each.version, each.recorded_by) for each in settings.history()] == [
        (1, "ana"),
        (2, "ana"),
        (3, None),
    ]
    assert settings.set(check_key="c", reset=True).by_check == {}


def test_a_whole_policy_comes_back_as_it_was_given(ledger):
    by_check = {"free": {}, "own": {"propose_threshold": 1, "refute_threshold": 3}}
    policy = GradePolicy({"result_days": 9, "propose_threshold": 3}, by_check=by_check)
    ledger.settings.set({"bad_below": 1}, check_key="old")

    stored = ledger.settings.set(policy)

    assert (stored.default, stored.by_check) == (policy.default, policy.by_check)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"result_dayz": None}, "did you mean 'result_days'"),
        ({"result_days": 0}, "at least 1"),
        ({"bad_below": 9}, "for the check 'c', bad_below"),
    ],
)
def test_a_bad_change_names_its_cause_and_stores_nothing(ledger, change, cause):
    ledger.settings.set({"bad_above": 4.5}, check_key="c")

    with pytest.raises(InvalidValueError, match=cause):
        ledger.settings.set(change)

    assert ledger.settings.show().version == 1


def test_an_export_carries_the_settings(ledger, new_ledger):
    with new_ledger() as original:
        original.settings.set(STRICT)
        original.export("export")
        ledger.restore("export")

        assert ledger.settings.history() == original.settings.history()


def test_flags_lie_over_the_stored_settings_and_a_file_in_their_place_is_announced(cli, ledger):
    ledger.add(*a_holding_log())
    cli("settings", "set", "--result-days", 90, "--baseline-days", 50)
    cli("settings", "set", "--check", "c", "--propose-threshold", 1)
    cli("settings", "set", "--unset", "baseline-days")

    used = cli.json("grade", "d1", "--bad-above", 3)["grade"]["thresholds"]
    assert used == GradeSettings(result_days=90, propose_threshold=1, bad_above=3).to_dict()
    assert "for 'c': propose_threshold 1" in " ".join(cli("settings", "show", "--history").stdout.split())

    Path("advice-ledger.toml").write_text("[grade]\nresult_days = 7\n")
    assert "stands in for the ledger's stored settings" in cli("regrade").stderr
    cli("settings", "set", "--from", "advice-ledger.toml")
    assert (cli("regrade").stderr, cli.json("settings", "show")["common"]) == ("", {"result_days": 7})


def test_the_api_reads_and_sets_them(ledger):
    client = client_for(ledger)

    client.post("/api/v1/settings", json={"settings": STRICT, "check_key": "c"}).raise_for_status()

    assert client.get("/api/v1/settings").json()["by_check"]["c"]["refute_threshold"] == 1
    assert len(client.get("/api/v1/settings/history").json()["items"]) == 1


def test_two_servers_with_other_flags_leave_each_others_grades_alone_and_say_so_once(ledger, url, caplog):
    ledger.add(*a_holding_log())
    with Ledger.open(url, settings=STRICT) as other:
        first, second = regrader(ledger), regrader(other)
        for _ in range(3):
            first.run_once()
            second.run_once()
        assert (verdicts(ledger), len(caplog.messages)) == (["holding"], 1)

        ledger.add(an_observation(observed_at="2026-01-05"))
        assert (first.run_once(), second.run_once()) == (1, 0)

        first.leave()
        second.run_once()
        assert verdicts(ledger) == ["holding", "holding", "not-holding"]


def test_a_server_does_not_undo_a_nightly_regrade_but_follows_the_stored_settings(ledger, caplog):
    ledger.add(*a_holding_log())
    server = regrader(ledger)
    server.run_once()

    ledger.regrade(STRICT)
    assert [server.run_once() for _ in range(3)] == [0, 0, 0]
    assert ["under other settings" in each for each in caplog.messages] == [True]

    ledger.settings.set({"result_days": 90})
    server.run_once()
    assert verdicts(ledger) == ["holding", "not-holding", "holding"]


def test_a_server_that_was_killed_stops_counting_as_live(ledger):
    ledger.add(*a_holding_log())
    regrader(ledger).run_once()
    later = replace(
        ledger._context, own_policy=GradePolicy(STRICT), now=lambda: datetime.now(UTC) + timedelta(minutes=2)
    )

    assert regrader(Ledger(later)).run_once() == 1


IN_DOLLARS = {"cost_per_unit": 100, "cost_per_adoption": 5, "currency": "USD", "title": "Oil it"}


def test_what_a_check_means_has_the_same_history_and_makes_no_grade_stale(ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    ledger.settings.set({"unit": "faults"})
    ledger.settings.set(IN_DOLLARS | {"adjust_for": ["age"], "measure": "events"}, check_key="c")

    assert (ledger.grade_counts().stale, ledger.regrade().graded) == (0, 0)
    assert [each.version for each in ledger.settings.history()] == [1, 2]
    assert ledger.settings.set(GradePolicy(STRICT)).overrides["c"]["adjust_for"] == ["age"]
    assert ledger.grade_counts().stale == 1


def test_stored_costs_are_used_everywhere_until_a_flag_overrides_one(ledger, cli):
    ledger.add(*an_arm("adopted", ["....", "x..."] * 5), *an_arm("dismissed", ["xxx.", "xx.."] * 5))
    cli(
        "settings",
        "set",
        "--check",
        "c",
        *(f"--{key.replace('_', '-')}={each}" for key, each in IN_DOLLARS.items()),
    )
    ledger.report("out.html")

    assert (ledger.answers()[0].net, ledger.effect()[0].savings.net) == pytest.approx((1950, 1950))
    assert "1,950 USD net saving" in " ".join(
        re.sub("<.*?>", " ", Path("out.html").read_text("utf-8")).split()
    )
    assert cli.json("answers", "--cost-per-adoption", 0)[0]["net"] == pytest.approx(2000)
    assert "two currencies" in cli("answers", "--currency", "EUR", "--cost-per-unit", 1, exit_code=1).stderr
    elsewhere = cli("settings", "set", "--check", "d", "--cost-per-unit", 1, "--currency", "EUR")
    assert "more than one currency, 'EUR' and 'USD'" in elsewhere.stderr
