import pytest

from tests.engines.postgres import postgres_url  # noqa: F401


@pytest.fixture
def store(tmp_path):
    return tmp_path / "fairness.db"
