import pytest

from advice_ledger import estimate_effect
from tests.support.cases import a_case, an_arm
from tests.support.shared import DATA, assert_contains, needs_shared


def test_json_is_the_pure_result_for_each_group_with_more_beside_it(ledger, cli):
    ledger.add(*an_arm("adopted", ["....", "x..."] * 5), *an_arm("dismissed", ["xxx.", "xx.."] * 5))
    arms = {"adopted": [-0.75, -0.5] * 5, "dismissed": [0, -0.25] * 5}
    pure = estimate_effect(
        [{"status": status, "change": change} for status in arms for change in arms[status]]
    )

    [printed] = cli.json("effect")

    assert_contains(printed, {"plain": pure.to_dict(), "group": "c", "by": "check_key", "finding": "helps"})
    assert printed["decision_dates"]["adopted"]["first"] == "2026-05-02T00:00:00Z"
    assert cli.json("effect", "--min-per-arm", 11)[0]["finding"] == "refused"
    assert cli.json("effect", "--min-result-observations", 5)[0]["left_out"] == {"result_below_minimum": 20}


def test_the_text_says_what_is_missing_who_was_left_out_and_what_is_assumed(ledger, cli):
    ledger.add(*a_case("a"), *a_case("b", status="dismissed", days_ago=90), *a_case("young", after="."))
    ledger.add(*a_case("c", check_key="[red]\x1b[2J"))

    text = cli("effect").stdout

    assert "9 more subjects that adopted the advice and 9 more subjects that dismissed" in text
    assert "Left out: 1 subject with too few readings after the decision." in text
    assert "Warning: The median adoption came 60 days after" in text
    assert "left no trace in the readings" in text
    assert "That is only a description" in text
    assert text.count(r"[red]\x1b[2J") == 2


def test_an_empty_ledger_has_no_effects_and_a_bad_option_is_an_error(cli):
    assert cli.json("effect") == []
    assert "no decisions" in cli("effect").stdout
    assert "alpha must be a finite number" in cli("effect", "--alpha", "nan", exit_code=1).stderr


@needs_shared
def test_castle_doctrine_gives_its_figure_straight_after_import(cli):
    cli("import", DATA / "castle-doctrine")

    [effect] = cli.json("effect")

    plain = effect["plain"]
    assert effect["finding"] == "inconclusive"
    assert [plain["effect"], *plain["interval"]] == pytest.approx([0.0781, -0.1232, 0.2793], abs=0.00005)
    assert [each["adopted"]["subjects"] for each in (effect, plain)] == [14, 18]
    assert effect["left_out"] == {"result_below_minimum": 3, "no_comparison_at_the_time": 4}
