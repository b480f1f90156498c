import pytest

from tests.audit.fleet import Fleet, Repository
from tests.provider import Provider


@pytest.fixture
def fleet():
    return Fleet()


@pytest.fixture
def repository(fleet, tmp_path, monkeypatch, prefect_server):
    with Provider(fleet) as provider:
        for name, value in (provider.environment | prefect_server).items():
            monkeypatch.setenv(name, value)
        yield Repository(tmp_path / "shop", provider)
