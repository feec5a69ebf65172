import fcntl
import gc
import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from tests.support import citus, compiled, postgres
from tests.support.missing import missing

pytest.register_assert_rewrite("tests.faults.harness")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
compiled.share()

DATABASES = ["sqlite", "postgresql", *(["citus"] if citus.CITUS_URL else [])]

# Databases in memory are made quickly, and their commits wait for no disk.
MEMORY = "/dev/shm"
if (
    "TMPDIR" not in os.environ
    and os.access(MEMORY, os.W_OK)
    and shutil.disk_usage(MEMORY).free > 4 << 30
    and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC
):
    tempfile.tempdir = MEMORY


def pytest_addoption(parser):
    parser.addoption("--no-server", action="store_true", help="Leave out the tests that need PostgreSQL.")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """A test that waits for a server, a browser or a lock would leave its core idle."""
    return (yield) * (1 if config.getoption("no_server") else 2)


def pytest_collection():
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(config, items):
    def needs_server(item):
        return "postgres" in item.name or {"postgres_server", "local_binaries"} & set(item.fixturenames)

    if config.getoption("no_server"):
        items[:] = [item for item in items if not needs_server(item)]


def pytest_collection_finish():
    """The libraries that the tests import hold millions of objects, which each full collection would visit."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _away_from_real_ledgers(monkeypatch, tmp_path):
    for name in ("ADVICE_LEDGER_URL", "ADVICE_LEDGER_SCHEMA", "ADVICE_LEDGER_ACTOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgres_server(request):
    if request.config.getoption("no_server"):
        pytest.skip("needs PostgreSQL")
    with postgres.find_server(fsync="off", full_page_writes="off", max_connections=200) as url:
        yield url or missing("PostgreSQL: set ADVICE_LEDGER_TEST_URL, start Docker or install it")


@pytest.fixture
def local_binaries():
    return postgres.find_binaries() or missing("PostgreSQL's own programs")


@pytest.fixture(scope="session")
def _postgres_template(postgres_server):
    with postgres.scratch_database(postgres_server) as url:
        yield _set_up(url)


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "ledger.db"
    _set_up(f"sqlite:///{path}")
    return path


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory, worker_id):
    """The demo's ledger, which one process builds for all. Copy it. What the command printed is beside it."""
    folder = tmp_path_factory.getbasetemp()
    path = (folder if worker_id == "master" else folder.parent) / "demo.db"
    with path.with_suffix(".txt").open("a") as printed:
        fcntl.flock(printed, fcntl.LOCK_EX)
        if not path.exists():
            with chdir(tmp_path_factory.mktemp("beside")):
                printed.write(Cli()("demo", "--file", path).stdout)
                printed.flush()
                assert not any(Path().iterdir()), "the demo keeps to a ledger of its own"
    return path


@pytest.fixture
def demo_url(demo_file, tmp_path_factory):
    return f"sqlite:///{shutil.copy(demo_file, tmp_path_factory.mktemp('db'))}"


@pytest.fixture
def demo_ledger(demo_url):
    from advice_ledger import Ledger

    with Ledger.open(demo_url) as opened:
        yield opened


def _set_up(url):
    from advice_ledger import Ledger

    with Ledger.open(url) as ledger:
        ledger.upgrade()
    return url


@pytest.fixture
def postgres_url(postgres_server, _postgres_template):
    with postgres.scratch_database(postgres_server, template_url=_postgres_template) as url:
        yield url


@pytest.fixture
def sqlite_url(_sqlite_template, tmp_path_factory):
    return f"sqlite:///{shutil.copy(_sqlite_template, tmp_path_factory.mktemp('db'))}"


@pytest.fixture
def new_ledger(_sqlite_template, tmp_path_factory):
    """Opens a further empty ledger on SQLite, without running the migrations again."""
    from advice_ledger import Ledger

    return lambda: Ledger.open(f"sqlite:///{shutil.copy(_sqlite_template, tmp_path_factory.mktemp('db'))}")


@pytest.fixture(scope="session")
def _citus_cluster():
    if not citus.CITUS_URL:
        pytest.skip("ADVICE_LEDGER_TEST_CITUS_URL is not set")
    citus.rebuild()


@pytest.fixture
def citus_url(_citus_cluster):
    citus.clear()
    return citus.CITUS_URL


@pytest.fixture(params=DATABASES)
def url(request):
    """An empty ledger, on each database in turn."""
    return request.getfixturevalue(request.param.replace("postgresql", "postgres") + "_url")


@pytest.fixture(params=["sqlite", "postgresql"])
def blank_url(request, tmp_path_factory):
    """A database with no ledger in it, of each kind in turn."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('db') / 'ledger.db'}"
    else:
        with postgres.scratch_database(request.getfixturevalue("postgres_server")) as url:
            yield url


@pytest.fixture
def ledger(url):
    from advice_ledger import Ledger

    with Ledger.open(url) as opened:
        yield opened


@pytest.fixture
def engine(url):
    """A way round the ledger, to the same database."""
    from advice_ledger.store.db.engines import make_engine

    made = make_engine(url)
    yield made
    made.dispose()


class Cli:
    """Runs `advice-ledger --db URL ...` in this process. A crash propagates; any other exit is checked."""

    def __init__(self, url=None):
        self.prefix = ["--db", url] if url else []

    def __call__(self, *arguments, exit_code=0, input=None):
        from advice_ledger.cli import main

        arguments = [*self.prefix, *map(str, arguments)]
        result = CliRunner().invoke(
            main, arguments, input=input, catch_exceptions=False, prog_name="advice-ledger"
        )
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def cli(url):
    return Cli(url)


@pytest.fixture
def plain_cli():
    """The command line with no --db, in an empty folder."""
    return Cli()
