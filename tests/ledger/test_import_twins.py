from pathlib import Path

import pandas
import pytest

from advice_ledger import Recommendation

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
