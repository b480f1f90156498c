"""How long `plan` takes, at one and at ten times a repository's size, and a run's start.

python -m benchmarks.start REPOSITORY
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.commands import TIMES, report_median, run_on_demand
from benchmarks.rig import Rig, Run, rig_for, row
from tests.provider import Fail

COPIES = 10
FROM_PYTHON = """import contextlib, fleetaudit
with contextlib.suppress(fleetaudit.UsageError): fleetaudit.audit()"""


def report_plan(rig: Rig, root: Path) -> None:
    def afresh() -> Run:
        shutil.rmtree(rig.home)
        return rig.fleetaudit("plan", root)

    lines = json.loads(rig.fleetaudit("plan", root, "--json").output)["lines"]
    report_median(f"`plan`, {lines:,} lines, with nothing stored", afresh)


def multiplied(rig: Rig) -> Path:
    """Each copy's audited files end differently, or the snapshot would store them once."""
    for number in range(COPIES):
        copy = rig.folder / "copies" / f"part{number}"
        shutil.copytree(rig.root, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for path in rig.plan["files"]:
            with (copy / path).open("a") as file:
                file.write(" " * number)
    return copy.parent


def report_start(rig: Rig, name: str, start: Callable[[], object]) -> None:
    """The endpoint refuses the key, which ends the run, so each has the same reading to ask for."""
    arrivals, seconds = [], []
    rig.provider.script = lambda asked: arrivals.append(asked.arrived) or Fail(401)
    for _ in range(TIMES):
        arrivals.clear()
        started = time.monotonic()
        start()
        seconds.append(min(arrivals) - started)
    load = f"load {os.getloadavg()[0]:.1f}"
    row(f"To the first request, {name}", f"{statistics.median(seconds):.1f} s", load)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    with rig_for(parser.parse_args().repository, latency=0.01) as rig:
        report_plan(rig, multiplied(rig))
        report_plan(rig, rig.root)
        first = rig.audit("--limit", 1, "--max-rounds", 1)
        seconds = first.calls[0].arrived - first.started
        row("To the first request, the first time on a machine", f"{seconds:.1f} s")
        command = partial(rig.fleetaudit, "run", also_fine=2)
        report_start(rig, "with no server", command)
        with rig.serving() as api:
            report_start(rig, "with a server running", command)
            report_start(rig, "from Python", partial(rig.run, sys.executable, "-Pc", FROM_PYTHON))
            report_start(rig, "from a deployment's trigger", partial(run_on_demand, api))


if __name__ == "__main__":
    main()
