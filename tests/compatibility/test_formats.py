"""Whatever a release wrote opens, whole, in this one."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest

from advice_ledger import Ledger
from advice_ledger.store.db.schema import REVISIONS
from tests.compatibility.freeze import EVIDENCE, FORMATS, ROWS_WITHOUT_IDS, SYNC, answers
from tests.support import postgres
from tests.support.builders import a_holding_log
from tests.support.shared import assert_contains

stored_formats = pytest.mark.parametrize("stored", sorted(FORMATS.iterdir()), ids=lambda path: path.name)


def check_whole_and_usable(ledger, stored):
    assert_contains(answers(ledger), json.loads((stored / "answers.json").read_text()))
    assert (ledger.verify().ok, ledger.verify().checked) == (True, 3)
    assert [each.source for each in ledger.grades(search="ODE") + ledger.grades(source="model")] == [
        "model"
    ] * 2
    # Ids made from content, settings' digests and policies' fingerprints are all part of the format.
    Path("observations.csv").write_text(ROWS_WITHOUT_IDS)
    assert ledger.import_files("observations.csv").duplicates == 2
    assert ledger.add(*a_holding_log()).added == 0
    assert ledger.regrade({"result_days": 9, "bad_above": 0.05}).graded == 0
    assert ledger.gate.decide("fraud", "a", "confirmed", EVIDENCE).proposed_action == "block"
    assert ledger.grade("d1", {}).number == 3
    if stored.name > "0005":
        assert ledger.gate.propose("judge", "new", "keep", 0.95, source="v1").outcome == "act"
        assert ledger.sync(SYNC).added == 0
    if stored.name > "0013":
        rulings = [
            ledger.gate.propose("limited", word, word, 0.95, source="v2") for word in ("drop", "other")
        ]
        assert [each.outcome for each in rulings] == ["act", "hold"]


def test_the_current_schema_is_stored_for_later_releases():
    assert (FORMATS / REVISIONS[-1]).is_dir(), "run: python -m tests.compatibility.freeze"


@stored_formats
def test_a_stored_sqlite_ledger_opens(stored):
    Path("advice-ledger.db").write_bytes(gzip.decompress((stored / "sqlite.db.gz").read_bytes()))

    with Ledger.open() as ledger:
        ledger.upgrade()
        check_whole_and_usable(ledger, stored)


@stored_formats
def test_a_stored_postgresql_dump_opens(stored, postgres_server):
    with postgres.scratch_database(postgres_server) as url, Ledger.open(url) as ledger:
        with psycopg.connect(url) as connection:
            connection.execute((stored / "postgresql.sql").read_bytes())
        ledger.upgrade()
        check_whole_and_usable(ledger, stored)


@stored_formats
def test_a_stored_export_opens(stored, ledger):
    ledger.import_files(stored / "export")

    check_whole_and_usable(ledger, stored)
