import pytest

from tests.routines.bench import Bench


@pytest.fixture
def bench(installation):
    return Bench(installation)
