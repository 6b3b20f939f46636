import pytest


@pytest.fixture(scope="session")
def train(adult):
    return adult[:8000].drop(columns="income"), adult["income"][:8000]


@pytest.fixture(scope="session")
def held_out(adult):
    return adult[20000:].drop(columns="income"), adult["income"][20000:]
