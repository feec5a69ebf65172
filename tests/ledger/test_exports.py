import csv
import hashlib
import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, Ledger, NotFoundError, SchemaError
from advice_ledger.files import grade_reports
from advice_ledger.store.bulk.dump import layouts
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.db.schema import REVISIONS
from advice_ledger.store.tables import metadata
from tests.gate.support import FRAUD, evidence
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation

AWKWARD = 'keep, "maybe"\r\n],[\\N\t\u2028 ]\n[ é😀\\u0000'
OBSERVATIONS, MANIFEST = "ledger_observations.jsonl", "ledger-export.json"


def fill(ledger):
    """Snapshots, retractions, rulings and reviews, and the values that are hardest to carry."""
    ledger.add(*a_holding_log(), a_recommendation(id="gone", subject_id="erased"))
    ledger.regrade()
    extremes = [
        ("0001-01-01", 5e-324),
        ("9999-12-31T23:59:59.999999Z", -1.7976931348623157e308),
        ("2026-03-29T02:30:00.000001+05:45", 0.1 + 0.2),
        ("2026-01-01", 1.0),
    ]
    ledger.add(
        *(
            an_observation(id=name, subject_id=AWKWARD, observed_at=at, value=value, exposed=False)
            for name, (at, value) in zip("éZa_", extremes, strict=True)
        ),
        JudgmentPair(id="p1", engine_judgment=AWKWARD, later_outcome="", metadata={"n": 2**70, "x": 1e-7}),
    )
    ledger.acting_as("ops").reviews.submit("pair", "p1", "affirm", revision=1)
    ledger.retract("observation", "o6", reason=AWKWARD)
    ledger.regrade()
    ledger.gate.save_policy("fraud", FRAUD)
    ledger.gate.decide("fraud", "e", "suspicious", evidence())
    ledger.erase("erased", reason="asked")


def contents(url):
    engine = make_engine(url)
    with engine.connect() as connection:
        tables = (metadata.tables[name] for name in layouts())
        found = {
            each.name: connection.execute(select(each).order_by(*each.primary_key)).all() for each in tables
        }
    engine.dispose()
    return found


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with Ledger.open(url := f"sqlite:///{folder}/ledger.db") as ledger:
        fill(ledger)
        ledger.export(folder / "export")
    return url, folder / "export"


@pytest.fixture
def export(original):
    return Path(shutil.copytree(original[1], "export"))


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def edit_file(folder, name, change, *, sign=False):
    data = change((folder / name).read_bytes())
    (folder / name).write_bytes(data)

    def update(manifest):
        (table,) = (each for each in manifest["tables"] if name == f"{each['name']}.jsonl")
        table["sha256"] = hashlib.sha256(data).hexdigest()

    if sign:
        edit_manifest(folder, update)


def test_every_value_survives_the_way_between_the_databases(original, ledger, url):
    source_url, export = original

    restored = ledger.restore(export)
    ledger.export("back")

    assert (restored.added, restored.duplicates) == (15, 0)
    assert contents(url) == contents(source_url)
    for path in export.glob("*.jsonl"):
        assert Path("back", path.name).read_bytes() == path.read_bytes()
    assert ledger.reviews.item("pair", "p1").pair.human_judgment == AWKWARD


def test_restoring_again_adds_nothing_and_anything_else_is_a_conflict(export, ledger):
    ledger.restore(export)

    again = ledger.restore(export)

    assert (again.added, again.duplicates) == (0, 15)
    edit_file(export, OBSERVATIONS, lambda data: data.replace(b'"bad"', b'"good"'), sign=True)
    with pytest.raises(ConflictError, match="not empty, and differs"):
        ledger.restore(export)


def test_a_restored_ledger_carries_on(export, ledger):
    ledger.restore(export)

    assert ledger.regrade().graded == 0
    ledger.add(an_observation(observed_at="2026-03-01", state="good", exposed=True))
    assert ledger.grade("d1").number == 3
    assert ledger.gate.decide("fraud", "e", "clean", evidence()).step == 2
    with pytest.raises(ConflictError, match="not empty"):
        ledger.restore(export)


