import os
import random
import signal
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pandas
import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, Ledger, LedgerError, Observation
from advice_ledger.store.tables import metadata
from tests.support import postgres
from tests.support.sources import QUERIES, Plant

WITH_EDIT = QUERIES["observations"].replace(" FROM", ", edit FROM")
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


@pytest.fixture
def plant():
    return Plant("sqlite:///plant.db")


@pytest.fixture
def any_plant(url, request):
    """A source on the same kind of database as the ledger."""
    if url.startswith("sqlite"):
        yield Plant("sqlite:///plant.db")
    else:
        with postgres.scratch_database(request.getfixturevalue("postgres_server")) as source:
            yield Plant(source)


def contents(engine):
    """Everything but the note that a sync has failed."""
    tables = {name: table for name, table in metadata.tables.items() if name != "ledger_troubles"}
    with engine.connect() as connection:
        return {name: set(connection.execute(select(table))) for name, table in tables.items()}


def counts(synced):
    return synced.added, synced.corrected, synced.retracted, synced.restored


def standing(ledger, id, subject="pump"):
    last = ledger.revisions("observation", str(id), subject_id=subject, check_key="leak")[-1]
    return None if last.reason else last.record.state


def a_row(draw, table, id):
    machine, test = draw.choice(["pump", "fan"]), draw.choice(["leak", "noise"])
    day = str(date(2026, 2, 1) + timedelta(days=draw.randint(-6, 6)))
    return {
        "advice": (f"r{id}", ["pump", "fan"][id % 2], test),
        "orders": (f"d{id}", f"r{id % 3}", draw.choice(["adopted", "dismissed"]), day),
        "inspections": (id, machine, test, day, draw.choice(["good", "bad"]), draw.randint(0, 1), 0),
        "labels": (f"p{id}", draw.choice("ab"), draw.choice(["a", "b", ""])),
    }[table]


def answers(ledger):
    ledger.regrade()
    grades = {each.decision_id: each.grade for each in ledger.iter_grades()}
    return grades, ledger.divergence().to_dict()


@pytest.mark.parametrize("seed", range(20 if os.environ.get("ADVICE_LEDGER_TEST_LONG") else 1))
def test_after_any_edits_the_ledger_agrees_with_a_fresh_import(ledger, engine, any_plant, seed, new_ledger):
    draw, sizes = random.Random(seed), {"advice": 3, "orders": 5, "inspections": 60, "labels": 8}
    # Each row moves between three versions and being deleted, so that reverts and returns are common.
    versions = {
        (t, id): [None, *(a_row(draw, t, id) for _ in range(3))] for t in sizes for id in range(sizes[t])
    }
    now, path, totals = dict.fromkeys(versions), any_plant.file(*QUERIES), []
    for step in range(5):
        now |= {key: draw.choice(versions[key]) for key in now if not step or draw.random() < 0.4}
        now |= {("orders", id): None for id in range(5) if not now["advice", id % 3]}
        any_plant.run(
            *(f"DELETE FROM {table}" for table in sizes),
            *(f"INSERT INTO {table} VALUES {row}" for (table, _), row in now.items() if row),
        )

        totals.append(counts(ledger.sync(path)))
        before = contents(engine)
        assert counts(ledger.sync(path)) == (0, 0, 0, 0)
        assert contents(engine) == before

        with new_ledger() as fresh:
            for kind, query in QUERIES.items():
                fresh.import_frame(pandas.read_sql(query, any_plant.engine), kind=kind)
            assert answers(ledger) == answers(fresh)
    assert ledger.verify().ok
    assert all(map(sum, zip(*totals[1:], strict=True)))


def test_rows_are_corrected_retracted_and_restored_with_reasons(ledger, plant):
    plant.inspect([1, 2])
    ledger.add(
        Observation(id="own", subject_id="pump", check_key="leak", observed_at="2026-02-01", state="bad")
    )
    ledger.sync(plant.file())

    plant.run("UPDATE inspections SET result = 'good' WHERE id = 1", "DELETE FROM inspections WHERE id = 2")
    assert counts(ledger.sync(plant.file(missing="keep"))) == (0, 1, 0, 0)
    assert counts(ledger.sync(plant.file())) == (0, 0, 1, 0)
    plant.inspect([2])
    assert counts(ledger.sync(plant.file())) == (0, 0, 0, 1)

    assert [standing(ledger, id) for id in (1, 2, "own")] == ["good", "bad", "bad"]
    assert [ledger.revisions("observation", id)[0].reason for id in "12"] == [
        "the row was edited in the source of the sync 'plant'",
        "the row is gone from the source of the sync 'plant'",
    ]


