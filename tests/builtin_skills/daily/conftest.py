import pytest

from skillsyncd.authoring.host import Host, hosted_by


@pytest.fixture
def host(tmp_path):
    with hosted_by(Host(folder=tmp_path)) as host:
        yield host
