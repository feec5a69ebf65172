import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import product

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import BigInteger, MetaData, delete, inspect, select, text, update
from sqlalchemy.exc import IntegrityError

from advice_ledger import Finding, Ledger, NotFoundError, SchemaError, include_name
from advice_ledger.analysis.evidence import find_change
from advice_ledger.store.db.dialects import as_given, given_rows
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.db.migrations import migrate, migrations_folder
from advice_ledger.store.db.schema import REVISIONS
from advice_ledger.store.grades.lists import might_find
from advice_ledger.store.tables import metadata
from tests.support.builders import a_holding_log

FACT_TABLES = [table for table in metadata.sorted_tables if table.info.get("facts")]


@pytest.fixture
def blank_engine(blank_url):
    engine = make_engine(blank_url)
    yield engine
    engine.dispose()


def described(engine):
    """Everything about the tables that Alembic's own comparison passes over, too."""
    inspector = inspect(engine)

    def plain(found):
        declared = (
            each for each in found if each["name"] != "ledger_recommendations_search"
        )  # needs pg_trgm
        return sorted(repr(sorted((key, _text(value)) for key, value in each.items())) for each in declared)

    aspects = ("columns", "check_constraints", "foreign_keys", "indexes", "unique_constraints")
    return {
        name: [plain(getattr(inspector, f"get_{aspect}")(name)) for aspect in aspects]
        + [inspector.get_pk_constraint(name)]
        for name in metadata.tables
    }


def _text(value):
    return {key: str(item) for key, item in value.items()} if isinstance(value, dict) else repr(value)


def test_the_migrations_make_exactly_the_tables(blank_url, blank_engine):
    metadata.create_all(blank_engine)
    declared = described(blank_engine)
    metadata.drop_all(blank_engine)

    with Ledger.open(blank_url) as ledger:
        ledger.upgrade()

    made = metadata.tables
    assert described(blank_engine) == declared
    assert set(inspect(blank_engine).get_table_names()) == {*made, "ledger_schema_version"}
    assert all(name.startswith("ledger_") for name in [*made, *inspect(blank_engine).get_view_names()])


def test_the_revision_constant_follows_the_migrations():
    scripts = ScriptDirectory(str(migrations_folder())).walk_revisions()

    assert tuple(script.revision for script in scripts)[::-1] == REVISIONS


# On Citus, grants stand in for the triggers of the distributed tables.
on_one_server = pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)


@on_one_server
def test_every_table_of_facts_has_its_triggers_at_head(engine):
    query = {
        "sqlite": "SELECT tbl_name FROM sqlite_master WHERE name GLOB '*_no_*' GROUP BY 1 HAVING count(*) = 2",
        "postgresql": "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname LIKE '%append_only'",
    }
    with engine.connect() as connection:
        assert set(connection.scalars(text(query[engine.dialect.name]))) == {
            table.name for table in FACT_TABLES
        }


@on_one_server
def test_facts_cannot_be_changed_deleted_or_truncated(ledger, engine):
    ledger.add(*a_holding_log())
    ledger.regrade()
    ledger.retract("observation", "o1", reason="wrong")

    for name in ("recommendations", "decisions", "observations", "observation_retractions", "snapshots"):
        table = metadata.tables[f"ledger_{name}"]
        statements = [update(table).values(recorded_at=table.c.recorded_at), delete(table)]
        statements += [text(f"TRUNCATE {table.name} CASCADE")] * (engine.dialect.name == "postgresql")
        for statement in statements:
            with engine.connect() as connection, pytest.raises(IntegrityError, match="append-only"):
                connection.execute(statement)


@pytest.mark.parametrize(
    "values",
    ["'r1', 1, 'maybe'", "'no-such', 1, 'adopted'"],
    ids=["unknown status", "unknown recommendation"],
)
def test_the_database_itself_refuses_a_bad_row(ledger, engine, values):
    ledger.add(*a_holding_log())
    columns = "id, revision, recommendation_id, recommendation_revision, status, decided_at, recorded_at"

    with engine.connect() as connection, pytest.raises(IntegrityError):
        connection.exec_driver_sql(
            f"INSERT INTO ledger_decisions ({columns}) VALUES ('d9', 1, {values}, '2026-01-01', '2026-01-01')"
        )