@on_sqlite
def test_history_tells_why_a_sync_changed_a_grade(ledger, plant):
    plant.run("INSERT INTO advice VALUES ('r', 'pump', 'leak')")
    plant.run("INSERT INTO orders VALUES ('d', 'r', 'adopted', '2026-02-02')")
    plant.inspect([1, 2])
    ledger.sync(path := plant.file(*QUERIES))
    ledger.regrade()
    plant.run("UPDATE inspections SET result = 'good' WHERE id = 1")
    ledger.sync(path)
    ledger.regrade()

    change = ledger.history("d")[-1].change

    assert (change.corrected, change.reasons) == (
        1,
        ("the row was edited in the source of the sync 'plant'",),
    )


def test_typed_columns_are_read_as_a_file_would_spell_them(postgres_server):
    query = """
        SELECT '0f8fad5b-d9cb-469f-a165-70867728950e'::uuid AS id, 7 AS subject_id, 'leak' AS check_key,
            at AS observed_at, 1.50::numeric AS value, true AS exposed, '{"a": [1]}'::jsonb AS extra, at AS edited
        FROM (SELECT '2026-02-01 10:00+02'::timestamptz AS at) AS one"""
    keys = {"query": query, "bad_if": "value > 1", "cursor": "edited"}
    with Ledger.open() as ledger:
        runs = [ledger.sync({"name": "n", "source": postgres_server, "observations": keys}) for _ in range(2)]
        (revision,) = ledger.revisions("observation", "0f8fad5b-d9cb-469f-a165-70867728950e")

    assert [(each.added, each.duplicates) for each in runs] == [(1, 0), (0, 1)]
    assert revision.record == Observation(
        id=revision.record.id,
        subject_id="7",
        check_key="leak",
        observed_at="2026-02-01T08:00:00Z",
        state="bad",
        exposed=True,
        value=1.5,
        metadata={"extra": {"a": [1]}},
    )


def test_a_sync_inside_a_callers_transaction_goes_with_it(ledger, engine, plant):
    plant.inspect([1])
    ledger.sync(path := plant.file())
    plant.run("UPDATE inspections SET result = 'good'")

    with engine.connect() as connection:
        assert ledger.within(connection).sync(path).corrected == 1
        connection.rollback()

    assert standing(ledger, 1) == "bad"


@pytest.mark.parametrize("first", ["sync", "import"])
def test_a_persons_change_stands_until_the_sources_row_changes(ledger, plant, first):
    plant.inspect([1, 2])
    if first == "sync":
        ledger.sync(plant.file())
    else:
        ledger.import_frame(pandas.read_sql(QUERIES["observations"], plant.engine))
    fixed = Observation(id="1", subject_id="pump", check_key="leak", observed_at="2026-02-01", state="good")
    ledger.correct(fixed, reason="misread")
    ledger.retract("observation", "2", reason="unplugged")

    for _ in range(2):
        assert counts(ledger.sync(plant.file())) == (0, 0, 0, 0)
    assert [standing(ledger, id) for id in (1, 2)] == ["good", None]

    plant.run("UPDATE inspections SET applied = 0")
    assert counts(ledger.sync(plant.file())) == (0, 1, 0, 1)
    assert [standing(ledger, id) for id in (1, 2)] == ["bad", "bad"]


def test_a_reviewers_label_survives_an_edit_of_its_pair(ledger, plant):
    plant.run("INSERT INTO labels VALUES ('p', 'spam', NULL)")
    ledger.sync(path := plant.file("pairs"))
    ledger.fill_in("p", human_judgment="ham")
    plant.run("UPDATE labels SET engine = 'ham'")

    assert [ledger.sync(path).corrected for _ in range(2)] == [1, 0]
    pair = ledger.revisions("pair", "p")[-1].record
    assert (pair.engine_judgment, pair.human_judgment) == ("ham", "ham")


