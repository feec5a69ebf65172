"""The ways in which a production database differs from a developer's."""

import os
import shutil
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from advice_ledger import Ledger, LedgerError
from tests.faults.harness import check_grades, wait_until
from tests.faults.writer import import_batch
from tests.support import postgres
from tests.support.builders import a_decision, a_holding_log, a_recommendation, an_observation, counts_of
from tests.support.drivers import application_on
from tests.support.missing import missing


def do_the_main_job(ledger):
    ledger.add(*a_holding_log())
    assert import_batch(ledger, 7).added > 0
    ledger.retract("observation", "o1", reason="wrong")
    ledger.correct(a_decision(note="agreed"), reason="late note")
    assert ledger.regrade().changed == 2
    assert counts_of(ledger.grade("d1")) == ("refused", 2, 2, 1, 3)
    assert ledger.verify().checked == 2
    assert (ledger.refresh().errors, ledger.status().needs) == ({}, ())
    assert ledger.divergence().overall.total_pairs == 0
    assert ledger.erase("s", reason="asked").counts["observations"] == 6


def answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@pytest.fixture
def pooled_url(postgres_url):
    """PgBouncer in transaction mode, where both clients share one server connection."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or missing("pgbouncer")
    server, port = make_url(postgres_url), postgres.free_port()
    login = f"user={server.username}" + (f" password={server.password}" if server.password else "")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\n* = host={server.host} port={server.port or 5432} {login}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        with subprocess.Popen([program, "-q", settings], user=postgres.SERVER_USER) as pooler:
            try:
                url = postgres.plain_url(postgres_url, host="127.0.0.1", port=port)
                wait_until(lambda: answers(url))
                yield url
            finally:
                pooler.kill()


def test_two_clients_write_and_grade_through_a_transaction_pooler(pooled_url):
    def client(name):
        with Ledger.open(pooled_url) as ledger:
            ledger.add(
                a_recommendation(id=name, subject_id=name), a_decision(id=name, recommendation_id=name)
            )
            for _ in range(50):
                ledger.add(an_observation(subject_id=name))
                snapshot = ledger.grade(name)
            return snapshot.number

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(client, "ab")) == [50, 50]
    check_grades(pooled_url)


def test_asyncpg_works_through_a_pooler_as_the_manual_and_the_error_say(pooled_url):
    def forget_statements():
        """As when the pooler hands a client to another server process."""
        with psycopg.connect(pooled_url) as connection:
            connection.execute("DEALLOCATE ALL")

    recipe = {
        "statement_cache_size": 0,
        "prepared_statement_cache_size": 0,
        "prepared_statement_name_func": str,
    }
    with application_on("postgresql+asyncpg", pooled_url, engine_options={"connect_args": recipe}) as app:
        do_the_main_job(app.ledger)
        for added in (1, 0):
            forget_statements()
            transaction = app.begin()
            assert transaction.ledger.add(an_observation(id="guest")).added == added
            transaction.end("commit")
    with application_on("postgresql+asyncpg", pooled_url) as app:
        app.ledger.verify()
        forget_statements()
        with pytest.raises(LedgerError, match="'prepared_statement_name_func': str"):
            app.ledger.verify()


def test_a_ledger_is_set_up_and_used_in_its_own_schema_through_a_pooler(pooled_url):
    with Ledger.open(pooled_url, schema="Advice log") as ledger:
        do_the_main_job(ledger)

    with Ledger.open(pooled_url) as in_public:
        assert in_public.erasures() == []


@pytest.fixture
def unprivileged_url(postgres_url):
    role = f"ledger_app_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
        owner.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
        yield postgres.plain_url(postgres_url, username=role, password="secret")
        owner.execute(f"DROP OWNED BY {role}")
        owner.execute(f"DROP ROLE {role}")


def test_a_role_with_no_ddl_rights_can_do_everything_but_migrate(unprivileged_url):
    with Ledger.open(unprivileged_url) as ledger, Ledger.open(unprivileged_url, schema="new") as elsewhere:
        do_the_main_job(ledger)
        assert ledger.upgrade().state == "current"

        with pytest.raises(LedgerError, match="permission denied"):
            elsewhere.upgrade()


def test_the_servers_zone_date_style_and_default_isolation_change_nothing(postgres_url):
    odd = {
        "timezone": "America/St_Johns",
        "datestyle": "German, DMY",
        "default_transaction_isolation": "serializable",
    }
    with psycopg.connect(postgres_url, autocommit=True) as owner:
        for name, value in odd.items():
            owner.execute(f"ALTER DATABASE {make_url(postgres_url).database} SET {name} = '{value}'")

    with Ledger.open(postgres_url) as ledger:
        do_the_main_job(ledger)
