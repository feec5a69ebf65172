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
