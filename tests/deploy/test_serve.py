"""`fleetaudit serve`, as a real process. It is slow to start, so one test takes all the steps."""

import json
import signal
from types import SimpleNamespace

import httpx
import pytest
import yaml

from fleetaudit.errors import UsageError
from fleetaudit.launch.serve import serve
from fleetaudit.launch.server import Server
from tests.audit.fleet import REFUTED
from tests.deploy import rig
from tests.deploy.rig import Api, until
from tests.provider import Hang, Provider

TRAP = "open({marker!r}, 'a').write(__name__)\n"


@pytest.fixture
def team(tmp_path):
    folder, fleet = tmp_path, rig.shop_fleet()
    home, log, marker = folder / "home", folder / "serve.log", folder / "executed"
    with Provider(fleet) as provider:
        shop, depot = rig.shop(folder / "shop", provider), rig.shop(folder / "depot", provider)
        trap = TRAP.format(marker=str(marker))
        shop.write({f"{name}.py": trap for name in ("duckdb", "uvicorn", "litellm", "fleetaudit")})
        shop.write({".env": f"PREFECT_API_URL={provider.url}/api", "prefect.toml": "[broken"})
        depot.commit()
        variables = rig.clean_environment(home) | provider.environment
        variables |= {"TZ": "Asia/Seoul", "FLEETAUDIT_HOME": "../home"}
        words = ["serve", ".", depot.root.as_uri(), "--port", "0", "--max-rounds", "1"]
        options = {"env": variables, "cwd": shop.root, "log": log}
        with rig.started("fleetaudit", *words, "--include", "src/**", **options) as process:
            until(lambda: "Serving" in log.read_text() or process.poll() is not None)
            server = Server(**json.loads((home / "prefect/server/address.json").read_text()))
            api = Api(server.client_environment())
            yield SimpleNamespace(**locals())


@pytest.mark.slow
def test_from_start_to_kill(team):
    it_serves_the_deployments_of_prefect_yaml_behind_a_password(team)
    each_project_has_a_nightly_schedule_in_the_local_time_zone(team)
    the_form_describes_every_field(team)
    a_run_pauses_for_fixes_and_checks_them_without_touching_the_tree(team)
    killing_it_in_mid_run_leaves_no_process(team)


def it_serves_the_deployments_of_prefect_yaml_behind_a_password(team):
    declared = yaml.safe_load((rig.ROOT / "prefect.yaml").read_text())["deployments"]
    served = team.api("POST", "/deployments/filter")
    assert {each["name"] for each in served} == {"morning"} | {
        f"{each['name']}-{project}"
        for each in declared
        for project in ("shop", "depot")
        if each["name"] != "morning"
    }
    assert httpx.post(f"{team.server.api_url}/flows/filter", trust_env=False).status_code == 401
    assert team.server.password not in team.log.read_text()


def each_project_has_a_nightly_schedule_in_the_local_time_zone(team):
    for project, target in (("shop", str(team.shop.root)), ("depot", team.depot.root.as_uri())):
        nightly = team.api.deployment(f"audit/nightly-{project}")
        [schedule] = [each["schedule"] for each in nightly["schedules"]]
        assert (schedule["cron"], schedule["timezone"]) == ("0 2 * * *", "Asia/Seoul")
        assert (nightly["parameters"]["target"], nightly["tags"]) == (target, [project])
    upcoming = {each["name"] for each in team.api("POST", "/flow_runs/filter")}
    assert upcoming == {"audit shop", "audit depot@main", "digest of all projects"}


def the_form_describes_every_field(team):
    for deployment in team.api("POST", "/deployments/filter"):
        fields = deployment["parameter_openapi_schema"]["properties"]
        assert all(each.get("description") for each in fields.values()), deployment["name"]


def a_run_pauses_for_fixes_and_checks_them_without_touching_the_tree(team):
    run = team.api.start("audit/on-demand-shop", pause_for_fixes=True)
    until(lambda: team.api.state(run)["type"] not in ("SCHEDULED", "PENDING", "RUNNING"))
    assert team.api.state(run)["type"] == "PAUSED"
    assert rig.SKIPS.title in team.api.artifacts(run)["findings"]["data"]
    assert len(rig.summary_of(team.shop, team.home).open_bugs) == 1
    until(lambda: team.api("GET", f"/flow_runs/{run}")["name"] == "audit shop: 1 new, 1 HIGH")

    team.fleet.hunter = lambda asked: REFUTED | {"extent": "none"}
    team.shop.edit("src/cart.py", "prices[1:]", "prices")
    team.api("POST", f"/flow_runs/{run}/resume")
    state = team.api.ended(run)
    assert (state["type"], state["name"]) == ("COMPLETED", "Stopped")
    assert "`max_rounds` 1 was reached" in state["message"]  # the flag of `serve`
    fixed = rig.summary_of(team.shop, team.home).changes.fixed
    assert [each.claim.title for each in fixed] == [rig.SKIPS.title]
    assert team.api("GET", f"/flow_runs/{run}")["name"] == "audit shop: 1 fixed"
    assert not team.marker.exists()


def killing_it_in_mid_run_leaves_no_process(team):
    team.fleet.before = lambda asked: Hang()
    team.api.start("audit/on-demand-depot")
    until(lambda: team.provider.in_flight)
    family = rig.family_of(team.process)
    assert len(family) >= 2  # the server and the run
    team.process.send_signal(signal.SIGKILL)
    until(lambda: rig.all_gone(family))


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("missing", {}, "does not exist"),
        ("file://me:token@/missing/shop.git", {}, "URL of file:///missing/shop.git holds cred"),
        (".", {"budget": "lots"}, "--budget"),
        (".", {"finder": "claude-sonet-5-5"}, "Did you mean"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(target, flags, message, own_home):
    with pytest.raises(UsageError, match=message):
        serve([target], flags, port=0)
    assert not (own_home.data / "prefect").exists()
