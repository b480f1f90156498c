import pytest

from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.conftest import fleet, repository  # noqa: F401
from tests.patches.shop import Shop


@pytest.fixture
def shop(repository, fleet):  # noqa: F811
    if problem := sandbox_problem():
        pytest.skip(problem)
    return Shop(repository, fleet)
