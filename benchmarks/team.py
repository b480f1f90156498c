"""Many small projects, served by two Prefect workers that have only a ledger folder in common.

python -m benchmarks.team [--projects N] [--slots N]

On the first night each project is audited until it is dry. The second is quiet, and is served by
two new workers with empty disks. A night lasts from asking for its runs until the last has ended.
"""

import argparse
import io
import json
import os
import signal
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import COMMAND, row
from fleetaudit.config.home import Home
from fleetaudit.domain.text import digest
from fleetaudit.launch.server import lasting_server
from tests.audit.fleet import Fleet
from tests.deploy import rig
from tests.deploy.rig import Api
from tests.provider import Provider

UNFINISHED = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}
LONGEST_RUN_SECONDS = 120


class Team:
    def __init__(self, folder: Path, provider: Provider, api: Api, slots: int) -> None:
        self.folder, self.provider, self.api, self.slots = folder, provider, api, slots
        self.names: list[str] = []

    def environment(self, machine: str) -> dict[str, str]:
        (own := self.folder / machine).mkdir(exist_ok=True)
        return (
            rig.clean_environment(own / "home")
            | self.provider.environment
            | self.api.environment
            | {"HOME": str(own), "TMPDIR": str(own), "PREFECT_WORKER_QUERY_SECONDS": "1"}
            | {"FLEETAUDIT_LEDGER": (self.folder / "ledger").as_uri()}
        )

    def command(self, *words: str) -> str:
        options = {"env": self.environment("laptop"), "cwd": self.folder, "text": True}
        done = subprocess.run([COMMAND, *words], capture_output=True, **options)
        require(not done.returncode, done.stderr)
        return done.stdout

    def deploy(self, projects: int) -> None:
        self.names = [f"shop{number:02}" for number in range(projects)]
        shops = [rig.shop(self.folder / name, self.provider) for name in self.names]
        for shop in shops:
            shop.commit()
        urls = [shop.root.as_uri() for shop in shops]
        self.command("deploy", *urls, "--at", f"{(datetime.now().hour + 12) % 24}:00")

    @contextmanager
    def workers(self, *machines: str) -> Iterator[None]:
        with ExitStack() as stack:
            for machine in machines:
                words = ["worker", "start", "--pool", "fleetaudit", "--limit", self.slots]
                options = {"env": self.environment(machine), "log": self.folder / machine / "log"}
                stack.enter_context(rig.started("prefect", *words, "--name", machine, **options))
            rig.until(lambda: set(machines) <= self._online())
            yield
            with redirect_stdout(io.StringIO()):  # their logs are shown only after a failure
                stack.close()

    def _online(self) -> set[str]:
        return {each["name"] for each in self.api("POST", "/work_pools/fleetaudit/workers/filter")}

    def night(self, title: str, names: list[str]) -> list[dict]:
        """Starts these projects' nightly deployments at once, as their schedules would."""
        calls, began = len(self.provider.requests), time.monotonic()
        ids = [self.api.start(f"audit/nightly-{name}") for name in names]
        ours = {"id": {"any_": ids}}
        while self.api("POST", "/flow_runs/count", flow_runs=ours | {"state": UNFINISHED}):
            require(time.monotonic() < began + LONGEST_RUN_SECONDS * len(ids), "A run is stuck.")
            time.sleep(0.5)
        seconds, calls = time.monotonic() - began, len(self.provider.requests) - calls
        runs = [self.api("GET", f"/flow_runs/{id}") for id in ids]
        for run in runs:
            require(run["state_name"] == "Dry", f"{run['name']}: {run['state']['message']}")
        each = statistics.median(run["total_run_time"] for run in runs)
        row(
            title,
            len(runs),
            calls,
            f"{seconds:.1f} s",
            f"{each:.1f} s",
            f"{os.getloadavg()[0]:.1f}",
        )
        return runs

    def copies_on(self, machine: str) -> int:
        return len(list((self.folder / machine).glob("home/clones/*/")))


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise SystemExit(otherwise)


def measure(team: Team) -> None:
    names, requests = team.names, team.provider.requests
    row("Night", "Runs", "Model calls", "All", "Median run, once started", "Load")
    row(*["---"] * 6)
    with team.workers("first", "second"):
        # The first project is asked for twice, so that both workers reach for it together.
        team.night("First audit", [names[0], *names])
    require(team.copies_on("first") and team.copies_on("second"), "One worker did everything.")
    # Only a request that shows a project's code is known to be that project's.
    bodies = (json.dumps(asked.body) for asked in requests)
    paid = Counter(digest(body) for body in bodies if any(name in body for name in names))
    require(paid and max(paid.values()) == 1, "The same request was paid for twice.")
    calls = len(requests)
    with team.workers("third", "fourth"):
        quiet = team.night("Quiet, on empty disks", names)
        quiet += team.night("Quiet, one project", names[:1])
        began = time.monotonic()
        told = team.api.ended(team.api.start("digest/morning"))["message"]
        print(f"\nThe digest, in {time.monotonic() - began:.1f} s: {told}")
    require(len(requests) == calls, "A quiet night called a model.")
    require(all(run["name"].endswith("nothing new") for run in quiet), "A quiet night had news.")
    new = json.loads(team.command("digest", "--json"))["new"]
    require(sorted(bug["project"] for bug in new) == names, "The laptop's digest is wrong.")
    print("Nothing was paid for twice, and a laptop's digest has each project's bug once.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=50)
    parser.add_argument("--slots", type=int, default=1, help="runs at once on each worker")
    given, fleet = parser.parse_args(), Fleet()
    require(given.projects > 1, "Give two projects or more.")
    # As a shell's background job it would ignore Ctrl-C, and so would the workers that it stops.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    fleet.bugs = [rig.SKIPS]
    with TemporaryDirectory(prefix="fleetaudit-benchmark-") as name, Provider(fleet) as provider:
        folder = Path(name)
        (folder / "ledger").mkdir()
        with lasting_server(Home(folder / "server", folder / "server"), 0) as server:
            team = Team(folder, provider, Api(server.client_environment()), given.slots)
            began = time.monotonic()
            team.deploy(given.projects)
            print(f"Deployed {given.projects} projects in {time.monotonic() - began:.0f} s.\n")
            measure(team)


if __name__ == "__main__":
    main()
