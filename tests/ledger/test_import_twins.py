from datetime import datetime
from pathlib import Path

import pandas
import pyarrow
import pytest
from pyarrow import parquet

from advice_ledger import Recommendation
from tests.support.files import write_rows

TWICE = "they now count twice"
ROWS = {
    "observations": ("subject_id,check_key,observed_at,state", "pump,leak,2026-02-0{},bad"),
    "decisions": ("recommendation_id,decided_at,status", "r,2026-02-0{},adopted"),
    "pairs": ("engine_judgment,human_judgment,judged_at", "a,a,2026-02-0{}"),
}


def doubled(ledger, kind, *lines):
    Path(f"{kind}.csv").write_text("\n".join(lines))
    return any(TWICE in each for each in ledger.import_files(f"{kind}.csv").warnings)


@pytest.mark.parametrize("kind", ROWS)
def test_rows_that_return_with_ids_are_warned_of(ledger, kind):
    header, row = ROWS[kind]
    ledger.add(Recommendation(id="r", subject_id="pump"))

    assert not doubled(ledger, kind, header, row.format(1))
    assert not doubled(ledger, kind, f"id,{header}", f"new,{row.format(2)}")
    assert doubled(ledger, kind, f"id,{header}", f"old,{row.format(1)}")


def test_a_range_index_that_was_once_dropped_is_warned_of_and_can_be_dropped_again(ledger):
    frame = pandas.DataFrame({"engine_judgment": ["a", "b"], "human_judgment": ["a", "a"]})
    frame.to_parquet("pairs.parquet")
    ledger.import_files("pairs.parquet")
    frame.rename_axis("id").to_parquet("pairs.parquet")

    assert TWICE in ledger.import_files("pairs.parquet", dry_run=True).warnings[0]
    assert ledger.import_files("pairs.parquet", mapping={"drop": ["id"]}).duplicates == 2


def test_a_label_filled_in_on_a_pair_without_an_id_is_warned_of(ledger):
    header = "engine_judgment,human_judgment,question"

    assert not doubled(ledger, "pairs", header, "a,,first", "a,,")
    assert not doubled(ledger, "pairs", header, "a,,first", "a,a,second", "a,a,")
    assert doubled(ledger, "pairs", header, "a,a,first")


@pytest.mark.parametrize("ids", [{}, {"id": ["p", "q"]}])
def test_a_named_index_is_a_column_unless_the_file_was_imported_without_it(ledger, ids):
    frame = pandas.DataFrame({"engine_judgment": ["a", "b"], **ids})
    frame.to_parquet("earlier.parquet")  # as the earlier releases saw the next
    frame.rename_axis("case").to_parquet("pairs.parquet")
    frame.assign(id=["r", "s"]).set_index(pandas.RangeIndex(7, 11, 2, name="case")).to_parquet("new.parquet")
    ledger.import_files("earlier.parquet")

    again, new = ledger.import_files("pairs.parquet"), ledger.import_files("new.parquet")

    assert (again.added, again.duplicates, "without its index 'case'" in again.warnings[0]) == (0, 2, True)
    assert (new.added, new.warnings) == (2, [])
    assert ledger.revisions("pair", "s")[0].record.metadata == {"case": 9}
    grown = pandas.concat([frame, frame[:1].replace({"a": "c", "p": "t"})], ignore_index=True)
    grown.rename_axis("case").to_parquet("pairs.parquet")
    assert ledger.import_files("pairs.parquet").added == 1


def write_spark(rows):
    table = pyarrow.Table.from_pylist(rows)
    parquet.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    return "a.parquet"


@pytest.mark.parametrize(
    ("write", "misread"),
    [(write_spark, "T00:00+09:00"), (lambda rows: write_rows(Path("a.xlsx"), rows), "T00:00Z")],
)
def test_times_that_the_first_release_misread_are_duplicates_or_warned_of(ledger, write, misread):
    def rows(*days):
        times = (datetime(2026, 2, day) for day in days)  # noqa: DTZ001
        return [{"subject_id": "s", "check_key": "c", "observed_at": at, "state": "bad"} for at in times]

    def imported(*days):
        return ledger.import_files(write(rows(*days)), mapping={"timezone": "Asia/Tokyo"})

    header, _ = ROWS["observations"]
    doubled(ledger, "observations", header, *(f"s,c,2026-02-0{day}{misread},bad" for day in (1, 2)))

    same, grown, other = imported(1, 2), imported(1, 2, 3), imported(5)

    assert (same.added, same.duplicates, "off by the offset of --timezone" in same.warnings[0]) == (
        0,
        2,
        True,
    )
    assert (TWICE in grown.warnings[0], other.added, other.warnings) == (True, 1, [])
