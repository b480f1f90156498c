"""Hosts that share a ledger and a Prefect server take turns at a project."""

import pytest

from fleetaudit.app.opening import NoTurn
from fleetaudit.launch.runtime import prefect_runtime


def test_a_command_waits_for_another_hosts_run(shop, own_home, tmp_path, monkeypatch):
    (tmp_path / "ledger").mkdir()
    monkeypatch.setenv("FLEETAUDIT_LEDGER", (tmp_path / "ledger").as_uri())
    with prefect_runtime(own_home):
        from fleetaudit.orchestration.turns import turn_for

        with turn_for(shop.request()), pytest.raises(NoTurn, match="fleetaudit-project-"):
            shop.audit(max_time="0.5s")
        assert not shop.asked()
        with turn_for(shop.request(max_time="0.5s")):  # it was given back
            pass
