import sys

import pytest

from fleetaudit.cli.main import main
from tests.audit.conftest import fleet, repository  # noqa: F401


@pytest.fixture
def cli(repository, monkeypatch, capsys):  # noqa: F811
    """Gives standard output, or standard error if the command is refused."""
    monkeypatch.chdir(repository.root)
    monkeypatch.setenv("FLEETAUDIT_FINDER", "claude-sonnet-5-5")
    monkeypatch.setenv("FLEETAUDIT_INTERVIEW", "off")
    monkeypatch.setenv("COLUMNS", "200")

    def run(*words, status):
        repository.provider.requests.clear()
        monkeypatch.setattr(sys, "argv", ["fleetaudit", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert (ending.value.code or 0) == status, out + err
        return err if status == 2 else out

    return run
