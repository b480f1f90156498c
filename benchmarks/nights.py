"""What the nights after a first audit cost, and how quick the commands are after a year of them.

python -m benchmarks.nights REPOSITORY [--commits N] [--concurrency N] [--latency S]
"""

import argparse
import math
import statistics
from collections import Counter
from pathlib import Path

from benchmarks import commands
from benchmarks.first_audit import report_bill, report_time
from benchmarks.fleet import may_be_buggy
from benchmarks.rig import Rig, Run, dollars, rig_for, row

SHARE_OF_FILES, EDIT_EVERY = 0.01, 10


def report_night(name: str, run: Run, first_bill: float) -> None:
    calls = (len(run.of(f"{role}Answer")) for role in ("Finder", "Verifier", "Hunter"))
    cost = dollars(run.calls)
    row(
        name,
        "{} calls ({} to read, {} to vote, {} to recheck)".format(len(run.calls), *calls),
        f"${cost:.2f}",
        f"{cost / first_bill:.3f}",
        f"{run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, load {run.load:.1f}",
    )


def edit_one_area(rig: Rig) -> str:
    """In the folder with the most audited files, alter every tenth line of code in a few."""
    files = [Path(path) for path in rig.plan["files"] if (rig.root / path).exists()]
    [(folder, _)] = Counter(path.parent for path in files).most_common(1)
    inside = [path for path in files if path.parent == folder]
    wanted = math.ceil(len(files) * SHARE_OF_FILES)
    for path in inside[:: len(inside) // wanted][:wanted]:
        lines = (rig.root / path).read_text().split("\n")
        comment = " # edited" if path.suffix == ".py" else " // edited"
        for index in [n for n, line in enumerate(lines) if may_be_buggy(line)][::EDIT_EVERY]:
            lines[index] += comment
        (rig.root / path).write_text("\n".join(lines))
    return f"{wanted} of {len(files)} files edited, in {folder}"


def report_nights(rig: Rig, commits: list[str], first_bill: float, concurrency: int) -> None:
    costs = []
    for commit in commits:
        rig.git("reset", "-q", "--hard", commit)
        files = len(rig.git("diff", "--name-only", "HEAD^", "HEAD").split("\n"))
        run = rig.audit("--concurrency", concurrency)
        report_night(f"{commit[:9]}, {files} files", run, first_bill)
        costs.append(dollars(run.calls))
    figures = (statistics.median(costs), statistics.mean(costs), max(costs))
    row("A commit: median, mean, most", *(f"${each:.2f}" for each in figures))
    report_night("No change", rig.audit(), first_bill)
    report_night(edit_one_area(rig), rig.audit("--concurrency", concurrency), first_bill)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=30)
    parser.add_argument("--concurrency", type=int, default=10)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds for each call")
    given = parser.parse_args()
    with rig_for(given.repository, given.latency, f"HEAD~{given.commits}") as rig:
        first = rig.audit("--concurrency", given.concurrency)
        report_bill(rig, first)
        report_time(first, given.latency, given.concurrency)
        report_night("No change, after the first audit", rig.audit(), dollars(first.calls))
        commits = rig.git("rev-list", "--first-parent", "--reverse", "HEAD..ORIG_HEAD").split()
        report_nights(rig, commits, dollars(first.calls), given.concurrency)
        commands.age_to_a_year(rig)
        commands.report_commands(rig)
        commands.report_routes(rig)


if __name__ == "__main__":
    main()
