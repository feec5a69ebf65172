import sys

import pytest

from advice_ledger.cli.output import print_table

HEADERS = ["Decision", "Verdict", "Bad before", "Rule"]
ROW = ["a-rather-long-decision-id", "not-holding", "13 of 16", "two or more bad readings after the decision"]


@pytest.mark.parametrize(("columns", "is_a_table"), [(120, True), (70, True), (45, False)])
def test_no_word_is_broken_on_any_terminal(capsys, monkeypatch, columns, is_a_table):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TTY_COMPATIBLE", "0")

    print_table(HEADERS, [ROW], right=["Bad before"])

    shown = capsys.readouterr().out
    assert all(word in shown for word in [*ROW[:3], *ROW[3].split()])
    assert max(map(len, shown.splitlines())) <= columns
    assert ("───" in shown) is is_a_table
