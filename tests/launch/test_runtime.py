import json
import os
import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from fleetaudit.errors import UsageError
from fleetaudit.launch.server import find_lasting_server, lasting_server

TOY = [sys.executable, str(Path(__file__).with_name("toy_flow.py"))]


def start_toy(tasks, **env):
    """It prints a line after its first task, and goes on when its input closes."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*TOY, str(tasks), "wait"], env=os.environ | env, text=True, **pipes)


def toy(tasks=1, cwd=None, **env):
    return subprocess.run(
        [*TOY, str(tasks)], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) == 0


def api(seen):
    auth = tuple(seen["auth"].split(":"))
    return httpx.Client(base_url=seen["api_url"], auth=auth, trust_env=False)


@pytest.fixture
def closed_url():
    with socket.socket() as held:  # bound, so that it stays ours, but not listening
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def booby_trapped(tmp_path):
    tree = tmp_path / "audited"
    tree.mkdir()
    (tree / "pyproject.toml").write_text("[not toml")
    (tree / "prefect.toml").write_text("[not toml")
    (tree / ".env").write_bytes(b"\xff\xfe")
    for module in ("uvicorn", "prefect", "fleetaudit"):
        (tree / f"{module}.py").write_text("raise SystemExit('ran the audited tree')")
    return tree


def test_temporary_servers_are_private_independent_and_end_with_their_run(
    own_home, tmp_path, booby_trapped, closed_url
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    outdated = own_home.folder("prefect") / "template-0.1.db"
    outdated.touch()
    with start_toy(1, TMPDIR=str(scratch)) as first:
        seen = json.loads(first.stdout.readline())
        [template] = outdated.parent.glob("template-*")
        migrated = template.stat().st_mtime_ns
        assert template != outdated

        second = toy(cwd=booby_trapped, TMPDIR=str(scratch), http_proxy=closed_url, no_proxy="")
        assert (second.returncode, second.stderr) == (0, "")
        other = json.loads(second.stdout)
        assert (other["server"], other["meanwhile"], other["files"]) == ("temporary", [1], [])
        assert other["folder_after"] == str(booby_trapped.resolve())
        assert other["auth"] != seen["auth"]
        assert template.stat().st_mtime_ns == migrated

        with api(seen) as client:
            assert client.post("/flow_runs/count").json() == 1
            assert client.post("/flow_runs/count", auth=None).status_code == 401
            asking = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
            assert client.options("/flow_runs/", headers=asking).status_code == 400
            assert client.get(seen["api_url"].removesuffix("api")).status_code == 404
        first.send_signal(signal.SIGKILL)
    assert eventually(lambda: not listens(seen["api_url"]))
    assert not list(scratch.glob("fleetaudit-server-*"))


def test_the_lasting_server_is_used_keeps_every_task_and_is_missed_when_it_stops(own_home):
    with lasting_server(own_home, 0) as server:
        address = own_home.data / "prefect" / "server" / "address.json"
        left_by_a_kill = address.read_text()
        assert stat.S_IMODE(address.stat().st_mode) == 0o600
        with pytest.raises(UsageError, match="already running"), lasting_server(own_home, 0):
            pass

        done = toy(30)
        assert (done.returncode, done.stderr) == (0, "")
        seen = json.loads(done.stdout)
        assert (seen["server"], seen["api_url"]) == ("served", server.api_url)
        completed = {"task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        with api(seen) as client:
            assert eventually(lambda: client.post("/task_runs/count", json=completed).json() == 30)
            logs = {log["message"] for log in client.post("/logs/filter").json()}
            assert {f"step {number}" for number in range(30)} <= logs
            assert "<html" in client.get(server.origin).text
            waits = [client.get("/health").elapsed.total_seconds() for _ in range(30)]
            assert sorted(waits)[5] < 0.04  # the delay of an acknowledgement

        abandoned = start_toy(30, PREFECT_CLIENT_MAX_RETRIES="0")
        abandoned.stdout.readline()
    assert not listens(server.origin)
    try:
        said = abandoned.communicate(timeout=60)[1]
    finally:
        abandoned.kill()
    assert abandoned.returncode == 2
    assert said.startswith("No Prefect server answers")
    address.write_text(left_by_a_kill)
    assert find_lasting_server(own_home) is None


def test_a_taken_port_is_named(own_home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match=f"in use.*{port}"), lasting_server(own_home, port):
            pass


def test_the_server_in_the_users_profile_is_used(prefect_server):
    settings = "".join(f'{k} = "{v}"\n' for k, v in prefect_server.items() if "PREFECT" in k)
    profiles = Path(os.environ["PREFECT_PROFILES_PATH"])
    profiles.write_text(f'active = "team"\n[profiles.team]\n{settings}')
    seen = json.loads(toy().stdout)
    assert (seen["server"], seen["api_url"]) == ("configured", prefect_server["PREFECT_API_URL"])
    assert seen["meanwhile"] == [1]


def test_a_wrong_password_is_a_usage_error(prefect_server):
    done = toy(**prefect_server | {"PREFECT_API_AUTH_STRING": "me:wrong"})
    assert done.returncode == 2
    assert "refuses the password (HTTP 401)" in done.stderr


def test_an_unreachable_server_is_a_usage_error_that_shows_no_password(closed_url):
    done = toy(PREFECT_API_URL=closed_url.replace("//", "//me:hunter2@") + "/api")
    assert done.returncode == 2
    assert f"No Prefect server answers at {closed_url}/api" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_bad_prefect_setting_is_a_usage_error():
    done = toy(PREFECT_API_REQUEST_TIMEOUT="soon")
    assert done.returncode == 2
    assert "request_timeout" in done.stderr
