import pytest

from tests.executors.sandbox.surroundings import Surroundings


@pytest.fixture(scope="module")
def surroundings(tmp_path_factory):
    with Surroundings(tmp_path_factory.mktemp("surroundings")) as made:
        yield made
