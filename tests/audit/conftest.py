import pytest

from tests.audit.fleet import Fleet, Repository
from tests.provider import Provider


@pytest.fixture
def fleet():
    return Fleet()


@pytest.fixture
def repository(fleet, tmp_path, monkeypatch, request):
    """Its audits go through a real Prefect server if the test asks for `prefect_server` too."""
    server = {}
    if "prefect_server" in request.fixturenames:
        server = request.getfixturevalue("prefect_server")
    else:
        from tests.audit.unorchestrated import bypass_prefect

        bypass_prefect(monkeypatch)
    with Provider(fleet) as provider:
        for name, value in (provider.environment | server).items():
            monkeypatch.setenv(name, value)
        yield Repository(tmp_path / "shop", provider)
