import pytest

from tests.serve.http.served import serving


@pytest.fixture(scope="module")
def served(shared_installation):
    with serving(shared_installation) as served:
        yield served


@pytest.fixture
def own(installation):
    """For a test that restarts or reconfigures the daemon."""
    with serving(installation) as served:
        yield served
