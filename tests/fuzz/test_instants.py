from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from advice_ledger import LedgerError
from advice_ledger.files.parsing.dates import DateReader, find_zone, read_standard
from advice_ledger.instants import format_instant, parse_instant

DAYS = ["0001-01-01", "9999-12-31", "2026-03-29", "2025-02-29", "03/04/26", "1 Feb 2026", "0000", "9999-Q4"]
NUMBERS = ["20260201", "46054.5", "1e400", "-1e12", "nan", "\u0662\u0660\u0662\u0666"]
TIMES = ["", "T00:00:00", "T23:59:59.9999999", " 02:30", " 24:00", " 13:00 PM", "T103060"]
ZONES = ["", "Z", "+23:59", "-23:59", "+24:00", " UTC", "\n", "\0", "\ud800"]

texts = st.tuples(*map(st.sampled_from, (DAYS + NUMBERS, TIMES, ZONES))).map("".join) | st.text()
readers = st.builds(
    DateReader,
    zone=st.sampled_from([None, *map(find_zone, ["Europe/Paris", "Pacific/Apia", "-23:59"])]),
    order=st.sampled_from([None, "dmy", "mdy", "ymd"]),
    pattern=st.sampled_from([None, "excel", "unix", "unix-ms", "%Y", "%Y-%m-%d %H:%M %Z"]),
    period=st.sampled_from([None, "start", "middle", "end"]),
    clock_change=st.sampled_from([None, "earlier", "later"]),
)
offsets = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.datetimes(
    datetime.fromisoformat("0002-01-01"), datetime.fromisoformat("9998-12-31"), timezones=offsets
)


@given(texts)
def test_any_text_is_an_instant_that_files_read_alike_or_a_ledger_error(text):
    try:
        instant = parse_instant(text)
    except LedgerError:
        return
    assert DateReader().read(text, "at") == instant == parse_instant(format_instant(instant))


@given(readers, texts)
def test_any_cell_is_missing_or_in_utc_or_a_ledger_error(reader, text):
    with suppress(LedgerError):
        instant = reader.read(text, "at")
        assert instant is None or instant.tzinfo is UTC


@given(moments)
def test_every_reader_gives_back_the_instant_that_was_written(moment):
    text = moment.isoformat()

    assert read_standard([text]) == [parse_instant(text)] == [DateReader().read(text, "at")] == [moment]


@given(st.text("%YymdHIpjZzUc (\\", max_size=8), texts)
def test_any_date_format_reads_or_gives_a_ledger_error(pattern, text):
    with suppress(LedgerError):
        instant = DateReader(pattern=pattern, period="end").read(text, "at")
        assert instant is None or instant.tzinfo is UTC
