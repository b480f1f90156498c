"""What one start after another does to the deployments, on a real server with no worker."""

import asyncio
import shutil
import signal
import subprocess
from datetime import UTC, datetime, time, timedelta
from unittest.mock import AsyncMock, patch

import pytest

from fleetaudit.config.home import Home
from fleetaudit.errors import UsageError
from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.launch.serve import deploy, serve
from fleetaudit.snapshot.project import project_at
from tests.deploy.rig import MODEL, Api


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

    def start(*names, at=None, pool="nights", **options):
        for name in names:
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        deploy([str(tmp_path / name) for name in names], pool, at, **options)
        return capsys.readouterr().err

    return start


@pytest.fixture
def serve_from(api, tmp_path, capsys, monkeypatch):
    """Starts `serve` in the home with that name, up to where it would wait for runs."""

    def serve_from(home, *names, **options):
        monkeypatch.setenv("FLEETAUDIT_HOME", str(tmp_path / home))
        for name in names:
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        with patch("prefect.runner.Runner.start", AsyncMock()):
            serve([str(tmp_path / name) for name in names], {"finder": MODEL}, 0, **options)
        return capsys.readouterr().err

    return serve_from


def nights(api):
    """Each schedule that is on, with its deployment and its pool."""
    return sorted(
        (each["name"], schedule["schedule"]["cron"], each["work_pool_name"])
        for each in api("POST", "/deployments/filter")
        for schedule in each["schedules"]
        if schedule["active"] and not each["paused"]
    )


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
    said = start("shop", at=time(23, 15), only=True)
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
    subprocess.run(["git", "init", "-qb", "main", tmp_path / "shop"], check=True)
    start("shop")
    miss_nights(api, "audit/nightly", 2)
    assert "One run catches up now" in start("shop")
    older, newer, *_ = lined_up(api, "audit/nightly")
    shutil.rmtree(tmp_path / "shop")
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
    assert api("GET", f"/flow_runs/{older['id']}")["name"] == "audit shop@main: missed"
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
    assert "catches up" not in start("depot", only=True)
    assert {str(run["parameters"]) for run in lined_up(api, "audit/nightly")} == {
        str({"target": str(tmp_path / "depot")})
    }
    start("shop", only=True)
    [schedule] = api.deployment("audit/nightly")["schedules"]
    assert schedule["parameters"] == {"budget": 50}  # and that one has lost nothing


@pytest.mark.slow
def test_a_deploy_leaves_a_teammates_audits_as_they_are(api, start, monkeypatch, tmp_path):
    start("ours/api", at=time(3))
    ours = [("morning", "0 9 * * *", "nights"), ("nightly", "0 3 * * *", "nights")]
    monkeypatch.setenv("TZ", "Asia/Seoul")
    said = start("theirs/api", at=time(23))
    assert "left as they are: nightly (pool nights)" in said
    assert f"{api.origin}/runs?hide-subflows=true" in said
    both = [*ours, ("nightly-api", "0 23 * * *", "nights")]
    assert nights(api) == both
    assert api.deployment("audit/nightly")["parameters"]["target"] == str(tmp_path / "ours/api")
    start("ours/api")
    assert nights(api) == both

    with pytest.raises(UsageError, match=r"already set up .* for pool nights.*--move"):
        start("ours/api", pool="days")
    assert nights(api) == both
    start("ours/api", "theirs/api", pool="days", move=True)
    assert sorted(each[1:] for each in nights(api)) == sorted((c, "days") for _, c, _ in both)


@pytest.mark.slow
def test_a_project_is_not_taken_for_its_namesake(api, start, serve_from, tmp_path):
    serve_from("ada", "ours/api")
    serve_from("ada", "ours/api", "theirs/api")
    edit_schedule(api, f"audit/nightly-{project_at(str(tmp_path / 'ours/api')).slug}", active=False)
    serve_from("ada", "theirs/api")
    assert [name for name, *_ in nights(api)] == ["morning", "nightly"]

    start("old/shop")
    start("new/shop")
    assert "shop is no longer served" in start("new/shop", only=True)


