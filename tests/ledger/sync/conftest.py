import pytest

from tests.support import mariadb, postgres
from tests.support.sources import Source


@pytest.fixture(scope="session")
def mariadb_server():
    with mariadb.server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql", "mariadb"])
def source(request):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        yield Source("sqlite:///source.db")
    elif request.param == "duckdb":
        yield Source("duckdb:///source.duckdb")
    elif request.param == "mariadb":
        yield Source(mariadb.new_database(request.getfixturevalue("mariadb_server")))
    else:
        with postgres.scratch_database(request.getfixturevalue("postgres_server")) as url:
            yield Source(url)