@pytest.mark.parametrize("keys", [{}, {"cursor": "edit"}])
def test_a_reading_that_moves_to_another_machine_does_not_count_twice(ledger, plant, keys):
    plant.inspect([1, 2, 3])
    ledger.sync(path := plant.file(missing="keep", query=WITH_EDIT, **keys))
    plant.run(
        "UPDATE inspections SET machine = 'fan', edit = 1 WHERE id = 1",
        "DELETE FROM inspections WHERE id = 2",
    )

    assert counts(ledger.sync(path)) == (1, 0, 1, 0)
    assert [standing(ledger, 1), standing(ledger, 1, "fan"), standing(ledger, 2)] == [None, "bad", "bad"]


@on_sqlite
def test_ids_that_each_machine_counts_for_itself_are_not_taken_for_moves(ledger, plant):
    plant.inspect([1, 2])
    ledger.sync(path := plant.file(missing="keep"))
    plant.run("DELETE FROM inspections WHERE id = 1")
    plant.inspect([1, 2], "fan")

    assert counts(ledger.sync(path)) == (2, 0, 0, 0)


@pytest.mark.parametrize("keys", [{}, {"cursor": "edit"}])
def test_where_ids_repeat_a_reading_that_may_have_moved_is_warned_of(ledger, plant, keys):
    plant.inspect([1, 2, 3])
    plant.inspect([1], "fan")
    ledger.sync(path := plant.file(missing="keep", query=WITH_EDIT, **keys))
    plant.run(
        "UPDATE inspections SET machine = 'fan', edit = 1 WHERE id = 2",
        "UPDATE inspections SET machine = 'fan', day = '2026-03-01', edit = 1 WHERE id = 3",
    )

    (warning,) = (each for each in ledger.sync(path).warnings if "both count" in each)

    assert all(word in warning for word in ("'2'", "'pump'"))
    assert "more" not in warning
    assert ledger.sync(path).warnings == []
    [need] = ledger.status().needs
    assert ("may count readings twice" in need.summary, need.command) == (True, "status --forget-sync plant")
    ledger.forget_sync_failure("plant")
    assert ledger.status().needs == ()


@on_sqlite
def test_losing_over_a_tenth_of_many_rows_needs_a_flag(ledger, plant, cli):
    plant.inspect(range(200))
    ledger.sync(path := plant.file())
    plant.run("DELETE FROM inspections WHERE id < 20")
    assert ledger.sync(path).retracted == 20
    plant.run("DELETE FROM inspections WHERE id < 39")

    refused, rehearsed = cli("sync", path, exit_code=1), cli("sync", path, "--dry-run")

    assert "would retract 19 of its 180 observations" in refused.stderr
    assert "--allow-mass-retraction" in rehearsed.stderr
    assert cli.json("sync", path, "--allow-mass-retraction")["retracted"] == 19


@on_sqlite
def test_two_files_of_one_name_do_not_retract_each_others_rows(ledger, plant):
    plant.inspect([1])
    ledger.sync(plant.file())
    (other := Plant("sqlite:///other.db")).inspect([2])

    with pytest.raises(ConflictError, match=r"last read .*plant\.db"):
        ledger.sync(other.file())
    assert counts(ledger.sync(other.file(top='name = "other"'))) == (1, 0, 0, 0)
    assert counts(ledger.sync(other.file(top='name = "plant"'))) == (0, 0, 1, 0)


@on_sqlite
def test_advice_that_is_gone_waits_for_its_decisions(ledger, plant):
    plant.run("INSERT INTO advice VALUES ('r', 'pump', 'leak')")
    plant.run("INSERT INTO orders VALUES ('d', 'r', 'adopted', '2026-02-01')")
    ledger.sync(path := plant.file("recommendations", "decisions"))

    plant.run("DELETE FROM advice")
    assert "stays until its decisions are retracted" in ledger.sync(path).warnings[0]
    plant.run("DELETE FROM orders")
    assert ledger.sync(path).retracted == 2