def test_an_applications_alembic_history_is_untouched_and_would_not_drop_ours(blank_url, blank_engine):
    with blank_engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY)")
        connection.exec_driver_sql("INSERT INTO alembic_version VALUES ('abc123')")

    with Ledger.open(blank_url) as ledger:
        ledger.add(*a_holding_log())

    with blank_engine.connect() as connection:
        assert connection.scalars(text("SELECT * FROM alembic_version")).all() == ["abc123"]
        assert compare_metadata(MigrationContext.configure(connection), MetaData())
        filtered = MigrationContext.configure(connection, opts={"include_name": include_name})
        assert compare_metadata(filtered, MetaData()) == []


def test_threads_that_set_up_at_once_all_succeed(blank_url):
    def first_write(_):
        with Ledger.open(blank_url) as ledger:
            return ledger.add(*a_holding_log()).added

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(first_write, range(4))) == 8


def test_reading_a_ledger_that_does_not_exist_creates_nothing(tmp_path):
    with Ledger.open() as ledger, Ledger.open(create=False) as unwilling:
        for call in (ledger.grades, ledger.regrade, lambda: unwilling.add(*a_holding_log())):
            with pytest.raises(NotFoundError, match=r"no ledger at sqlite:///advice-ledger\.db"):
                call()

    assert list(tmp_path.iterdir()) == []


def test_an_older_schema_asks_for_an_upgrade(blank_url, blank_engine):
    with blank_engine.begin() as connection:
        migrate(connection, REVISIONS[0])

    with Ledger.open(blank_url) as ledger:
        with pytest.raises(SchemaError, match="db upgrade"):
            ledger.add(*a_holding_log())
        assert "ledger_observations " not in ledger.upgrade_sql()
        assert ledger.upgrade().state == "current"
        assert ledger.add(*a_holding_log()).added == 8


def test_a_newer_schema_is_refused(ledger, engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE ledger_schema_version SET version_num = '9999'")

    for call in (ledger.grades, ledger.upgrade, ledger.upgrade_sql):
        with pytest.raises(SchemaError, match="newer"):
            call()


def test_the_printed_sql_makes_a_working_ledger(blank_url):
    on_sqlite = blank_url.startswith("sqlite")
    with Ledger.open(blank_url, schema=None if on_sqlite else "Advice log", create=False) as ledger:
        script = ledger.upgrade_sql()
        assert ledger.schema_status().state == "missing"
        if on_sqlite:
            with closing(sqlite3.connect(blank_url.removeprefix("sqlite:///"))) as connection:
                connection.executescript(script)
        else:
            with psycopg.connect(blank_url, autocommit=True) as connection:
                connection.execute(script)

        ledger.add(*a_holding_log())
        assert ledger.regrade().changed == 1
        assert ledger.erase("s", reason="asked").counts["observations"] == 6


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "from advice_ledger import grade_decision, compute_divergence",
            "sqlalchemy scipy numpy click lark rich",
        ),
        ("import advice_ledger.gate, advice_ledger.track_record", "sqlalchemy scipy numpy"),
        ("import advice_ledger.cli", "sqlalchemy rich fastapi mcp"),
        (
            "from advice_ledger import Ledger; Ledger.open(sys.argv[1]).grades()",
            "alembic scipy pyarrow fastapi",
        ),
    ],
)
def test_heavy_libraries_are_loaded_only_where_they_are_used(sqlite_url, code, unwanted):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)", sqlite_url]

    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert set(loaded) & set(unwanted.split()) == set()


def test_the_indexes_of_findings_leave_none_out(engine):
    sizes = [*product(range(1, 13), repeat=2), (1, 700), (700, 1), (2, 30), (30, 2), (3, 100), (60, 60)]
    windows = [(b0, n0, b1, n1) for n0, n1 in sizes for b0 in range(n0 + 1) for b1 in range(n1 + 1)]
    names = ("baseline_bad", "baseline_observations", "result_bad", "result_observations")
    given = given_rows(engine.dialect.name, **dict.fromkeys(names, BigInteger))

    for finding in (Finding.IMPROVED, Finding.WORSENED):
        with engine.connect() as connection:
            indexed = set(
                connection.execute(select(given).where(might_find(finding, given)), as_given(windows))
            )
        assert {each for each in windows if find_change(*each) == finding} < indexed
