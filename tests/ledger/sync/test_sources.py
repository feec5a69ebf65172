"""Cursors that cannot be trusted, rows that cannot be stored, and what is particular to each kind of source."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, LedgerError
from advice_ledger.store.bulk import source as source_module
from advice_ledger.store.tables.sync import syncs
from tests.support.sources import QUERIES, Plant


def on(*kinds):
    """A PostgreSQL source goes to a ledger on PostgreSQL, and the others to SQLite."""
    cases = [(kind if kind == "postgresql" else "sqlite", kind) for kind in kinds]
    return pytest.mark.parametrize(("url", "source"), cases, indirect=True, ids=kinds)


def readings(source, query="SELECT * FROM t", **keys):
    constants = {"subject_id": "pump", "check_key": "leak", "observed_at": "2026-02-01", "state": "good"}
    return source.sync(observations={"query": query, "set": constants, **keys})


def counts(synced):
    return synced.added, synced.corrected, synced.retracted, synced.restored


def latest(ledger, id):
    return ledger.revisions("observation", str(id))[-1]


@on("sqlite", "postgresql", "mariadb", "duckdb")
def test_a_row_dated_in_the_future_hides_nothing_and_costs_no_full_read(ledger, source):
    source.run(
        "CREATE TABLE t (id int, u date)",
        "INSERT INTO t VALUES (0, '2025-01-01'), (1, '2025-02-01'), (2, '2062-02-01')",
    )
    ledger.sync(sync := readings(source, cursor="u"))
    source.run("INSERT INTO t VALUES (3, '2025-02-02')")
    later = ledger.sync(sync)
    source.run("UPDATE t SET u = '2025-01-05' WHERE id = 2", "INSERT INTO t VALUES (4, '2025-02-03')")

    assert (later.added, later.duplicates, later.warnings) == (1, 2, [])
    assert counts(ledger.sync(sync)) == (1, 0, 0, 0)


@on("sqlite", "postgresql", "mariadb", "duckdb")
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (["INSERT INTO t VALUES (4, 1, 'good')"], (1, 0, 0, 0)),
        (["INSERT INTO t VALUES (4, 1, 'good')", "DELETE FROM t WHERE id = 1"], (1, 0, 1, 0)),
        (["UPDATE t SET state = CASE id WHEN 1 THEN 'bad' ELSE 'good' END WHERE id < 3"], (0, 2, 0, 0)),
    ],
    ids=["late commit", "the count is the same", "two rows swap"],
)
def test_a_change_behind_the_cursor_is_found(ledger, source, change, expected):
    source.run(
        "CREATE TABLE t (id int, u int, state text)",
        "INSERT INTO t VALUES (1, 1, 'good'), (2, 1, 'bad'), (3, 5, 'good')",
    )
    ledger.sync(sync := readings(source, cursor="u", missing="retract"))
    source.run(*change)

    found, after = ledger.sync(sync), ledger.sync(sync)

    assert counts(found) == expected
    assert "so all were read" in found.warnings[0]
    assert (after.describe(), after.warnings) == ("Nothing has changed; read 1 record.", [])


@on("sqlite", "postgresql")
def test_a_wide_row_that_loses_a_cell_loses_that_reading(ledger, source):
    source.run(
        "CREATE TABLE t (id int, u int, subject_id text, observed_at date, leak text, noise text)",
        "INSERT INTO t VALUES (1, 1, 'a', '2026-02-01', 'bad', 'good'), (2, 2, 'b', '2026-02-01', 'bad', 'good')",
    )
    keys = {"query": "SELECT * FROM t", "cursor": "u", "missing": "retract", "wide": ["leak", "noise"]}
    ledger.sync(sync := source.sync(observations=keys))
    source.run("UPDATE t SET u = 3, leak = 'good' WHERE id = 1")
    edited = ledger.sync(sync)
    source.run("UPDATE t SET u = 4, noise = NULL WHERE id = 1")

    assert (counts(edited), edited.warnings) == ((0, 1, 0, 0), [])
    assert counts(ledger.sync(sync)) == (0, 0, 1, 0)


@on("mariadb")
@pytest.mark.parametrize("keys", [{}, {"timezone": "UTC"}, {"timezone": "Europe/Berlin"}])
def test_a_mariadb_timestamp_is_read_at_its_instant_when_the_clocks_go_back(ledger, source, keys):
    def insert(id, time):
        source.run("SET time_zone = '+00:00'", f"INSERT INTO t VALUES ({id}, '2025-10-26 {time}')")

    source.run("CREATE TABLE t (id int, observed_at timestamp)")
    insert(1, "00:40")
    ledger.sync(sync := readings(source, cursor="observed_at", **keys))
    insert(2, "01:10")  # 02:10 there, half an hour after 02:40
    ledger.sync(sync)

    assert [latest(ledger, id).record.observed_at for id in (1, 2)] == [
        datetime(2025, 10, 26, 0, 40, tzinfo=UTC),
        datetime(2025, 10, 26, 1, 10, tzinfo=UTC),
    ]


@on("sqlite")
@pytest.mark.parametrize("keys", [{}, {"cursor": "u"}])
def test_a_new_column_brings_back_no_retracted_reading(ledger, source, keys):
    source.run("CREATE TABLE t (id, u, state)", "INSERT INTO t VALUES (1, 1, 'bad'), (2, 2, 'bad')")
    ledger.sync(sync := readings(source, **keys))
    ledger.retract("observation", "1", reason="unplugged")

    for column in ("note DEFAULT 'x'", "exposed DEFAULT 1"):
        source.run(f"ALTER TABLE t ADD {column}")
        synced = ledger.sync(sync)
        assert counts(synced) == (0, 1, 0, 0)
        assert "retracted in the ledger, and stays so" in synced.warnings[0]
    assert latest(ledger, 1).reason == "unplugged"

    source.run("UPDATE t SET state = 'good' WHERE id = 1")
    assert counts(ledger.sync(sync)) == (0, 0, 0, 1)


@on("sqlite", "postgresql")
@pytest.mark.parametrize("order", [("calls", "labels"), ("labels", "calls")])
def test_calls_and_labels_from_two_syncs_join(ledger, source, order):
    source.run(
        "CREATE TABLE calls (id int, u int, engine_judgment text, confidence float, ticket text)",
        "CREATE TABLE labels (id int, u int, human_judgment text, rater text)",
        "INSERT INTO calls VALUES (1, 1, 'spam', 0.9, 'T1'), (2, 2, 'ham', 0.6, 'T2')",
        "INSERT INTO labels VALUES (1, 1, 'ham', 'ana')",
    )

    def sync_both(**options):
        keys = ((name, {"query": f"SELECT * FROM {name}", "cursor": "u"}) for name in order)
        return [ledger.sync({**source.sync(pairs=pairs), "name": name}, **options) for name, pairs in keys]

    sync_both()
    source.run("UPDATE calls SET confidence = 0.8, u = 3 WHERE id = 1")
    source.run("UPDATE labels SET human_judgment = 'spam', u = 2")
    edited, again = sync_both(), sync_both(full=True)

    assert [(each.corrected, each.warnings) for each in (*edited, *again)] == [
        (1, []),
        (1, []),
        (0, []),
        (0, []),
    ]
    pair = ledger.revisions("pair", "1")[-1].record
    assert (pair.engine_judgment, pair.confidence, pair.human_judgment) == ("spam", 0.8, "spam")
    assert pair.metadata == {"ticket": "T1", "rater": "ana"}


@on("sqlite")
def test_a_deleted_label_takes_no_call_with_it_and_neither_half_brings_the_other_back(ledger, source):
    source.run(
        "CREATE TABLE calls (id, engine_judgment)",
        "CREATE TABLE labels (id, human_judgment)",
        "INSERT INTO calls VALUES (1, 'spam'), (2, 'spam'), (3, 'spam')",
        "INSERT INTO labels VALUES (1, 'ham'), (2, 'ham'), (3, NULL)",
    )

    def settle(*statements):
        source.run(*statements)
        for name in ("calls", "labels", "calls", "labels"):
            pairs = {"query": f"SELECT * FROM {name}", "missing": "retract"}
            ledger.sync({**source.sync(pairs=pairs), "name": name})
        latest = (ledger.revisions("pair", id)[-1] for id in "123")
        return [
            None if each.retracted_at else (each.record.engine_judgment, each.record.human_judgment)
            for each in latest
        ]

    settle()
    ledger.fill_in("3", human_judgment="eggs")
    reviewed = ("spam", "eggs")

    assert settle("DELETE FROM labels WHERE id = 1") == [("spam", None), ("spam", "ham"), reviewed]
    assert settle("DELETE FROM calls WHERE id = 2") == [("spam", None), (None, "ham"), reviewed]
    assert settle("INSERT INTO labels VALUES (1, 'ham')") == [("spam", "ham"), (None, "ham"), reviewed]
    assert settle("DELETE FROM labels") == [("spam", None), None, reviewed]
    assert settle("INSERT INTO calls VALUES (2, 'spam')") == [("spam", None), ("spam", None), reviewed]


@on("sqlite", "postgresql")
@pytest.mark.parametrize(
    ("order", "missing"),
    [(("calls", "labels"), "retract"), (("labels", "calls"), "retract"), (("calls", "labels"), "keep")],
)
def test_a_call_returns_without_the_label_that_was_retracted_with_it(ledger, source, order, missing):
    def after(*statements):
        source.run(*statements)
        for name in order:
            keys = {"query": f"SELECT * FROM {name}", "missing": missing if name == "labels" else "retract"}
            ledger.sync({**source.sync(pairs={**keys, "cursor": "u"}), "name": name})
        last = ledger.revisions("pair", "1")[-1]
        return None if last.retracted_at else (last.record.engine_judgment, last.record.human_judgment)

    source.run(
        "CREATE TABLE calls (id int, u int, engine_judgment text)",
        "CREATE TABLE labels (id int, u int, human_judgment text)",
    )
    call, kept = "INSERT INTO calls VALUES (1, 1, 'spam')", "ham" if missing == "keep" else None

    assert after(call, "INSERT INTO labels VALUES (1, 1, 'ham')") == ("spam", "ham")
    assert after("DELETE FROM calls", "DELETE FROM labels") == (kept and (None, kept))
    assert after(call) == ("spam", kept)


@on("sqlite", "postgresql")
def test_a_cursor_holds_when_the_newest_wide_row_is_empty(ledger, source):
    source.run(
        "CREATE TABLE t (id int, u int, subject_id text, observed_at date, leak text, noise text)",
        "INSERT INTO t VALUES (1, 1, 'a', '2026-02-01', 'bad', 'good'), (2, 2, 'a', '2026-02-02', NULL, NULL)",
        "INSERT INTO t VALUES (3, 3, 'a', '2026-02-03', NULL, 'bad'), (4, 3, 'a', '2026-02-04', NULL, '')",
    )
    sync = source.sync(observations={"query": "SELECT * FROM t", "cursor": "u", "wide": ["leak", "noise"]})

    def after(*statements):
        source.run(*statements)
        synced = ledger.sync(sync)
        return synced.added, synced.duplicates, len(synced.warnings)

    after()
    assert after() == (0, 1, 0)
    assert after("INSERT INTO t VALUES (5, 5, 'a', '2026-02-05', NULL, NULL)") == (0, 1, 0)
    assert after() == (0, 0, 0)
    assert after("UPDATE t SET leak = 'bad' WHERE id = 5") == (1, 0, 0)
    assert after("UPDATE t SET leak = 'bad' WHERE id = 4") == (1, 4, 1)


@on("sqlite", "postgresql")
def test_a_synced_label_that_matches_no_call_is_warned_of(ledger, source):
    source.run("CREATE TABLE calls AS SELECT 1 AS id, 'a' AS engine_judgment")
    ledger.sync(source.sync(pairs={"query": "SELECT * FROM calls"}))
    labels = {**source.sync(pairs={"query": "SELECT 2 AS id, 'a' AS human_judgment"}), "name": "labels"}

    assert ledger.sync(labels).warnings[0].startswith("pair '2': it has a label, but no call")


@on("sqlite")
def test_an_edited_call_keeps_the_label_that_another_sync_gave(ledger, source):
    source.run("CREATE TABLE calls (id, engine_judgment, human_judgment)")
    source.run("INSERT INTO calls VALUES (1, 'spam', NULL)")
    calls = source.sync(pairs={"query": "SELECT * FROM calls"})
    labels = {**source.sync(pairs={"query": "SELECT 1 AS id, 'ham' AS human_judgment"}), "name": "labels"}
    for call in ("spam", "eggs", "toast"):
        source.run(f"UPDATE calls SET engine_judgment = '{call}'")
        ledger.sync(calls)
        ledger.sync(labels)

        pair = ledger.revisions("pair", "1")[-1].record
        assert (pair.engine_judgment, pair.human_judgment) == (call, "ham")


@on("sqlite")
def test_a_row_that_is_left_out_is_named_by_its_id_and_its_remedy_by_a_key(ledger, source):
    source.run(
        "CREATE TABLE p (id, engine_judgment, confidence)",
        "INSERT INTO p VALUES ('a', 'x', 0.5), ('b', 'x', 0.5), ('c', 'x', 70)",
    )

    left_out, *_, remedy = ledger.sync(source.sync(pairs={"query": "SELECT * FROM p"})).warnings

    assert left_out.startswith("left out the row with id 'c': the query for pairs, row 3")
    assert "is a key of the kind's table" in remedy


@pytest.fixture
def plant(ledger):
    plant = Plant("sqlite:///plant.db")
    plant.run("INSERT INTO advice VALUES ('r1', 'pump', 'leak'), ('r2', 'fan', 'leak')")
    plant.inspect([1])
    ledger.sync(plant.file(*QUERIES))
    return plant


def test_a_decision_on_retracted_advice_is_left_out_at_every_run_until_it_can_be_stored(ledger, plant):
    advice = ledger.revisions("recommendation", "r1")[0].record
    ledger.retract("recommendation", "r1", reason="withdrawn")
    plant.run("INSERT INTO orders VALUES ('d1', 'r1', 'adopted', '2026-02-02')")
    plant.inspect([2])

    first, second = ledger.sync("plant.toml"), ledger.sync("plant.toml")
    ledger.correct(advice, reason="it stands")

    assert first.describe() == "Added 1 record and left out 1 row; 3 unchanged."
    assert "decision 'd1' is about recommendation 'r1', which was retracted" in first.warnings[0]
    assert (second.left_out, second.warnings) == (1, first.warnings)
    assert ledger.sync("plant.toml").added == 1


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ("UPDATE advice SET machine = 'mill' WHERE id = 'r1'", ConflictError, "cannot change the subject_id"),
        ("UPDATE inspections SET day = 'soon' WHERE id = 1", InvalidValueError, "soon"),
        ("INSERT INTO advice VALUES ('r1', 'pump', 'noise')", ConflictError, "each id must have one row"),
    ],
)
def test_one_bad_row_stops_only_a_strict_sync_and_is_not_taken_for_gone(ledger, plant, change, error, cause):
    plant.inspect([2])
    plant.run(change)

    with pytest.raises(error, match=cause):
        ledger.sync("plant.toml", strict=True)
    synced = ledger.sync("plant.toml")

    assert (*counts(synced), synced.left_out) == (1, 0, 0, 0, 1)
    assert cause in synced.warnings[0]


@on("sqlite")
def test_after_an_erasure_no_cursor_names_the_subject_and_the_rest_arrives(ledger, engine, source):
    source.run(
        "CREATE TABLE r (id, subject_id, u)",
        "CREATE TABLE d (id, recommendation_id, u)",
        "INSERT INTO r VALUES ('r1', 'zoe', '1-zoe'), ('r2', 'bo', '2-bo')",
        "INSERT INTO d VALUES ('d1', 'r1', '3-zoe')",
    )
    constants = {"status": "adopted", "decided_at": "2026-02-01"}
    sync = source.sync(
        recommendations={"query": "SELECT * FROM r", "cursor": "u"},
        decisions={"query": "SELECT * FROM d", "cursor": "u", "set": constants},
    )
    ledger.sync(sync)

    ledger.erase("zoe", reason="on request")
    with engine.connect() as connection:
        assert "zoe" not in str(connection.execute(select(syncs)).all())
    source.run("INSERT INTO d VALUES ('d2', 'r2', '4-bo')")
    synced = ledger.sync(sync)

    assert ledger.revisions("decision", "d2")
    assert "went in an erasure" in synced.warnings[-1]


@on("postgresql", "mariadb")
@pytest.mark.parametrize(
    "types", [("integer", "numeric(10, 2)"), ("numeric(10, 2)", "integer"), ("integer", "float")]
)
def test_ids_keep_their_spelling_when_their_type_changes(ledger, source, types):
    for type_ in types:
        source.run("DROP TABLE IF EXISTS t", f"CREATE TABLE t (id {type_})", "INSERT INTO t VALUES (7), (10)")
        synced = ledger.sync(readings(source))

    assert (*counts(synced), synced.duplicates) == (0, 0, 0, 0, 2)


@on("sqlite")
def test_an_id_that_is_respelt_does_not_count_twice(ledger, source):
    source.run("CREATE TABLE t (id text)", "INSERT INTO t VALUES ('7')")
    ledger.sync(sync := readings(source))
    source.run("UPDATE t SET id = '7.00'")

    synced = ledger.sync(sync)

    assert counts(synced) == (1, 0, 1, 0)
    assert "spells its key another way" in synced.warnings[0]


@on("sqlite")
def test_a_sqlite_source_can_be_written_while_it_is_read(ledger, source):
    source.run("CREATE TABLE t (id)", "INSERT INTO t VALUES (1)")

    def write(_):
        with closing(sqlite3.connect("source.db", timeout=0)) as application, application:
            application.execute("INSERT INTO t VALUES (2)")

    assert ledger.sync(readings(source), progress=write).added == 1
    assert ledger.sync(readings(source)).added == 1


@on("sqlite")
def test_a_sqlite_source_that_is_too_large_to_copy_gets_advice(ledger, source, monkeypatch):
    monkeypatch.setattr(source_module, "_LARGEST_COPY_BYTES", 1)
    source.run("CREATE TABLE t (id)", "INSERT INTO t VALUES (1)")

    assert "PRAGMA journal_mode = WAL" in ledger.sync(readings(source)).warnings[0]
    source.run("PRAGMA journal_mode = WAL")
    assert ledger.sync(readings(source)).warnings == []


@on("mariadb")
def test_mariadb_runs_a_query_once(ledger, source):
    source.run("CREATE TABLE t (id int)", "INSERT INTO t SELECT seq FROM seq_1_to_300")

    def rows_scanned():
        with source.engine.connect() as connection:
            return int(connection.exec_driver_sql("SHOW GLOBAL STATUS LIKE 'Handler_read_rnd_next'").one()[1])

    before = rows_scanned()
    ledger.sync(readings(source))

    assert 300 <= rows_scanned() - before < 600


@on("duckdb")
def test_a_duckdb_source_is_only_read(ledger, source):
    with pytest.raises(LedgerError, match="cannot connect"):
        ledger.sync(readings(source))
    assert not Path("source.duckdb").exists()
    source.run("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")

    with pytest.raises(LedgerError, match="read-only"):
        ledger.sync(readings(source, "DELETE FROM t RETURNING id"))
    assert ledger.sync(readings(source)).added == 1


@on("postgresql", "mariadb")
def test_a_uuid_can_be_the_cursor(ledger, source):
    source.run(
        "CREATE TABLE t (id int, u uuid)", "INSERT INTO t VALUES (1, '0190a000-0000-7000-8000-000000000001')"
    )
    ledger.sync(sync := readings(source, cursor="u"))
    source.run("INSERT INTO t VALUES (2, '0190a000-0000-7000-8000-000000000002')")

    synced = ledger.sync(sync)

    assert (synced.added, synced.warnings) == (1, [])


@on("mariadb")
def test_bits_and_binary_ids_are_read(ledger, source):
    id = "0f8fad5b-d9cb-469f-a165-70867728950e"
    source.run(
        "CREATE TABLE t (id binary(16), exposed bit(1), flag bit(1))",
        f"INSERT INTO t VALUES (unhex('{id.replace('-', '')}'), 1, 0)",
    )

    ledger.sync(readings(source))

    assert (latest(ledger, id).record.exposed, latest(ledger, id).record.metadata) == (True, {"flag": 0})


@on("mariadb")
def test_other_binary_ids_are_refused_with_a_cast(ledger, source):
    source.run("CREATE TABLE t (id binary(2))", "INSERT INTO t VALUES (unhex('ff00'))")

    with pytest.raises(LedgerError, match=r"column 'id'.*HEX"):
        ledger.sync(readings(source))


@on("postgresql")
@pytest.mark.parametrize("keys", [{}, {"cursor": "id"}])
def test_a_value_that_the_driver_cannot_read_names_its_column_unless_that_is_dropped(ledger, source, keys):
    source.run("CREATE TABLE t (id int, valid_to timestamptz)", "INSERT INTO t VALUES (1, 'infinity')")

    with pytest.raises(LedgerError, match=r"the column 'valid_to'.*CAST\(valid_to AS text\)"):
        ledger.sync(readings(source, **keys))
    assert ledger.sync(readings(source, drop=["valid_to"], **keys)).added == 1


@on("sqlite", "postgresql", "mariadb")
def test_odd_names_of_columns_pass_through_a_cursor(ledger, source):
    odd = source.engine.dialect.identifier_preparer.quote_identifier("Load: %s (?)").replace("%%", "%")
    source.run(f"CREATE TABLE t (id int, u int, {odd} text)", "INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')")
    ledger.sync(sync := readings(source, cursor="u"))

    assert ledger.sync(sync).duplicates == 1
    assert latest(ledger, 1).record.metadata == {"Load: %s (?)": "a"}