def test_a_cursor_reads_only_what_is_new(ledger, any_plant):
    any_plant.inspect([1, 2], edit=9)
    any_plant.inspect([3], edit=10)
    query = WITH_EDIT + " WHERE machine NOT LIKE ':x%'; -- all"
    ledger.sync(path := any_plant.file(query=query, cursor="edit"))
    any_plant.run("UPDATE inspections SET result = 'good', edit = 11 WHERE id = 1")
    any_plant.inspect([4], edit=10)
    any_plant.inspect([5], edit="NULL")

    some, none = ledger.sync(path), ledger.sync(path)
    any_plant.run("DELETE FROM inspections WHERE id = 2")
    full = ledger.sync(path)

    assert [(*counts(each), each.duplicates) for each in (some, none, full)] == [
        (2, 1, 0, 0, 1),
        (0, 0, 0, 0, 2),
        (0, 0, 1, 0, 4),
    ]
    assert some.warnings == none.warnings == []
    assert "so all were read" in full.warnings[0]
    assert ledger.sync(path, full=True).duplicates == 4
    assert ledger.sync(any_plant.file(query=WITH_EDIT, cursor="edit")).duplicates == 4


@on_sqlite
def test_a_dry_run_shows_the_changes_and_writes_nothing(ledger, engine, plant, cli, plain_cli):
    plant.inspect([1, 2])
    assert plain_cli.json("sync", plant.file(), "--dry-run")["added"] == 2
    assert not Path("advice-ledger.db").exists()
    ledger.sync(path := plant.file())
    plant.run("UPDATE inspections SET result = 'good'", "UPDATE inspections SET id = 3 WHERE id = 2")
    before = contents(engine)

    shown = " ".join(cli("sync", path, "--dry-run").stdout.split())

    assert shown.startswith("Would add 1 record, correct 1 record and retract 1 record. Nothing was written.")
    assert "corrected observation 1 (pump, leak) state: 'bad' to 'good'" in shown
    assert "retracted observation 2" in shown
    assert contents(engine) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("FROM labels", "FROM nowhere"), "the query for pairs failed .*nowhere"),
        (("SELECT id, engine", "SELECT engine"), "the query for pairs, row 1: it has no id"),
        (("SELECT id, engine", "SELECT nullif(id, 'q') AS id, engine"), "row 2: it has no id"),
        (("SELECT id, engine", "SELECT 'p' AS id, engine"), "row 2: pair 'p' is also in"),
        ((QUERIES["pairs"], "DELETE FROM labels RETURNING id, engine AS engine_judgment"), "pairs failed"),
    ],
)
def test_a_failure_names_its_cause_and_changes_nothing(ledger, engine, any_plant, change, cause):
    any_plant.inspect([1])
    any_plant.run("INSERT INTO labels VALUES ('p', 'a', 'a'), ('q', 'b', 'a')")
    path = Path(any_plant.file("observations", "pairs"))
    path.write_text(path.read_text().replace(*change))
    before = contents(engine)

    with pytest.raises(LedgerError, match=cause):
        ledger.sync(path)

    assert contents(engine) == before
    assert len(pandas.read_sql("SELECT * FROM labels", any_plant.engine)) == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("postgresql://ana:hunter2@{host}/absent", "cannot connect to the source postgresql://"),
        ("postgresql://{host}/absent?password=hunter2", "cannot connect"),
        ("postgresql://ana:hunter2@x@{host}/absent", "more than one @"),
        ("ana:hunter2", "cannot be read"),
        ("nodriver://ana:hunter2@{host}/absent", "driver is not installed"),
        ("sqlite:///absent.db", "there is no such file"),
    ],
)
def test_an_unreachable_source_is_named_without_its_password(
    plain_cli, postgres_server, source, cause, monkeypatch
):
    monkeypatch.setenv("PLANT_URL", source.format(host=postgres_server.split("@")[-1].split("/")[0]))
    Path("plant.toml").write_text('source_env = "PLANT_URL"\n[pairs]\nquery = "SELECT 1"')

    output = plain_cli("sync", "plant.toml", exit_code=1).output

    assert cause in output
    assert "hunter2" not in output
    assert list(Path().glob("*.db")) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"missing": "delete"}, r"\[observations\]: missing must be 'keep' or 'retract'"),
        ({"cursr": "edit"}, "did you mean 'cursor'"),
        ({"cursor": "edit"}, "no column 'edit' for the cursor"),
        ({"query": QUERIES["observations"].replace("day", "day || ' 10:00'")}, 'timezone = "UTC"'),
        ({"top": 'timezone = "UTC"'}, "go under a kind"),
    ],
)
def test_a_mistake_in_the_file_is_explained(plant, keys, cause):
    plant.inspect([1])

    with Ledger.open() as ledger, pytest.raises(InvalidValueError, match=cause):
        ledger.sync(plant.file(**keys))


