from contextlib import ExitStack

import pytest
from sqlalchemy import text

from advice_ledger.store.db.engines import make_engine
from tests.support.drivers import DRIVERS, application_on


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture
def shop_url(request, driver):
    """An empty ledger, beside an application's own table."""
    url = request.getfixturevalue("sqlite_url" if driver.startswith("sqlite") else "postgres_url")
    engine = make_engine(url)
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE orders (id integer PRIMARY KEY)"))
    engine.dispose()
    return url


@pytest.fixture
def start(driver, shop_url):
    """Starts an application, with options for its engine and its ledger."""
    with ExitStack() as stack:
        yield lambda url=shop_url, **options: stack.enter_context(application_on(driver, url, **options))


@pytest.fixture
def app(start):
    return start()
