from datetime import UTC, datetime

import pytest

from advice_ledger import InvalidValueError
from tests.support.files import HEADER

ROW = HEADER + "\no1,s,c,{},bad\n"


@pytest.mark.parametrize(
    ("typed", "mapping", "instant"),
    [
        ("20260201T103000+0100", {}, (2026, 2, 1, 9, 30)),
        ("3/4/26 10 UTC", {"date_format": "%d/%m/%y %H %Z", "timezone": "Asia/Tokyo"}, (2026, 4, 3, 10)),
        ("Sun Feb  1 10:30:00 GMT 2026", {"date_format": "%a %b %d %H:%M:%S %Z %Y"}, (2026, 2, 1, 10, 30)),
        ("FY2006", {"date_format": "FY%Y", "period": "middle"}, (2006, 7, 1)),
        ("202402", {"date_format": "%Y%m", "period": "end"}, (2024, 2, 29, 23, 59, 59)),
        ("2026-032", {"date_format": "%Y-%j", "period": "end"}, (2026, 2, 1)),
    ],
)
def test_a_format_loses_neither_the_zone_nor_the_period(read_text, typed, mapping, instant):
    assert read_text(ROW.format(typed), **mapping).column("observed_at") == [datetime(*instant, tzinfo=UTC)]


def test_a_month_in_the_users_format_is_not_taken_for_its_first_day(read_text):
    [problem] = read_text(ROW.format("202402"), date_format="%Y%m").problems

    assert "--period" in problem.message


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("%d/%m", "with a year"),
        ("DD/MM/YYYY", "with a year"),
        ("%Y-%m-%d %I:%M", "AM or PM"),
        ("%Y-%M-%d", "does not name a day"),
        ("%Y-W%W", "does not name a day"),
        ("%Y %Y", "not a pattern"),
        ("%Y-%Q", "not a pattern"),
    ],
)
def test_a_format_that_would_need_a_guess_is_refused(read_text, pattern, cause):
    with pytest.raises(InvalidValueError, match=cause):
        read_text(ROW.format("2026-02-01"), date_format=pattern)
