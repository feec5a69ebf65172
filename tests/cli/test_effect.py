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


def test_preventive_work_is_refused_for_its_true_cause_and_sent_to_the_pooled_answer(ledger, cli):
    ledger.add(*a_case("a", "." * 18), *a_case("b", "." * 18), *a_case("c", "x"))
    ledger.regrade()

    listed = cli("grades").stdout

    assert listed.count("no earlier failure") == 3
    assert listed.count("baseline too thin") == 1
    assert "Most grades are refused (3 of 3)" in listed
    assert "advice-ledger answers" in listed
    assert "thin" not in cli("grade", "a").stdout.replace("nothing", "")


def test_a_trial_from_start_to_stop(cli):
    start = ["trial", "start", "t", "--check", "c", "--follow-up-days", 7, "--withhold"]
    assert "above 0 and below 1" in cli(*start, 10, exit_code=1).stderr
    assert "from 10% of subjects" in cli(*start, 0.1).stdout
    rows = "subject_id,withheld,assigned_at\nb,no,2025-01-01 09:00\n"

    assert "Recorded 1 assignment" in cli("trial", "import", "t", "-", "--timezone", "UTC", input=rows).stdout
    assert "Withhold the advice" in cli("trial", "assign", "t", "a", "--withheld").stdout
    assert "10 more subjects advised" in cli("trial", "result", "t").stdout
    assert "c: not known yet" in cli("answers").stdout
    assert [cli.json("trial", "stop", "t")] == cli.json("trial", "list")
    assert "the trial has stopped" in cli("trial", "assign", "t", "a").stdout
