import pytest

from advice_ledger import Ledger
from tests.support.serving import client_for, receiving


@pytest.fixture
def api(ledger):
    with client_for(ledger, base_url="http://localhost/api/v1") as client:
        yield client


@pytest.fixture
def sqlite_ledger(sqlite_url):
    """For what does not depend on the database."""
    with Ledger.open(sqlite_url) as opened:
        yield opened


@pytest.fixture
def receiver():
    with receiving() as started:
        yield started
