from pathlib import Path

import pytest

from advice_ledger import JudgmentPair
from tests.support.builders import a_holding_log, a_recommendation


@pytest.fixture
def url(sqlite_url):
    """The use cases behind these commands are tested on both databases."""
    return sqlite_url


def test_a_reviewer_works_through_the_queue(cli, ledger):
    ledger.add(a_recommendation(text="[red]\x1b[2J"), JudgmentPair(id="p1", engine_judgment="keep"))

    assert "[red]\\x1b[2J" in cli("review", "queue").stdout
    assert "pair:p1" in cli("review", "queue", "--limit", 1).stdout
    assert "is settled" in cli("--actor", "ops", "review", "submit", "pair", "p1", "override", "drop").stdout
    assert (
        "has changed" in cli("review", "submit", "pair", "p1", "affirm", "--revision", 1, exit_code=1).stderr
    )
    assert cli.json("review", "recent")[0]["event"]["recorded_by"] == "ops"
    assert cli.json("review", "undo", "pair", "p1")["state"] == "waiting"
    assert "override (undone)" in cli("review", "show", "pair", "p1").stdout
    assert "no review to undo" in cli("review", "undo", "pair", "p1", exit_code=1).stderr


def test_a_team_reviews_blind_with_second_opinions(cli, ledger):
    case = {"question": "Refund?\nIt broke.", "order": {"total": 12}}
    ledger.add(JudgmentPair(id="p1", engine_judgment="keep", group="g", metadata=case))
    cli(
        *[
            "review",
            "configure",
            "--group",
            "g",
            "--word",
            "keep",
            "--word",
            "drop",
            "--blind",
            "--second-opinions",
            "1",
        ]
    )

    shown = cli("--actor", "day", "review", "next", "--group", "g").stdout
    assert shown.startswith("question: Refund?\n  | It broke.\norder:\n  total: 12\n")
    assert "(hidden)" in shown
    assert cli.json("--actor", "night", "review", "next") is None
    assert "Given back" in cli("--actor", "day", "review", "release", "pair", "p1").stdout
    judge = ("review", "submit", "pair", "p1", "judge")
    assert "new word" in cli("--actor", "day", *judge, "wait", exit_code=1).stderr
    assert "another person" in cli("--actor", "day", *judge, "wait", "--new-word").stdout
    assert "0 reviewed, and 1 waiting" in cli("review", "progress").stdout
    cli("--actor", "night", *judge, "keep")
    assert "Two people agreed on 0 of 1 item" in cli("review", "agreement").stdout
    assert "keep, drop" in cli("review", "rules").stdout
    assert len(cli.json("review", "recent", "--search", "night")) == 1


def test_import_restores_what_export_wrote(cli, plain_cli, ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    assert cli.json("export", "backup")["records"] == 8
    assert plain_cli.json("import", "backup") == {"added": 8, "duplicates": 0}
    assert plain_cli.json("import", "backup") == {"added": 0, "duplicates": 8}
    assert plain_cli.json("history", "d1") == cli.json("history", "d1")


def test_grades_writes_a_filtered_report(cli, ledger):
    ledger.add(*a_holding_log())
    ledger.regrade()

    assert cli("grades", "--output", "all.csv").stdout == "Wrote 1 grade to all.csv.\n"
    assert cli.json("grades", "--verdict", "refused", "--output", "none.xlsx")["grades"] == 0
    assert "holding" in Path("all.csv").read_text()
    cli("grades", "--counts", "--output", "counts.csv", exit_code=2)
