import pytest

from tests.support.files import read, write


@pytest.fixture
def read_text(tmp_path):
    return lambda text, name="observations.csv", **mapping: read(write(tmp_path / name, text), **mapping)