def test_every_query_sees_the_source_at_one_moment(ledger, any_plant):
    if any_plant.url.startswith("sqlite"):
        any_plant.run("PRAGMA journal_mode = WAL")
    any_plant.run("INSERT INTO advice VALUES ('r', 'pump', 'leak')")
    late = "INSERT INTO orders VALUES ('d', 'later', 'adopted', '2026-02-01')"

    synced = ledger.sync(
        any_plant.file("recommendations", "decisions"), progress=lambda _: any_plant.run(late)
    )

    assert synced.added == 1


def test_an_older_snapshot_is_not_merged_over_a_newer_one(ledger, plant):
    plant.run("PRAGMA journal_mode = WAL")
    plant.inspect([1])
    path, edits = plant.file(), ["UPDATE inspections SET result = 'good'"]

    def overtake(_):
        if edits:
            plant.run(edits.pop())
            ledger.sync(path)

    ledger.sync(path, progress=overtake)

    assert [each.record.state for each in ledger.revisions("observation", "1")] == ["good"]


def test_a_sync_that_is_killed_before_it_commits_leaves_no_trace(ledger, url, engine, plant):
    plant.inspect([1, 2])
    ledger.sync(path := plant.file())
    plant.run("UPDATE inspections SET result = 'good'", "UPDATE inspections SET id = 3 WHERE id = 2")
    before = contents(engine)
    program = (
        "import os, sys, advice_ledger, advice_ledger.store.bulk.stage as stage\n"
        "stage.Stage.drop = lambda _: os.kill(os.getpid(), 9)\n"
        "advice_ledger.Ledger.open(sys.argv[1]).sync(sys.argv[2])"
    )

    done = subprocess.run([sys.executable, "-c", program, url, path], check=False)

    assert done.returncode == -signal.SIGKILL
    assert contents(engine) == before
    assert counts(ledger.sync(path)) == (1, 1, 1, 0)


def test_an_erasure_clears_what_a_sync_remembers_and_says_what_to_do(ledger, engine, plant, caplog):
    plant.inspect([1], "ana")
    plant.run("INSERT INTO advice VALUES ('for-ana', 'ana', 'leak')")
    ledger.sync(plant.file("recommendations", "observations"))

    ledger.erase("ana", reason="on request")

    assert "'ana'" not in str(contents(engine))
    assert "for-ana" not in str(contents(engine))
    assert "leave it out of the queries of the sync 'plant'" in caplog.text


def test_a_restored_ledger_goes_on_syncing(ledger, plant, new_ledger):
    plant.inspect([1, 2])
    ledger.sync(path := plant.file())
    ledger.export("export")
    plant.run("DELETE FROM inspections WHERE id = 2")

    with new_ledger() as restored:
        restored.restore("export")
        assert counts(restored.sync(path)) == (0, 0, 1, 0)


@on_sqlite
def test_advice_meant_for_an_import_is_explained_for_a_sync(ledger, plant):
    query = "SELECT 1 AS id, '1' AS engine_judgment, '1.0' AS human_judgment"
    sync = {"name": "labels", "source": "sqlite:///plant.db", "pairs": {"query": query}}

    assert "It needs no --update" in ledger.sync(sync).warnings[-1]
    sync["pairs"]["map"] = {"human_judgment": {"1.0": "1"}}
    mended = ledger.sync(sync)
    assert (mended.corrected, mended.warnings) == (1, [])


@on_sqlite
def test_long_rows_are_fetched_a_few_at_a_time(ledger, plant):
    plant.inspect(range(50))
    query = QUERIES["observations"].replace(" FROM", ", hex(zeroblob(30000)) AS note FROM")
    read = []

    ledger.sync(plant.file(query=query), progress=read.append)

    assert read == [18, 36, 50]