def test_an_export_sees_one_moment_while_others_write(ledger, url):
    ledger.add(a_recommendation())

    with Ledger.open(url) as other:
        exported = ledger.export("export", progress=lambda done: other.add(a_decision(), an_observation()))

    assert (exported.records, exported.rows) == (1, 2)


def test_an_export_refuses_a_callers_transaction_that_sees_no_one_moment(ledger, engine):
    with engine.connect() as connection, pytest.raises(InvalidValueError, match="one moment"):
        ledger.within(connection).export("export")


def test_an_interrupted_export_leaves_nothing(ledger):
    ledger.add(*a_holding_log(), *(an_observation() for _ in range(300)))
    Path("empty").mkdir()

    def interrupt(done):
        if done > 100:
            raise KeyboardInterrupt

    for folder in ("new", "empty"):
        with pytest.raises(KeyboardInterrupt):
            ledger.export(folder, progress=interrupt)

    assert list(Path().rglob("*")) == [Path("empty")]
    assert ledger.export("empty").records == 308
    with pytest.raises(InvalidValueError, match="new or empty folder"):
        ledger.export("empty")


def test_secrets_stay_out_of_an_export(export):
    assert not {"ledger_tokens", "ledger_webhooks", "ledger_erasure_permits"} & {
        each.stem for each in export.iterdir()
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-20], "line 10: it is cut short"),
        (lambda data: b"".join(data.splitlines(True)[:4]), "line 5: the file has 4 rows"),
        (lambda data: data.replace(b'"o2",1,', b'"o2",'), "line 6: expected a list of 12 values"),
        (lambda data: data.replace(b'"o2",1,', b'"o2",true,'), "line 6: True is not a valid int32"),
        (lambda data: data.replace(b'"o2",1,', b'"o2",4294967297,'), "line 6: .* column 'revision'"),
        (lambda data: data.replace(b'"o2"', b'"\\u0000"'), "line 6: .* not a valid text"),
        (lambda data: data.replace(b'"o2"', b'"\xff"'), "line 6: .* UTF-8"),
        (lambda data: data.replace(b"01-11T00:00:00.000000Z", b"01-11T00:00:00"), "line 6: .* instant"),
        (lambda data: data.replace(b"5e-324", b"NaN"), "line 4: nan is not a valid float64"),
        (lambda data: data.replace(b'"o2"', b'"o9"'), "its checksum"),
    ],
)
def test_a_damaged_file_is_refused_by_line_before_a_ledger_is_made(export, change, message):
    edit_file(export, OBSERVATIONS, change)

    with Ledger.open() as ledger, pytest.raises(InvalidValueError, match=f"{OBSERVATIONS}[,:] {message}"):
        ledger.restore(export)

    assert not Path("advice-ledger.db").exists()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda each: each.update(format_version=2), SchemaError, "install a newer"),
        (lambda each: each.update(schema_revision="9999"), SchemaError, "install a newer"),
        (lambda each: each.update(tables=3), InvalidValueError, "tables must be a list"),
        (lambda each: each["tables"].pop(), InvalidValueError, "is missing"),
        (lambda each: each["tables"].append(each["tables"][0]), InvalidValueError, "twice"),
        (lambda each: each["tables"][0]["columns"].pop(), InvalidValueError, "wrong columns"),
        (lambda each: each["tables"][0].update(name="../x"), InvalidValueError, "not a table's name"),
        (lambda each: each.clear(), InvalidValueError, "its format is not"),
    ],
)
def test_a_damaged_or_newer_manifest_is_refused(export, change, error, message):
    edit_manifest(export, change)

    with Ledger.open() as ledger, pytest.raises(error, match=message):
        ledger.restore(export)


def test_missing_files_are_named(export):
    with Ledger.open() as ledger:
        (export / OBSERVATIONS).unlink()
        with pytest.raises(InvalidValueError, match=f"{OBSERVATIONS}: this file of the export is missing"):
            ledger.restore(export)
        (export / MANIFEST).write_text("{\n\n")
        with pytest.raises(InvalidValueError, match="line 3: it is not valid JSON"):
            ledger.restore(export)
        with pytest.raises(NotFoundError, match="not an export"):
            ledger.restore(".")


