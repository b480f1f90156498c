"""How long `plan` takes, at one and at ten times a repository's size, and a run's start.

python -m benchmarks.start REPOSITORY
"""

import argparse
import json
import shutil
import statistics
from pathlib import Path

from benchmarks.commands import TIMES, report_median
from benchmarks.rig import Rig, Run, rig_for, row

COPIES = 10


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


def report_start(rig: Rig, name: str, times: int = TIMES) -> None:
    """Each run reads the next unread shard."""
    runs = [rig.audit("--limit", 1, "--max-rounds", 1) for _ in range(times)]
    seconds = statistics.median(run.calls[0].arrived - run.started for run in runs)
    row(f"To the first request, {name}", f"{seconds:.1f} s", f"load {runs[-1].load:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    with rig_for(parser.parse_args().repository, latency=0.01) as rig:
        report_plan(rig, multiplied(rig))
        report_plan(rig, rig.root)
        report_start(rig, "the first time on a machine", times=1)
        report_start(rig, "with no server")
        with rig.serving():
            report_start(rig, "with a server running")


if __name__ == "__main__":
    main()
