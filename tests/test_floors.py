"""What fails just below the versions that `pyproject.toml` asks for. `make lowest` runs these on those versions."""

import asyncio

import pytest

from advice_ledger import JudgmentPair, Ledger
from tests.support.builders import a_holding_log, a_recommendation


@pytest.fixture
def ledger(sqlite_url):
    with Ledger.open(sqlite_url) as opened:
        yield opened


def test_psycopg_exports_an_empty_table(postgres_url):
    with Ledger.open(postgres_url) as ledger:
        ledger.add(a_recommendation())

        assert ledger.export("export").records == 1


def test_sqlalchemy_reads_a_postgresql_source_with_psycopg(ledger, postgres_server):
    pairs = {"query": "SELECT 1 AS id, 'spam' AS engine_judgment", "cursor": "id"}

    assert ledger.sync({"name": "calls", "source": postgres_server, "pairs": pairs}).added == 1


def test_pyarrow_reads_a_map_column(ledger):
    import pyarrow
    from pyarrow import parquet

    tags = pyarrow.array([[("site", "north")]], pyarrow.map_(pyarrow.string(), pyarrow.string()))
    parquet.write_table(
        pyarrow.table({"id": ["r1"], "subject_id": ["s"], "tags": tags}), "recommendations.parquet"
    )

    ledger.import_files("recommendations.parquet")

    assert ledger.revisions("recommendation", "r1")[0].record.metadata == {"tags": {"site": "north"}}


def test_calamine_reads_a_carriage_return(ledger):
    import xlsxwriter

    with xlsxwriter.Workbook("recommendations.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "subject_id", "text"])
        sheet.write_row(1, 0, ["r1", "s", "one\r\ntwo"])

    ledger.import_files("recommendations.xlsx")

    assert ledger.revisions("recommendation", "r1")[0].record.text.splitlines() == ["one", "two"]


def test_mcp_keeps_a_filter_that_is_spelt_null(ledger):
    from mcp import Client

    from advice_ledger.mcp.server import LedgerServer

    ledger.add(*a_holding_log(), JudgmentPair(engine_judgment="go", human_judgment="go"))
    ledger.regrade()

    async def ask():
        async with Client(LedgerServer(ledger)) as client:
            return [await client.call_tool("list_grades", {"subject_id": name}) for name in ("s", "null")]

    assert ["d1" in each.content[0].text for each in asyncio.run(ask())] == [True, False]