def test_a_row_that_the_database_refuses_undoes_the_whole_restore(export, ledger, url):
    edit_file(export, "ledger_snapshots.jsonl", lambda data: data.replace(b'"d1"', b'"d9"'), sign=True)

    with pytest.raises(InvalidValueError, match=r"snapshots\.jsonl, lines 1 to 2: the database refuses"):
        ledger.restore(export)

    assert not any(contents(url).values())


def test_an_export_of_the_first_schema_opens_today(ledger):
    """The folder is kept as it was written. Never regenerate it: users hold exports like it."""
    older = Path(__file__).parent / "exports" / REVISIONS[0]

    assert (ledger.restore(older).added, ledger.restore(older).duplicates) == (8, 8)
    assert [each.grade.verdict for each in ledger.history("d1")] == ["holding", "refused"]
    assert ledger.revisions("observation", "o6")[0].reason == "the sensor was unplugged"


FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", " \t=1", "{=1}", "http://example.org", "007", "<r><t>x</t></r>"]


@pytest.fixture
def graded(new_ledger):
    with new_ledger() as ledger:
        ledger.add(*a_holding_log())
        for number, text in enumerate([*FORMULAS, "a;=1"]):
            ledger.add(
                a_recommendation(id=text, subject_id=text),
                a_decision(id=f"e{number}", recommendation_id=text),
            )
        ledger.regrade()
        yield ledger


def test_a_csv_report_has_the_counts_beside_the_verdict_and_no_formula(graded):
    assert graded.write_grades("grades.csv") == 11

    with Path("grades.csv").open(encoding="utf-8-sig", newline="") as stream:
        first, *others = csv.DictReader(stream)
    shown = ("verdict", "rule", "finding", "baseline_bad", "result_observations", "bad_rate_delta")
    assert [first[name] for name in shown] == ["holding", "within_limits", "inconclusive", "3", "3", "-0.667"]
    assert [each["subject_id"] for each in others] == [
        *("'=1+1", "'+A1", "'-A1", "'@SUM(A1)", " \t'=1"),
        *FORMULAS[5:],
        "a;'=1",
    ]


def test_a_workbook_keeps_text_exactly_and_goes_on_in_a_new_sheet(graded, monkeypatch):
    monkeypatch.setattr(grade_reports, "_ROWS_IN_A_SHEET", 5)

    assert graded.write_grades("grades.XLSX", verdict="refused") == 10

    sheets = openpyxl.load_workbook("grades.XLSX").worksheets
    cells = [row[2] for sheet in sheets for row in sheet.iter_rows(min_row=2)]
    assert [(each.value, each.data_type) for each in cells] == [(text, "s") for text in [*FORMULAS, "a;=1"]]
    assert len(sheets) == 2


def test_a_workbook_has_real_dates_and_the_advice(graded):
    graded.correct(a_recommendation(text="=Change the oil"), reason="it had no text")
    decided_at = graded.grades()[0].grade.decided_at

    graded.write_grades("grades.xlsx")

    names, cells = openpyxl.load_workbook("grades.xlsx").active.iter_rows(max_row=2)
    row = {name.value: cell for name, cell in zip(names, cells, strict=True)}
    assert row["decided_at"].value == decided_at.replace(tzinfo=None)
    assert (row["advice"].value, row["advice"].data_type) == ("=Change the oil", "s")


@pytest.mark.parametrize("name", ["grades.csv", "grades.xlsx"])
def test_a_report_that_fails_keeps_the_earlier_file(name):
    Path(name).write_text("earlier")

    with Ledger.open() as ledger:
        with pytest.raises(NotFoundError):
            ledger.write_grades(name)
        with pytest.raises(InvalidValueError, match=r"\.csv or \.xlsx"):
            ledger.write_grades("grades.pdf")

    assert [each.read_text() for each in Path().iterdir()] == ["earlier"]
