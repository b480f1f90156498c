"""Time `fleetaudit report` on 2,000 findings: `python -m benchmarks.report [FOLDER]`.

The findings are made up, and lie in copies of this Python's own library. Each has three votes, and
every second one a reproduction.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from fleetaudit.ledger import events as ev
from tests.ledger.story import PLACE, PROGRAM, SHOWN, Story, vote

FINDINGS, TIMES = 2000, 5
PACKAGES = ("asyncio", "email", "http", "logging", "xml")
REASON = "The caller passes `items` on unchecked, and no test covers an empty one. " * 4


def write_ledger(folder: Path) -> Story:
    for name in PACKAGES:
        source, ignored = Path(sysconfig.get_path("stdlib"), name), shutil.ignore_patterns("*.pyc")
        shutil.copytree(source, folder / "app" / name, ignore=ignored)
    story = Story(folder / "app", folder / "home")
    snapshot = story.workspace.snapshots.take(story.root)
    lines = [
        (file, number, text)
        for file in sorted(snapshot.files)
        for number, text in enumerate(snapshot.lines(file), 1)
        if "return " in text
    ]
    story.start()
    for number in range(FINDINGS):
        id, (file, line, text) = f"F-{number:06x}", lines[number * len(lines) // FINDINGS]
        shown = SHOWN.model_copy(update={"program": f"# {id}\n{PROGRAM * 4}"})
        votes = [
            vote(reason=REASON),
            vote("reproducibility", reason=REASON, reproduction=shown if number % 2 else None),
            vote("impact", reason=REASON, harm="moderate"),
        ]
        story.find(id, votes=votes, file=file, line=line, description=REASON, evidence=text)
        place = PLACE.model_copy(update={"file": file, "line": line, "text": text})
        story.add(ev.Placed(finding=id, place=place))
    story.finish()
    return story


def measure(folder: Path) -> None:
    story = write_ledger(folder)
    program, output = Path(sys.executable).with_name("fleetaudit"), folder / "report"
    environment = os.environ | {"FLEETAUDIT_HOME": str(folder / "home")}
    for name in ("html", "markdown", "json", "sarif", "gitlab"):
        seconds, cpu = [], []
        for _ in range(TIMES):
            started, used = time.monotonic(), _cpu_seconds()
            command = [program, "report", "--format", name, "--output", output]
            subprocess.run(
                command, cwd=story.root, env=environment, check=True, capture_output=True
            )
            seconds.append(time.monotonic() - started)
            cpu.append(_cpu_seconds() - used)
        print(
            f"{name:9} {statistics.median(seconds):.2f} s, {statistics.median(cpu):.2f} s of CPU, "
            f"{output.stat().st_size / 1e6:.1f} MB, load {os.getloadavg()[0]:.1f}"
        )


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve())
