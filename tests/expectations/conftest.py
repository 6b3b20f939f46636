import pytest

from tests.expectations import gates


@pytest.fixture(scope="session")
def arguments():
    return gates.arguments()


@pytest.fixture(scope="session")
def biased():
    return gates.biased()
