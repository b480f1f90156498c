"""What one start after another does to the deployments, on a real server with no worker."""

import asyncio
from datetime import UTC, datetime, time, timedelta
from unittest.mock import patch

import pytest

from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.launch.serve import deploy
from tests.deploy.rig import Api


@pytest.fixture
def api(prefect_server, monkeypatch):
    for name, value in (prefect_server | {"TZ": "UTC"}).items():
        monkeypatch.setenv(name, value)
    yield (api := Api(prefect_server))
    for each in api("POST", "/deployments/filter"):
        api("DELETE", f"/deployments/{each['id']}")


@pytest.fixture
def start(api, tmp_path, capsys):
    """Deploys the folders with these names, and returns what it said."""

    def start(*names, at=None):
        for name in names:
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        deploy([str(tmp_path / name) for name in names], "nights", at)
        return capsys.readouterr().err

    return start


def lined_up(api, deployment):
    ours = {"deployment_id": {"any_": [api.deployment(deployment)["id"]]}}
    return api("POST", "/flow_runs/filter", flow_runs=ours, sort="EXPECTED_START_TIME_ASC")


def miss_nights(api, deployment, nights):
    now = datetime.now(UTC)
    span = {"start_time": (now - timedelta(days=nights)).isoformat(), "end_time": now.isoformat()}
    api("POST", f"/deployments/{api.deployment(deployment)['id']}/schedule", **span)


def edit_schedule(api, deployment, **changes):
    found = api.deployment(deployment)
    api("PATCH", f"/deployments/{found['id']}/schedules/{found['schedules'][0]['id']}", **changes)


@pytest.mark.slow
def test_edits_outlive_restarts_and_a_project_that_is_left_out_does_not_run(api, start, tmp_path):
    assert "shop: nightly at 02:00, UTC." in start("shop")
    edit_schedule(api, "audit/nightly", schedule={"cron": "30 4 * * *", "timezone": "UTC"})
    nightly = api.deployment("audit/nightly")
    budget = nightly["parameters"] | {"budget": 9}
    api("PATCH", f"/deployments/{nightly['id']}", parameters=budget, tags=["shop", "team-a"])
    miss_nights(api, "audit/nightly", 1)

    said = start("shop", "depot")
    assert "shop: nightly at 04:30, UTC." in said
    assert "shop: nightly has not run since it was due" in said
    shop, depot = api.deployment("audit/nightly-shop"), api.deployment("audit/nightly-depot")
    assert (shop["parameters"], shop["tags"]) == (budget, ["shop", "team-a"])
    assert not lined_up(api, "audit/nightly-shop")[0]["auto_scheduled"]  # it catches up
    assert api.deployment("decide/decide-depot")["parameters"]["target"] == str(tmp_path / "depot")
    assert "nightly" not in {each["name"] for each in api("POST", "/deployments/filter")}
    upcoming = lined_up(api, "audit/nightly-depot")
    assert {(run["name"], *sorted(run["tags"])) for run in upcoming} == {
        ("audit depot", "auto-scheduled", "depot")
    }

    miss_nights(api, "audit/nightly-depot", 2)
    edit_schedule(api, "audit/nightly-shop", active=False)
    said = start("shop", at=time(23, 15))
    assert "shop: nightly is paused" in said
    assert "depot is no longer served" in said
    assert "The digest at 05:15" in said
    assert len(api.deployment("digest/morning")["schedules"]) == 1
    assert api.deployment("audit/nightly")["schedules"][0]["schedule"]["cron"] == "15 23 * * *"
    assert api.deployment("audit/nightly-depot")["paused"]
    assert not lined_up(api, "audit/nightly-depot")

    assert "depot: nightly at 02:00" in start("shop", "depot")
    assert api.deployment("audit/nightly-depot")["tags"] == depot["tags"]


@pytest.mark.slow
def test_of_the_nights_that_were_missed_one_catches_up(api, start, own_home, tmp_path):
    start("shop")
    miss_nights(api, "audit/nightly", 2)
    assert "One run catches up now" in start("shop")
    older, newer, *_ = lined_up(api, "audit/nightly")
    (tmp_path / "shop").rmdir()
    with prefect_runtime(own_home):
        from prefect import get_client
        from prefect.flow_engine import run_flow

        from fleetaudit.flows.audit import audit
        from fleetaudit.flows.digest import digest

        for run in (older, newer):
            due = get_client(sync_client=True).read_flow_run(run["id"])
            asyncio.run(run_flow(audit, due, return_type="state"))
        told = asyncio.run(digest(return_state=True))
    assert api.state(older["id"])["name"] == "Missed"
    assert api.state(newer["id"])["type"] == "FAILED"
    assert "1 failed" in told.message
    [page] = api.artifacts(str(told.state_details.flow_run_id)).values()
    assert "does not exist" in page["data"]


@pytest.mark.slow
def test_a_digest_that_fails_tells_the_chat(api, own_home, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEETAUDIT_LEDGER", str(tmp_path / "unmounted"))
    with prefect_runtime(own_home):
        from fleetaudit.flows.digest import digest

        with patch("fleetaudit.orchestration.events.emit_event") as emit:
            assert asyncio.run(digest(return_state=True)).is_failed()
    assert emit.call_args.kwargs["resource"]["fleetaudit.quiet"] == "no"
    assert "no such folder" in emit.call_args.kwargs["payload"]["text"]


@pytest.mark.slow
def test_a_project_inherits_nothing_from_the_one_whose_names_it_takes(api, start, tmp_path):
    start("shop")
    miss_nights(api, "audit/nightly", 1)
    edit_schedule(api, "audit/nightly", parameters={"budget": 50})
    assert "catches up" not in start("depot")
    assert {str(run["parameters"]) for run in lined_up(api, "audit/nightly")} == {
        str({"target": str(tmp_path / "depot")})
    }
