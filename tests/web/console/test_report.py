import re
from pathlib import Path

import pytest

from advice_ledger import InvalidValueError
from tests.support.builders import a_decision, a_holding_log


def test_a_report_needs_nothing_but_itself(ledger, cli):
    ledger.add(*a_holding_log())
    ledger.regrade()

    assert cli.json("report", "out.html") == {"path": "out.html", "listed": 1, "graded": 1}

    page = Path("out.html").read_text(encoding="utf-8")
    assert "under 2 bad, no rise" in page
    assert "<style>" in page
    assert not re.search(r"<script|<link|href=|src=|url\(|@import", page)


def test_a_report_says_what_it_leaves_out(ledger, cli):
    ledger.add(*a_holding_log(), a_decision(id="d2", decided_at="2026-03-01"))
    ledger.regrade()
    ledger.add(a_decision(id="d3", decided_at="2026-04-01"))

    assert "the first 1 of 2 decisions" in cli("report", "out.html", "--limit", 1).stdout

    page = Path("out.html").read_text(encoding="utf-8")
    assert "The first 1 of 2" in page
    assert "1 stale and 1 not graded yet" in page


@pytest.mark.parametrize(("path", "fault"), [("kept.db", "must end in .html"), ("no/out.html", "folder")])
def test_a_report_replaces_no_other_kind_of_file(sqlite_ledger, path, fault):
    Path("kept.db").write_text("kept")

    with pytest.raises(InvalidValueError, match=fault):
        sqlite_ledger.report(path)

    assert Path("kept.db").read_text() == "kept"
