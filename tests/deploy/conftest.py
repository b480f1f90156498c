import pytest

from tests.deploy import rig
from tests.provider import Provider


@pytest.fixture
def fleet():
    return rig.shop_fleet()


@pytest.fixture
def shop(fleet, tmp_path, monkeypatch, prefect_server):
    with Provider(fleet) as provider:
        for name, value in (provider.environment | prefect_server).items():
            monkeypatch.setenv(name, value)
        yield rig.shop(tmp_path / tmp_path.name, provider)