@pytest.mark.slow
def test_a_tag_that_a_person_added_does_not_hand_a_deployment_to_another_project(api, serve_from):
    serve_from("ada", "shop")
    api("PATCH", f"/deployments/{api.deployment('audit/nightly')['id']}", tags=["shop", "depot"])
    assert "shop is no longer served" in serve_from("ada", "depot")


@pytest.mark.slow
def test_a_serve_pauses_only_what_it_served_itself(api, start, serve_from):
    start("kiosk")
    serve_from("ada", "shop", "depot")
    assert "/runs?hide-subflows=true" in serve_from("bob", "other")
    with pytest.raises(UsageError, match="kiosk is already set up"):
        serve_from("bob", "kiosk")
    assert "depot is no longer served" in serve_from("ada", "shop")
    on = [(name, pool) for name, _, pool in nights(api)]
    assert on[3:] == [("nightly", "nights"), ("nightly-other", None), ("nightly-shop", None)]
    assert on[0] == ("morning", "nights")

    from fleetaudit.orchestration.nights import scheduled_projects

    with (
        prefect_runtime(Home.find()),
        patch("prefect.runtime.deployment.id", api.deployment("digest/morning")["id"], create=True),
    ):
        expected = asyncio.run(scheduled_projects(datetime.now(UTC)))
    assert [each.name for each in expected] == ["kiosk"]  # the others have digests of their own


@pytest.mark.slow
def test_a_serve_under_nohup_goes_on_ignoring_a_hang_up(serve_from):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    serve_from("ada", "shop")
    assert signal.signal(signal.SIGHUP, earlier) is signal.SIG_IGN


@pytest.mark.slow
@pytest.mark.parametrize("first", [("shop",), ("shop", "depot")])
def test_the_first_releases_schedules_keep_their_edits_and_run_once(
    api, serve_from, tmp_path, first
):
    shop, depot = str(tmp_path / "shop"), str(tmp_path / "depot")
    api(
        "POST",
        "/deployments/",
        name="nightly",
        flow_id=api("POST", "/flows/", name="audit")["id"],
        entrypoint="fleetaudit.flows.audit.audit",
        parameters={"target": shop, "budget": 2},
        paused=True,
        schedules=[
            {"slug": slug, "schedule": {"cron": cron, "timezone": "UTC"}, "parameters": form}
            for slug, cron, form in [
                ("shop-1", "0 2 * * *", {"target": shop}),
                ("depot-2", "15 5 * * *", {"target": depot, "budget": 1}),
            ]
        ],
    )
    serve_from("ada", *first, at=time(1))
    crons = {"shop": "0 1 * * *", "depot": "15 5 * * *"}
    assert {cron for _, cron, _ in nights(api)[1:]} == {crons[name] for name in first}
    serve_from("ada", "shop", "depot", at=time(1))
    assert nights(api)[1:] == [(f"nightly-{name}", crons[name], None) for name in sorted(crons)]
    assert lined_up(api, "audit/nightly-shop")[0]["parameters"] == {"target": shop, "budget": 2}
    assert lined_up(api, "audit/nightly-depot")[0]["parameters"] == {"target": depot, "budget": 1}


@pytest.mark.slow
def test_a_deployment_that_was_written_by_hand_keeps_its_queue_and_its_hour(api, start, tmp_path):
    start("shop")
    api(
        "POST",
        "/deployments/",
        name="nightly-depot",
        flow_id=api.deployment("audit/nightly")["flow_id"],
        entrypoint="fleetaudit.flows.audit.audit",
        parameters={"target": str(tmp_path / "depot")},
        work_pool_name="nights",
        work_queue_name="annex",
        schedules=[{"schedule": {"cron": "0 2 * * *", "timezone": "Europe/Paris"}}],
    )
    assert "depot: nightly at 02:00, Europe/Paris." in start("depot")
    assert [name for name, *_ in nights(api)] == ["morning", "nightly", "nightly-depot"]
    assert api.deployment("audit/nightly-depot")["work_queue_name"] == "annex"
