from tests.audit.conftest import fleet, repository  # noqa: F401
