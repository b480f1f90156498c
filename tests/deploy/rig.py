"""Real processes, a client for Prefect's API, and a small shop with two things wrong."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from fleetaudit.app.summary import load_summary
from fleetaudit.config.home import Home
from fleetaudit.ledger.workspace import Workspace
from tests.audit.fleet import REFUTED, Bug, Fleet, Repository

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(sys.executable).parent
PATIENCE_SECONDS = 150
MODEL = "claude-sonnet-5-5"
CART = """\
def total(prices, discount):
    return sum(prices[1:]) - discount


def refund(paid, fee):
    return round(paid - fee)
"""
SKIPS = Bug("prices[1:]", "The total leaves out the first item")
ROUNDS = Bug(
    "round(paid",
    "Refunds lose their cents",
    votes={"impact": REFUTED | {"reason": "Amounts may already be whole cents."}},
)


def shop(folder, provider):
    repository = Repository(folder, provider)
    repository.write({"src/cart.py": f"# {folder.name}\n{CART}"})
    return repository


def shop_fleet():
    fleet = Fleet()
    fleet.bugs = [SKIPS, ROUNDS]
    return fleet


def summary_of(repository, home):
    return load_summary(Workspace.find(str(repository.root), home=Home(home, home)))


def clean_environment(home):
    """For fixtures that outlive one test, and so start before its environment is cleaned."""
    home.mkdir(exist_ok=True)
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
    return kept | {
        "FLEETAUDIT_HOME": str(home),
        "FLEETAUDIT_INTERVIEW": "off",
        "FLEETAUDIT_FINDER": MODEL,
        "PREFECT_HOME": str(home / "prefect-client"),
        "DO_NOT_TRACK": "1",
    }


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.25)
    return value


@contextmanager
def started(program, *words, log, **options):
    """Its output goes to `log`, which is shown if a test fails."""
    with log.open("w") as output:
        options = {"stdin": subprocess.DEVNULL, "cwd": log.parent} | options
        command = [PROGRAMS / program, *map(str, words)]
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
            print(log.read_text())


def family_of(process):
    """The ids of the process's descendants."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    parents = dict(map(int, row.split()) for row in table.splitlines())
    family = {process.pid}
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    return family - {process.pid}


def all_gone(ids):
    asked = ["ps", "-o", "stat=", "-p", ",".join(map(str, ids))]
    states = subprocess.run(asked, capture_output=True, text=True).stdout.split()
    return all(state.startswith("Z") for state in states)


class Api:
    def __init__(self, environment):
        self.environment = environment
        self.origin = environment["PREFECT_API_URL"].removesuffix("/api")
        self.password = environment["PREFECT_API_AUTH_STRING"]
        self._client = httpx.Client(
            base_url=environment["PREFECT_API_URL"],
            auth=tuple(self.password.split(":")),
            trust_env=False,
            timeout=60,
        )

    def __call__(self, method, path, **body):
        def answered():  # a busy SQLite file gives 503, on which Prefect's client retries too
            reply = self._client.request(method, path, json=None if method == "GET" else body)
            return reply.status_code != 503 and reply

        reply = until(answered)
        assert reply.is_success, reply.text
        with suppress(ValueError):
            return reply.json()

    def deployment(self, name):
        return self("GET", f"/deployments/name/{name}")

    def start(self, deployment, queue=None, **parameters):
        path = f"/deployments/{self.deployment(deployment)['id']}/create_flow_run"
        return self("POST", path, parameters=parameters, work_queue_name=queue)["id"]

    def state(self, run):
        return self("GET", f"/flow_runs/{run}")["state"]

    def ended(self, run):
        until(lambda: self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.state(run)

    def cancel(self, run):
        """As the UI's button does."""
        self("POST", f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})

    def subflows(self, run):
        ours = {"parent_flow_run_id": {"any_": [run]}}
        return self("POST", "/flow_runs/filter", flow_runs=ours, sort="START_TIME_ASC")

    def tasks(self, run):
        return self("POST", "/task_runs/filter", flow_runs={"id": {"any_": [run]}})

    def logs(self, *runs):
        found = self("POST", "/logs/filter", logs={"flow_run_id": {"any_": runs}})
        return "\n".join(each["message"] for each in found)

    def artifacts(self, run):
        found = self("POST", "/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {each["key"].split("-")[:2][-1]: each for each in found}
